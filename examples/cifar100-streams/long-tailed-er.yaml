# Exported by lode-tune. Check it with `lode-tune verify`, and run it with `lode-tune train`.
format: 3
name: cifar100-streams-long-tailed-er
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
  lr: 0.2651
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
  name: er
  total_bytes: null
  memory_size: null
  memory_per_class: 20
  memory_policy: balanced
  replay_batch: 256
  joint_forward: true
lode: null
resources:
  gpu: 0.0
evidence:
  winner:
    trial: 9
    params:
      method.replay_batch: 256
      train.lr: 0.2651
    validation_accuracy: [70.87038359788359, 70.99079365079365]
  replay:
    tuned:
      changes: {}
      seeds: [1, 2, 3, 4]
      accuracy: [59.473333333333336, 59.36666666666667, 59.156666666666666, 58.300000000000004]
      mean: 70.45753141534391
      std: 0.29518062262674116
      failure: null
      mlflow_runs: [e53ce045210248b9a4339506e5af766c, f617b1e8e3f8482985b89e31b5ecf618, "390aa8492dfc46519c5d93b3aa6b3914",
        f43f9c3095bd455b820787326062e6a9]
      objective: average_incremental_accuracy
      task_aware_accuracy: [84.99, 85.01666666666667, 84.42333333333333, 84.21333333333334]
      pooled_accuracy: [62.74, 62.94, 62.87, 62.58]
      average_incremental_accuracy: [70.51078042328042, 70.83203703703704, 70.35945105820106, 70.12785714285714]
      anytime_accuracy: []
      costs:
        parameters: [5543716, 5543716, 5543716, 5543716]
        trained_parameters: [19300, 19300, 19300, 19300]
        stored_bytes: [28335664, 28335664, 28335664, 28335664]
        train_flops: [360570268262400, 360570268262400, 360570268262400, 360570268262400]
      stream_metrics: {}
      varied: {}
      p_images: null
      search_failure: null
  comparisons: []
  searches:
  - seed: 1
    sampler_seed: 818586982
    training_seed: 494934687
    split_seed: 972245360
    trials:
      complete: 7
    winner:
      trial: 12
      params:
        method.replay_batch: 128
        train.lr: 0.2812
      validation_accuracy: [70.17137566137566]
    common_validation: [70.78563492063492, 70.83185185185185]
    changes:
      train.lr: 0.2812
      method.replay_batch: 128
  - seed: 2
    sampler_seed: 284271990
    training_seed: 418354221
    split_seed: 58461925
    trials:
      complete: 7
    winner:
      trial: 9
      params:
        method.replay_batch: 256
        train.lr: 0.2651
      validation_accuracy: [69.96063492063492]
    common_validation: [70.87038359788359, 70.99079365079365]
    changes: {}
  - seed: 3
    sampler_seed: 688706922
    training_seed: 504706775
    split_seed: 91641916
    trials:
      complete: 7
    winner:
      trial: 26
      params:
        method.replay_batch: 256
        train.lr: 0.1449
      validation_accuracy: [71.29780423280424]
    common_validation: [70.09678571428572, 70.15642857142858]
    changes:
      train.lr: 0.1449
  - seed: 4
    sampler_seed: 784857152
    training_seed: 257774023
    split_seed: 756689219
    trials:
      complete: 7
    winner:
      trial: 27
      params:
        method.replay_batch: 512
        train.lr: 0.2536
      validation_accuracy: [68.70085978835978]
    common_validation: [70.66837301587302, 70.62839947089947]
    changes:
      train.lr: 0.2536
      method.replay_batch: 512
  table:
    changes: {}
    seeds: [1, 2, 3, 4]
    accuracy: [59.89666666666667, 59.36666666666667, 57.23333333333333, 56.589999999999996]
    mean: 69.76226851851851
    std: 0.7438925869643317
    failure: null
    mlflow_runs: ["6ac76705408949bc9e6595d574dafad6", f617b1e8e3f8482985b89e31b5ecf618, "5d900d3002f24907b1375ba715733b55",
      e9bdee4faa6b4853a0d4265786718f33]
    objective: average_incremental_accuracy
    task_aware_accuracy: [84.48333333333333, 85.01666666666667, 83.49666666666667, 83.74666666666667]
    pooled_accuracy: [62.49, 62.94, 61.1, 61.05]
    average_incremental_accuracy: [69.43479497354498, 70.83203703703704, 69.13326058201058, 69.64898148148147]
    anytime_accuracy: []
    costs:
      parameters: [5543716, 5543716, 5543716, 5543716]
      trained_parameters: [19300, 19300, 19300, 19300]
      stored_bytes: [28335664, 28335664, 28335664, 28335664]
      train_flops: [217286820864000, 360570268262400, 360570268262400, 645056303923200]
    stream_metrics: {}
    varied: {}
    p_images: null
    search_failure: null
  protocol:
    tuning: whole
    tuning_data: null
    validation: ['The validation images are held out before the tail is cut, so the search has labels of rare classes
        that the learner lacks.']
    trials:
      complete: 28
    sampler: auto
    sampler_seed: 0
    prune: false
    lag: 3
    space:
      method.replay_batch: [32, 64, 128, 256, 512]
      train.lr:
        low: 0.003
        high: 0.3
        log: true
    when: {}
    space_changes: []
    start_from: []
    inherited: null
    training_seed: 100
    confirmation_seeds: [101, 102]
    finalists: [12, 9, 26, 27]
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
  mlflow_parent_run: e3279d9b62794ad1bc94422e586a3459
  digest: sha256:3fb60157637a29256afd7b003245596a116cae7be365186b71d6511c98f12b06
  source: {}
