"""Each of a study's files is cut off, emptied, deleted or replaced by an older copy."""

import json
import shutil
import sqlite3
import subprocess
import sys
from contextlib import closing

import optuna
import pytest

from lode_tune import InputError
from lode_tune.files import sqlite_url
from lode_tune.results.folder import StudyFolder
from lode_tune.results.ledger import read_records
from tests.studies import ROOT, level, scripted, write_study

DAMAGE = {
    "cut in half": lambda file, older: file.write_bytes(file.read_bytes()[: file.stat().st_size // 2]),
    "cut at its end": lambda file, older: file.write_bytes(file.read_bytes()[:-20]),
    "emptied": lambda file, older: file.write_bytes(b""),
    "deleted": lambda file, older: file.unlink(),
    "older": lambda file, older: shutil.copyfile(older / file.name, file),
}


def accuracies(job):
    return level(50 + job.config.lode.rho + job.seed % 7)


def nothing_to_train(job):
    pytest.fail(f"{job.key} was lost")


@pytest.fixture(scope="module")
def original(tmp_path_factory):
    """A study that was finished with two trials, copied to `older`, and then extended to four."""
    place = tmp_path_factory.mktemp("original")
    study = write_study(place, search={"finalists": 2})
    scripted(study, place, accuracies, {"search.trials": 2})
    shutil.copytree(place / "small", place / "older")
    scripted(study, place, accuracies)
    return place


@pytest.fixture
def folder(original, tmp_path):
    return StudyFolder(shutil.copytree(original, tmp_path / "copy") / "small")


def resume(folder, rows_of=nothing_to_train, **overrides):
    return scripted(folder.path.parent / "study.yaml", folder.path.parent, rows_of, overrides)


def files_in(folder):
    paths = [folder.path, *folder.path.iterdir()]
    return {path.name: (path.stat().st_mtime_ns, path.is_file() and path.read_bytes()) for path in paths}


def optuna_trials(folder):
    trials = optuna.load_study(study_name="small", storage=sqlite_url(folder.ledger_file)).trials
    return [
        (each.state, each.value, each.params, each.distributions, each.intermediate_values) for each in trials
    ]


@pytest.mark.parametrize(
    "damage", [pytest.param(kind, marks=() if kind == "cut in half" else pytest.mark.slow) for kind in DAMAGE]
)
@pytest.mark.parametrize("name", ["study.json", "optuna.db", "backup.jsonl"])
def test_each_record_is_rebuilt_from_the_others(folder, caplog, name, damage):
    whole, trials, file = read_records(folder), optuna_trials(folder), folder.path / name
    DAMAGE[damage](file, folder.path.parent / "older")
    before = files_in(folder)
    assert read_records(folder) == whole and not folder.is_locked() and files_in(folder) == before
    assert [str(file) in line for line in caplog.messages] == [True] * (name != "backup.jsonl")
    resume(folder)
    if damage.startswith("cut"):
        assert file.with_name(f"{name}.damaged").read_bytes() == before[name][1]
    caplog.clear()
    assert read_records(folder) == whole and optuna_trials(folder) == trials and not caplog.messages
    folder.manifest_file.unlink()
    folder.ledger_file.unlink()
    assert read_records(folder) == whole


@pytest.mark.slow
def test_a_ledger_lost_in_the_middle_of_a_study_costs_no_finished_run(folder, tmp_path):
    study, place = folder.path.parent / "study.yaml", tmp_path / "again"
    scripted(study, place, accuracies, {"search.trials": 2})
    stopped = scripted(study, place, accuracies, jobs=1)
    scripted(study, place, lambda job: accuracies(job)[:2], jobs=1)
    stopped.folder.ledger_file.unlink()
    trained = []
    again = scripted(study, place, lambda job: trained.append(job.key) or accuracies(job))
    assert trained[0] == "trial-3" and not set(trained) & set(stopped.runs)
    assert again.status() == resume(folder).status()


@pytest.mark.parametrize("damage", [kind for kind in DAMAGE if kind != "older"])
@pytest.mark.parametrize("name", ["study.json", "optuna.db"])
def test_without_a_backup_the_file_and_the_way_out_are_named(tmp_path, cli, name, damage):
    folder = StudyFolder(shutil.copytree(ROOT / "tests/formats/1/finished", tmp_path / "finished"))
    DAMAGE[damage](folder.path / name, None)
    before = files_in(folder)
    code, _, message = cli("status", folder.path)
    assert code == 2 and str(folder.path / name) in message and "Restore either" in message
    assert files_in(folder) == before
    with pytest.raises(InputError, match=f"{name}.*Restore either"), folder.locked():
        read_records(folder)
    assert {name: files_in(folder)[name] for name in before if name != "finished"}.items() <= before.items()


@pytest.mark.slow
@pytest.mark.parametrize("name", ["study.json", "optuna.db"])
def test_without_a_backup_an_older_ledger_is_not_called_finished(folder, caplog, name):
    expected = resume(folder).status()
    folder.trials_file.write_text("number,state\n" + "".join(f"{number},complete\n" for number in range(4)))
    folder.backup_file.unlink()
    DAMAGE["older"](folder.path / name, folder.path.parent / "older")
    manifest, runs, _ = read_records(folder)
    if name == "optuna.db":
        assert manifest.outcome == "unfinished" and str(folder.ledger_file) in caplog.text
    else:
        assert manifest.outcome == "finished" and "trial-3" in runs
    assert resume(folder, accuracies).status() == expected


def test_a_renamed_study_carries_on_under_its_new_name(folder):
    before = read_records(folder)[1]
    renamed = StudyFolder(folder.path.rename(folder.path.with_name("renamed")))
    assert read_records(renamed)[1] == before
    extended = resume(renamed, accuracies, **{"name": "renamed", "search.trials": 5})
    assert extended.name == "renamed" and len(optuna_trials(renamed)) == 5
    assert all(extended.runs[key] == run for key, run in before.items())


def test_files_of_another_study_are_never_mixed_in(folder, tmp_path, caplog):
    whole = read_records(folder)
    other = scripted(
        folder.path.parent / "study.yaml", tmp_path / "other", lambda job: level(99), jobs=1
    ).folder
    shutil.copyfile(other.ledger_file, folder.ledger_file)
    assert read_records(folder) == whole and "belongs to another study" in caplog.text
    shutil.copyfile(other.manifest_file, folder.manifest_file)
    with pytest.raises(InputError, match="belong to different studies"):
        read_records(folder)


@pytest.mark.slow
def test_a_trial_without_its_record_is_rebuilt_and_no_damaged_file_is_overwritten(folder):
    whole = read_records(folder)
    for _ in range(2):
        with closing(sqlite3.connect(folder.ledger_file)) as database, database:
            database.execute("DELETE FROM trial_system_attributes")
        resume(folder)
    assert read_records(folder) == whole and len(list(folder.path.glob("optuna.db.damaged*"))) == 2


@pytest.mark.slow
def test_a_transaction_that_a_crash_cut_short_is_read_without_writing(folder, caplog):
    whole = read_records(folder)
    crash = f"""
import os, sqlite3
database = sqlite3.connect({json.dumps(str(folder.ledger_file))})
database.execute("PRAGMA cache_size = 1")
database.execute("UPDATE study_system_attributes SET value_json = zeroblob(100000)")
os._exit(0)
"""
    subprocess.run([sys.executable, "-c", crash], check=True)
    before = files_in(folder)
    assert "optuna.db-journal" in before
    assert read_records(folder) == whole and files_in(folder) == before
    resume(folder)
    assert read_records(folder) == whole and not caplog.messages
