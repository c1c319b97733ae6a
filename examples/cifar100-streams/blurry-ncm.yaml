# Exported by lode-tune. Check it with `lode-tune verify`, and run it with `lode-tune train`.
format: 3
name: cifar100-streams-blurry-ncm
data:
  source: cifar100-images
  root: null
  scenario: blurry
  tasks: 5
  classes: null
  class_order: per_seed
  blurry:
    disjoint: 0.5
    moved: 0.1
  long_tail: null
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
  epochs: 1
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
  first_task: {}
  evaluate_every: 16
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
    validation_accuracy: [67.79610701535266]
  replay:
    tuned:
      changes: {}
      seeds: [1, 2, 3, 4]
      accuracy: [67.73, 67.73, 67.73, 67.73]
      mean: 67.75133985271269
      std: 2.864210750232939
      failure: null
      mlflow_runs: ["6b273c8a96f843729af2b9da26679ebc", eb1fd4a55d824590a4c5c8b4f2bf2dc5, "415dabe8b33e4db0973152dff2064ce3",
        "734ecec9553442b59f061ffbf1a957d4"]
      objective: anytime_accuracy
      task_aware_accuracy: [67.73, 67.73, 67.73, 67.73]
      pooled_accuracy: [67.73, 67.73, 67.73, 67.73]
      average_incremental_accuracy: [64.98008067680513, 69.3539063042221, 70.79556743142665, 68.55753387116543]
      anytime_accuracy: [63.68485599729704, 69.20756380676998, 70.18507561105984, 67.92786399572388]
      costs:
        parameters: [5543616, 5543616, 5543616, 5543616]
        trained_parameters: [19200, 19200, 19200, 19200]
        stored_bytes: [22251264, 22251264, 22251264, 22251264]
        train_flops: [125351040000000, 125351040000000, 125351040000000, 125351040000000]
      stream_metrics:
        forgetting: [1.6421052631578947, 9.226666666666667, 6.767441860465116, 6.632911392405063]
      varied: {}
      p_images: null
      search_failure: null
  comparisons: []
  searches: []
  table: null
  protocol:
    tuning: whole
    tuning_data: null
    validation: ['The validation images are held out before the tasks are blurred, and are scored over the classes
        that have arrived.']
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
  mlflow_parent_run: "314d525981544e4eaa96ebfcb06d82c5"
  digest: sha256:eaa5361bd854be81c333ab2fcf344fd8b793da33d724341dab1d9a624d195693
  source: {}
