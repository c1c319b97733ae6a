# CIFAR-100 in ten tasks with 40% wrong labels, on ResNet-18 with a buffer of 2,000.
data: {source: cifar100, tasks: 10, label_noise: 0.4}
model: {name: resnet18}
train: {epochs: 50, batch_size: 32}
method: {memory_size: 2000}
search: {trials: 20}
compare:
  er: {method: {name: er}}
  lode-er: {method: {name: er}, lode: {rho: 0.1}}
  derpp: {method: {name: derpp}}
  er-ace: {method: {name: er_ace}}
  esmer: {method: {name: esmer, alpha: 0.999, ema_update_rate: 0.1}}
