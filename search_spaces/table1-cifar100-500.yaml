# The paper's table 1 on CIFAR-100 with memory 500.
extends: table1-cifar10-500.yaml
data: {source: cifar100}
compare:
  lode-er: {lode: {rho: 0.01}}
  lode-derpp: {lode: {rho: 0.1}}
  esmer: {method: {ema_update_rate: 0.07, loss_margin: 1.0}}
  lode-esmer: {method: {ema_update_rate: 0.07, loss_margin: 1.0}, lode: {rho: 0.05}}
