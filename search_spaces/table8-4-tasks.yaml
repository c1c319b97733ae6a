# The paper's table 8: CIFAR-100 in 4 tasks, with memory 500.
extends: table1-cifar100-500.yaml
data: {tasks: 4}
compare: {joint: null, finetune: null, scr: null}
