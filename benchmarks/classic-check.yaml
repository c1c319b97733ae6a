# A check that each classic baseline does its job, and no ranking: docs/methods.md has its data and result.
data: {source: cifar10, tasks: 5}
model: {name: mlp}
train: {epochs: 10}
search: {space: {}, repeats: 1}
replay: {seeds: [1, 2, 3], against: []}
report: {reference: finetune, columns: [accuracy, task_aware_accuracy, parameters, stored_bytes, train_flops]}
compare:
  finetune: {method: {name: finetune}}
  ewc: {method: {name: ewc}}
  lwf: {method: {name: lwf}}
  agem: {method: {name: agem, replay_batch: 32}}  # mammoth's
  wa: {method: {name: wa}}
  der-expand: {method: {name: der_expand}}
  foster: {method: {name: foster}}
  memo: {method: {name: memo}}
  gdumb: {method: {name: gdumb, buffer_epochs: 16}}
