"""A kill leaves a folder as it stood at that instant, so copies of it stand in for kills, without Ray."""

import os

import pytest

from lode_tune.results.snapshot import StudySnapshot
from tests.results.test_damage import optuna_trials
from tests.studies import before_each_commit, level, scripted, write_study

RECORDS = ("study.json", "optuna.db", "backup.jsonl")


def accuracies(job):
    return level(50 + (job.config.value_at("lode.rho") or 0) + job.seed % 7, tasks=2)


def states_on_the_way(study, workspace, overrides=()):
    """The study's files, with unfinished ones and SQLite's journal, after each change of a record."""
    states, fsync = {}, os.fsync

    def look(_):
        files = {file.name: file.read_bytes() for file in (workspace / "small").iterdir() if file.is_file()}
        states.setdefault(tuple(map(files.get, RECORDS)), files)

    with pytest.MonkeyPatch.context() as patch, before_each_commit(look):
        patch.setattr(os, "fsync", lambda descriptor: look(fsync(descriptor)))
        scripted(study, workspace, accuracies, overrides)
    return list(states.values())


WIDER = {"search.trials": 4, "search.space.lode.rho": [0.1, 0.5, 3, 9], "search.space.lode.C": [1, 2]}


@pytest.mark.slow
@pytest.mark.parametrize("overrides", [{}, WIDER], ids=["new", "widened"])
def test_a_kill_after_any_write_changes_nothing_and_costs_no_finished_run(tmp_path, overrides):
    study = write_study(
        tmp_path,
        data={"tasks": 2},
        search={"trials": 2, "finalists": 2, "space": {"lode.rho": [0.1, 0.5]}},
        replay={"seeds": [1], "against": ["coupled"]},
    )
    if overrides:
        scripted(study, tmp_path, accuracies)
    states = states_on_the_way(study, tmp_path, overrides)
    unbroken, stages, trained = StudySnapshot.read(tmp_path / "small"), set(), []
    for number, files in enumerate(states):
        (folder := tmp_path / str(number) / "small").mkdir(parents=True)
        for name, content in files.items():
            (folder / name).write_bytes(content)
        runs = StudySnapshot.read(folder).runs.values() if "study.json" in files else []
        stages |= {run.stage for run in runs if run.state == "running"}
        trained.clear()
        resumed = scripted(
            study, folder.parent, lambda job: trained.append(job.key) or accuracies(job), overrides
        )
        assert resumed.status() == unbroken.status(), number
        assert resumed.space_changes == unbroken.space_changes, number
        assert optuna_trials(resumed.folder) == optuna_trials(unbroken.folder), number
        ended = [run.key for run in runs if run.state != "running"]
        assert sorted(ended + trained) == sorted(unbroken.runs), number
        assert not list(folder.glob(".*.partial*")), number
        # A ledger that holds no run yet may be set aside.
        assert not (runs and list(folder.glob("*.damaged*"))), number
    assert len(states) > 20 and stages == {"search", "confirm", "replay"}
