# Exported by lode-tune. Check it with `lode-tune verify`, and run it with `lode-tune train`.
format: 3
name: cifar100-streams-long-tailed-ncm
data:
  source: cifar100-images
  root: null
  scenario: class
  tasks:
    first: 50
    then: 10
  classes: null
  class_order: natural
  blurry: null
  long_tail:
    ratio: 0.01
    order: ordered
  shots: null
  label_noise: 0.0
  clean_validation: false
  stream_seed: per_seed
  validation: 0.1
  split_seed: 0
  train_on_validation: true
  augment: none
  padding: auto
  crop_area: 0.08
  normalise: auto
  image_size: null
  train_folder: auto
  test_folder: auto
  pixel_range: auto
  background: auto
model:
  name: timm:vit_tiny_patch16_224.augreg_in21k_ft_in1k
  arguments: {}
  frozen: true
  weights: null
  crop: auto
  interpolation: auto
train:
  epochs: 10
  batch_size: 64
  updates_per_batch: 1
  lr: 0.03
  backbone_lr_scale: 1.0
  optimizer: sgd
  momentum: 0.0
  weight_decay: 0.0
  schedule: constant
  milestones: [0.5, 0.75]
  warmup_epochs: 0
  clip_norm: null
  future_classes: new
  compile: false
  fused_norm: false
  deterministic: true
  precision: fp32
  threads: 1
  first_task:
    epochs: 2
  evaluate_every: null
method:
  name: ncm
  total_bytes: null
lode: null
resources:
  gpu: 0.0
evidence:
  winner:
    trial: 0
    params: {}
    validation_accuracy: [70.29818783068784]
  replay:
    tuned:
      changes: {}
      seeds: [1, 2, 3, 4]
      accuracy: [59.73666666666666, 59.88666666666666, 58.6, 59.30666666666667]
      mean: 69.78267691798942
      std: 0.2985691071341777
      failure: null
      mlflow_runs: [f23dcda547784e20bac877f1a73485cc, ac2fbdce30814896bfc7cb92d2c7d8ab, "02ebec96a7544a9eaef06ffcc9800748",
        cf0a83bd22aa486195cfc8a43e0e7905]
      objective: average_incremental_accuracy
      task_aware_accuracy: [86.14333333333333, 86.13333333333333, 85.90666666666668, 86.04666666666667]
      pooled_accuracy: [63.85, 63.7, 63.0, 63.36]
      average_incremental_accuracy: [70.10563492063493, 69.94070767195767, 69.43616402116402, 69.64820105820105]
      anytime_accuracy: []
      costs:
        parameters: [5543616, 5543616, 5543616, 5543616]
        trained_parameters: [19200, 19200, 19200, 19200]
        stored_bytes: [22251264, 22251264, 22251264, 22251264]
        train_flops: [27193654617600, 27193654617600, 27193654617600, 27193654617600]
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
    validation: ['The validation images are held out before the tail is cut, so the search has labels of rare classes
        that the learner lacks.']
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
    inherited: null
    training_seed: 100
    confirmation_seeds: []
    finalists: [0]
    test_consultations: 1
  data:
    fingerprint: sha256:b0c80ee7693d7e1be3a62a519ba135cdf8910ef47cbbd988e2c004ebe9b3c63f
    classes: 100
    training_rows: 10847
    validation_rows: 5000
    test_rows: 10000
    names: []
    copied_test_images: 10
  pretrained:
    weights: sha256:8cffac723c9642736a5586cb5ffe4975209551839806f4457f1852b0fce28260
    input_size: [224, 224]
    crop: 0.9
    crop_mode: center
    interpolation: bicubic
    mean: [0.5, 0.5, 0.5]
    std: [0.5, 0.5, 0.5]
  orders: []
  numerics:
    core: 3
    method: 1
  release: "0.2.0"
  code: {}
  versions:
    lode-tune: "0.2.0+9a1ab8ad"
    torch: "2.14.1+cu130"
    python: "3.11.7"
    ray: "2.61.0"
    optuna: "5.1.0"
    mlflow: "3.19.0"
    numpy: "2.4.6"
    timm: "1.0.32"
  device: cpu (AMD EPYC family 25 model 1, AVX2)
  card: null
  resources:
    gpu: 0.0
    cpu: 1.0
    concurrent: 1
    tries: 3
  mlflow_parent_run: "704ced56b0ae478e847833991a249306"
  digest: sha256:29ffee4471743d19d3ca3daee20ee866596e28fada55da795b87dbd333399941
  source: {}
