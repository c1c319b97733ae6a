# CIFAR-100 with 50 classes and then 10 a task, ResNet-32 and 20 exemplars a class.
data: {source: cifar100, tasks: {first: 50, then: 10}, class_order: per_seed, augment: crop_flip_jitter}
model: {name: resnet32}
train:
  epochs: 160
  batch_size: 128
  lr: 0.03
  momentum: 0.9
  weight_decay: 0.0005
  schedule: cosine
  # The first task's learning rate is fixed, so trials that differ only in later rates share that task.
  first_task: {epochs: 200, lr: 0.1}
method: {memory_per_class: 20}
search: {trials: 20, objective: average_incremental_accuracy}
compare:
  # With momentum, the default range of these five would end at lower rates.
  er:
    method: &er {name: er, replay_batch: 128}
    search: {space: {train.lr: &lr {low: 0.003, high: 0.3, log: true}}}
  lode-er:
    method: *er
    lode: {rho: 0.1}
    search: {space: {train.lr: *lr, lode.rho: auto, lode.C: auto}}
  derpp:
    method: &derpp {name: derpp, replay_batch: 128}
    search: {space: {train.lr: *lr, method.logit_weight: auto, method.label_weight: auto}}
  lode-derpp:
    method: *derpp
    lode: {rho: 0.1}
    search:
      space: {train.lr: *lr, method.logit_weight: auto, method.label_weight: auto, lode.rho: auto, lode.C: auto}
  icarl:
    method: {name: icarl}
    train: {first_task: {lr: 0.03}}
    search: {space: {train.lr: *lr, train.weight_decay: auto}}
  bic: {method: {name: bic}}
  ucir: {method: {name: ucir}}
  podnet: {method: {name: podnet}}
  # From here to foster, each trains as in PyCIL. The milestones that aren't given are the method's defaults.
  finetune:
    method: {name: finetune, memory_per_class: null}
    train:
      epochs: 80
      lr: 0.1
      weight_decay: 0.0002
      schedule: step
      milestones: [0.5, 0.875]
      first_task: &first {weight_decay: 0.0005, milestones: [0.3, 0.6, 0.85]}
    search: {space: {train.lr: *lr}}
  ewc:
    method: {name: ewc, memory_per_class: null}
    train: {epochs: 180, lr: 0.1, weight_decay: 0.0002, schedule: step, first_task: *first}
  lwf:
    method: {name: lwf, memory_per_class: null}
    train:
      epochs: 250
      lr: 0.1
      weight_decay: 0.0002
      schedule: step
      first_task: {weight_decay: 0.0005, milestones: [0.3, 0.6, 0.8]}
  wa:
    method: {name: wa}
    train: &pycil {epochs: 170, lr: 0.1, weight_decay: 0.0002, schedule: step, first_task: *first}
  lode-wa: {method: {name: wa}, train: *pycil, lode: {rho: 0.1}}
  der-expand: {method: {name: der_expand}, train: *pycil}
  memo: {method: {name: memo}, train: *pycil}
  foster:
    method: {name: foster, boosting_beta: 0.96, compression_beta: 0.97}
    train: {epochs: 170, lr: 0.1}
  gdumb:
    method: {name: gdumb}
    train: {batch_size: 16, lr: 0.05, weight_decay: 0.000001, first_task: {lr: null}}
  agem:
    method: {name: agem}
    train: {lr: 0.03, momentum: 0, weight_decay: 0, schedule: constant, first_task: {lr: null}}
