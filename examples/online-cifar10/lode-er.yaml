# Exported by lode-tune. Check it with `lode-tune verify`, and run it with `lode-tune train`.
format: 3
name: online-cifar10-lode-er
data:
  source: cifar10-images
  root: null
  scenario: class
  tasks: 5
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
    trial: 7
    params:
      lode.C: 0.727
      lode.rho: 0.416
      train.lr: 0.03748
      train.updates_per_batch: 3
    validation_accuracy: [70.2]
  replay:
    tuned:
      changes: {}
      seeds: [1, 2, 3, 4, 5]
      accuracy: [71.47999999999999, 73.03, 70.92, 73.14, 72.24]
      mean: 72.162
      std: 0.9648419559699936
      failure: null
      mlflow_runs: [c16dafcd4e47470996a47e8c909aac5d, "0a29393edd084e60b9a64885e399235f", cd963c02d12d468c8fc52735a6b6a5e2,
        "4b72abec79a64fdab79bae6d21941b60", bb8ade26860d4ea2af29c8cd397176b2]
      objective: accuracy
      task_aware_accuracy: [93.87, 93.39000000000001, 92.99, 93.49, 92.99]
      pooled_accuracy: [71.48, 73.03, 70.92, 73.14, 72.24]
      average_incremental_accuracy: [79.69183333333334, 76.88183333333333, 79.054, 80.26883333333333, 77.973]
      anytime_accuracy: []
      costs:
        parameters: [1094750, 1094750, 1094750, 1094750, 1094750]
        trained_parameters: [1094750, 1094750, 1094750, 1094750, 1094750]
        stored_bytes: [20160760, 20160760, 20160760, 20160760, 20160760]
        train_flops: [97977593260800, 97977593260800, 97977593260800, 97977593260800, 97977593260800]
      stream_metrics: {}
      varied: {}
      p_images: null
      search_failure: null
  comparisons: []
  searches: []
  table: null
  protocol:
    tuning: whole
    tuning_data: null
    validation: []
    trials:
      complete: 10
    sampler: auto
    sampler_seed: 0
    prune: false
    lag: 3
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
      train.updates_per_batch: [1, 2, 3]
    when: {}
    space_changes: []
    start_from: []
    inherited: null
    training_seed: 100
    confirmation_seeds: []
    finalists: [7]
    test_consultations: 1
  data:
    fingerprint: sha256:0b32e6c7d223603522825bdc1d6d71d3a1a8427472b754e52da305fa93936abb
    classes: 10
    training_rows: 50000
    validation_rows: 2500
    test_rows: 10000
    names: []
    copied_test_images: 0
    known_as: null
  pretrained: null
  orders: []
  numerics:
    core: 3
    method: 1
  release: "0.2.0"
  code: {}
  versions:
    lode-tune: "0.2.0+56c70635"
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
  mlflow_parent_run: cc1fe5686431474587f2c042dcf2a6a1
  digest: sha256:08637668ebb8328aa8f1bc13eb25931e8d489eb1db5cdd0395bc42aea086d50f
  source: {}
