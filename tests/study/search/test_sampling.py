"""Proposals, finalists and widening, on scores that are a known function of the values."""

import math
import random
from dataclasses import replace
from functools import partial

import pytest

from lode_tune.config.documents import read_document
from lode_tune.config.space import Dimension
from lode_tune.config.study_file import Range, SearchConfig, automatic_lag
from lode_tune.config.validation import check_run, validate_study
from lode_tune.methods import find_method
from lode_tune.metrics import TaskResult
from lode_tune.results.records import Manifest, new_run, trial_key
from lode_tune.study.search.coordinates import points_of, values_at
from lode_tune.study.search.finalists import choose_finalists
from lode_tune.study.search.sampling import Proposer
from lode_tune.study.search.widening import widened

RATE = Dimension("train.lr", Range(low=0.003, high=0.3, log=True))
BATCH = Dimension("train.batch_size", [64, 8, 32, 16])


def manifest(method="er", lode=None, train=None, **search):
    study = {"data": {"source": "digits"}, "method": {"name": method}, "lode": lode, "train": train}
    checked = validate_study(
        read_document(study | {"search": {"lag": 3, **search}}), partial(find_method, sources={})
    )
    return Manifest.model_construct(config=checked.config, source={})


def trial(number, values, score):
    run = new_run(trial_key(number), "search", "", number, 100, values)
    history = [TaskResult.model_construct(accuracies=[score])]
    return run.model_copy(
        update={"state": "failed"} if score is None else {"state": "complete", "history": history}
    )


def peak_at(rate):
    return lambda values: 80 - 10 * abs(math.log10(values["train.lr"] / rate))


def search(study, dimensions, score, count, trials=(), first=()):
    trials, dimensions = list(trials), {each.path: each for each in dimensions}
    check = partial(check_run, method=find_method(study.config.method.name, {})[1])
    while len(trials) < count:
        dimensions |= {
            each.path: each for each in widened(list(dimensions.values()), trials, study.config, check)
        }
        values = Proposer(study, list(dimensions.values()), first).propose(trials)
        trials.append(trial(len(trials), values, score(values)))
    return trials, list(dimensions.values())


def values_of(trials):
    return [run.values for run in trials]


def test_a_search_opens_with_the_files_values_then_earlier_winners_then_the_methods_defaults():
    study = manifest("derpp", lode={"rho": 1.0}, train={"lr": 0.2})
    rho = Dimension("lode.rho", Range(low=0.005, high=2, log=True))
    first = [{"train.lr": 0.2}, {"lode.rho": 0.5}, {"lode.rho": 0.01, "train.lr": 0.1}, {"lode.rho": 0.5}]
    trials, _ = search(study, [rho, RATE], peak_at(0.1), 4, first=first)
    assert [tuple(each.values()) for each in values_of(trials)] == [
        (1, 0.2),
        (0.5, 0.2),
        (0.01, 0.1),
        (0.1, 0.03),
    ]


@pytest.mark.parametrize("seed", range(5))
def test_the_default_twenty_trials_close_in_on_a_peak_far_from_the_start(seed):
    trials, _ = search(manifest(seed=seed), [RATE], peak_at(0.007), 20)
    assert 0.007 / 1.2 < choose_finalists(trials, [RATE], 1)[0].values["train.lr"] < 0.007 * 1.2


def test_a_proposal_knows_nothing_of_the_results_within_the_lag():
    study = manifest()
    trials, _ = search(study, [RATE], peak_at(0.02), 8)

    def proposal_if_better(number):
        changed = [trial(number, run.values, 99) if run.trial == number else run for run in trials]
        return Proposer(study, [RATE]).propose(changed)

    usual = Proposer(study, [RATE]).propose(trials)
    assert proposal_if_better(7) == proposal_if_better(6) == usual != proposal_if_better(5)


@pytest.mark.parametrize("sampler", ["auto", "tpe", "gp", "random", "grid"])
def test_a_wider_space_is_exhausted_without_a_repeat(sampler):
    study = manifest(sampler=sampler, space={"train.lr": [0.1]}, trials=50)
    earlier = [trial(number, {"train.lr": rate}, 50 + number) for number, rate in enumerate([0.1, 0.03, 0.7])]
    wider = [replace(BATCH, domain=[16, 32]), replace(RATE, domain=[0.01, 0.03, 0.1])]
    budget = Proposer(study, wider).budget_after(earlier)
    trials, _ = search(study, wider, peak_at(0.1), budget, earlier)
    configs = {(each.get("train.batch_size", 32), each["train.lr"]) for each in values_of(trials)}
    assert budget == len(configs) == 7


@pytest.mark.parametrize(
    ("dimension", "values"),
    [
        (RATE, [0.003, 0.03, 0.3]),
        (BATCH, [8, 16, 32, 64]),
        (Dimension("train.epochs", Range(low=1, high=9, log=True), integer=True), [1, 4, 9]),
        (Dimension("train.momentum", Range(low=0, high=0.9, step=0.3)), [0, 0.3, 0.9]),
        (Dimension("method.alpha", Range(low=0.9, high=0.999, log=True), near_one=True), [0.9, 0.99, 0.999]),
    ],
)
def test_numbers_keep_their_order_and_their_value_in_the_cube(dimension, values):
    points = points_of([{dimension.path: value} for value in values], [dimension])
    assert list(points[:, 0]) == sorted(points[:, 0])
    assert [values_at(point, [dimension])[dimension.path] for point in points] == values


def test_a_lucky_trial_among_poor_ones_is_no_finalist():
    noise, rates = random.Random(0), [0.003 * 100 ** (step / 29) for step in range(30)]
    scores = [peak_at(0.1)({"train.lr": rate}) + noise.gauss(0, 2) for rate in rates]
    scores[5], scores[0] = max(scores) + 0.1, None
    trials = [trial(number, {"train.lr": rates[number]}, score) for number, score in enumerate(scores)]
    assert all(0.04 < run.values["train.lr"] < 0.25 for run in choose_finalists(trials, [RATE], 3))
    assert len(choose_finalists(trials, [RATE], 100)) == 29 and not choose_finalists(trials[:1], [RATE], 3)


@pytest.mark.parametrize("sampler", ["auto", "tpe"])
def test_a_default_range_follows_the_best_trials_beyond_its_edge(sampler):
    trials, [rate] = search(manifest(sampler=sampler), [replace(RATE, is_default=True)], peak_at(1.0), 30)
    assert rate.domain.low == 0.003 and max(each["train.lr"] for each in values_of(trials)) > 0.5


def test_a_users_range_and_a_range_around_its_peak_stay():
    assert search(manifest(), [RATE], peak_at(1.0), 15)[1] == [RATE]
    ours = replace(RATE, is_default=True)
    assert search(manifest(), [ours], peak_at(0.03), 15)[1] == [ours]


def test_widening_ends_at_a_fields_bound_and_at_a_distance_from_the_start():
    batch = replace(BATCH, is_default=True)
    momentum = Dimension("train.momentum", Range(low=0, high=0.5), is_default=True)

    def more_is_better(values):
        return math.log2(values["train.batch_size"]) + 5 * values["train.momentum"]

    _, (batch, momentum) = search(manifest(), [batch, momentum], more_is_better, 40)
    assert batch.domain == [8, 16, 32, 64, 128, 256] and 0.8 < momentum.domain.high < 1


def test_the_automatic_lag_is_the_same_on_up_to_three_workers():
    assert automatic_lag(0.5) == automatic_lag(1) == automatic_lag(2) == automatic_lag(3) < automatic_lag(4)


def test_one_study_to_start_from_is_a_list_of_one():
    assert SearchConfig(start_from="best.yaml").start_from == ["best.yaml"]
