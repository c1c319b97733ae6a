"""Values that a method derives from the run's length, its optimiser or its images."""

from dataclasses import replace

import numpy as np
import pytest

from lode_tune.data.dataset import Rows
from lode_tune.training.loop.learner import Learner
from lode_tune.training.preflight import review
from lode_tune.training.settling import settled
from lode_tune.training.setup import Setup
from tests.config.test_defaults import checked, study
from tests.support import finish, settled_study, small_config, small_learner, small_stream


@pytest.mark.parametrize(
    ("method", "steps", "given", "expected"),
    [
        ("esmer", 15_625, {}, (0.999, 0.1)),  # the paper's CIFAR-10
        ("tamil", 15_625, {}, (0.999, 0.05)),
        ("esmer", 2000, {}, (0.99, 0.1)),
        ("esmer", 50, {}, (0.9, 0.4)),
        ("cls_er", 10, {}, (0.8, 1)),
        ("esmer", 400, {"method.alpha": 0.99}, (0.99, 0.5)),
        ("esmer", 400, {"method.ema_update_rate": 1}, (0.995, 1)),
        ("esmer", 10, {"method.alpha": 0.999, "method.ema_update_rate": 0.1}, (0.999, 0.1)),
    ],
)
def test_the_average_spans_no_more_than_about_a_task(method, steps, given, expected):
    config = study(method, {"train.epochs": steps, "train.batch_size": 48} | given)
    settings = settled(Setup.of(config, small_stream())).config.method
    assert (settings.alpha, settings.ema_update_rate) == expected


@pytest.mark.parametrize("method", ["esmer", "cls_er", "tamil"])
def test_at_its_defaults_an_averaged_network_learns_a_short_run_without_a_warning(method, caplog):
    caplog.set_level("WARNING", "lode_tune")
    unsettled, stream = checked(method, {"train.batch_size": 10, "train.compile": False}), small_stream()
    setup, dimensions = settled_study(unsettled, stream)
    review([setup], dimensions)
    assert not caplog.text
    assert min(finish(Learner(setup, 1)).history[-1].accuracies) > 80


def test_the_default_range_of_alpha_follows_a_short_run():
    unsettled = checked("esmer", {"train.epochs": 50, "train.batch_size": 48})
    (alphas,) = (each.domain for each in settled_study(unsettled, small_stream())[1] if each.near_one)
    assert (alphas.low, alphas.high) == (0.7, 0.9667)


@pytest.mark.parametrize(("changes", "rate"), [({}, 0.05), ({"train.optimizer": "adam"}, 0.003)])
def test_podnet_balances_at_a_rate_that_suits_the_optimiser(changes, rate):
    method = small_learner("podnet", changes | {"train.momentum": 0}, tasks_done=2).method
    method.memory.rebalance = lambda *_: None
    assert [phase.train.get("lr") for phase in method.phases()] == [None, rate]


def test_bic_trains_on_no_copy_of_an_image_that_it_holds_out():
    stream = small_stream()
    tripled = Rows(np.repeat(stream.train.images, 3, axis=0), np.repeat(stream.train.labels, 3))
    changes = {"method.memory_size": 40, "method.held_out": 0.2}
    learner, trained = small_learner("bic", changes, replace(stream, train=tripled)), set()
    for index, held_out in enumerate([8, 16, 12]):
        with learner.task(index):
            trained |= set((learner.method.training_rows() // 3).tolist())
            originals = set((learner.method.held_out // 3).tolist())
            assert len(originals) == held_out and trained.isdisjoint(originals)


@pytest.mark.parametrize(("exemplars", "betas"), [(50, (0.96, 0.97)), (20, (0.96, 0.97)), (5, (0.84, 0.88))])
def test_fosters_betas_follow_a_small_buffer(exemplars, betas):
    paths = "method.boosting_beta", "method.compression_beta"
    config = small_config("foster", dict.fromkeys(paths, "auto") | {"method.memory_size": 6 * exemplars})
    assert tuple(map(settled(Setup.of(config, small_stream())).config.value_at, paths)) == betas
