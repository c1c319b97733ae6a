# The saved MLflow views that `lode-tune ui` links to: each is the query string of the runs page.
trials:
  searchFilter: tags.stage = 'search'
  orderByKey: metrics.`validation_accuracy`
  orderByAsc: "false"
  selectedColumns: metrics.`validation_accuracy`,metrics.`forgetting`,params.`lode.rho`,params.`lode.C`,params.`train.lr`,tags.`state`
replay:
  searchFilter: tags.stage = 'replay'
  orderByKey: metrics.`test_accuracy`
  orderByAsc: "false"
  selectedColumns: metrics.`test_accuracy`,metrics.`forgetting`,metrics.`task_aware_accuracy`,params.`seed`,tags.`arm`
curves:
  searchFilter: tags.stage = 'replay'
  compareRunsMode: CHART
