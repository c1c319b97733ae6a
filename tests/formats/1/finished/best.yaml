# Exported by lode-tune. Check it with `lode-tune verify`, and run it with `lode-tune train`.
format: 1
name: finished
data:
  source: digits
  root: null
  tasks: 5
  classes: null
  class_order: natural
  validation: 0.2
  split_seed: 0
  augment: none
  image_size: null
model:
  name: mlp
train:
  epochs: 3
  batch_size: 16
  updates_per_batch: 1
  lr: 0.1765
  optimizer: sgd
  momentum: 0.0
  weight_decay: 0.0
  schedule: constant
  milestones: [0.5, 0.75]
  future_classes: new
  compile: false
  precision: fp32
  threads: 1
method:
  name: derpp
  memory_size: 50
  replay_batch: 16
  logit_weight: 0.2
  label_weight: 0.5
lode:
  rho: 1.931
  C: 1.0
  weights: lode
resources:
  gpu: 0.0
evidence:
  winner:
    trial: 2
    params:
      lode.rho: 1.931
      method.logit_weight: 0.2
      train.lr: 0.1765
    validation_accuracy: [84.79385045422781, 90.67784765897974, 84.01118099231307]
  replay:
    tuned:
      changes: {}
      seeds: [1, 2]
      accuracy: [90.68837030634784, 91.3405495877406]
      mean: 91.01445994704422
      std: 0.4611603924221914
      failure: null
      mlflow_runs: ["9d075ce5a51c43c9a672e30af3725dbf", "1a12016dc8d14ef3897c50fd58b65cb3"]
    coupled:
      changes:
        lode: null
      seeds: [1, 2]
      accuracy: [91.36258248617798, 93.57020757020757]
      mean: 92.46639502819278
      std: 1.5610266672348427
      failure: null
      mlflow_runs: ["450e6b273afc4b699846f5773c569489", a7472e57a2f145c0862c7f0c849648f6]
    start:
      changes:
        train.lr: 0.1
        lode.rho: 0.1
      seeds: [1, 2]
      accuracy: [79.64494930787066, 85.73461744248262]
      mean: 82.68978337517663
      std: 4.306045633159747
      failure: null
      mlflow_runs: [f4cb6312d94b4018a0b1af7628d7cf25, "98284704bb7b485c9a835267e302d3a8"]
  comparisons:
  - against: coupled
    kind: 'an ablation: the winner without LODE, its other settings chosen under LODE'
    difference: -1.4519350811485623
    interval: [-11.3338414933121, 8.429971331014976]
    verdict: within noise
  - against: start
    kind: the study file's own values
    difference: 8.324676571867577
    interval: [-26.220246737967827, 42.86959988170298]
    verdict: within noise
  protocol:
    tuning: whole
    tuning_data: null
    trials:
      complete: 4
    sampler: tpe
    sampler_seed: 0
    prune: false
    space:
      lode.rho:
        low: 0.01
        high: 2.0
        log: true
      method.logit_weight: [0.1, 0.2]
      train.lr:
        low: 0.03
        high: 0.2
    training_seed: 100
    confirmation_seeds: [101, 102]
    finalists: [3, 2]
    test_consultations: 1
  data:
    fingerprint: sha256:79b38b66b153470c6e93b0ae799284f00c4dfb77ad4622177945d24eacc6d298
    classes: 10
    training_rows: 1347
    validation_rows: 269
    test_rows: 450
  code: {}
  versions:
    lode-tune: "0.1.0+c911137b"
    torch: "2.14.1+cu130"
    python: "3.11.7"
    ray: "2.61.0"
    optuna: "5.1.0"
    mlflow: "3.18.2"
    numpy: "2.4.6"
  device: cpu (AVX2)
  mlflow_parent_run: bf6e231836d34cf29a2b07f0b777c424
  digest: sha256:26649c9da0d597b6edf56cdbafa64404410fd72951f58c570bd8b7f5be9d17a5
