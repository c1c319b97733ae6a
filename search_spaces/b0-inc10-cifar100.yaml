# CIFAR-100 in ten tasks of 10, in PyCIL's order, with ResNet-32 and 2,000 exemplars in all.
extends: b50-inc10-cifar100.yaml
data: {tasks: 10, class_order: 1993}
compare:
  er: &in_all {method: {memory_per_class: null, memory_size: 2000}}
  lode-er: *in_all
  derpp: *in_all
  lode-derpp: *in_all
  icarl: *in_all
  bic: *in_all
  ucir: *in_all
  podnet: *in_all
  wa: *in_all
  lode-wa: *in_all
  der-expand: *in_all
  memo: *in_all
  foster: *in_all
  gdumb: *in_all
  agem: *in_all
