# A check that each pretrained method learns, and no ranking: docs/pretrained-methods.md has its data and result.
data: {source: cifar100, tasks: 5, class_order: per_seed, validation: 0.2, image_size: 64, augment: none}
model: {name: timm:vit_tiny_patch16_224.augreg_in21k_ft_in1k}
search: {trials: 4, finalists: 1, repeats: 1}
replay: {seeds: [1, 2, 3], against: []}
report: {reference: finetune}
compare:
  finetune: {method: {name: finetune}, train: &short {epochs: 2, batch_size: 8}}
  lode-derpp: {method: {name: derpp, memory_size: 200, replay_batch: 8}, lode: {rho: 0.1}, train: *short}
  ncm: {method: {name: ncm}}
  fecam: {method: {name: fecam}}
  slda: {method: {name: slda}}
  l2p: {method: {name: l2p}, train: *short}
  dualprompt: {method: {name: dualprompt}, train: *short}
  coda-prompt: {method: {name: coda_prompt}, train: *short}
  inflora: {method: {name: inflora}, train: *short}
  aper: {method: {name: aper}, train: *short}
  ease: {method: {name: ease}, train: *short}
  ranpac-full:  # a wider projection would take most of the check's time
    method: {name: ranpac_full, projection_width: 2000}
    train: *short
    search: {space: {train.lr: auto, method.bottleneck: [16, 64, 256]}}
  slca: {method: {name: slca}, train: *short}
