"""What every method must do."""

import functools
from dataclasses import replace

import pytest
import torch
from torch.utils._python_dispatch import TorchDispatchMode

from lode_tune.config.data_fields import DataConfig
from lode_tune.data.sources import load_dataset
from lode_tune.data.stream import final_stream
from lode_tune.methods import METHODS, ON_A_VIT, ON_ANY_NETWORK, find_method
from lode_tune.methods.common.buffers import Memory
from lode_tune.models.backbones import ResNet
from tests.methods.vit_contract import assert_resumes_and_is_stored
from tests.support import (
    another_value,
    finish,
    same_state,
    small_config,
    small_learner,
    small_setup,
    small_stream,
    snapshot,
)

WITH_LODE = [name for name in METHODS if not find_method(name)[1].no_lode]
WITHOUT_STEPS = [name for name in METHODS if not METHODS[name].takes_steps]
STEPS_IN_ONE_TASK = ("joint", "aper", "ranpac_full")
# Batch norm, augmentation, momentum and a schedule: everything that has state.
STATEFUL = {"model.name": "narrow", "data.augment": "crop_flip", "train.schedule": "cosine"}


@pytest.fixture
def stateful(monkeypatch):
    monkeypatch.setattr("lode_tune.config.model_fields.NETWORKS", ("narrow", "mlp"))
    monkeypatch.setattr("lode_tune.models.backbones.RESNET_WIDTHS", {"narrow": 16})  # oneDNN crashes below 16
    # Two blocks have each kind of layer and of shortcut, at a quarter of the cost.
    monkeypatch.setattr("lode_tune.models.backbones.ResNet", functools.partial(ResNet, stages=2, depth=1))

    def make(method, changes=None, **options):
        momentum = {"train.momentum": 0.5, "train.lr": 0.01} if method != "pass" else {}
        balance = {"method.balance_epochs": 1} if method == "podnet" else {}
        fields = STATEFUL | momentum | balance | (changes or {})
        if method in ON_A_VIT:
            del fields["model.name"]
        return small_learner(method, fields, small_stream(rows=8, channels=3), **options)

    return make


def scores(learner):
    return [result.model_dump(include={"accuracies", "task_aware", "steps"}) for result in learner.history]


@functools.cache
def on_digits(method):
    data = DataConfig(source="digits")
    memory = (
        {"method.memory_size": 200} if "memory_size" in find_method(method)[1].Settings.model_fields else {}
    )
    changes = {"train.epochs": 3, "train.batch_size": 16, **memory}
    return finish(small_learner(method, changes, final_stream(load_dataset(data), data))).history


def test_finetune_learns_and_forgets():
    last = on_digits("finetune")[-1]
    assert last.accuracies[-1] > 80 and last.accuracy < 25


def test_agem_keeps_each_task_although_it_cannot_tell_them_apart():
    assert sum(on_digits("agem")[-1].task_aware) > sum(on_digits("finetune")[-1].task_aware)


@pytest.mark.parametrize("method", [name for name in ON_ANY_NETWORK if name not in ("finetune", "agem")])
def test_it_learns_and_remembers(method):
    history, margin = on_digits(method), 5 if method in ("pass", "ewc", "lwf") else 20  # they keep no images
    assert history[0].accuracy > 80 and history[-1].accuracy > on_digits("finetune")[-1].accuracy + margin


@pytest.mark.parametrize("method", ON_A_VIT)
def test_on_a_vit_it_resumes_and_its_stored_model_ignores_the_batch(method):
    changes = {"data.augment": "resized_crop", "train.epochs": 1, "train.first_task": {"epochs": 2}}
    unequal = replace(small_stream(rows=2), tasks=(range(3), range(3, 5), range(5, 6)))
    assert_resumes_and_is_stored(small_setup(small_config(method, changes), unequal))


@pytest.mark.parametrize("method", [name for name in ON_ANY_NETWORK if name != "slca"])  # see test_slca.py
def test_it_resumes_bit_for_bit(method, stateful):
    whole, resumed = finish(stateful(method)), stateful(method)
    while not resumed.finished:
        resumed.learn_task()
        checkpoint, resumed = resumed.checkpoint(), stateful(method)
        torch.rand(3)  # the global generator must not matter
        resumed.restore(checkpoint)
    assert same_state(snapshot(whole.method), snapshot(resumed.method)) and scores(whole) == scores(resumed)


@pytest.mark.parametrize("method", WITH_LODE)
def test_a_shared_first_task_equals_a_cold_start(method, stateful):
    lode = {"lode": {"rho": 0.3, "C": 2}}
    donor, borrower = stateful(method, tasks_done=1), stateful(method, lode)
    borrower.restore(donor.checkpoint())
    cold = finish(stateful(method, lode))
    assert same_state(snapshot(cold.method), snapshot(finish(borrower).method))
    assert not same_state(snapshot(cold.method), snapshot(finish(donor).method))


@pytest.mark.parametrize("method", [name for name in METHODS if METHODS[name].second_task_fields])
def test_so_does_one_that_was_trained_with_other_second_task_fields(method):
    settings = small_config(method).method.settings
    others = {f"method.{name}": another_value(settings[name]) for name in METHODS[method].second_task_fields}
    donor, borrower = small_learner(method, tasks_done=1), small_learner(method, others)
    borrower.restore(donor.checkpoint())
    cold = finish(small_learner(method, others))
    assert same_state(snapshot(cold.method), snapshot(finish(borrower).method))
    assert scores(cold) == scores(borrower)
    assert not same_state(snapshot(cold.method), snapshot(finish(donor).method))


@pytest.mark.parametrize("method", METHODS)
def test_it_reads_no_old_row_beyond_its_memory(method, monkeypatch):
    changes, stream = ({"train.epochs": 1}, small_stream(4, 2, rows=2)) if method in ON_A_VIT else ({}, None)
    learner = small_learner(method, changes, stream)
    data, read = learner.method.data, set()

    class Reads(TorchDispatchMode):
        def __torch_dispatch__(self, operation, types, args=(), kwargs=None):
            if operation is torch.ops.aten.index_select.default and args[0].shape == data.pixels.shape:
                read.update(args[2].tolist())
            return operation(*args, **(kwargs or {}))

    for task in learner.tasks:
        memories = [module for module in learner.method.modules() if isinstance(module, Memory)]
        held = [row for memory in memories for row in memory.rows.tolist()]
        assert len(held) <= (learner.config.value_at("method.memory_size") or 0)
        read.clear()
        with Reads():
            learner.learn_task()
        assert read and read <= {*held, *data.of_classes(task.classes).tolist()}


@pytest.mark.parametrize("method", METHODS)
def test_batches_of_one_row_and_of_over_the_batch_size_train(method, stateful):
    learner = stateful(method, tasks_done=0 if method == "joint" else 1)
    with learner.task(len(learner.history)) as step:
        rows = learner.method.training_rows()
        assert all(step(rows[:size]).isfinite() for size in (14, 1, 14))
    assert learner.scores(learner.stream.scored.images).isfinite().all()


class HostWatch(TorchDispatchMode):
    """Lists the operations that make a device wait for the host, or whose shape depends on the data."""

    def __init__(self):
        super().__init__()
        self.waits, self.shapes = [], []

    def __torch_dispatch__(self, operation, types, args=(), kwargs=None):
        name = operation.overloadpacket.__name__
        masks = name.startswith(("index", "_index_put")) and any(
            getattr(index, "dtype", None) == torch.bool
            for index in (args[1] if type(args[1]) is list else ())
        )
        dynamic = torch.Tag.dynamic_output_shape in operation.tags and name != "index"
        if masks or dynamic or torch.Tag.data_dependent_output in operation.tags or name == "lift_fresh":
            self.waits.append(name)
        result = operation(*args, **(kwargs or {}))
        self.shapes.append((name, getattr(result, "shape", None)))
        return result


def watched_steps(learner, monkeypatch):
    watches, index = [HostWatch(), HostWatch()], len(learner.history)
    with learner.task(index) as step:
        rows = learner.method.training_rows()
        step.start_epoch(1)
        while not step.is_steady(rows[:10]):
            step(rows[:10])
        addresses = [tensor.data_ptr() for tensor in step.state()]
        for watch, part in zip(watches, (rows[:10], rows[-10:]), strict=True):
            with watch, monkeypatch.context() as patch:
                for name in ("tolist", "numpy"):  # these two bypass the dispatcher
                    patch.setattr(torch.Tensor, name, lambda *_, w=watch, n=name: w.waits.append(n))
                step(part)
        assert addresses == [tensor.data_ptr() for tensor in step.state()]
    return watches


@pytest.mark.parametrize(
    ("method", "tasks_done"),
    [
        (name, done)
        for name in METHODS
        for done in ([0] if name in STEPS_IN_ONE_TASK else [0, 1])
        if name not in ("mir", *WITHOUT_STEPS)
    ],
)
def test_the_steady_step_never_waits_for_the_host(method, tasks_done, stateful, monkeypatch):
    lode = {"lode": {}} if method in WITH_LODE else {}
    learner = stateful(method, lode, tasks_done=tasks_done)
    first, second = watched_steps(learner, monkeypatch)
    assert learner.method.static_step and first.waits == [] and first.shapes == second.shapes


def test_mir_does_wait_and_so_is_never_captured(stateful, monkeypatch):
    learner = stateful("mir", tasks_done=1)
    assert watched_steps(learner, monkeypatch)[0].waits and not learner.method.static_step


@pytest.mark.parametrize("method", ["l2p", "dualprompt", "coda_prompt", "inflora"])
def test_a_tasks_head_on_a_frozen_vit_starts_without_an_opinion(method):
    learner = small_learner(method, {"train.epochs": 1}, small_stream(4, 2, rows=2), tasks_done=1)
    with learner.task(1):
        logits = learner.method.network.head(torch.randn(5, learner.method.network.backbone.width))
    assert logits[:, :2].all() and not logits[:, 2:].any()
