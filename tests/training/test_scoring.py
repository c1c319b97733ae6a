"""The metrics, and scoring during training."""

from statistics import fmean

import numpy as np
import pytest

import lode_tune
from lode_tune import metrics
from lode_tune.methods import METHODS
from tests.methods.test_contract import stateful  # noqa: F401
from tests.pretrained import quick_only
from tests.support import (
    finish,
    same_state,
    small_learner,
    snapshot,
)
from tests.training.test_unequal_tasks import right, unequal_stream


def test_each_metric_equals_a_direct_computation_on_unequal_tasks_and_classes():
    stream = unequal_stream()
    scored, plain = (small_learner("er", {"train.evaluate_every": every}, stream) for every in (5, None))
    labels, batches, anytime, pooled = stream.scored.labels, [], [], []

    def look():
        batches.append(None)
        if len(batches) % 5 == 0:
            anytime.append(100 * right(plain, labels < plain.method.task.classes.stop).mean())
            plain.method.train()

    for classes in stream.tasks:
        plain.learn_task(look)
        pooled.append(100 * right(plain, labels < classes.stop).mean())
    final = fmean(100 * right(plain, np.isin(labels, classes)).mean() for classes in stream.tasks)
    expected = {
        "accuracy": final,
        "pooled_accuracy": pooled[-1],
        "average_incremental_accuracy": fmean(pooled),
        "anytime_accuracy": fmean(anytime),
    }
    summary = metrics.summarise(finish(scored).history)
    assert {name: summary[name] for name in expected} == pytest.approx(expected)
    assert len({round(value, 1) for value in expected.values()}) == 4
    assert [count for count, _ in metrics.anytime_curve(scored.history)] == list(
        range(5, len(batches) + 1, 5)
    )


def test_joint_training_has_no_average_incremental_accuracy():
    assert "average_incremental_accuracy" not in metrics.summarise(finish(small_learner("joint")).history)


@pytest.mark.parametrize("method", quick_only(METHODS, "er", "derpp", "icarl", "bic"))
def test_scoring_within_tasks_leaves_training_bit_identical_or_is_refused(method, stateful):  # noqa: F811
    if method in ("icarl", "bic", "ease", "slca", "wa", "der_expand", "foster", "memo", "gdumb"):
        with pytest.raises(lode_tune.InputError, match="only at a task's end"):
            lode_tune.load_config(
                {
                    "data.source": "digits",
                    "model.name": "mlp",
                    "method.name": method,
                    "train.evaluate_every": 3,
                }
            )
        return
    plain, scored = (finish(stateful(method, {"train.evaluate_every": every})) for every in (None, 3))
    assert same_state(snapshot(plain.method), snapshot(scored.method)) and metrics.anytime_curve(
        scored.history
    )


def test_scr_is_scored_within_a_task_on_the_classes_of_that_task():
    history = finish(small_learner("scr", {"train.evaluate_every": 10})).history
    assert history[0].anytime[-1][1] > 90
