# Exported by lode-tune. Check it with `lode-tune verify`, and run it with `lode-tune train`.
format: 3
name: cifar100-streams-noisy-er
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
  lr: 0.02488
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
  replay_batch: 256
  joint_forward: true
lode: null
resources:
  gpu: 0.0
evidence:
  winner:
    trial: 18
    params:
      method.replay_batch: 256
      train.lr: 0.02488
    validation_accuracy: [28.642909655195826, 28.24057553884366]
  replay:
    tuned:
      changes: {}
      seeds: [1, 2, 3, 4]
      accuracy: [48.3, 47.86, 46.769999999999996, 46.769999999999996]
      mean: 47.425
      std: 0.7773673520286285
      failure: null
      mlflow_runs: ["905eb73163d14aa0a442b0367b1a6511", "2b6b115b6219443689632f393bec8e64", "9b041376d1574abaaa774730c55e2313",
        "68e9787c91014e44ba3bc6ea976bc157"]
      objective: accuracy
      task_aware_accuracy: [79.33000000000001, 79.39, 79.02000000000001, 76.89]
      pooled_accuracy: [48.3, 47.86, 46.77, 46.77]
      average_incremental_accuracy: [64.79199206349206, 64.31444444444445, 62.42655158730158, 63.18188095238095]
      anytime_accuracy: []
      costs:
        parameters: [5543716, 5543716, 5543716, 5543716]
        trained_parameters: [19300, 19300, 19300, 19300]
        stored_bytes: [28334864, 28334864, 28334864, 28334864]
        train_flops: [624999830323200, 625641637478400, 625641637478400, 625641637478400]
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
      trial: 8
      params:
        method.replay_batch: 512
        train.lr: 0.02477
      validation_accuracy: [28.92720901323616]
    common_validation: [29.059820062755215, 27.71561083715691]
    changes:
      train.lr: 0.02477
      method.replay_batch: 512
  - seed: 2
    sampler_seed: 284271990
    training_seed: 418354221
    split_seed: 58461925
    trials:
      complete: 7
    winner:
      trial: 25
      params:
        method.replay_batch: 256
        train.lr: 0.03776
      validation_accuracy: [29.037774186924644]
    common_validation: [28.334491143109695, 27.527790339905373]
    changes:
      train.lr: 0.03776
  - seed: 3
    sampler_seed: 688706922
    training_seed: 504706775
    split_seed: 91641916
    trials:
      complete: 7
    winner:
      trial: 18
      params:
        method.replay_batch: 256
        train.lr: 0.02488
      validation_accuracy: [30.45984273160993]
    common_validation: [28.642909655195826, 28.24057553884366]
    changes: {}
  - seed: 4
    sampler_seed: 784857152
    training_seed: 257774023
    split_seed: 756689219
    trials:
      complete: 7
    winner:
      trial: 27
      params:
        method.replay_batch: 256
        train.lr: 0.03551
      validation_accuracy: [27.641173536776943]
    common_validation: [28.460131555933952, 27.581093014237148]
    changes:
      train.lr: 0.03551
  table:
    changes: {}
    seeds: [1, 2, 3, 4]
    accuracy: [47.65, 46.83, 46.769999999999996, 45.589999999999996]
    mean: 46.709999999999994
    std: 0.8477420991472986
    failure: null
    mlflow_runs: ["9a6926c1e17845ff8f0af841921a4141", "56ec360c884b4b889c000d6f1fd9ff38", "9b041376d1574abaaa774730c55e2313",
      "5d51cf47b87e4760b3e8b82396be6753"]
    objective: accuracy
    task_aware_accuracy: [78.13, 78.52000000000001, 79.02000000000001, 75.78]
    pooled_accuracy: [47.65, 46.83, 46.77, 45.59]
    average_incremental_accuracy: [64.39829761904761, 64.05803571428571, 62.42655158730158, 62.56173015873016]
    anytime_accuracy: []
    costs:
      parameters: [5543716, 5543716, 5543716, 5543716]
      trained_parameters: [19300, 19300, 19300, 19300]
      stored_bytes: [28334864, 28334864, 28334864, 28334864]
      train_flops: [1122079472025600, 625641637478400, 625641637478400, 625641637478400]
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
    finalists: [8, 25, 18, 27]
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
  mlflow_parent_run: a23b9708181c4b1ea270ffdc9a1c5dcb
  digest: sha256:93a97c32e8f18755650b8babc0bc167b9d05ff70c47f00e53dbc94ee24696390
  source: {}
