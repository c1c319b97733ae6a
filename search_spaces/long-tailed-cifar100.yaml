# CIFAR-100 with an ordered long tail of 10,847 images: 50 classes and then 10 a task, on ResNet-32.
extends: b50-inc10-cifar100.yaml
data: {long_tail: {ratio: 0.01, order: ordered}, class_order: natural}
train: {first_task: {epochs: 160}}
