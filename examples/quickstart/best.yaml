# Exported by lode-tune. Check it with `lode-tune verify`, and run it with `lode-tune train`.
format: 3
name: quickstart
data:
  source: digits
  root: null
  scenario: class
  tasks: 5
  classes: null
  class_order: natural
  validation: 0.2
  split_seed: 0
  train_on_validation: true
  augment: none
  padding: auto
  normalise: auto
  image_size: null
  train_folder: auto
  test_folder: auto
  pixel_range: auto
  background: auto
model:
  name: mlp
  arguments: {}
  frozen: false
  weights: null
  crop: auto
  interpolation: auto
train:
  epochs: 10
  batch_size: 16
  updates_per_batch: 1
  lr: 0.1
  backbone_lr_scale: 1.0
  optimizer: sgd
  momentum: 0.0
  weight_decay: 0.0
  schedule: constant
  milestones: [0.5, 0.75]
  future_classes: new
  compile: false
  fused_norm: false
  deterministic: true
  precision: fp32
  threads: 1
  first_task: {}
  evaluate_every: null
method:
  name: esmer
  memory_size: 30
  memory_per_class: null
  memory_policy: reservoir
  replay_batch: 16
  alpha: 0.97115
  ema_update_rate: 1.0
  consistency_weight: 0.15
  loss_margin: 1.2
  error_decay: 0.99
  std_margin: 1.0
  warmup_epochs: 1
lode:
  rho: 0.2658
  C: 3.628
  weights: lode
resources:
  gpu: 0.0
evidence:
  winner:
    trial: 19
    params:
      lode.C: 3.628
      lode.rho: 0.2658
      method.alpha: 0.97115
    validation_accuracy: [83.54297693920336, 85.04542278127184, 73.73864430468204]
  replay:
    tuned:
      changes: {}
      seeds: [1, 2, 3, 4, 5]
      accuracy: [83.04857938565803, 74.62860984209298, 87.48797519584036, 77.90168882303713, 81.90706671605548]
      mean: 80.99478399253681
      std: 4.932222580349974
      failure: null
      mlflow_runs: [e2641d3b5f2c4d619a572ca95889ee64, d56a715fd0ec4a8c8604dc8e67523cbe, "1e208b22962e4936b779d4300b40a604",
        "9bf61418d46b4e069dfb07cb1b81aa30", "81cf7c744a3b41c29029ebea7b22d377"]
      objective: accuracy
      pooled_accuracy: [83.11111111111111, 74.66666666666667, 87.55555555555556, 78.0, 82.0]
      average_incremental_accuracy: [95.71729320063284, 89.59770238699618, 94.75747473818228, 94.12316750314318,
        94.90476842718566]
      anytime_accuracy: []
      p_images: null
      search_failure: null
    coupled:
      changes:
        lode: null
      seeds: [1, 2, 3, 4, 5]
      accuracy: [84.01215513575065, 86.01215513575065, 84.02442002442002, 78.67138604217256, 87.12820512820512]
      mean: 83.9696642932598
      std: 3.2490269749345972
      failure: null
      mlflow_runs: ["1d0e809587714acd9579659427442439", f21df3442362495e8282bbe23488ee53, "7015743d3bce478f91460a2a1c30be98",
        "176fbeab19bf4d7e9dfe62bcbee64ead", "18e55c01f9f74a49ac8168c5d4fcff62"]
      objective: accuracy
      pooled_accuracy: [84.0, 86.0, 84.0, 78.66666666666667, 87.11111111111111]
      average_incremental_accuracy: [95.26725361990462, 94.50494424057814, 93.93607252416015, 94.36709972639893,
        96.57300264969408]
      anytime_accuracy: []
      p_images: 0.07075072789268955
      search_failure: null
    start:
      changes:
        method.alpha: 0.99
        lode.rho: 0.1
        lode.C: 1.0
      seeds: [1, 2, 3, 4, 5]
      accuracy: [74.67399267399267, 74.007326007326, 74.88888888888889, 76.8913308913309, 75.12093399733848]
      mean: 75.1164944917754
      std: 1.0756313088715492
      failure: null
      mlflow_runs: [a91ecb5addae4be7a35324fe320cce7b, "5c3e5951edd9415c8e2f0ccebdee99e6", df286e6685f54d2daedacdf8fbbac7ef,
        "6c08cfb16ec3429c838313b46e709ac3", "2a03a1e1608d4cabab893babcb1d26c5"]
      objective: accuracy
      pooled_accuracy: [74.88888888888889, 74.22222222222223, 75.11111111111111, 77.11111111111111, 75.33333333333333]
      average_incremental_accuracy: [79.08925800615347, 80.27270338077342, 79.06512954880242, 80.7203553974598,
        77.67035738501428]
      anytime_accuracy: []
      p_images: 0.0003169453922407853
      search_failure: null
  comparisons:
  - against: coupled
    kind: 'an ablation: the winner without LODE, its other settings chosen under LODE'
    difference: -2.974880300723001
    interval: [-9.946825093925302, 3.997064492479299]
    verdict: within noise
  - against: start
    kind: the study file's own values
    difference: 5.8782895007614115
    interval: [-0.439500663386001, 12.196079664908824]
    verdict: within noise
  protocol:
    tuning: whole
    tuning_data: null
    trials:
      complete: 24
    sampler: auto
    sampler_seed: 0
    prune: false
    lag: 3
    space:
      lode.C:
        low: 0.25
        high: 8.0
        log: true
      lode.rho:
        low: 0.005
        high: 2.0
        log: true
      method.alpha:
        low: 0.9
        high: 0.998
        log: true
    when: {}
    space_changes: []
    start_from: []
    training_seed: 100
    confirmation_seeds: [101, 102]
    finalists: [20, 13, 19]
    test_consultations: 1
  data:
    fingerprint: sha256:79b38b66b153470c6e93b0ae799284f00c4dfb77ad4622177945d24eacc6d298
    classes: 10
    training_rows: 1347
    validation_rows: 269
    test_rows: 450
    names: []
    copied_test_images: 0
  pretrained: null
  orders: []
  numerics:
    core: 3
    method: 1
  release: "0.2.0"
  code: {}
  versions:
    lode-tune: "0.2.0+47fca0a6"
    torch: "2.14.1+cu130"
    python: "3.11.7"
    ray: "2.61.0"
    optuna: "5.1.0"
    mlflow: "3.19.0"
    numpy: "2.4.6"
  device: cpu (AMD EPYC family 25 model 1, AVX2)
  card: null
  mlflow_parent_run: "2756297aea1b4c03a15d04d56ff6e61e"
  digest: sha256:93f417dbfc58b6613223ddbc62558ca141110a167ebebfbe22748b58da91ec79
  source: {}
