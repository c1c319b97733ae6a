# Exported by lode-tune. Check it with `lode-tune verify`, and run it with `lode-tune train`.
format: 3
name: cifar100-streams-long-tailed-lode-er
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
  lr: 0.1949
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
  replay_batch: 128
  joint_forward: true
lode:
  rho: 0.02598
  C: 1.0
  weights: lode
resources:
  gpu: 0.0
evidence:
  winner:
    trial: 13
    params:
      lode.rho: 0.02598
      method.replay_batch: 128
      train.lr: 0.1949
    validation_accuracy: [70.55489417989418, 70.28104497354498]
  replay:
    tuned:
      changes: {}
      seeds: [1, 2, 3, 4]
      accuracy: [54.873333333333335, 56.02, 54.419999999999995, 54.85]
      mean: 69.80353339947091
      std: 0.4757365666038087
      failure: null
      mlflow_runs: [fe656a46c23e455f94776b3352c4043c, "41bb2ac99d1549ae9709bf419f11daca", aeb40459a699473ca1721a693ae56151,
        "0e53480700c5468e977406160aa0e177"]
      objective: average_incremental_accuracy
      task_aware_accuracy: [85.73666666666666, 85.87, 84.21666666666667, 84.76]
      pooled_accuracy: [60.86, 61.9, 60.38, 60.75]
      average_incremental_accuracy: [69.59064814814815, 70.45450396825397, 69.823167989418, 69.3458134920635]
      anytime_accuracy: []
      costs:
        parameters: [5543716, 5543716, 5543716, 5543716]
        trained_parameters: [19300, 19300, 19300, 19300]
        stored_bytes: [28335664, 28335664, 28335664, 28335664]
        train_flops: [217286820864000, 217286820864000, 217286820864000, 217286820864000]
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
      trial: 8
      params:
        lode.rho: 1.334
        method.replay_batch: 128
        train.lr: 0.1789
      validation_accuracy: [69.54728835978837]
    common_validation: [70.41898148148148, 70.35974867724867]
    changes:
      train.lr: 0.1789
      lode.rho: 1.334
  - seed: 2
    sampler_seed: 284271990
    training_seed: 418354221
    split_seed: 58461925
    trials:
      complete: 7
    winner:
      trial: 13
      params:
        lode.rho: 0.02598
        method.replay_batch: 128
        train.lr: 0.1949
      validation_accuracy: [69.70800264550265]
    common_validation: [70.55489417989418, 70.28104497354498]
    changes: {}
  - seed: 3
    sampler_seed: 688706922
    training_seed: 504706775
    split_seed: 91641916
    trials:
      complete: 7
    winner:
      trial: 18
      params:
        lode.rho: 0.2841
        method.replay_batch: 128
        train.lr: 0.1338
      validation_accuracy: [71.4277380952381]
    common_validation: [70.21287037037037, 70.07777777777778]
    changes:
      train.lr: 0.1338
      lode.rho: 0.2841
  - seed: 4
    sampler_seed: 784857152
    training_seed: 257774023
    split_seed: 756689219
    trials:
      complete: 7
    winner:
      trial: 23
      params:
        lode.rho: 0.02164
        method.replay_batch: 128
        train.lr: 0.2903
      validation_accuracy: [68.70161375661375]
    common_validation: [70.09880952380952, 69.92534391534392]
    changes:
      train.lr: 0.2903
      lode.rho: 0.02164
  table:
    changes: {}
    seeds: [1, 2, 3, 4]
    accuracy: [57.586666666666666, 56.02, 54.24, 54.06]
    mean: 69.8250181878307
    std: 0.5681968188737715
    failure: null
    mlflow_runs: [d3e8b2386e784476be2f59df6cd5eefb, "41bb2ac99d1549ae9709bf419f11daca", c34f232d8f3e479c9453f844ce0b5916,
      "85916fddb5d046d0b5c16379e6d88a0d"]
    objective: average_incremental_accuracy
    task_aware_accuracy: [85.44333333333333, 85.87, 83.95666666666666, 84.88666666666667]
    pooled_accuracy: [61.8, 61.9, 60.36, 60.34]
    average_incremental_accuracy: [69.94070105820106, 70.45450396825397, 69.82744708994709, 69.07742063492064]
    anytime_accuracy: []
    costs:
      parameters: [5543716, 5543716, 5543716, 5543716]
      trained_parameters: [19300, 19300, 19300, 19300]
      stored_bytes: [28335664, 28335664, 28335664, 28335664]
      train_flops: [217286820864000, 217286820864000, 217286820864000, 217286820864000]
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
      lode.rho:
        low: 0.01
        high: 5.0
        log: true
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
    finalists: [8, 13, 18, 23]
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
  mlflow_parent_run: "8ffb521bbe28452fbb12da512f31ac15"
  digest: sha256:ffb3cc5e42b287cff7415dda5753aee5e10ccbc86ed8b8caf16bf569f3223012
  source: {}
