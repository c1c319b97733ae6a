"""A large first task with settings of its own, and the network and augmentation that go with it."""

from collections import Counter
from dataclasses import replace

import numpy as np
import pytest
import torch
from scipy import stats

from lode_tune.config.data_fields import DataConfig
from lode_tune.config.parsing import Document
from lode_tune.config.validation import validate_study
from lode_tune.data.batches import BRIGHTNESS
from lode_tune.data.sources import load_dataset
from lode_tune.data.stream import search_stream
from lode_tune.data.task_order import divide
from lode_tune.errors import InputError
from lode_tune.methods import METHODS, ON_ANY_NETWORK, find_method
from lode_tune.methods.common.lode_loss import term_weights
from lode_tune.training.loop.learner import Learner
from lode_tune.training.preflight import review
from lode_tune.training.setup import Setup
from tests.support import (
    another_value,
    finish,
    same_state,
    small_config,
    small_learner,
    small_setup,
    small_stream,
    snapshot,
    training_rows,
)

WITH_A_BUFFER = [name for name in METHODS if "memory_size" in find_method(name)[1].Settings.model_fields]
PER_CLASS = {"method.memory_size": None, "method.memory_per_class": 4, "method.memory_policy": "balanced"}


def unequal_stream():
    """Tasks of 3, 1 and 2 classes, whose scored images number from 4 to 24 a class."""
    stream = small_stream(noise=150)
    kept = np.arange(len(stream.scored)) % 24 < 4 * (stream.scored.labels + 1)
    return replace(stream, scored=stream.scored.take(kept), tasks=divide(6, [3, 1, 2]))


def right(learner, chosen):
    scored = learner.stream.scored.take(chosen)
    return learner.scores(scored.images).argmax(dim=1).numpy() == scored.labels


@pytest.mark.parametrize("method", ON_ANY_NETWORK)  # the others meet such tasks in test_contract.py
def test_every_method_learns_unequal_tasks_with_a_first_task_of_its_own(method):
    changes = {"train.first_task": {"epochs": 3, "batch_size": 12}, "data.augment": "crop_flip_jitter"}
    changes |= PER_CLASS if method in WITH_A_BUFFER else {}
    whole, resumed = (small_learner(method, changes, unequal_stream(), tasks_done=done) for done in (1, 0))
    resumed.restore(whole.checkpoint())
    assert same_state(snapshot(finish(whole).method), snapshot(finish(resumed).method))
    # BiC holds an image of each class out, and GDumb trains on its buffer.
    examples = {"joint": 144, "bic": 72 - 3, "gdumb": 3 * 4}.get(method, 72)
    assert whole.history[0].batches == 3 * round(examples / 12) and len(whole.history[-1].accuracies) == 3
    if method in WITH_A_BUFFER:
        held = whole.method.data.labels[whole.method.memory.rows].tolist()
        assert max(Counter(held).values()) == 4 and (method == "esmer" or len(held) == 24)


@pytest.mark.parametrize("method", ["er", "bic", "podnet"])
def test_a_field_that_the_first_task_overrides_cannot_reach_it(method):
    first = {"train.first_task": {"lr": 0.02, "weight_decay": 0.001}}
    slow, fast = (
        small_learner(method, first | {"train.lr": lr, "train.weight_decay": lr / 9}, tasks_done=1)
        for lr in (0.01, 0.05)
    )
    assert same_state(snapshot(slow.method), snapshot(fast.method))
    assert not same_state(snapshot(finish(slow).method), snapshot(finish(fast).method))


@pytest.mark.parametrize(
    ("method", "field"),
    [(name, field) for name in METHODS for field in find_method(name)[1].second_task_fields],
)
def test_a_field_that_is_said_to_need_a_second_task_does(method, field):
    usual = small_learner(method, tasks_done=1)
    value = usual.config.value_at(f"method.{field}")
    other = small_learner(method, {f"method.{field}": another_value(value)}, tasks_done=1)
    assert same_state(snapshot(usual.method), snapshot(other.method))


def test_rho_is_scaled_by_the_real_class_counts():
    lode = small_config("er", {"lode": {"rho": 0.5}}).lode
    assert [term_weights(lode, classes)[1] for classes in divide(70, [50, 10, 10])] == [1, 0.1, 0.5 * 10 / 60]


def test_jitter_scales_each_images_brightness_within_its_bounds():
    stream = small_stream(side=16)
    grey = stream.with_images(np.full_like(stream.train.images, 100), stream.scored.images)
    images = training_rows(grey, "crop_flip_jitter").batch(torch.arange(144)).images
    factors = (images[:, 0, 8, 8] * 0.25 + 0.5) * 255 / 100
    assert stats.kstest(factors, "uniform", (1 - BRIGHTNESS, 2 * BRIGHTNESS)).pvalue > 1e-3


def test_resnet32_has_the_published_shape():
    network = small_learner(
        "podnet", {"model.name": "resnet32"}, small_stream(side=32, channels=3, rows=2)
    ).method.network
    convolutions = [
        each for each in network.modules() if isinstance(each, torch.nn.Conv2d) and each.kernel_size == (3, 3)
    ]
    features, stages = network.features_and_stages(torch.zeros(2, 3, 32, 32))
    assert len(convolutions) == 31 and features.shape == (2, 64)
    assert [tuple(stage.shape[1:]) for stage in stages] == [(16, 32, 32), (32, 16, 16), (64, 8, 8)]


def test_bic_learns_its_first_task_alike_in_a_search_on_that_task_alone():
    data = DataConfig(source="digits")
    streams = (search_stream(load_dataset(data), data, first_tasks) for first_tasks in (1, None))
    for learner in (Learner(Setup.of(small_config("bic"), stream), seed=1) for stream in streams):
        with learner.task(0) as stepper:
            assert stepper.train.weight_decay == pytest.approx(5 * 2e-4) and len(learner.method.held_out) == 2


@pytest.mark.parametrize("method", ["ewc", "lwf", "l2p", "dualprompt", "coda_prompt", "inflora"])
def test_a_softmax_within_the_task_refuses_a_task_of_one_class(method):
    with pytest.raises(InputError, match="task 2 has one class"):
        review([small_setup(small_config(method), unequal_stream())])


@pytest.mark.parametrize(
    ("method", "changes"), [("lwf", {"method.old_in_softmax": True}), ("aper", {}), ("ease", {})]
)
def test_other_heads_learn_a_task_of_one_class(method, changes):
    learner = small_learner(method, changes, replace(small_stream(), tasks=divide(6, [3, 1, 2])), 2)
    review([learner.setup])
    assert learner.history[-1].accuracies[1] > 50


@pytest.mark.parametrize(
    ("method", "field", "task"),
    [(name, *each) for name in METHODS for each in find_method(name)[1].first_scored_in.items()],
)
def test_a_field_is_not_tuned_on_tasks_whose_scores_it_cannot_move(method, field, task):
    value, images = small_config(method).value_at(f"method.{field}"), small_stream().scored.images
    pair = [
        small_learner(method, {f"method.{field}": each}, tasks_done=task - 1) for each in (value, value / 2)
    ]
    assert torch.equal(*(each.scores(images) for each in pair))
    assert not torch.equal(*(finish(each).scores(images) for each in pair))
    sections = {"method": {"name": method}, "search": {"protocol": {"first_tasks": task - 1}}}
    with pytest.raises(InputError, match=f"{field} is searched, but it acts only from task {task}"):
        validate_study(Document({"data": {"source": "digits"}, **sections}, "test"), find_method)


@pytest.mark.parametrize("method", ["der_expand", "memo"])
def test_a_search_on_the_first_tasks_has_the_buffer_that_the_whole_run_has_room_for(method):
    data = DataConfig(source="digits")
    config = small_config(method, {"method.memory_size": None, "method.total_bytes": 400_000})
    first, whole = (Setup.of(config, search_stream(load_dataset(data), data, count)) for count in (2, None))
    assert first.sized_values == whole.sized_values
