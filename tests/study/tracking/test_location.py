import pytest

from lode_tune.errors import InputError
from lode_tune.files import sqlite_url
from lode_tune.study.tracking.location import TrackingStore
from tests.studies import write_study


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


def test_the_workspaces_file_is_ours_also_when_the_variable_names_it(tmp_path, monkeypatch):
    monkeypatch.setenv("MLFLOW_TRACKING_URI", sqlite_url(tmp_path / "a b" / "mlflow.db"))
    assert TrackingStore.choose(tmp_path / "a b", None).is_own
    assert not TrackingStore.choose(tmp_path, None).is_own
