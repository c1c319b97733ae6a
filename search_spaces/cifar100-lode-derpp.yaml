# LODE (DER++) on CIFAR-100 with memory 500, from the paper's settings. It needs a GPU.
extends: cifar10-lode-derpp.yaml
data: {source: cifar100}
lode: {rho: 0.1}
