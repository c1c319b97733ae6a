"""Every method is scored by one rule, and a verdict respects the test set's own noise."""

import time
from types import SimpleNamespace
from typing import get_args

import numpy as np
import pytest
import torch
from scipy import stats

from lode_tune import load_config
from lode_tune.config.study_file import Objective
from lode_tune.data.sources import load_dataset
from lode_tune.image_hits import after_task, pack, unpack
from lode_tune.metrics import matrix, summarise
from lode_tune.report.comparison.frames import pairs_frame
from lode_tune.report.comparison.tables import ranking_table
from lode_tune.report.comparison.verdict import Ranking
from lode_tune.report.sentences import opening_sentence
from lode_tune.results.export.best_yaml import build_export
from lode_tune.results.image_noise import search_failure, sign_test
from lode_tune.training.loop import stepping
from lode_tune.training.loop.learner import Learner
from lode_tune.training.settling import resolve
from lode_tune.training.setup import Setup
from tests.report.sample_studies import entries, sound_study, with_run
from tests.support import finish, small_config, small_learner, small_stream


@pytest.fixture(scope="module")
def sound(tmp_path_factory):
    return sound_study(tmp_path_factory.mktemp("sound"))


@pytest.mark.parametrize("unseen", [1e6, torch.inf, -torch.inf, torch.nan])
def test_classes_that_have_not_arrived_never_win(unseen):
    plain, boastful = (small_learner("er", {"train.evaluate_every": 3}) for _ in range(2))
    method = boastful.method
    method.predict = lambda images: method.network(images).masked_fill(~method.seen, unseen)
    first, second = (finish(learner).history for learner in (plain, boastful))
    assert matrix(first) == matrix(second) and summarise(first) == summarise(second)
    assert second[0].accuracy > 90


def test_the_work_between_tasks_counts_as_training_and_scoring_does_not(monkeypatch):
    learner, clock = small_learner("er", {"train.evaluate_every": 3}), [0.0]
    for hook, seconds in {"start_task": 10, "end_task": 100, "before_scoring": 1000}.items():
        setattr(learner.method, hook, lambda seconds=seconds: clock.append(clock[-1] + seconds))
    monkeypatch.setattr(time, "perf_counter", lambda: clock[-1])
    build = stepping.Optimiser
    monkeypatch.setattr(stepping, "Optimiser", lambda *parts: clock.append(clock[-1] + 5) or build(*parts))
    result = learner.learn_task()
    assert (result.train_seconds, result.boundary_seconds) == (110, 110) and result.warmup_seconds >= 5


def test_each_images_hits_add_up_to_each_objective_also_after_a_restore():
    config = small_config("er", {"train.evaluate_every": 5})
    first, resumed = (Learner(Setup.of(config, small_stream(7, [3, 2, 2], noise=150)), 1) for _ in range(2))
    first.learn_task()
    resumed.restore(first.checkpoint())
    *earlier, last = history = finish(resumed).history
    counts = {
        "average_incremental_accuracy": 3,
        "anytime_accuracy": sum(len(each.anytime) for each in history),
    }
    for objective in get_args(Objective):
        found = 100 * unpack(last.hits[objective]).sum() / counts.get(objective, 1)
        assert found == pytest.approx(summarise(history)[objective]) and found < 100
    right = resumed.scores(resumed.stream.scored.images).argmax(dim=1).numpy() == resumed.stream.scored.labels
    assert np.array_equal(unpack(last.hits["accuracy"]) > 0, right) and not any(each.hits for each in earlier)


def test_copies_of_a_test_image_count_as_one_piece_of_evidence():
    groups, nothing = np.tile(np.arange(4), 5), np.zeros(20)
    hits = after_task({}, *np.ones((2, 20), bool), np.full(20, 0.05), groups, nothing)["accuracy"]
    assert sign_test(unpack(hits)) == pytest.approx(stats.binomtest(4, 4).pvalue)


@pytest.mark.parametrize(("wins", "losses"), [(4, 0), (6, 0), (30, 18), (5, 5), (0, 9)])
def test_equal_differences_get_mcnemars_exact_test(wins, losses):
    differences = np.array([0.2] * wins + [-0.2] * losses + [0] * 400)
    assert sign_test(differences) == pytest.approx(stats.binomtest(wins, wins + losses).pvalue)


def test_unequal_differences_rarely_give_a_false_lead():
    chance = np.random.default_rng(0)
    by_seed = chance.random((2, 3000, 5, 200)) < chance.beta(1, 0.3, (3000, 1, 200))
    p_values = np.array([sign_test(each) for each in by_seed[0].mean(axis=1) - by_seed[1].mean(axis=1)])
    assert 0.02 < np.mean(p_values < 0.05) < 0.055


def with_hits(study, right):
    """The winner gets these of the 450 test images right on every seed."""
    for run in study.arm_runs()["tuned"]:
        study = with_run(study, run.key, hits=pack(np.isin(np.arange(450), right)))
    return study


@pytest.mark.parametrize(
    ("wins", "losses", "verdict"), [(4, 0, "within noise"), (9, 0, "better"), (29, 20, "within noise")]
)
def test_without_seed_noise_a_lead_must_still_exceed_that_of_the_images(sound, wins, losses, verdict):
    right = {"a": range(losses, 400 + wins), "b": range(400)}
    studies = entries(sound, {name: [len(each) / 4.5] * 5 for name, each in right.items()})
    ranking = Ranking([with_hits(study, each) for study, each in zip(studies, right.values(), strict=True)])
    (pair,) = pairs_frame(ranking).itertuples()
    exact = stats.binomtest(wins, wins + losses).pvalue
    assert (pair.p, pair.verdict) == (0, verdict) and pair.p_images == pair.p_adjusted == pytest.approx(exact)
    assert ("450 test images can't tell it from that for b" in ranking.sentence()) == (verdict != "better")
    assert ("more seeds won't help" in str(ranking_table(ranking).texts())) == (verdict != "better")


def test_a_lead_of_four_images_is_not_real_where_no_hits_were_stored(sound):
    ranking = Ranking(entries(sound, {"a": [404 / 4.5] * 5, "b": [400 / 4.5] * 5}))
    assert [pair.verdict for pair in ranking.pairs.values()] == ["within noise"]


def with_first_task(study, class_hits):
    for run in study.arm_runs()["tuned"]:
        first = run.history[0].model_copy(update={"class_hits": class_hits})
        study = with_run(study, run.key, history=[first, *run.history[1:]])
    return study


@pytest.mark.parametrize(("lr", "failed"), [(0.1, False), (1e-9, True)])
def test_a_blurry_stream_is_judged_by_more_than_its_first_task(lr, failed):
    data = {"source": "digits", "scenario": "blurry"}
    config = load_config({"data": data, "method": {"name": "er"}, "train": {"lr": lr}})
    dataset = load_dataset(config.data)
    runs = [finish(Learner(resolve(config, dataset, {}, [seed]), seed)) for seed in (1, 2, 3)]
    assert search_failure([SimpleNamespace(history=run.history[:1]) for run in runs])
    assert bool(search_failure(runs)) == failed


@pytest.mark.parametrize(
    ("class_hits", "failed"),
    [
        ([(25, 45), (27, 45)], True),
        ([(950, 950), (0, 50)], True),  # it always names the larger class
        ([(2600, 5000), (2600, 5000)], True),
        ([(32, 45), (33, 45)], False),
        ([(1, 1), (1, 1)], False),
        ([(5, 100)] * 50, False),
    ],
)
def test_a_winner_that_is_not_clearly_above_chance_gets_no_verdict(sound, class_hits, failed):
    study = with_first_task(sound, class_hits)
    rivals = entries(sound, {"a": [50, 51, 52, 53, 55], "b": [40, 42, 41, 43, 44]})
    ranking = Ranking([study, *rivals])
    assert opening_sentence(study).startswith("The search has failed") == failed
    assert len(build_export(study, {})["evidence"]["comparisons"]) == (0 if failed else 2)
    assert len(ranking.pairs) == (1 if failed else 3)
    assert ranking.sentence().endswith("The search has failed for sound.") == failed
