"""Studies. Importing this package turns off Ray's and MLflow's telemetry, before either is loaded."""

import os

os.environ.update(
    RAY_USAGE_STATS_ENABLED="0",
    RAY_USAGE_STATS_REPORT_URL="disabled://none",
    TUNE_DISABLE_AUTO_INIT="1",
    MLFLOW_DISABLE_TELEMETRY="true",
    MLFLOW_MODEL_CATALOG_URI="",
    DO_NOT_TRACK="true",
)
