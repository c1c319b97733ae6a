# MLflow's saved views, which every experiment gets. A "searched" column stands for each searched field.
trials:
  searchFilter: tags.stage = 'search'
  orderByKey: metrics.`validation_accuracy`
  selectedColumns: [metrics.`validation_accuracy`, metrics.`forgetting`, searched, tags.`state`]
replay:
  searchFilter: tags.stage = 'replay'
  orderByKey: metrics.`test_accuracy`
  selectedColumns:
    [metrics.`test_accuracy`, metrics.`forgetting`, metrics.`task_aware_accuracy`, params.`seed`, tags.`arm`]
  runsHiddenMode: SHOW_ALL
