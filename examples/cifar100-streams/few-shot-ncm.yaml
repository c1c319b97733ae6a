# Exported by lode-tune. Check it with `lode-tune verify`, and run it with `lode-tune train`.
format: 3
name: cifar100-streams-few-shot-ncm
data:
  source: cifar100-images
  root: null
  scenario: class
  tasks:
    first: 60
    then: 5
  classes: null
  class_order: natural
  blurry: null
  long_tail: null
  shots: 5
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
  epochs: 20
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
    epochs: 1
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
    validation_accuracy: [66.22823732071926]
  replay:
    tuned:
      changes: {}
      seeds: [1, 2, 3, 4]
      accuracy: [46.34814814814815, 47.540740740740745, 47.21666666666667, 45.97777777777778]
      mean: 66.5247901338523
      std: 0.17407769995175523
      failure: null
      mlflow_runs: ["7e3771bb68a341ba833073f222f74fc5", bc1dce805b93402d92f6410db81ce53e, "9f61b8a5df7a4321965977eae6e2f9a2",
        "47723ce6693542d5941db815d5eb6931"]
      objective: average_incremental_accuracy
      task_aware_accuracy: [89.82037037037037, 89.66481481481482, 89.35370370370372, 89.2425925925926]
      pooled_accuracy: [60.31, 60.81, 60.6, 60.07]
      average_incremental_accuracy: [66.27432636287384, 66.63980107067567, 66.64625566870923, 66.5387774331505]
      anytime_accuracy: []
      costs:
        parameters: [5543616, 5543616, 5543616, 5543616]
        trained_parameters: [19200, 19200, 19200, 19200]
        stored_bytes: [22251264, 22251264, 22251264, 22251264]
        train_flops: [75712028160000, 75712028160000, 75712028160000, 75712028160000]
      stream_metrics:
        base_accuracy: [71.73333333333333, 71.66666666666667, 71.55, 71.6]
        novel_accuracy: [43.175, 44.525, 44.175, 42.775]
        harmonic_mean: [53.905344840089924, 54.925769203184394, 54.624692158133506, 53.555234972677596]
        performance_drop: [13.673333333333332, 13.173333333333332, 13.383333333333333, 13.913333333333334]
      varied: {}
      p_images: null
      search_failure: null
  comparisons: []
  searches: []
  table: null
  protocol:
    tuning: whole
    tuning_data: null
    validation: ['The validation images of the later classes are not among their shots, so the search has labels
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
    training_rows: 30200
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
  mlflow_parent_run: cb3340bcdee74a0d8f99d7284fa04690
  digest: sha256:df1d111d6e2db562edf9185b61387c49d75b1bf60f70229db19aa3bd69e12a5f
  source: {}
