# Online CIFAR-10: LODE (ER) against an ER that is tuned as hard. It takes about two hours on two cores.
data: {source: cifar10, tasks: 5}
model: {name: reduced-resnet18}
train: {epochs: 1, batch_size: 10, lr: 0.03, updates_per_batch: 2}
# One pass over new and replayed images makes ER stronger, so both entries take it.
method: {name: er, memory_size: 5120, replay_batch: 10, joint_forward: true}
search:
  trials: 10
  repeats: 1
  finalists: 1
  space:  # the paper gives neither of these
    train.lr: {low: 0.01, high: 0.15, log: true}
    train.updates_per_batch: [1, 2, 3]
replay: {against: []}
compare:
  er: {}
  lode-er:
    lode: {rho: 0.2, C: 1.0}
    search:
      space:
        lode.rho: {low: 0.02, high: 2.0, log: true}
        lode.C: {low: 0.25, high: 4.0, log: true}
