# LODE (ESMER) on CIFAR-100 with memory 500, from the paper's settings. It needs a GPU.
extends: cifar10-lode-esmer.yaml
data: {source: cifar100}
method: {ema_update_rate: 0.07, loss_margin: 1.0}
lode: {rho: 0.05}
