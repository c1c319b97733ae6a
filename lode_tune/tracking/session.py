"""The settings under which lode-tune uses MLflow. The caller's own come back afterwards."""

import importlib
import logging
import os
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager

from lode_tune.environment import environment, overlapping, without_telemetry

# MLflow takes these from the environment alone. A value that the user has set is kept.
DEFAULTS = {
    # With MLflow's own retries, one call to a server that is down blocks for four minutes.
    "MLFLOW_HTTP_REQUEST_MAX_RETRIES": "0",
    "MLFLOW_SUPPRESS_PRINTING_URL_TO_STDOUT": "true",
    "MLFLOW_ENABLE_ARTIFACTS_PROGRESS_BAR": "false",
}
# These log every migration, and a traceback for errors that we report in one line.
QUIET_LOGGERS = ("mlflow", "alembic")


@overlapping
@contextmanager
def mlflow_session() -> Iterator[None]:
    """Import MLflow, and keep it quiet and its telemetry off. Blocks may overlap, also in several threads."""
    unset = {name: value for name, value in DEFAULTS.items() if name not in os.environ}
    with without_telemetry(), environment(unset), ExitStack() as levels:
        importlib.import_module("mlflow")  # first, because it sets its loggers' levels
        for logger in map(logging.getLogger, QUIET_LOGGERS):
            levels.callback(logger.setLevel, logger.level)
            logger.setLevel(logging.CRITICAL)
        yield
