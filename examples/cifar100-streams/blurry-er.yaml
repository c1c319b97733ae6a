# Exported by lode-tune. Check it with `lode-tune verify`, and run it with `lode-tune train`.
format: 3
name: cifar100-streams-blurry-er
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
  lr: 0.2922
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
  name: er
  total_bytes: null
  memory_size: 2000
  memory_per_class: null
  memory_policy: reservoir
  replay_batch: 512
  joint_forward: true
lode: null
resources:
  gpu: 0.0
evidence:
  winner:
    trial: 27
    params:
      method.replay_batch: 512
      train.lr: 0.2922
    validation_accuracy: [57.5157014334903, 64.2897755127548]
  replay:
    tuned:
      changes: {}
      seeds: [1, 2, 3, 4]
      accuracy: [67.57, 66.04, 66.24, 67.45]
      mean: 60.95838707067624
      std: 4.949039000292092
      failure: null
      mlflow_runs: [b31df19903e64098b201397eef4fe49a, "57df75e8c619404cb055c609aff38a43", a2b1ec9f56c34d12be9ad602dd66d9f8,
        e04180493c55457398d37d20d7dc846f]
      objective: anytime_accuracy
      task_aware_accuracy: [67.57, 66.04, 66.24, 67.45]
      pooled_accuracy: [67.57, 66.04, 66.24, 67.45]
      average_incremental_accuracy: [54.84170249530312, 62.09039483323694, 64.30186007674651, 62.75878171079633]
      anytime_accuracy: [53.74101853379465, 63.71755223473725, 64.57272726051941, 61.802250253653646]
      costs:
        parameters: [5543716, 5543716, 5543716, 5543716]
        trained_parameters: [19300, 19300, 19300, 19300]
        stored_bytes: [28334864, 28334864, 28334864, 28334864]
        train_flops: [1122079472025600, 1122079472025600, 1122079472025600, 1122079472025600]
      stream_metrics:
        forgetting: [13.850574712643677, 21.386666666666667, 18.348837209302324, 17.050632911392405]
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
        method.replay_batch: 256
        train.lr: 0.2879
      validation_accuracy: [59.63135194729373]
    common_validation: [57.399087125104366, 64.20903071010667]
    changes:
      train.lr: 0.2879
      method.replay_batch: 256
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
      validation_accuracy: [57.22515256166954]
    common_validation: [57.404808678847395, 64.24210114175284]
    changes:
      train.lr: 0.2651
      method.replay_batch: 256
  - seed: 3
    sampler_seed: 688706922
    training_seed: 504706775
    split_seed: 91641916
    trials:
      complete: 7
    winner:
      trial: 26
      params:
        method.replay_batch: 512
        train.lr: 0.1191
      validation_accuracy: [55.836938622495424]
    common_validation: [56.098040435684354, 63.5713524153124]
    changes:
      train.lr: 0.1191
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
        train.lr: 0.2922
      validation_accuracy: [57.971114181551236]
    common_validation: [57.5157014334903, 64.2897755127548]
    changes: {}
  table:
    changes: {}
    seeds: [1, 2, 3, 4]
    accuracy: [67.08, 65.44, 66.03, 67.45]
    mean: 60.64504377571934
    std: 4.710890862724821
    failure: null
    mlflow_runs: ["8acb666eab434a709dbed7b3f6e31499", "71b1dd3c462448f19df452bb565fb421", "6467a615b778442c95b8a89b8c4bd61d",
      e04180493c55457398d37d20d7dc846f]
    objective: anytime_accuracy
    task_aware_accuracy: [67.08, 65.44, 66.03, 67.45]
    pooled_accuracy: [67.08, 65.44, 66.03, 67.45]
    average_incremental_accuracy: [54.99142954293728, 62.51581530749952, 62.88525670662432, 62.75878171079633]
    anytime_accuracy: [53.69032895617747, 63.723716848086504, 63.36387904495974, 61.802250253653646]
    costs:
      parameters: [5543716, 5543716, 5543716, 5543716]
      trained_parameters: [19300, 19300, 19300, 19300]
      stored_bytes: [28334864, 28334864, 28334864, 28334864]
      train_flops: [624999830323200, 624999830323200, 1122079472025600, 1122079472025600]
    stream_metrics:
      forgetting: [13.235955056179776, 23.426666666666666, 16.441860465116278, 17.050632911392405]
    varied: {}
    p_images: null
    search_failure: null
  protocol:
    tuning: whole
    tuning_data: null
    validation: ['The validation images are held out before the tasks are blurred, and are scored over the classes
        that have arrived.']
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
    finalists: [24, 9, 26, 27]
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
  mlflow_parent_run: b4685d68d13d4a2c95a5f17da13b493f
  digest: sha256:b7119a6a003896f60e9ba4077ef36fdf6c6e129ea59ddc98fd6ceaf33caee4c3
  source: {}
