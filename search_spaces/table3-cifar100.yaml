# The paper's online table 3 on CIFAR-100.
extends: table3-cifar10.yaml
data: {source: cifar100, tasks: 20}
