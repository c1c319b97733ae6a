# The paper's table 8: CIFAR-100 in 10 tasks, with memory 500.
extends: table8-4-tasks.yaml
data: {tasks: 10}
