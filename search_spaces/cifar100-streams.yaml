# CIFAR-100 as a blurry, a long-tailed, a few-shot and a noisy stream, on a frozen ViT-Ti/16.
data: {source: cifar100, validation: 0.1}
model: {name: timm:vit_tiny_patch16_224.augreg_in21k_ft_in1k, frozen: true}
train: {batch_size: 64, lr: 0.03}
search: {trials: 7, lag: 3, finalists: 1}
replay: {seeds: [1, 2, 3, 4], against: []}
compare:
  er:
    # In one joint pass, the size of the replay batch is also its weight, so ER can rebalance as LODE does.
    method: &er {name: er, joint_forward: true, replay_batch: 128}
    search:
      space:
        train.lr: &lr {low: 0.003, high: 0.3, log: true}
        method.replay_batch: &batch [32, 64, 128, 256, 512]
  lode-er:
    method: *er
    lode: {rho: 0.1}
    search:
      space: {train.lr: *lr, method.replay_batch: *batch, lode.rho: {low: 0.01, high: 5.0, log: true}}
  ncm:
    method: {name: ncm, memory_size: null, memory_per_class: null}
across:
  blurry:
    data: {scenario: blurry, tasks: 5}
    train: {epochs: 1, evaluate_every: 16}
    method: {memory_size: 2000}
    search: {objective: anytime_accuracy}
  long-tailed:
    data: {tasks: {first: 50, then: 10}, long_tail: {ratio: 0.01, order: ordered}}
    # The later tasks have from one to seven batches, so they get more epochs.
    train: {epochs: 10, first_task: {epochs: 2}}
    method: {memory_per_class: 20}
    search: {objective: average_incremental_accuracy}
  few-shot:
    data: {tasks: {first: 60, then: 5}, shots: 5}
    train: {epochs: 20, first_task: {epochs: 1}}
    method: {memory_per_class: 5}
    search: {objective: average_incremental_accuracy}
  noisy:
    data: {tasks: 10, class_order: per_seed, label_noise: 0.4}
    train: {epochs: 1}
    method: {memory_size: 2000}
