# Exported by lode-tune. Check it with `lode-tune verify`, and run it with `lode-tune train`.
format: 3
name: online-cifar100-from-cifar10-lode-er
data:
  source: cifar100-images
  root: null
  scenario: class
  tasks: 20
  classes: null
  domains: null
  class_order: natural
  blurry: null
  long_tail: null
  shots: null
  label_noise: 0.0
  clean_validation: false
  stream_seed: per_seed
  validation: 0.05
  split_seed: 0
  train_on_validation: true
  augment: crop_flip
  padding: auto
  crop_area: 0.08
  normalise: auto
  image_size: null
  train_folder: auto
  test_folder: auto
  train_list: null
  test_list: null
  pixel_range: auto
  background: auto
model:
  name: reduced-resnet18
  arguments: {}
  frozen: false
  weights: null
  crop: auto
  interpolation: auto
train:
  epochs: 1
  batch_size: 10
  updates_per_batch: 3
  lr: 0.03748
  backbone_lr_scale: 1.0
  optimizer: sgd
  momentum: 0.0
  weight_decay: 0.0
  schedule: constant
  milestones: [0.5, 0.75]
  warmup_epochs: 0
  clip_norm: null
  future_classes: new
  compile: true
  fused_norm: false
  deterministic: true
  precision: fp32
  threads: 1
  first_task: {}
  evaluate_every: null
method:
  name: er
  total_bytes: null
  memory_size: 5120
  memory_per_class: null
  memory_policy: reservoir
  replay_batch: 10
  joint_forward: true
lode:
  rho: 0.416
  C: 0.727
  weights: lode
resources:
  gpu: 0.0
evidence:
  winner:
    trial: 0
    params: {}
    validation_accuracy: [36.480000000000004]
  replay:
    tuned:
      changes: {}
      seeds: [1, 2, 3]
      accuracy: [36.12, 36.56, 35.55]
      mean: 36.07666666666666
      std: 0.5063924696649189
      failure: null
      mlflow_runs: ["220e57d26d1a423c8781fde36420d18c", e139e434c3704a4789c053fc1bc40a99, d51ffb4462d14086b0ab66fd8f6b27f0]
      objective: accuracy
      task_aware_accuracy: [83.24, 84.14, 83.14]
      pooled_accuracy: [36.12, 36.56, 35.55]
      average_incremental_accuracy: [42.84284898190045, 42.92837441858107, 41.8343421734784]
      anytime_accuracy: []
      costs:
        parameters: [1109240, 1109240, 1109240]
        trained_parameters: [1109240, 1109240, 1109240]
        stored_bytes: [20218720, 20218720, 20218720]
        train_flops: [98003510668800, 98003510668800, 98003510668800]
      stream_metrics: {}
      varied: {}
      p_images: null
      search_failure: null
  comparisons: []
  searches: []
  table: null
  protocol:
    tuning: other data
    tuning_data: null
    validation: []
    trials:
      complete: 1
    sampler: auto
    sampler_seed: 0
    prune: false
    lag: 3
    space: {}
    when: {}
    space_changes: []
    start_from: []
    inherited:
      source: lode-er.yaml
      values:
        lode.C: 0.727
        lode.rho: 0.416
        train.lr: 0.03748
        train.updates_per_batch: 3
      trials: 10
      data: sha256:0b32e6c7d223603522825bdc1d6d71d3a1a8427472b754e52da305fa93936abb
    training_seed: 100
    confirmation_seeds: []
    finalists: [0]
    test_consultations: 1
  data:
    fingerprint: sha256:b0c80ee7693d7e1be3a62a519ba135cdf8910ef47cbbd988e2c004ebe9b3c63f
    classes: 100
    training_rows: 50000
    validation_rows: 2500
    test_rows: 10000
    names: []
    copied_test_images: 10
    known_as: null
  pretrained: null
  orders: []
  numerics:
    core: 3
    method: 1
  release: "0.2.0"
  code: {}
  versions:
    lode-tune: "0.2.0+f7093d08"
    torch: "2.14.1+cu130"
    compiler: c++ (Debian 12.2.0-14+deb12u1) 12.2.0
    python: "3.11.7"
    ray: "2.61.0"
    optuna: "5.1.0"
    mlflow: "3.19.0"
    numpy: "2.4.6"
  device: cpu (AMD EPYC family 26 model 2, AVX512)
  card: null
  resources:
    gpu: 0.0
    cpu: 1.0
    concurrent: auto
    tries: 3
  mlflow_parent_run: a66cd75288964ee09a01b8ba257aefed
  digest: sha256:b9d984f3e6a2d1d92c11b909fa7ca0330e2dc558f1857008269d3839abd7a699
  source: {}
