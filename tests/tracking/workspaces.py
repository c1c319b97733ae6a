"""What the tests of MLflow do with a workspace."""

import lode_tune
from lode_tune.tracking.location import TrackingStore
from lode_tune.tracking.session import mlflow_session
from lode_tune.tracking.ui import repair_and_list


def run_again(workspace, overrides=()):
    return lode_tune.run_study(workspace / "study.yaml", workspace=workspace, overrides=overrides)


def open_ui(workspace):
    """All that `lode-tune ui` does before it starts the server."""
    with mlflow_session():
        return repair_and_list(TrackingStore(workspace), "http://127.0.0.1:1/")


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def holding(secret, folder):
    return [path.name for path, content in contents(folder).items() if secret in content]
