# CIFAR-100 as Si-Blurry's stream of five tasks, in one pass over a frozen ViT-B/16.
data: {source: cifar100, scenario: blurry, tasks: 5, blurry: {disjoint: 0.5, moved: 0.1}}
model: {name: timm:vit_base_patch16_224.augreg_in21k_ft_in1k, frozen: true}
train: {batch_size: 64, updates_per_batch: 3, optimizer: adam, lr: 0.005, evaluate_every: 16}
search: {trials: 15, objective: anytime_accuracy}
compare:
  er:
    method: {name: er, memory_size: 2000}
    search: {space: {train.lr: &lr {low: 0.0001, high: 0.03, log: true}}}
  derpp:
    method: {name: derpp, memory_size: 2000}
    search: {space: {train.lr: *lr, method.logit_weight: auto, method.label_weight: auto}}
  er-ace:
    method: {name: er_ace, memory_size: 2000}
    search: {space: {train.lr: *lr, method.head: auto}}
  ncm: {method: {name: ncm}}
