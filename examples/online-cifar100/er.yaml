# Exported by lode-tune. Check it with `lode-tune verify`, and run it with `lode-tune train`.
format: 3
name: online-cifar100-from-cifar10-er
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
    trial: 0
    params: {}
    validation_accuracy: [30.68]
  replay:
    tuned:
      changes: {}
      seeds: [1, 2, 3]
      accuracy: [30.939999999999998, 30.57, 27.380000000000003]
      mean: 29.63
      std: 1.9573195957737692
      failure: null
      mlflow_runs: ["88e6e5030f80434ba8b77f41ec8bac7f", "296d44cf693c4c8aaf89d09391f348f5", dcd4eb6e85ae4e3984c42431453f40ad]
      objective: accuracy
      task_aware_accuracy: [82.72, 82.82000000000001, 82.28999999999999]
      pooled_accuracy: [30.94, 30.57, 27.38]
      average_incremental_accuracy: [39.26953234308691, 38.679705390885346, 37.60287437089914]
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
      source: er.yaml
      values:
        train.lr: 0.01049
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
  mlflow_parent_run: c6ce1b37bc3943349a2cf25bc5b04816
  digest: sha256:a57638b865f5f0dbb7b7bbf7763c20f2669ec14efde42d5b07faabe6fdec1165
  source: {}
