# LODE (DER++) on CIFAR-10 with memory 500, from the paper's settings. It needs a GPU.
extends: cifar10-lode-er.yaml
train: {lr: 0.03}
method: {name: derpp, logit_weight: 0.2, label_weight: 0.5}
lode: {rho: 0.05}
