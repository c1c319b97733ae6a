# Exported by lode-tune. Check it with `lode-tune verify`, and run it with `lode-tune train`.
format: 3
name: online-cifar10-er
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
  lr: 0.01049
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
lode: null
resources:
  gpu: 0.0
evidence:
  winner:
    trial: 8
    params:
      train.lr: 0.01049
      train.updates_per_batch: 3
    validation_accuracy: [72.76]
  replay:
    tuned:
      changes: {}
      seeds: [1, 2, 3, 4, 5]
      accuracy: [72.58, 72.52000000000001, 72.31, 70.35, 67.21000000000001]
      mean: 70.994
      std: 2.30810095099846
      failure: null
      mlflow_runs: ["50c7aa79ac8647eeb0e36bfe7e5ef7ec", "6eed78aae43e4e7bbac04d0bb2bd672f", "90c334337a6b4f6291f0fa1fd991837f",
        "11ce29d78a234c7091481929fb525f01", f0d24c7db6a54fc9b81f4f11a7ae2197]
      objective: accuracy
      task_aware_accuracy: [93.63, 93.72, 93.4, 93.6, 92.81]
      pooled_accuracy: [72.58, 72.52, 72.31, 70.35, 67.21]
      average_incremental_accuracy: [77.37933333333334, 77.2465, 77.38533333333334, 77.28916666666666, 76.777]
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
    finalists: [8]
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
  mlflow_parent_run: abff490b279e41bbadd1fe1cf5780e49
  digest: sha256:744afe484bb0c7d0cf196c487aa155d52364da7a12ec46d234c2d0f897b34154
  source: {}
