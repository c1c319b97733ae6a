# The paper's online table 3 on CIFAR-10. It gives no rate, so every method searches one.
data: {source: cifar10, tasks: 5}
model: {name: reduced-resnet18}
train: {epochs: 1, batch_size: 10}
method: {memory_size: 5120, replay_batch: 10}
search: {trials: 20}
compare:
  scr: {method: {name: scr}}
  pcr: {method: {name: pcr}}
  er-ace: {method: {name: er_ace}}
  mir:
    method: {name: mir, candidates: 50}
    search: {space: {train.lr: {low: 0.003, high: 0.3, log: true}, method.candidates: [20, 50, 100]}}
  er: {method: {name: er, joint_forward: true}}
  lode-er: {method: {name: er}, lode: {rho: 0.1}}
  derpp: {method: {name: derpp}}
  lode-derpp: {method: {name: derpp}, lode: {rho: 0.1}}
