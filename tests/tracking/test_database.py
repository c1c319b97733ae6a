"""mlflow.db is a copy: whatever happens to it, the studies fill it again."""

import shutil
import sqlite3
from contextlib import closing

import mlflow
import pytest
from alembic import command
from mlflow.store.db.utils import _get_alembic_config

from lode_tune.data.sources import DataConfig, load_dataset
from lode_tune.errors import StudyError
from lode_tune.files import sqlite_url
from lode_tune.tracking import mlflow_internals
from lode_tune.tracking.database import prepare_database
from lode_tune.tracking.location import TrackingStore
from lode_tune.tracking.mlflow_internals import create_database, known_schemas, stored_schema
from tests.studies import ROOT, assert_tracked, mlflow_runs
from tests.tracking.workspaces import contents, open_ui, run_again

pytestmark = pytest.mark.slow


def older_copy(file):
    file.unlink()
    create_database(file, TrackingStore(file.parent).artifacts)


DAMAGE = {
    "cut in half": lambda file: file.write_bytes(file.read_bytes()[: file.stat().st_size // 2]),
    "cut by a byte": lambda file: file.write_bytes(file.read_bytes()[:-1]),
    "emptied": lambda file: file.write_bytes(b""),
    "overwritten": lambda file: file.write_bytes(b"not a database" * 100),
    "deleted": lambda file: file.unlink(),
    "older": older_copy,
}


def ids_in(folder):
    _, parent, children = mlflow_runs(folder)
    replays = [run for run in children if run.data.tags["stage"] == "replay"]
    return {run.data.tags["lode_tune.key"]: run.info.run_id for run in (parent, *replays)}


@pytest.mark.parametrize(
    ("damage", "mend"),
    [
        ("cut in half", open_ui),
        ("emptied", run_again),
        ("deleted", open_ui),
        *(("older", mend) for mend in (open_ui, run_again)),
    ],
)
def test_a_damaged_file_is_set_aside_and_filled_again_under_the_same_ids(workspace, caplog, damage, mend):
    file, folder = workspace / "mlflow.db", workspace / "finished"
    ids, export = ids_in(folder), (folder / "best.yaml").read_bytes()
    DAMAGE[damage](file)
    damaged = [] if damage in ("deleted", "older") else [file.read_bytes()]
    mend(workspace)
    assert_tracked(folder)
    assert ids_in(folder) == ids and (folder / "best.yaml").read_bytes() == export
    assert [each.read_bytes() for each in workspace.glob("mlflow.db.*")] == damaged
    assert ("mlflow.db is damaged" in caplog.text) == bool(damaged)


@pytest.mark.parametrize("damage", ["cut in half", "cut by a byte", "emptied", "overwritten"])
def test_each_kind_of_damage_is_found(workspace, monkeypatch, damage):
    store = TrackingStore(workspace)
    whole = store.file.read_bytes()
    assert not prepare_database(store)
    DAMAGE[damage](store.file)
    damaged = store.file.read_bytes()
    # Making the tables takes seconds, and the test above has that done for real.
    monkeypatch.setattr(mlflow_internals, "create_database", lambda file, artifacts: file.write_bytes(whole))
    assert prepare_database(store) and (workspace / "mlflow.db.damaged").read_bytes() == damaged


def test_running_one_study_fills_a_new_file_from_the_others_and_only_reads_them(workspace):
    other = shutil.copytree(ROOT / "tests" / "formats" / "1" / "interrupted", workspace / "interrupted")
    shutil.copytree(workspace / "finished", workspace / "finished copy")
    before = contents(other)
    (workspace / "mlflow.db").unlink()
    run_again(workspace)
    _, parent, children = mlflow_runs(other)
    assert parent.info.status == "KILLED" and {run.info.status for run in children} == {"FINISHED", "KILLED"}
    assert contents(other) == before
    assert_tracked(workspace / "finished")


def test_lost_artifacts_come_back_and_the_documented_lines_load_the_predictor(workspace, monkeypatch):
    shutil.rmtree(workspace / "mlflow.artifacts")
    open_ui(workspace)
    test, parent = load_dataset(DataConfig(source="digits")).test, mlflow_runs(workspace / "finished")[1]
    # MLflow can't load from a path with a percent sign.
    plain = shutil.copytree(workspace / "finished", workspace.parent / "plain")
    from_folder = mlflow.pyfunc.load_model(f"{plain}/predictors/mlflow")
    monkeypatch.setenv("MLFLOW_TRACKING_URI", sqlite_url(workspace / "mlflow.db"))
    from_run = mlflow.pyfunc.load_model(f"runs:/{parent.info.run_id}/predictor")
    predicted = from_run.predict(test.images)
    assert (predicted == from_folder.predict(test.images)).all()
    assert (predicted == test.labels.astype(str)).mean() > 0.5


def test_reading_writes_nothing(workspace, cli):
    folder = workspace / "finished"
    open_ui(workspace)  # which follows the workspace's move
    before = contents(workspace)
    open_ui(workspace)
    assert contents(workspace) == before
    (workspace / "mlflow.db").write_bytes(b"")
    before = contents(workspace)
    assert cli("status", folder)[0] == cli("export", folder)[0] == cli("verify", folder / "best.yaml")[0] == 0
    assert contents(workspace) == before


def test_ui_leaves_a_study_deleted_that_the_user_deleted_in_mlflow(workspace):
    client, parent, _ = mlflow_runs(workspace / "finished")
    client.delete_experiment(parent.info.experiment_id)
    assert "finished" not in open_ui(workspace)


def downgrade(file):
    command.downgrade(_get_alembic_config(sqlite_url(file)), known_schemas()[1])
    return file.read_bytes()


def test_our_file_is_migrated_and_the_earlier_one_is_kept(workspace, caplog):
    client, parent, _ = mlflow_runs(workspace / "finished")
    client.set_tag(parent.info.run_id, "mine", "kept")
    earlier = downgrade(workspace / "mlflow.db")
    open_ui(workspace)
    (backup,) = workspace.glob("mlflow.db.before-upgrade-*")
    assert backup.read_bytes() == earlier and backup.name in caplog.text
    assert stored_schema(sqlite_url(workspace / "mlflow.db")) == known_schemas()[0]
    assert mlflow_runs(workspace / "finished")[1].data.tags["mine"] == "kept"


def test_their_database_is_left_alone_and_the_command_is_named(workspace, tmp_path, caplog):
    theirs = (workspace / "mlflow.db").rename(tmp_path / "theirs.db")
    earlier, export = downgrade(theirs), (workspace / "finished" / "best.yaml").read_bytes()
    run_again(workspace, {"tracking.uri": sqlite_url(theirs)})
    assert f"mlflow db upgrade {sqlite_url(theirs)}" in caplog.text
    assert theirs.read_bytes() == earlier and (workspace / "finished" / "best.yaml").read_bytes() == export


def test_a_file_from_a_later_mlflow_is_named_and_left_alone(workspace):
    with closing(sqlite3.connect(workspace / "mlflow.db")) as database, database:
        database.execute("UPDATE alembic_version SET version_num = 'later'")
    before = contents(workspace)
    with pytest.raises(StudyError, match=r"mlflow\.db was written by a later MLflow\. Upgrade MLflow"):
        open_ui(workspace)
    assert contents(workspace) == before
