# The paper's table 1 on TinyImageNet with memory 5120.
extends: table1-tiny-500.yaml
method: {memory_size: 5120}
compare:
  er: {train: {lr: 0.1}}
  lode-er: {train: {lr: 0.1}}
  derpp: {method: {logit_weight: 0.1}}
  lode-derpp: {method: {logit_weight: 0.1}}
  cls-er: {method: {ema_update_rate: 0.07}}
  lode-esmer: {lode: {rho: 0.1}}
