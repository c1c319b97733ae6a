"""The classic baselines against numbers from their references' own code, on a ResNet of two blocks.

A trace lists its `source` and the `patches` to it. Its form is that of vit_traces.py.
"""

import json
from pathlib import Path

import numpy as np
import pytest
import torch
from torch import nn

import lode_tune
from lode_tune.data.dataset import Rows
from lode_tune.data.stream import Stream
from lode_tune.models.backbones import ResNet
from lode_tune.training.loop.epochs import TaskLoop
from lode_tune.training.loop.learner import Learner
from lode_tune.training.setup import Setup
from tests.methods.vit_traces import TASKS, assert_agree, examples, fill, recorded
from tests.tiny_vit import seeded

FOLDER = Path(__file__).with_name("traces") / "classic"


def tiny_resnet(*_):
    backbone = ResNet(3, 16, compiled=False, stages=2, depth=1)
    for name, parameter in backbone.named_parameters():
        if parameter.dim() == 4:
            fill(parameter, name, 0.2)
    return backbone


def seed_linear(layer):
    """An output starts alike however many others the layer has, because the references' heads grow."""
    outputs, inputs = layer.weight.shape
    layer.weight.data.copy_(torch.from_numpy(seeded(f"head {inputs}", 6, inputs, scale=0.2)[:outputs]))
    layer.bias.data.copy_(torch.from_numpy(seeded("bias", 6, scale=0.2)[:outputs]))


def assert_matches(method, start=None, trace=None):
    theirs = json.loads((FOLDER / f"{trace or method}.json").read_text())
    values = {"data.source": "digits", "data.augment": "none", "train.compile": False, "method.name": method}
    config = lode_tune.load_config(values | theirs["changes"]).run_config()
    train, scored = Rows(*examples("train", 5)), Rows(*examples("scored", 1))
    stream = Stream(train, scored, TASKS, tuple("012345"), ((0.5,) * 3, (0.25,) * 3))
    assert_agree(recorded(Learner(Setup.of(config, stream), seed=0), start), theirs)


@pytest.fixture(autouse=True)
def from_scratch(monkeypatch):
    monkeypatch.setattr("lode_tune.models.outside_backbones.bundled_backbone", tiny_resnet)
    monkeypatch.setattr(nn.Linear, "reset_parameters", seed_linear)


@pytest.mark.parametrize("method", ["lwf", "wa", "der_expand", "foster", "memo", "agem"])
def test_it_matches_its_reference(method):
    assert_matches(method)


@pytest.mark.parametrize(("method", "variant"), [("memo", "frozen_trunk"), ("wa", "unclipped")])
def test_so_does_a_variant(method, variant):
    assert_matches(method, trace=f"{method}_{variant}")


def test_ewc_matches_with_given_signs():
    def start(method, task):
        method.random_signs = lambda count: torch.tensor([1, -1]).repeat(count // 2)

    assert_matches("ewc", start)


def test_gdumb_matches_with_given_boxes(monkeypatch):
    chances = iter(torch.from_numpy(np.random.RandomState(0).rand(24, 4)).float())
    monkeypatch.setattr(TaskLoop, "_in_order", lambda _, rows: rows.sort().values)

    def start(method, task):
        data = method.data
        data.augment, method.cutmix_chances = True, lambda: next(chances)
        data.batch = lambda rows: type(data).batch(data, rows, augment=False)

    assert_matches("gdumb", start)
