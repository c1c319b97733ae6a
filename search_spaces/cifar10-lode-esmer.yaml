# LODE (ESMER) on CIFAR-10 with memory 500, from the paper's settings. It needs a GPU.
extends: cifar10-lode-er.yaml
train: {lr: 0.03}
method: {name: esmer, alpha: 0.998, ema_update_rate: 0.1, loss_margin: 1.2}
search:
  space:
    method.alpha: [0.99, 0.995, 0.998, 0.999]
