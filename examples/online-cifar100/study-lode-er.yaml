# LODE (ER) on the paper's online CIFAR-100, with the values that won on CIFAR-10.
extends: ../online-cifar10/lode-er.yaml
name: online-cifar100-from-cifar10-lode-er
data: {source: cifar100, tasks: 20}
search: {space: {}}
replay: {seeds: [1, 2, 3], against: []}
