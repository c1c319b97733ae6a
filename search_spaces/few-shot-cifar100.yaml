# CIFAR-100 with 60 whole classes and then eight tasks of five classes with five images each, on ResNet-32.
data: {source: cifar100, tasks: {first: 60, then: 5}, shots: 5}
model: {name: resnet32}
train:
  epochs: 50
  batch_size: 128
  lr: 0.01
  momentum: 0.9
  weight_decay: 0.0005
  first_task: {epochs: 100, lr: 0.1, schedule: step, milestones: [0.6, 0.7]}
method: {memory_per_class: 5}
search: {trials: 20, objective: average_incremental_accuracy}
compare:
  er:
    method: &er {name: er, replay_batch: 128}
    search: {space: {train.lr: &lr {low: 0.0001, high: 0.1, log: true}}}
  lode-er:
    method: *er
    lode: {rho: 0.1}
    search: {space: {train.lr: *lr, lode.rho: auto, lode.C: auto}}
  icarl:
    method: {name: icarl}
    train: {first_task: {lr: 0.03}}
    search: {space: {train.lr: *lr}}
  ucir:
    method: {name: ucir}
    search: {space: {train.lr: *lr}}
