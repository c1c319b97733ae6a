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
  lr: 0.1039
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
  logit_weight: 0.1
  label_weight: 0.5
lode:
  rho: 0.4704
  C: 1.0
  weights: lode
resources:
  gpu: 0.0
evidence:
  winner:
    trial: 3
    params:
      lode.rho: 0.4704
      method.logit_weight: 0.1
      train.lr: 0.1039
    validation_accuracy: [86.24039133473096, 82.90006988120196, 81.68413696715584]
  replay:
    tuned:
      changes: {}
      seeds: [1, 2]
      accuracy: [87.52509912060474, 85.77950638624796]
      mean: 86.65230275342634
      std: 1.2343204596536443
      failure: null
      mlflow_runs: [a5321ff8d1664b3eb195ebd5d72e3f65, "9fcb57eb116645219b8aef670dedb882"]
      objective: accuracy
      pooled_accuracy: [87.55555555555556, 85.77777777777777]
      average_incremental_accuracy: [95.58932194862115, 95.65929954036383]
      anytime_accuracy: []
      p_images: null
      search_failure: null
    coupled:
      changes:
        lode: null
      seeds: [1, 2]
      accuracy: [88.25635537995089, 85.13525675323429]
      mean: 86.69580606659258
      std: 2.2069500037033305
      failure: null
      mlflow_runs: [f98b4eee1c9e4014bd944921d8643b02, "62189bd6c6c34ce68bc02e82527fb790"]
      objective: accuracy
      pooled_accuracy: [88.22222222222223, 85.11111111111111]
      average_incremental_accuracy: [95.20533346053682, 95.37867251802712]
      anytime_accuracy: []
      p_images: 1.0
      search_failure: null
    start:
      changes:
        train.lr: 0.1
        method.logit_weight: 0.2
        lode.rho: 0.1
      seeds: [1, 2]
      accuracy: [79.64494930787066, 85.73461744248262]
      mean: 82.68978337517663
      std: 4.306045633159747
      failure: null
      mlflow_runs: ["045e4916eba44908beed4bd035d488fc", c429ec1bb9784f5496c5495a3f58a1a0]
      objective: accuracy
      pooled_accuracy: [79.77777777777777, 85.77777777777777]
      average_incremental_accuracy: [93.70186864195512, 95.06899698913887]
      anytime_accuracy: []
      p_images: 0.0011183279338169943
      search_failure: null
  comparisons:
  - against: coupled
    kind: 'an ablation: the winner without LODE, its other settings chosen under LODE'
    difference: -0.04350331316624079
    interval: [-8.782233055235547, 8.695226428903066]
    verdict: within noise
  - against: start
    kind: the study file's own values
    difference: 3.9625193782497092
    interval: [-45.81569500297766, 53.74073375947708]
    verdict: within noise
  protocol:
    tuning: whole
    tuning_data: null
    trials:
      complete: 4
    sampler: auto
    sampler_seed: 0
    prune: false
    lag: 3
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
    space_changes: []
    start_from: []
    training_seed: 100
    confirmation_seeds: [101, 102]
    finalists: [3, 0]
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
    lode-tune: "0.2.0+47fca0a6"
    torch: "2.14.1+cu130"
    python: "3.11.7"
    ray: "2.61.0"
    optuna: "5.1.0"
    mlflow: "3.19.0"
    numpy: "2.4.6"
  device: cpu (AMD EPYC family 25 model 1, AVX2)
  card: null
  mlflow_parent_run: c96f526b8175492098c67520a95226f4
  digest: sha256:e1f1a20b9130bffe9f531d2575567a701119f2ccfcd65bbd62cc04c1963b3881
  source: {}
