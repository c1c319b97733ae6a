# Exported by lode-tune. Check it with `lode-tune verify`, and run it with `lode-tune train`.
format: 3
name: cifar100-streams-few-shot-er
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
    epochs: 1
  evaluate_every: null
method:
  name: er
  total_bytes: null
  memory_size: null
  memory_per_class: 5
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
    validation_accuracy: [67.54922116124902, 68.79856893154623]
  replay:
    tuned:
      changes: {}
      seeds: [1, 2, 3, 4]
      accuracy: [48.22777777777778, 47.422222222222224, 50.48148148148148, 45.95740740740741]
      mean: 68.31036884490638
      std: 0.1643438919169968
      failure: null
      mlflow_runs: ["4279511cc41a4a8aa2dd8675f04d07c6", e45d4816bdd743a28350ba7daa4b3e7c, "6f4bd3516d70430f97bb2112d6110775",
        af19b87d95144d4db4c9451e4dd4e058]
      objective: average_incremental_accuracy
      task_aware_accuracy: [86.88148148148149, 85.78888888888889, 85.26666666666667, 85.39629629629628]
      pooled_accuracy: [59.35, 59.84, 60.3, 58.75]
      average_incremental_accuracy: [68.12880458961212, 68.34916496348127, 68.51659477691211, 68.24691104962002]
      anytime_accuracy: []
      costs:
        parameters: [5543716, 5543716, 5543716, 5543716]
        trained_parameters: [19300, 19300, 19300, 19300]
        stored_bytes: [23715664, 23715664, 23715664, 23715664]
        train_flops: [487201828454400, 487201828454400, 487176757862400, 487201828454400]
      stream_metrics:
        base_accuracy: [68.45, 70.0, 68.33333333333333, 69.21666666666667]
        novel_accuracy: [45.7, 44.6, 48.25, 43.05]
        harmonic_mean: [54.80797196671047, 54.48516579406632, 56.56182987848463, 53.08392220902613]
        performance_drop: [18.633333333333333, 18.626666666666665, 17.91666666666667, 19.233333333333334]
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
      validation_accuracy: [67.63613176984694]
    common_validation: [67.46348020419744, 68.52040098360531]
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
      validation_accuracy: [66.98842879992003]
    common_validation: [67.54922116124902, 68.79856893154623]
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
        method.replay_batch: 32
        train.lr: 0.1358
      validation_accuracy: [68.11214392609645]
    common_validation: [66.33048914392567, 68.41951015253905]
    changes:
      train.lr: 0.1358
      method.replay_batch: 32
  - seed: 4
    sampler_seed: 784857152
    training_seed: 257774023
    split_seed: 756689219
    trials:
      complete: 7
    winner:
      trial: 19
      params:
        method.replay_batch: 128
        train.lr: 0.0707
      validation_accuracy: [65.73803828323952]
    common_validation: [65.9180534523001, 67.06848454721519]
    changes:
      train.lr: 0.0707
      method.replay_batch: 128
  table:
    changes: {}
    seeds: [1, 2, 3, 4]
    accuracy: [47.9537037037037, 47.422222222222224, 47.33888888888889, 41.93333333333333]
    mean: 67.68051137301524
    std: 0.9478743146612187
    failure: null
    mlflow_runs: [dfc2bbe115d64b61aaac0a072b1520ac, e45d4816bdd743a28350ba7daa4b3e7c, bdb1303374ab4fb8984b5fc57349ad8c,
      "312dd11dfe98437e99203a64271fd990"]
    objective: average_incremental_accuracy
    task_aware_accuracy: [86.41666666666667, 85.78888888888889, 85.33888888888889, 84.2425925925926]
    pooled_accuracy: [59.52, 59.84, 59.61, 55.72]
    average_incremental_accuracy: [67.83705870487346, 68.34916496348127, 68.23830108516641, 66.29752073853983]
    anytime_accuracy: []
    costs:
      parameters: [5543716, 5543716, 5543716, 5543716]
      trained_parameters: [19300, 19300, 19300, 19300]
      stored_bytes: [23715664, 23715664, 23715664, 23715664]
      train_flops: [286601993625600, 487201828454400, 135621874483200, 286604500684800]
    stream_metrics:
      base_accuracy: [68.98333333333333, 70.0, 69.65, 67.0]
      novel_accuracy: [45.325, 44.6, 44.55, 38.8]
      harmonic_mean: [54.70589050083838, 54.48516579406632, 54.34163747810858, 49.14177693761815]
      performance_drop: [17.446666666666665, 18.626666666666665, 17.873333333333335, 22.39666666666666]
    varied: {}
    p_images: null
    search_failure: null
  protocol:
    tuning: whole
    tuning_data: null
    validation: ['The validation images of the later classes are not among their shots, so the search has labels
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
    finalists: [12, 9, 26, 19]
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
  mlflow_parent_run: "5d1513f0ef2d4438913324e93cb268f6"
  digest: sha256:1cd5426e324a421126d4d0cdb2d17df50d2f78db0df92a0035fb7e0cc94b5181
  source: {}
