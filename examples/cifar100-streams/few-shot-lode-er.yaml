# Exported by lode-tune. Check it with `lode-tune verify`, and run it with `lode-tune train`.
format: 3
name: cifar100-streams-few-shot-lode-er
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
  lr: 0.2804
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
  replay_batch: 128
  joint_forward: true
lode:
  rho: 2.292
  C: 1.0
  weights: lode
resources:
  gpu: 0.0
evidence:
  winner:
    trial: 24
    params:
      lode.rho: 2.292
      method.replay_batch: 128
      train.lr: 0.2804
    validation_accuracy: [68.51109245797585, 69.12414109683459]
  replay:
    tuned:
      changes: {}
      seeds: [1, 2, 3, 4]
      accuracy: [47.059259259259264, 46.63333333333333, 48.48888888888889, 43.68518518518519]
      mean: 68.36466292102386
      std: 0.342982442499231
      failure: null
      mlflow_runs: [dc4cd5e5935147d1aabed797f9f6c40e, "96461b4664bc444bb10eddf7306fcef0", "9b2e248ad11d46089596279a4411e387",
        "7156e8802703470297639bd7a035106a"]
      objective: average_incremental_accuracy
      task_aware_accuracy: [88.48888888888888, 88.26111111111112, 87.19259259259259, 87.81296296296296]
      pooled_accuracy: [60.74, 60.75, 60.98, 59.35]
      average_incremental_accuracy: [68.31692349904424, 68.23627322243937, 68.85187480180257, 68.05358016080928]
      anytime_accuracy: []
      costs:
        parameters: [5543716, 5543716, 5543716, 5543716]
        trained_parameters: [19300, 19300, 19300, 19300]
        stored_bytes: [23715664, 23715664, 23715664, 23715664]
        train_flops: [286601993625600, 286601993625600, 286604500684800, 286604500684800]
      stream_metrics:
        base_accuracy: [71.93333333333334, 72.3, 71.2, 72.16666666666667]
        novel_accuracy: [43.95, 43.425, 45.65, 40.125]
        harmonic_mean: [54.56298000862937, 54.260142579390795, 55.63166452717159, 51.57439703153989]
        performance_drop: [16.259999999999998, 16.799999999999997, 16.220000000000006, 17.4]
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
      trial: 24
      params:
        lode.rho: 2.292
        method.replay_batch: 128
        train.lr: 0.2804
      validation_accuracy: [67.830951116689]
    common_validation: [68.51109245797585, 69.12414109683459]
    changes: {}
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
      validation_accuracy: [67.16006241092929]
    common_validation: [68.31507405601317, 68.93230461355331]
    changes:
      train.lr: 0.1949
      lode.rho: 0.02598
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
      validation_accuracy: [69.01833669770203]
    common_validation: [67.78459011194822, 68.67900597605964]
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
      validation_accuracy: [67.69959583683527]
    common_validation: [68.11300974070839, 69.31966031426816]
    changes:
      train.lr: 0.2903
      lode.rho: 0.02164
  table:
    changes: {}
    seeds: [1, 2, 3, 4]
    accuracy: [47.059259259259264, 47.11296296296296, 47.3, 43.3962962962963]
    mean: 68.1987079994691
    std: 0.47396818552565845
    failure: null
    mlflow_runs: [dc4cd5e5935147d1aabed797f9f6c40e, "90e73228152442e2bbfbffc2c09d7a1b", "9128df4f506e49c5a1a2a83ab39508d9",
      "74c01a0bd4304dd7bf78041d8c14f0bc"]
    objective: average_incremental_accuracy
    task_aware_accuracy: [88.48888888888888, 88.24444444444445, 86.71666666666667, 88.58333333333333]
    pooled_accuracy: [60.74, 60.59, 60.5, 59.22]
    average_incremental_accuracy: [68.31692349904424, 68.3529303609283, 68.60978555509774, 67.51519258280611]
    anytime_accuracy: []
    costs:
      parameters: [5543716, 5543716, 5543716, 5543716]
      trained_parameters: [19300, 19300, 19300, 19300]
      stored_bytes: [23715664, 23715664, 23715664, 23715664]
      train_flops: [286601993625600, 286601993625600, 286604500684800, 286604500684800]
    stream_metrics:
      base_accuracy: [71.93333333333334, 71.61666666666666, 71.3, 72.16666666666667]
      novel_accuracy: [43.95, 44.05, 44.3, 39.8]
      harmonic_mean: [54.56298000862937, 54.54837175792507, 54.646885813148785, 51.305150342363795]
      performance_drop: [16.259999999999998, 17.926666666666662, 18.299999999999997, 17.53]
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
    finalists: [24, 13, 18, 23]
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
  mlflow_parent_run: db1de06af8014129b56d98ad31034142
  digest: sha256:82f44b29726a69af64d521ff6b3d09fab15e0d34ec2212ea7e6c889357d4f156
  source: {}
