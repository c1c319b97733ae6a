# Exported by lode-tune. Check it with `lode-tune verify`, and run it with `lode-tune train`.
format: 3
name: finished
data:
  source: digits
  root: null
  scenario: class
  tasks: 5
  classes: null
  class_order: natural
  validation: 0.2
  split_seed: 0
  train_on_validation: true
  augment: none
  padding: auto
  normalise: auto
  image_size: null
  train_folder: auto
  test_folder: auto
  pixel_range: auto
  background: auto
model:
  name: mlp
  arguments: {}
  frozen: false
  weights: null
  crop: auto
  interpolation: auto
train:
  epochs: 3
  batch_size: 16
  updates_per_batch: 1
  lr: 0.1855
  backbone_lr_scale: 1.0
  optimizer: sgd
  momentum: 0.0
  weight_decay: 0.0
  schedule: constant
  milestones: [0.5, 0.75]
  future_classes: new
  compile: false
  fused_norm: false
  deterministic: true
  precision: fp32
  threads: 1
  first_task: {}
  evaluate_every: null
method:
  name: derpp
  memory_size: 50
  memory_per_class: null
  memory_policy: reservoir
  replay_batch: 16
  logit_weight: 0.2
  label_weight: 0.5
lode:
  rho: 0.1902
  C: 1.0
  weights: lode
resources:
  gpu: 0.0
evidence:
  winner:
    trial: 3
    params:
      lode.rho: 0.1902
      method.logit_weight: 0.2
      train.lr: 0.1855
    validation_accuracy: [86.58280922431865, 86.95317959468903, 83.13067784765897]
  replay:
    tuned:
      changes: {}
      seeds: [1, 2]
      accuracy: [86.60857993442264, 90.21895707288965]
      mean: 88.41376850365614
      std: 2.5529221572509093
      failure: null
      mlflow_runs: ["1f589e25aeb2476d8ec562b56b27125f", "56d394c8c6544e9f86ce4d1fc07ed502"]
      objective: accuracy
      pooled_accuracy: [86.66666666666667, 90.22222222222223]
      average_incremental_accuracy: [95.20915660680153, 96.58580658936783]
      anytime_accuracy: []
      p_images: null
      search_failure: null
    coupled:
      changes:
        lode: null
      seeds: [1, 2]
      accuracy: [90.69830294549396, 93.57020757020757]
      mean: 92.13425525785077
      std: 2.030743235055999
      failure: null
      mlflow_runs: [d453727828354539bf92746a74dcc14d, d9189fa4134d4a2c87ae77fb520e3e51]
      objective: accuracy
      pooled_accuracy: [90.66666666666667, 93.55555555555556]
      average_incremental_accuracy: [96.50756713107297, 97.65837617932966]
      anytime_accuracy: []
      p_images: 0.006953618402891569
      search_failure: null
    start:
      changes:
        train.lr: 0.1
        lode.rho: 0.1
      seeds: [1, 2]
      accuracy: [79.64494930787066, 85.73461744248262]
      mean: 82.68978337517663
      std: 4.306045633159747
      failure: null
      mlflow_runs: ["3b7dea87c8054bd4a50c2c342ca707db", fbc41b32277f41ceb55519fe626d5548]
      objective: accuracy
      pooled_accuracy: [79.77777777777777, 85.77777777777777]
      average_incremental_accuracy: [93.70186864195512, 95.06899698913887]
      anytime_accuracy: []
      p_images: 1.7200859807374513e-10
      search_failure: null
  comparisons:
  - against: coupled
    kind: 'an ablation: the winner without LODE, its other settings chosen under LODE'
    difference: -3.7204867541946243
    interval: [-8.412078230088813, 0.9711047216995654]
    verdict: within noise
  - against: start
    kind: the study file's own values
    difference: 5.723985128479505
    interval: [-10.02720437030655, 21.47517462726556]
    verdict: within noise
  protocol:
    tuning: whole
    tuning_data: null
    trials:
      complete: 4
    sampler: tpe
    sampler_seed: 0
    prune: false
    lag: 8
    space:
      lode.rho:
        low: 0.01
        high: 2.0
        log: true
      method.logit_weight: [0.1, 0.2]
      train.lr:
        low: 0.03
        high: 0.2
    when: {}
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
    names: []
    copied_test_images: 0
  pretrained: null
  orders: []
  numerics:
    core: 3
    method: 1
  release: "0.2.0"
  code: {}
  versions:
    lode-tune: "0.2.0+363e7108"
    torch: "2.14.1+cu130"
    python: "3.11.7"
    ray: "2.61.0"
    optuna: "5.1.0"
    mlflow: "3.19.0"
    numpy: "2.4.6"
  device: cpu (AMD EPYC family 25 model 1, AVX2)
  card: null
  mlflow_parent_run: "577f754101dd43c3805919eb58a560b4"
  digest: sha256:70157e447aafc79bb85e66070de21ebd1510f7ac929d300b5a913ddb68adca46
  source: {}
