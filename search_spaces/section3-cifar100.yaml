# The paper's section 3.2 on CIFAR-100.
extends: section3-cifar10.yaml
data: {source: cifar100}
