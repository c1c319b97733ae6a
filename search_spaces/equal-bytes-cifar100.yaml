# MEMO's comparison, in ten tasks of 10: each method may store as much as der_expand does with 2,000 exemplars.
extends: b50-inc10-cifar100.yaml
data: {tasks: 10, class_order: 1993}
method: {memory_per_class: null, total_bytes: 25167840}
report: {columns: [accuracy, average_incremental_accuracy, parameters, stored_bytes]}
compare: {finetune: null, ewc: null, lwf: null}
