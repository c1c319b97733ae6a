# Exported by lode-tune. Check it with `lode-tune verify`, and run it with `lode-tune train`.
format: 1
name: online-cifar10-lode-er
data:
  source: cifar10-images
  root: null
  tasks: 5
  classes: null
  class_order: natural
  validation: 0.05
  split_seed: 0
  augment: crop_flip
  image_size: null
model:
  name: reduced-resnet18
train:
  epochs: 1
  batch_size: 10
  updates_per_batch: 1
  lr: 0.03381
  optimizer: sgd
  momentum: 0.0
  weight_decay: 0.0
  schedule: constant
  milestones: [0.5, 0.75]
  future_classes: new
  compile: true
  precision: fp32
  threads: 1
method:
  name: er
  memory_size: 5120
  replay_batch: 10
  joint_forward: false
lode:
  rho: 0.2158
  C: 0.7544
  weights: lode
resources:
  gpu: 0.0
evidence:
  winner:
    trial: 4
    params:
      lode.C: 0.7544
      lode.rho: 0.2158
      train.lr: 0.03381
    validation_accuracy: [56.760000000000005]
  replay:
    tuned:
      changes: {}
      seeds: [1, 2, 3, 4, 5]
      accuracy: [62.2, 60.339999999999996, 61.370000000000005, 59.489999999999995, 55.21]
      mean: 59.722
      std: 2.7226035333849117
      failure: null
      mlflow_runs: ["2870dc35938b46f3aea7791df63a40b9", "888fef87fd7148d58d8c38aa1218b5e8", "2def7833e34f47ceb28f0a8fab0f7479",
        "8c968635543d4d8bbc56957ac02fafbf", "14d4a5796c70447aa6114be1cfff71b8"]
    coupled:
      changes:
        lode: null
      seeds: [1, 2, 3, 4, 5]
      accuracy: [51.11, 53.14, 58.32000000000001, 53.339999999999996, 33.87]
      mean: 49.956
      std: 9.375992214160592
      failure: null
      mlflow_runs: ["56de69cb3b7b4b349a9a9b7e4d192a93", "14a6f7c387794625b151c5e2202099e6", "84c2ccb17081408c8008b580bd7448d1",
        "8cea9f7e5e634ef1be6e418226e48634", "2879e93aa01f437c8b77d0c66895d28d"]
  comparisons:
  - against: coupled
    kind: 'an ablation: the winner without LODE, its other settings chosen under LODE'
    difference: 9.766
    interval: [0.9756914864462853, 18.556308513553716]
    verdict: better
  protocol:
    tuning: whole
    tuning_data: null
    trials:
      complete: 10
    sampler: tpe
    sampler_seed: 0
    prune: false
    space:
      lode.C:
        low: 0.25
        high: 4.0
        log: true
      lode.rho:
        low: 0.02
        high: 2.0
        log: true
      train.lr:
        low: 0.01
        high: 0.15
        log: true
    training_seed: 100
    confirmation_seeds: []
    finalists: [4]
    test_consultations: 1
  data:
    fingerprint: sha256:0b32e6c7d223603522825bdc1d6d71d3a1a8427472b754e52da305fa93936abb
    classes: 10
    training_rows: 50000
    validation_rows: 2500
    test_rows: 10000
  code: {}
  versions:
    lode-tune: "0.1.0+43c5847a"
    torch: "2.14.1+cu130"
    compiler: c++ (Debian 12.2.0-14+deb12u1) 12.2.0
    python: "3.11.7"
    ray: "2.61.0"
    optuna: "5.1.0"
    mlflow: "3.18.2"
    numpy: "2.4.6"
  device: cpu (AMD EPYC family 26 model 2, AVX512)
  mlflow_parent_run: f3ca49ff41944bfa8051549aafe42d49
  digest: sha256:8e363dcb5aaca1244ae3061ab358ee4616797ec733e7011bf2dea10d7a2e6d8f
