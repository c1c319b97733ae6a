# The paper's table 2 on CIFAR-100.
extends: table2-cifar10.yaml
data: {source: cifar100}
lode: {rho: 0.1}
compare:
  esmer: &esmer {method: {ema_update_rate: 0.07, loss_margin: 1.0}, lode: {rho: 0.05}}
  esmer-both-rho: *esmer
  esmer-both-c: *esmer
  esmer-swapped: *esmer
