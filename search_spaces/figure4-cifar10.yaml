# The paper's figure 4 on CIFAR-10: accuracy against ρ, and against C. Each study's report draws its curve.
extends: cifar10-lode-derpp.yaml
method: {logit_weight: null, label_weight: null}
search: {sampler: grid, trials: 8, space: {}}
replay: {against: [start]}
compare:
  derpp-rho: {search: &rho {space: {lode.rho: [0, 0.01, 0.05, 0.1, 0.2, 0.5, 1, 2]}}}
  derpp-c: {search: &c {space: {lode.C: [0.01, 0.1, 0.5, 1, 2, 3, 5, 10]}}}
  esmer-rho: {search: *rho, method: &esmer {name: esmer, alpha: 0.998, ema_update_rate: 0.1}, lode: {rho: 0.1}}
  esmer-c: {search: *c, method: *esmer, lode: {rho: 0.1}}
