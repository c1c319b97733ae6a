"""The stages' decisions, on a real ledger, with scripted scores."""

import json
import math
from statistics import fmean

import pytest
from scipy import stats

from lode_tune.config.evidence import ArmScores
from lode_tune.config.study_file import SearchConfig
from lode_tune.report.pages.study_page import write_report
from lode_tune.results.export.best_yaml import build_export
from lode_tune.results.records import new_run
from lode_tune.results.statistics import comparisons
from lode_tune.study.search.pruning import should_prune
from tests.pretrained import quick_only
from tests.studies import level, scripted, task_result, write_study
from tests.study.search.simulation import simulate


def peak(job):
    return level(90 - 10 * abs(math.log10(job.config.lode.rho / 0.5)))


@pytest.mark.parametrize("sampler", quick_only(["auto", "tpe", "gp", "random"], "auto", "tpe"))
def test_an_extended_study_equals_a_longer_one(tmp_path, sampler):
    file = write_study(tmp_path, search={"trials": 10, "sampler": sampler, "lag": 2})
    whole = scripted(file, tmp_path / "whole", peak)
    scripted(file, tmp_path / "parts", peak, {"search.trials": 7})
    assert scripted(file, tmp_path / "parts", peak).status() == whole.status()
    assert len({run.values["lode.rho"] for run in whole.trials}) > 7


def test_an_extension_learns_from_the_earlier_trials(tmp_path):
    file, later = write_study(tmp_path, search={"trials": 12, "lag": 1}), []
    for name, rows_of in {"up": peak, "down": lambda job: level(100 - peak(job)[0][0])}.items():
        scripted(file, tmp_path / name, rows_of, {"search.trials": 3})
        later.append([run.values for run in scripted(file, tmp_path / name, peak).trials])
    assert later[0][:3] == later[1][:3] and later[0][3] != later[1][3]


def test_the_test_set_is_consulted_again_only_for_a_new_winner(tmp_path):
    def consultations(trials):
        snapshot = scripted(
            file, tmp_path, lambda job: level(scores.get(job.key, 50)), {"search.trials": trials}
        )
        return snapshot.best.trial, build_export(snapshot, {})["evidence"]["protocol"]["test_consultations"]

    file, scores = write_study(tmp_path), {"trial-1": 60, "trial-4": 70}
    assert [consultations(trials) for trials in (2, 4, 6)] == [(1, 1), (1, 1), (4, 2)]


def test_the_best_mean_of_three_seeds_wins_and_runners_up_are_replayed(tmp_path):
    scores = {"trial-1": 90, "trial-2": 80, "trial-3": 70, "confirm-2-101": 80, "confirm-2-102": 80}
    file = write_study(tmp_path, search={"finalists": 2}, replay={"top": 2})
    snapshot = scripted(file, tmp_path, lambda job: level(scores.get(job.key, 50)))
    assert {name: arm.trial for name, arm in snapshot.selection.arms.items()} == {
        "tuned": 2,
        "runner_up_1": 1,
    }


def test_an_arm_identical_to_the_winner_runs_once(tmp_path):
    file = write_study(tmp_path, search={"trials": 1}, replay={"against": ["start"]})
    snapshot = scripted(file, tmp_path, lambda job: level(job.seed))
    assert len(snapshot.runs) == 3 and snapshot.status()["comparisons"][0]["verdict"] == "identical"


def test_a_grid_stops_when_it_is_exhausted(tmp_path):
    space = {"lode.rho": [0.1, 0.5], "train.batch_size": {"low": 8, "high": 24, "step": 8}}
    file = write_study(tmp_path, search={"sampler": "grid", "trials": 50, "space": space})
    scripted(file, tmp_path, peak, {"search.trials": 2})
    points = [tuple(run.values.values()) for run in scripted(file, tmp_path, peak).trials]
    assert points[0] == (0.1, 16) and sorted(points) == [
        (rho, size) for rho in (0.1, 0.5) for size in (8, 16, 24)
    ]


@pytest.mark.parametrize("sampler", quick_only(["auto", "tpe", "gp", "random"], "auto", "tpe"))
def test_no_config_is_trained_twice_on_one_seed(tmp_path, sampler):
    space = {"lode.rho": [0.1, 0.2, 0.5], "train.batch_size": [8, 16, 32]}
    file = write_study(tmp_path, search={"sampler": sampler, "trials": 30, "lag": 1, "space": space})
    points = [tuple(run.values.values()) for run in scripted(file, tmp_path, peak).trials]
    assert len(points) == len(set(points)) == 9


@pytest.mark.slow
def test_the_gp_sampler_leaves_a_region_in_which_trials_fail(tmp_path):
    def rises_until_it_fails(job):
        rho = job.config.lode.rho
        return None if rho > 0.7 and job.key.startswith("trial") else level(50 + 10 * math.log10(rho))

    file = write_study(tmp_path, search={"sampler": "gp", "trials": 14, "lag": 1})
    trials = simulate(file, tmp_path, 1, rises_until_it_fails).snapshots["small"].trials
    failed = [run.values["lode.rho"] for run in trials if run.state == "failed"]
    assert failed and len(set(failed)) == len(failed)
    assert sum(run.state == "complete" for run in trials[6:]) >= 4


def test_a_study_without_lode_has_no_arm_without_it(tmp_path):
    search = {"space": {"train.lr": [0.01, 0.1]}}
    file = write_study(tmp_path, lode=None, search=search, replay={"against": ["coupled", "start"]})
    assert list(scripted(file, tmp_path, lambda job: level(50)).arms()) == ["tuned", "start"]


def test_alpha_is_spaced_in_one_less_its_value(tmp_path):
    space = {"method.alpha": {"low": 0.9, "high": 0.9999, "log": True}}
    file = write_study(
        tmp_path, method={"name": "cls_er"}, search={"sampler": "random", "trials": 40, "space": space}
    )
    alphas = [run.values["method.alpha"] for run in scripted(file, tmp_path, peak).trials[1:]]
    assert stats.kstest([-math.log10(1 - alpha) for alpha in alphas], "uniform", (1, 3)).pvalue > 1e-3


def test_a_pruned_trial_is_never_ranked_although_its_early_score_is_higher(tmp_path):
    def falling(job):
        return [[peak(job)[0][0] / done] * done for done in range(1, 6)]

    snapshot = scripted(write_study(tmp_path, search={"trials": 15, "prune": True}), tmp_path, falling)
    pruned = [run for run in snapshot.trials if run.state == "pruned"]
    assert pruned and all(len(run.history) >= 2 and run.score is None for run in pruned)
    assert max(run.history[-1].accuracy for run in pruned) > snapshot.best.score
    assert snapshot.best.state == "complete"


def test_pruning_compares_equal_task_counts_and_spares_trial_zero():
    def trial(number, curve):
        history = [task_result([accuracy]) for accuracy in curve]
        return new_run(f"trial-{number}", "search", "", number, 0, {}).model_copy(update={"history": history})

    def stops(number, curve):
        return should_prune(trial(number, curve), rivals, SearchConfig(prune=True, lag=1))

    rivals = [trial(number, [99, 80, 40]) for number in range(10, 18)]
    assert stops(20, [99, 70]) and not stops(20, [99, 70, 45])
    assert not stops(20, [10]) and not stops(0, [99, 70])


@pytest.mark.parametrize(
    ("other", "verdict"),
    [
        ([1, 2, 2, 4], "better"),
        ([6, 7, 9, 9], "worse"),
        ([4, 3, 6, 5], "within noise"),
        ([3, 4, 5, 6], "identical"),
    ],
)
def test_verdicts_follow_the_paired_t_interval(other, verdict):
    scores = {"tuned": [3, 4, 5, 6], "start": other}
    (comparison,) = comparisons(
        {name: ArmScores.model_construct(accuracy=each, mean=fmean(each)) for name, each in scores.items()}
    )
    assert comparison.verdict == verdict
    if verdict != "identical":
        assert comparison.interval == pytest.approx(
            tuple(stats.ttest_rel([3, 4, 5, 6], other).confidence_interval())
        )


@pytest.mark.parametrize("sampler", quick_only(["auto", "tpe", "gp", "random", "grid"], "auto", "tpe"))
def test_a_conditional_field_is_searched_only_under_its_condition(tmp_path, sampler):
    space = {
        "train.optimizer": ["sgd", "adam"],
        "train.momentum": [0, 0.5, 0.9],
        "train.lr": [0.01, 0.03, 0.1],
    }
    search = {"space": space, "when": {"train.momentum": {"train.optimizer": "SGD"}}, "trials": 30, "lag": 1}
    file = write_study(tmp_path, search={**search, "sampler": sampler})
    snapshot = scripted(
        file,
        tmp_path,
        lambda job: level(
            50 + job.config.train.lr - job.config.train.momentum + (job.config.train.optimizer == "adam")
        ),
    )
    tried = [run.values for run in snapshot.trials]
    assert len(tried) == len(set(map(json.dumps, tried))) == 12
    assert all(("train.momentum" in values) == (values["train.optimizer"] == "sgd") for values in tried)
    assert build_export(snapshot, {})["train"]["momentum"] == 0
    assert "Accuracy against train.momentum" in write_report(snapshot, tmp_path / "page.html").read_text()
