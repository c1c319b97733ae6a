"""A space that grows, and a search that starts from earlier studies."""

import math
import shutil

import pytest

import lode_tune
from lode_tune.config.evidence import to_yaml
from lode_tune.report.advice import advice
from lode_tune.report.comparison.verdict import Ranking
from lode_tune.report.pages.study_page import write_report
from lode_tune.results.export.best_yaml import build_export, verify_export
from tests.studies import level, scripted, write_study
from tests.study.search.simulation import simulate
from tests.study.search.test_job_queue import uneven

RANGE = {"low": 0.1, "high": 0.4, "log": True}
ONE_SEED = {"data": {"tasks": 2}, "replay": {"seeds": [1]}}


def rising(job):
    return level(50 + 5 * math.log10(job.config.lode.rho * job.config.lode.C), tasks=2)


def begun(place, space, name="small", **search):
    file = write_study(place, name, search={"trials": 3, "space": space, **search}, **ONE_SEED)
    return file, scripted(file, place, rising)


def exported(study):
    study.folder.export_file.write_text(to_yaml(build_export(study, {})), "utf-8")
    return verify_export(study.folder.export_file).evidence.protocol


@pytest.mark.parametrize(
    ("before", "path", "after"),
    [
        (RANGE, "lode.rho", RANGE | {"high": 400}),
        (RANGE, "lode.rho", {"low": 0, "high": 50}),
        ([0.1, 0.2, 0.4], "lode.rho", [0.1, 0.2, 0.4, 3, 9]),
        ([0.1, 0.2, 0.4], "lode.rho", RANGE | {"high": 400}),
        ([0.1, 0.2, 0.4], "lode.C", [1, 40]),
    ],
)
def test_a_wider_space_keeps_every_trial_and_is_recorded(tmp_path, before, path, after):
    file, first = begun(tmp_path, {"lode.rho": before})
    trained, wider = [], {"search.trials": 9, f"search.space.{path}": after}
    study = scripted(file, tmp_path, lambda job: trained.append(job.key) or rising(job), wider)
    assert (
        study.trials[:3] == first.trials and trained[0] == "trial-3" and study.best.score > first.best.score
    )
    configs = [study.config_of(run.values).lode for run in study.trials]
    assert len(set(configs)) == len(configs)
    (change,) = exported(study).space_changes
    assert (change.trial, change.path, change.automatic) == (3, path, False)
    assert "trial 3" in write_report(study, tmp_path / "page.html").read_text("utf-8")
    assert scripted(file, tmp_path, None, wider).status() == study.status()


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"search.trials": 6, "search.space.lode.rho": {"low": 0.2, "high": 9}}, "can only grow"),
        ({"search.trials": 6, "search.space.lode.rho": [0.1, 0.4, 9]}, "can only grow"),
        (
            {"search.trials": 6, "search.space.lode.rho": {"low": 0.1, "high": 1, "step": 0.3}},
            "can only grow",
        ),
        ({"search.trials": 6, "search.space": {"lode.C": [1, 2]}}, "can only grow"),
        ({"search.trials": 6, "search.space.lode.C": [1, 2], "lode.C": 2}, "lode.C: 1.0 -> 2.0"),
        ({"search.space.lode.C": [1, 2]}, "Raise search.trials"),
    ],
)
def test_a_space_under_which_a_trial_would_not_count_is_refused(tmp_path, changes, message):
    file, first = begun(tmp_path, {"lode.rho": RANGE})
    with pytest.raises(lode_tune.InputError, match=message):
        scripted(file, tmp_path, rising, changes)
    assert scripted(file, tmp_path, None).status() == first.status()


def test_a_widened_study_is_the_same_on_one_worker_and_three(tmp_path):
    file, first = begun(tmp_path, {"lode.rho": RANGE})
    wider = {"search.trials": 14, "search.space.lode.rho.high": 9, "search.space.lode.C": "auto"}
    found = []
    for workers in (1, 3):
        shutil.copytree(first.folder.path, tmp_path / str(workers) / "small")
        study = simulate(file, tmp_path / str(workers), workers, rising, uneven, wider).snapshots["small"]
        found.append((study.status() | {"search_steps": None}, study.space_changes))
    assert found[0] == found[1] and len(found[0][0]["trials"]) == 14


def test_a_default_range_that_the_best_trials_press_on_grows_and_a_users_own_never_does(tmp_path):
    space = {"lode.rho": "auto", "lode.C": {"low": 0.5, "high": 2}}
    file, short = begun(tmp_path / "extended", space, trials=12)
    study = scripted(file, tmp_path / "extended", rising, {"search.trials": 20})
    protocol = exported(study)
    assert study.best.values["lode.rho"] > 2 == short.manifest.config.search.space["lode.rho"].high
    assert {(each.path, each.automatic) for each in protocol.space_changes} == {("lode.rho", True)}
    assert protocol.space["lode.rho"]["high"] == protocol.space_changes[-1].after.high
    assert max(run.values["lode.C"] for run in study.trials) <= 2
    assert any(note.startswith("lode-tune widened lode.rho") for note in advice(study))
    _, unbroken = begun(tmp_path / "unbroken", space, trials=20)
    assert (unbroken.status()["trials"], unbroken.space) == (study.status()["trials"], study.space)


@pytest.fixture
def earlier(tmp_path):
    _, study = begun(tmp_path, {"lode.rho": [0.1, 7], "lode.C": [3]}, "earlier")
    exported(study)
    return study


@pytest.mark.parametrize("source", ["earlier", "earlier/best.yaml"])
def test_an_earlier_studys_best_values_come_first_and_count_as_effort(tmp_path, earlier, source, caplog):
    space = {"lode.rho": "auto", "lode.C": {"low": 0.5, "high": 2}}
    file, study = begun(tmp_path, space, start_from=[source])
    assert study.trials[1].values == {"lode.rho": 7, "lode.C": 2} and "is tried as 2" in caplog.text
    protocol = exported(study)
    assert [(each.source, each.trials) for each in protocol.start_from] == [("earlier", 2)]
    assert (
        protocol.space["lode.rho"]["high"] > 7 and str(tmp_path) not in study.folder.export_file.read_text()
    )
    assert any("earlier trials" in note for note in Ranking([study, earlier]).notes())
    shutil.rmtree(earlier.folder.path)
    assert len(scripted(file, tmp_path, rising, {"search.trials": 4}).trials) == 4
    with pytest.raises(lode_tune.InputError, match=r"search\.start_from"):
        scripted(file, tmp_path, rising, {"search.trials": 4, "search.start_from": []})
    _, later = begun(tmp_path, space, "later", start_from="small")
    assert later.manifest.start_from[0].trials == 6


@pytest.mark.parametrize(
    ("search", "message"),
    [
        ({"start_from": ["nowhere"]}, "can't start from"),
        ({"start_from": ["earlier"], "trials": 1}, "needs 2 trials"),
        ({"start_from": ["earlier"], "space": {}}, "no value for any field"),
    ],
)
@pytest.mark.usefixtures("earlier")
def test_a_start_that_cannot_be_used_is_refused_before_anything_runs(tmp_path, cli, search, message):
    code, _, said = cli("run", write_study(tmp_path, search=search, **ONE_SEED), "--workspace", tmp_path)
    assert code == 2 and "search.start_from" in said and message in said and "Starting Ray" not in said


@pytest.mark.parametrize("method", ["ucir", "podnet"])
def test_twenty_trials_of_a_default_space_train_a_fixed_first_task_twice(tmp_path, method):
    file = write_study(
        tmp_path, lode=None, train={"first_task": {"lr": 0.1}}, search={"trials": 20}, **ONE_SEED
    )
    overrides = {"method": {"name": method}, "search.space": {}, "search": {"trials": 20, "finalists": 1}}
    found = simulate(file, tmp_path, 2, lambda job: level(50, 2), overrides=overrides)
    trials = found.snapshots["small"].trials
    assert len(trials) == 20 and sum(not run.history[0].shared for run in trials) == 2
