"""Every method in the domain scenario."""

from dataclasses import replace

import numpy as np
import pytest

import lode_tune
from lode_tune.data.dataset import Rows
from lode_tune.methods import METHODS, ON_A_VIT, find_method
from lode_tune.training.loop.learner import Learner
from lode_tune.training.setup import Setup
from tests.support import (
    finish,
    patterns,
    small_config,
    small_setup,
    small_stream,
)
from tests.training.test_unequal_tasks import right


def domain_stream(each=24):
    """The same three classes under three permutations of the pixels."""

    def rows(seed):
        images, labels = patterns(3, each, seed=seed)
        orders = [np.random.default_rng(domain).permutation(64) for domain in range(3)]
        moved = np.concatenate([images.reshape(-1, 64)[:, order].reshape(images.shape) for order in orders])
        return Rows(moved, np.tile(labels, 3), np.repeat(np.arange(3), len(labels)))

    return replace(small_stream(3, 1), train=rows(0), scored=rows(1), tasks=(range(3),) * 3)


@pytest.mark.parametrize("method", METHODS)
def test_every_method_runs_the_domain_scenario_or_refuses_it(method):
    if reason := find_method(method)[1].no_domains:
        with pytest.raises(lode_tune.InputError, match=f"needs new classes in every task: {reason[:20]}"):
            lode_tune.load_config({"data": {"source": "x.npz", "scenario": "domain"}, "method.name": method})
        return
    stream = domain_stream(3 if method in ON_A_VIT else 24)
    longer = {"method.buffer_epochs": 32} if method == "gdumb" else {}  # an epoch of its buffer is two steps
    learner, trained = Learner(small_setup(small_config(method, longer), stream), seed=1), []
    remember = learner.method.remember
    learner.method.remember = lambda batch: (
        trained.append((learner.method.task.index, batch.rows)),
        remember(batch),
    )
    last, domains = finish(learner).history[-1], learner.stream.scored.domains
    assert last.accuracies == pytest.approx(
        [100 * right(learner, domains == each).mean() for each in range(3)]
    )
    assert last.task_aware == last.accuracies
    assert last.accuracies[-1] > 80 or method in ON_A_VIT  # the tiny ViT's random features are too weak
    if method not in ("joint", "gdumb"):  # GDumb's batches come from its buffer
        assert all(set(learner.stream.train.domains[rows.numpy()]) == {index} for index, rows in trained)


def test_mir_replays_the_earlier_domains():
    learner, candidates = Learner(Setup.of(small_config("mir"), domain_stream()), seed=1), set()
    choose = learner.method.most_interfered
    learner.method.most_interfered = lambda batch, drawn: (
        candidates.update(drawn.rows.tolist()),
        choose(batch, drawn),
    )[1]
    learner.learn_task(), learner.learn_task()
    assert set(learner.stream.train.domains[list(candidates)]) == {0}


def test_a_method_that_asks_for_a_class_gets_no_image_of_another_domain():
    learner = Learner(Setup.of(small_config("er"), domain_stream()), seed=1)
    with learner.task(1):
        assert learner.method.data.of_classes(range(1, 3)).tolist() == list(range(96, 144))
