import socket

import pytest
from mlflow import MlflowClient, MlflowException

from lode_tune.errors import InputError, StudyError
from lode_tune.files import sqlite_url
from lode_tune.results.folder import StudyFolder
from lode_tune.results.ledger import Ledger
from lode_tune.tracking.location import TrackingStore
from lode_tune.tracking.tracker import describe_failure
from tests.studies import write_study
from tests.tracking.workspaces import holding


@pytest.mark.parametrize("uri", ["databricks", "databricks://profile", "databricks-uc", " Databricks "])
def test_databricks_is_refused_with_the_reason(tmp_path, monkeypatch, uri):
    with pytest.raises(InputError, match=r"^tracking\.uri: .*Databricks.* must be a path"):
        TrackingStore.choose(tmp_path, uri)
    monkeypatch.setenv("MLFLOW_TRACKING_URI", uri)
    with pytest.raises(InputError, match=r"^MLFLOW_TRACKING_URI: .*Databricks"):
        TrackingStore.choose(tmp_path, None)


@pytest.mark.parametrize("uri", ["./mlruns", "file:///mlruns", "http://", "http://me:secret@[", "sqlite"])
def test_an_address_that_mlflow_cannot_use_is_refused_without_its_password(tmp_path, uri):
    with pytest.raises(InputError, match=r"needs a server|not a URL") as refusal:
        TrackingStore.choose(tmp_path, uri)
    assert "secret" not in str(refusal.value)


def test_plan_and_run_refuse_an_address_before_they_write_anything(tmp_path, cli):
    study = write_study(tmp_path, tracking={"uri": "./mlruns"})
    code, _, message = cli("run", study, "--workspace", tmp_path / "studies")
    assert code == 2 and "tracking.uri" in message and not (tmp_path / "studies" / "small").exists()
    assert cli("plan", study) == (2, "", message)


@pytest.fixture
def refusing():
    """An address of our own at which nothing listens."""
    with socket.socket() as own:
        own.bind(("127.0.0.1", 0))
        yield f"127.0.0.1:{own.getsockname()[1]}"


@pytest.mark.slow
def test_a_study_names_a_store_that_fails_without_its_password(workspace, cli, refusing):
    setting = f"tracking.uri=postgresql+psycopg://lode@{refusing}/runs?password=hunter2"
    code, printed, messages = cli("run", workspace / "study.yaml", "--workspace", workspace, "--set", setting)
    assert code == 0 and f"lode@{refusing}/runs can't be written to" in messages
    assert "Connection refused" in messages
    assert "hunter2" not in printed + messages and holding(b"hunter2", workspace) == []


def test_a_token_in_the_variable_is_taken_out_of_mlflows_messages(tmp_path, monkeypatch, refusing):
    monkeypatch.setenv("MLFLOW_TRACKING_URI", f"http://hunter2a@{refusing}?token=hunter2b")
    monkeypatch.setenv("MLFLOW_HTTP_REQUEST_MAX_RETRIES", "0")
    store = TrackingStore.choose(tmp_path, None)
    with pytest.raises(MlflowException, match="hunter2") as failure:
        MlflowClient(store.uri).get_experiment_by_name("any")
    assert store.description == f"http://{refusing}"
    assert f"***@{refusing}?token=***" in describe_failure(failure.value, store)
    assert "hunter2" not in describe_failure(failure.value, store)


def test_a_ledger_that_fails_is_named_without_its_password_and_a_reader_takes_the_backup(workspace, refusing):
    folder = StudyFolder(workspace / "finished")
    manifest, url = folder.read_manifest(), f"postgresql+psycopg://lode:1@hunter2@{refusing}/runs"
    with folder.locked(), pytest.raises(StudyError, match=f"lode@{refusing}/runs .*refused") as failure:
        Ledger(folder, manifest, url)
    assert "hunter2" not in str(failure.value)
    stored, copy = Ledger(folder, manifest), Ledger(folder, manifest, url)
    assert stored.runs and (copy.runs, copy.selections) == (stored.runs, stored.selections)


def test_the_workspaces_file_is_ours_also_when_the_variable_names_it(tmp_path, monkeypatch):
    monkeypatch.setenv("MLFLOW_TRACKING_URI", sqlite_url(tmp_path / "a b" / "mlflow.db"))
    assert TrackingStore.choose(tmp_path / "a b", None).is_own
    assert not TrackingStore.choose(tmp_path, None).is_own
