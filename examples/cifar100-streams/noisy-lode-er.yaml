# Exported by lode-tune. Check it with `lode-tune verify`, and run it with `lode-tune train`.
format: 3
name: cifar100-streams-noisy-lode-er
data:
  source: cifar100-images
  root: null
  scenario: class
  tasks: 10
  classes: null
  class_order: per_seed
  blurry: null
  long_tail: null
  shots: null
  label_noise: 0.4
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
  epochs: 1
  batch_size: 64
  updates_per_batch: 1
  lr: 0.02142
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
  first_task: {}
  evaluate_every: null
method:
  name: er
  total_bytes: null
  memory_size: 2000
  memory_per_class: null
  memory_policy: reservoir
  replay_batch: 64
  joint_forward: true
lode:
  rho: 0.9044
  C: 1.0
  weights: lode
resources:
  gpu: 0.0
evidence:
  winner:
    trial: 26
    params:
      lode.rho: 0.9044
      method.replay_batch: 64
      train.lr: 0.02142
    validation_accuracy: [32.66421987040654, 31.26482283447914]
  replay:
    tuned:
      changes: {}
      seeds: [1, 2, 3, 4]
      accuracy: [53.86, 53.739999999999995, 51.36, 52.529999999999994]
      mean: 52.872499999999995
      std: 1.1736943100029633
      failure: null
      mlflow_runs: ["28e831c8ed014eacbd90c95a999528e8", "58bf5275b60647eeb3c322ac38ecf06a", c184c70b7ea648888c824f89929bdb0d,
        "6b12d3bb66134747a2cdafabaa2d6717"]
      objective: accuracy
      task_aware_accuracy: [82.53999999999999, 82.28999999999999, 81.94, 80.32000000000001]
      pooled_accuracy: [53.86, 53.74, 51.36, 52.53]
      average_incremental_accuracy: [66.88362698412699, 66.52605555555556, 64.5797738095238, 65.03381746031747]
      anytime_accuracy: []
      costs:
        parameters: [5543716, 5543716, 5543716, 5543716]
        trained_parameters: [19300, 19300, 19300, 19300]
        stored_bytes: [28334864, 28334864, 28334864, 28334864]
        train_flops: [250505355264000, 250665807052800, 250665807052800, 250665807052800]
      stream_metrics:
        buffer_purity: [60.1, 59.85, 61.3, 58.75]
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
      trial: 16
      params:
        lode.rho: 0.1529
        method.replay_batch: 64
        train.lr: 0.01823
      validation_accuracy: [30.374470362758736]
    common_validation: [30.49160027263402, 29.081700476154804]
    changes:
      train.lr: 0.01823
      lode.rho: 0.1529
  - seed: 2
    sampler_seed: 284271990
    training_seed: 418354221
    split_seed: 58461925
    trials:
      complete: 7
    winner:
      trial: 25
      params:
        lode.rho: 0.4003
        method.replay_batch: 64
        train.lr: 0.03052
      validation_accuracy: [32.17595995137695]
    common_validation: [31.225226512139727, 30.79384185876044]
    changes:
      train.lr: 0.03052
      lode.rho: 0.4003
  - seed: 3
    sampler_seed: 688706922
    training_seed: 504706775
    split_seed: 91641916
    trials:
      complete: 7
    winner:
      trial: 26
      params:
        lode.rho: 0.9044
        method.replay_batch: 64
        train.lr: 0.02142
      validation_accuracy: [32.725721840291]
    common_validation: [32.66421987040654, 31.26482283447914]
    changes: {}
  - seed: 4
    sampler_seed: 784857152
    training_seed: 257774023
    split_seed: 756689219
    trials:
      complete: 7
    winner:
      trial: 15
      params:
        lode.rho: 0.1232
        method.replay_batch: 32
        train.lr: 0.01876
      validation_accuracy: [29.596928402081453]
    common_validation: [31.053740429172258, 30.046639015320835]
    changes:
      train.lr: 0.01876
      method.replay_batch: 32
      lode.rho: 0.1232
  table:
    changes: {}
    seeds: [1, 2, 3, 4]
    accuracy: [49.22, 52.089999999999996, 51.36, 51.010000000000005]
    mean: 50.92
    std: 1.2193714227693977
    failure: null
    mlflow_runs: ["2d08814d232140e694ae05562ca69518", "00c14aa792794265af71d99df6f0eac0", c184c70b7ea648888c824f89929bdb0d,
      "68b18b651df44a74ac8030ab2257bd19"]
    objective: accuracy
    task_aware_accuracy: [82.94, 81.41, 81.94, 82.11]
    pooled_accuracy: [49.22, 52.09, 51.36, 51.01]
    average_incremental_accuracy: [66.48211904761905, 66.30010714285714, 64.5797738095238, 65.5211865079365]
    anytime_accuracy: []
    costs:
      parameters: [5543716, 5543716, 5543716, 5543716]
      trained_parameters: [19300, 19300, 19300, 19300]
      stored_bytes: [28334864, 28334864, 28334864, 28334864]
      train_flops: [250505355264000, 250665807052800, 250665807052800, 188009383526400]
    stream_metrics:
      buffer_purity: [60.1, 59.85, 61.3, 58.75]
    varied: {}
    p_images: null
    search_failure: null
  protocol:
    tuning: whole
    tuning_data: null
    validation: ['The validation labels are as noisy as the training labels, so the search has no true ones.']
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
    finalists: [16, 25, 26, 15]
    test_consultations: 1
  data:
    fingerprint: sha256:b0c80ee7693d7e1be3a62a519ba135cdf8910ef47cbbd988e2c004ebe9b3c63f
    classes: 100
    training_rows: 50000
    validation_rows: 5000
    test_rows: 10000
    names: [apple, aquarium_fish, baby, bear, beaver, bed, bee, beetle, bicycle, bottle, bowl, boy, bridge, bus,
      butterfly, camel, can, castle, caterpillar, cattle, chair, chimpanzee, clock, cloud, cockroach, couch, crab,
      crocodile, cup, dinosaur, dolphin, elephant, flatfish, forest, fox, girl, hamster, house, kangaroo, keyboard,
      lamp, lawn_mower, leopard, lion, lizard, lobster, man, maple_tree, motorcycle, mountain, mouse, mushroom,
      oak_tree, orange, orchid, otter, palm_tree, pear, pickup_truck, pine_tree, plain, plate, poppy, porcupine,
      possum, rabbit, raccoon, ray, road, rocket, rose, sea, seal, shark, shrew, skunk, skyscraper, snail, snake,
      spider, squirrel, streetcar, sunflower, sweet_pepper, table, tank, telephone, television, tiger, tractor,
      train, trout, tulip, turtle, wardrobe, whale, willow_tree, wolf, woman, worm]
    copied_test_images: 10
  pretrained:
    weights: sha256:8cffac723c9642736a5586cb5ffe4975209551839806f4457f1852b0fce28260
    input_size: [224, 224]
    crop: 0.9
    crop_mode: center
    interpolation: bicubic
    mean: [0.5, 0.5, 0.5]
    std: [0.5, 0.5, 0.5]
  orders: [[squirrel, table, forest, streetcar, turtle, castle, hamster, sunflower, rocket, rabbit, tulip, keyboard,
      palm_tree, oak_tree, mushroom, flatfish, elephant, lizard, snake, bowl, baby, shark, wolf, poppy, cattle,
      girl, wardrobe, crocodile, man, kangaroo, ray, worm, orchid, whale, tiger, lamp, motorcycle, pine_tree, cloud,
      fox, telephone, orange, snail, camel, sweet_pepper, lawn_mower, lobster, trout, crab, woman, lion, otter,
      cockroach, beaver, pickup_truck, mountain, chimpanzee, television, bear, shrew, dolphin, raccoon, rose, leopard,
      maple_tree, tractor, bicycle, plain, apple, train, pear, clock, plate, porcupine, beetle, willow_tree, bus,
      road, tank, butterfly, dinosaur, cup, boy, caterpillar, chair, mouse, couch, bee, sea, skyscraper, aquarium_fish,
      can, possum, spider, bed, skunk, bottle, seal, bridge, house], [sweet_pepper, dolphin, palm_tree, cockroach,
      can, cloud, baby, crocodile, cup, bus, worm, tulip, skyscraper, butterfly, apple, chimpanzee, bear, dinosaur,
      plate, spider, girl, boy, table, lizard, shark, bed, couch, snail, shrew, poppy, rabbit, aquarium_fish, caterpillar,
      motorcycle, hamster, snake, bee, tractor, trout, bowl, bridge, orange, television, orchid, whale, flatfish,
      cattle, crab, plain, otter, bottle, willow_tree, castle, pine_tree, pear, lawn_mower, possum, lobster, wolf,
      bicycle, sea, wardrobe, train, woman, telephone, squirrel, mouse, oak_tree, raccoon, tiger, rose, man, road,
      rocket, streetcar, pickup_truck, forest, kangaroo, mushroom, leopard, beaver, ray, keyboard, house, chair,
      elephant, porcupine, maple_tree, tank, turtle, mountain, fox, beetle, skunk, sunflower, lion, clock, seal,
      camel, lamp], [turtle, ray, bee, possum, willow_tree, sweet_pepper, woman, leopard, couch, camel, snail, bottle,
      sea, wolf, fox, skunk, sunflower, cloud, pine_tree, lobster, shark, bridge, bicycle, beaver, spider, telephone,
      castle, rabbit, maple_tree, mouse, dolphin, bed, bus, elephant, tiger, boy, pickup_truck, tank, flatfish,
      lamp, can, crocodile, girl, hamster, tulip, train, snake, skyscraper, road, man, orange, rose, squirrel, plate,
      caterpillar, trout, pear, whale, orchid, otter, cup, oak_tree, table, tractor, mountain, television, house,
      motorcycle, forest, lion, beetle, poppy, worm, dinosaur, rocket, mushroom, aquarium_fish, plain, porcupine,
      baby, raccoon, clock, streetcar, crab, butterfly, keyboard, lizard, chair, kangaroo, wardrobe, bowl, lawn_mower,
      shrew, cattle, chimpanzee, apple, seal, palm_tree, bear, cockroach], [chair, bowl, willow_tree, can, porcupine,
      cockroach, orange, wolf, lawn_mower, maple_tree, lion, baby, whale, crab, bus, house, butterfly, dinosaur,
      girl, orchid, squirrel, beaver, streetcar, skyscraper, tank, plain, bed, rose, sea, cattle, rabbit, poppy,
      crocodile, skunk, plate, snake, caterpillar, tiger, beetle, keyboard, bee, snail, boy, pine_tree, clock, wardrobe,
      cloud, bridge, tulip, couch, sweet_pepper, motorcycle, castle, road, elephant, fox, camel, mushroom, telephone,
      sunflower, cup, possum, ray, forest, lobster, leopard, lamp, flatfish, trout, shrew, mountain, bicycle, dolphin,
      worm, raccoon, palm_tree, table, shark, spider, chimpanzee, tractor, apple, bear, oak_tree, kangaroo, lizard,
      turtle, hamster, pear, train, woman, pickup_truck, bottle, mouse, seal, television, aquarium_fish, rocket,
      otter, man]]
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
  mlflow_parent_run: "32f9c86bcd384af5bb6baec7d8ce36c2"
  digest: sha256:6d32298ff4e295862beb06284ad38997ab7b82afc16db7ec19bdf14a3820da54
  source: {}
