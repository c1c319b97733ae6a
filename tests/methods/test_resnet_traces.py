"""The baselines from scratch against their references' own training code, on a ResNet of two blocks.

A trace is like those of vit_traces.py. It also lists the `patches` that were made to its source. Both sides
were given the same weights, the same batches, and the random numbers that this file makes.
"""

import itertools
import json
from pathlib import Path

import pytest
import torch

from lode_tune.data.dataset import Rows
from lode_tune.data.stream import Stream
from lode_tune.data.task_order import divide
from lode_tune.methods.common.base import Method
from lode_tune.methods.common.buffers import Memory
from lode_tune.models.backbones import ResNet
from lode_tune.models.network import AveragedNetwork, Network
from lode_tune.training.loop.epochs import TaskLoop
from tests.methods.vit_traces import assert_agree, examples, in_the_traces_order, recorded
from tests.support import small_learner
from tests.tiny_vit import seeded

TRACES = sorted((Path(__file__).with_name("traces") / "resnet").glob("*.json"))
CLASSES, TASKS, IMAGES_A_CLASS = 9, 3, 8


def stream():
    train, scored = Rows(*examples("train", IMAGES_A_CLASS, CLASSES)), Rows(*examples("scored", 1, CLASSES))
    names = tuple(map(str, range(CLASSES)))
    return Stream(train, scored, divide(CLASSES, TASKS), names, ((0.5,) * 3, (0.25,) * 3))


def initial(name, parameter):
    values = torch.from_numpy(seeded(name, *parameter.shape, scale=0.2))
    return values + name.endswith("norm.weight")


def give_weights(method):
    for network in (module for module in method.modules() if isinstance(module, Network)):
        for name, parameter in network.named_parameters():
            parameter.data.copy_(initial(name, parameter))


def give_new_outputs(method):
    """Where the reference's head grows, a task's outputs start from the given values."""
    start_task = method.start_task

    def starting():
        start_task()
        for name, parameter in method.network.head.named_parameters("head"):
            first = method.task.classes.start * len(parameter) // CLASSES
            parameter[first:] = initial(name, parameter)[first:]

    method.start_task = starting


def give_random_numbers(patch):
    draws, follow = itertools.count(), AveragedNetwork.follow

    def chosen(memory, count):
        return torch.from_numpy(seeded(f"draw {next(draws)}", len(memory)).argsort()[:count])

    def following(average, *arguments):
        with pytest.MonkeyPatch.context() as within:
            within.setattr(torch, "rand", lambda *_, **__: (average.steps * 0.37) % 1)
            follow(average, *arguments)

    def image_and_mirror(data, rows, _):
        return (images := data.batch(rows).images), images.flip(3)

    patch.setattr(TaskLoop, "_in_order", staticmethod(in_the_traces_order))
    patch.setattr(Method, "shuffled", staticmethod(in_the_traces_order))
    patch.setattr(Memory, "_choose", chosen)
    patch.setattr(AveragedNetwork, "follow", following)
    patch.setattr("lode_tune.methods.scr.two_views", image_and_mirror)
    patch.setattr("lode_tune.methods.pcr.two_views", image_and_mirror)
    # PASS draws its prototypes and their noise with these two.
    patch.setattr(torch, "randint", lambda limit, shape, **_: torch.arange(*shape) % limit)
    patch.setattr(torch, "randn", lambda *shape, **_: torch.from_numpy(seeded("noise", *shape)))


@pytest.mark.parametrize("file", TRACES, ids=lambda file: file.stem)
def test_every_loss_and_score_is_the_references(file, monkeypatch):
    trace, backbone = json.loads(file.read_text()), ResNet(3, 8, compiled=False, stages=2, depth=1)
    monkeypatch.setattr("lode_tune.models.outside_backbones.bundled_backbone", lambda *_: backbone)
    learner = small_learner(trace["method"], {"data.augment": "none", **trace["changes"]}, stream())
    give_weights(learner.method)
    if trace["method"] in ("bic", "pass"):
        give_new_outputs(learner.method)
    give_random_numbers(monkeypatch)
    assert_agree(recorded(learner), trace)
