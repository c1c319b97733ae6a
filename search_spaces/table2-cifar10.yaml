# The paper's table 2 on CIFAR-10: the ablations of LODE's two weights, at the paper's ρ and C.
extends: cifar10-lode-derpp.yaml
method: {logit_weight: null, label_weight: null}
search: {space: {}}
replay: {against: []}
compare:
  derpp: {lode: {weights: lode}}
  derpp-both-rho: {lode: {weights: both_rho}}
  derpp-both-c: {lode: {weights: both_c}}
  derpp-swapped: {lode: {weights: swapped}}
  esmer: {method: &esmer {name: esmer, alpha: 0.998, ema_update_rate: 0.1}, lode: {rho: 0.1}}
  esmer-both-rho: {method: *esmer, lode: {rho: 0.1, weights: both_rho}}
  esmer-both-c: {method: *esmer, lode: {rho: 0.1, weights: both_c}}
  esmer-swapped: {method: *esmer, lode: {rho: 0.1, weights: swapped}}
