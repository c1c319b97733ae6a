"""What `search.objective` decides."""

import pytest

import lode_tune
from lode_tune.config.evidence import to_yaml
from lode_tune.report.comparison.verdict import Ranking
from lode_tune.report.pages.study_page import write_report
from lode_tune.results.export.best_yaml import build_export, verify_export
from lode_tune.study.preparation import prepare
from tests import studies
from tests.studies import (
    level,
    scripted,
    write_study,
)

RATES = {"train.lr": [0.01, 0.03, 0.1]}


def test_joint_training_cannot_be_ranked_by_average_incremental_accuracy():
    study = {
        "data.source": "digits",
        "method.name": "joint",
        "search.objective": "average_incremental_accuracy",
    }
    with pytest.raises(lode_tune.InputError, match="learns all tasks at once"):
        prepare(study, ())


def early_or_late(job):
    """A high learning rate is ahead until the last task, and a low one wins at the end."""
    rate = job.config.train.lr
    return [*level(50 + 300 * rate + job.seed % 7, tasks=4), [60 - 100 * rate + job.seed % 3] * 5]


def test_the_objective_decides_the_winner_the_verdict_and_the_pairing(tmp_path):
    snapshots = {}
    for objective in ("accuracy", "average_incremental_accuracy"):
        search = {"space": RATES, "objective": objective, "finalists": 2}
        file = write_study(
            tmp_path,
            objective,
            search=search,
            replay={"against": ["start"], "seeds": [1, 2, 3]},
            train={"lr": 0.03},
        )
        snapshots[objective] = scripted(file, tmp_path, early_or_late)
    final, average = snapshots.values()
    assert (final.best.values, average.best.values) == ({"train.lr": 0.01}, {"train.lr": 0.1})
    average.folder.export_file.write_text(to_yaml(build_export(average, {})))
    evidence = verify_export(average.folder.export_file).evidence
    tuned = evidence.replay["tuned"]
    assert tuned.accuracy == [51, 52, 50] and tuned.average_incremental_accuracy == pytest.approx(
        [75, 76, 76.4]
    )
    assert tuned.mean == pytest.approx(75.8) and evidence.comparisons[0].difference == pytest.approx(15.4)
    assert "test average incremental accuracy" in write_report(average, tmp_path / "page.html").read_text()
    assert "they differ in their objective" in Ranking([final, average]).notes()[0]


def test_task_aware_accuracy_picks_the_finalists_and_reaches_the_export_and_the_page(tmp_path, monkeypatch):
    plain = studies.task_result
    monkeypatch.setattr(
        studies,
        "task_result",
        lambda row: plain(row).model_copy(update={"task_aware": [100 - each / 2 for each in row]}),
    )
    search = {"space": RATES, "objective": "task_aware_accuracy", "finalists": 2}
    replay = {"against": ["start"], "seeds": [1, 2, 3]}
    file = write_study(tmp_path, search=search, replay=replay, train={"lr": 0.03})
    study = scripted(file, tmp_path, early_or_late)
    assert [run.values["train.lr"] for run in study.finalists()] == [0.1, 0.03]
    study.folder.export_file.write_text(to_yaml(build_export(study, {})))
    evidence = verify_export(study.folder.export_file).evidence
    tuned = evidence.replay["tuned"]
    assert (tuned.accuracy, tuned.scores, tuned.mean) == ([51, 52, 50], [74.5, 74, 75], 74.5)
    assert (evidence.comparisons[0].difference, evidence.comparisons[0].verdict) == (3.5, "better")
    assert "test task-aware accuracy" in write_report(study, tmp_path / "page.html").read_text()


def test_pruning_follows_the_objective(tmp_path):
    def bad_start(job):
        number = int(job.key.split("-")[1]) if job.key.startswith("trial") else 0
        return [[10 if number == 5 else 90], *level(50 + number)[1:]]

    for objective, state in [("accuracy", "complete"), ("average_incremental_accuracy", "pruned")]:
        file = write_study(
            tmp_path, objective, search={"trials": 6, "prune": True, "lag": 1, "objective": objective}
        )
        assert scripted(file, tmp_path, bad_start).trials[5].state == state
