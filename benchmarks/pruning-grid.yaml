# Records the curves that benchmarks.pruning replays. Set data.source for other data.
data: {source: digits, validation: 0.2}
model: {name: reduced-resnet18}
train: {epochs: 1, batch_size: 10, lr: 0.03}
method: {name: er, memory_size: 200, replay_batch: 10}
lode: {rho: 0.1, C: 1}
search:
  sampler: grid
  trials: 30
  space:
    lode.rho: [0.01, 0.03, 0.1, 0.3, 1, 3]
    lode.C: [0.25, 0.5, 1, 2, 4]
replay: {against: [coupled]}
