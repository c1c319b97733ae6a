"""Each test names a private part of MLflow that mlflow_internals.py uses. Mend that file if one fails."""

import re
import shutil
import sqlite3
from contextlib import closing

import pytest
from mlflow import MlflowClient

from lode_tune.tracking import mlflow_internals as internals
from lode_tune.tracking.location import TrackingStore
from tests.studies import ROOT, mlflow_runs


@pytest.fixture
def store(workspace):
    store = TrackingStore(workspace)
    internals.relocate_artifacts(store.file, store.artifacts)
    internals.forget_database(store.uri)
    return store


def test_alembic_config_lists_the_current_schema_first(store):
    assert internals.stored_schema(store.uri) == internals.known_schemas()[0], "the migrations have moved"


def test_engine_map_holds_the_connections(store):
    earlier, client = shutil.copy(store.file, store.workspace / "earlier"), MlflowClient(store.uri)
    client.create_experiment("later", store.artifact_location("later"))
    earlier.replace(store.file)
    internals.forget_database(store.uri)
    assert client.get_experiment_by_name("later") is None, "MLflow still reads the file that was replaced"


def test_the_tables_and_the_artifact_cache_hold_the_locations(store):
    client, parent, _ = mlflow_runs(store.workspace / "finished")
    assert client.list_artifacts(parent.info.run_id), "runs.artifact_uri no longer holds the location"
    moved = store.workspace / "elsewhere" / store.artifacts.name
    shutil.move(store.artifacts, moved)
    internals.relocate_artifacts(store.file, moved)
    internals.forget_database(store.uri)
    assert client.list_artifacts(parent.info.run_id), "MLflow remembers artifact locations somewhere new"
    location = client.get_experiment(parent.info.experiment_id).artifact_location
    assert location.startswith(moved.as_uri()), "experiments.artifact_location no longer holds the location"


def test_only_the_runs_and_tags_tables_know_a_new_run(store):
    client, parent, _ = mlflow_runs(store.workspace / "finished")
    present = client.create_run(parent.info.experiment_id, tags={"mine": "kept"}).info.run_id
    assert internals.change_run_id(store.file, present, parent.info.run_id) == present
    assert internals.change_run_id(store.file, present, "a" * 32) == "a" * 32
    run = client.get_run("a" * 32)
    assert run.data.tags["mine"] == "kept" and "a" * 32 in run.info.artifact_uri
    with closing(sqlite3.connect(store.file)) as database:
        stale = [line for line in database.iterdump() if present in line]
    assert not stale, "another table now holds a new run's id"


def test_no_other_file_reaches_into_mlflow():
    private = re.compile(
        r"mlflow\.(server|store|tracking|utils|telemetry)\b|_engine_map|_tracking_client|run_uuid"
    )
    files = [
        file.name for file in (ROOT / "lode_tune").rglob("*.py") if private.search(file.read_text("utf-8"))
    ]
    assert files == ["mlflow_internals.py"]
