"""What a user freezes stays frozen, and a mode that looks unintended is warned of."""

import pytest
import torch

from lode_tune.methods import ON_ANY_NETWORK
from tests.support import finish, same_state, small_learner, snapshot

OWN = """
import copy
import torch
from torch import nn
from lode_tune.methods.er import Er

class Trainable(nn.Module):
    def __init__(self, image_shape):
        super().__init__()
        self.base = nn.Sequential(nn.Flatten(), nn.Linear(64, 16), nn.BatchNorm1d(16), nn.Dropout(0.5))
        self.top = nn.Sequential(nn.Linear(16, 16), nn.BatchNorm1d(16), nn.ReLU())
        self.adjust()
    last_stage = property(lambda self: self.top)
    def adjust(self): ...
    def forward(self, images):
        return self.top(self.base(images))
    def features_and_maps(self, images):
        return (features := self(images)), [features[..., None, None]]

class Frozen(Trainable):
    def adjust(self):
        self.base.requires_grad_(False)

class Evaluating(Trainable):
    def adjust(self):
        self.base.eval()

class WithoutGradients(Trainable):
    def forward(self, images):
        with torch.no_grad():
            features = self.base(images)
        return self.top(features)

class Distilling(Er):
    def setup(self):
        super().setup()
        self.teacher = copy.deepcopy(self.network).eval()
    def end_task(self):
        self.teacher = copy.deepcopy(self.network)
    def loss(self, batch):
        with torch.no_grad():
            target = self.teacher(batch.images)
        return super().loss(batch) + 0.1 * (self.network(batch.images) - target).square().mean()

class FreezingLater(Er):
    def end_task(self):
        self.network.backbone.requires_grad_(False)
"""


@pytest.fixture(scope="module")
def own(tmp_path_factory):
    file = tmp_path_factory.mktemp("own") / "own.py"
    file.write_text(OWN)
    return lambda name: f"{file}:{name}"


@pytest.mark.parametrize("method", ON_ANY_NETWORK)
def test_no_method_changes_a_frozen_part_or_any_copy_of_it(own, method, caplog):
    learner = small_learner(method, {"model.name": own("Frozen"), "train.epochs": 2})
    network = learner.method.network.backbone.module
    base, top = snapshot(network.base), snapshot(network.top)
    finish(learner)
    copies = [module for name, module in learner.method.named_modules() if name.endswith("module.base")]
    for each in copies:
        torch.testing.assert_close(snapshot(each), base)
    assert same_state(snapshot(network.base), base) and not any(
        each.requires_grad for each in network.base.parameters()
    )
    assert torch.equal(network.top[1].running_mean, top["1.running_mean"]) == learner.config.model.frozen
    assert "batch-norm" not in caplog.text and "evaluation mode" not in caplog.text and learner.restorable


def test_a_moving_average_still_gathers_statistics_of_its_own(own):
    learner = small_learner("cls_er", {"model.name": own("Frozen")}, tasks_done=1)
    assert learner.method.average.network.backbone.module.top[1].running_mean.any()


def test_a_teacher_keeps_its_statistics(own, caplog):
    learner = small_learner(own("Distilling"), {"model.name": own("Trainable")})
    for index in range(2):
        teacher = learner.method.teacher
        before = snapshot(teacher)
        learner.learn_task()
        assert same_state(snapshot(teacher), before), index
    assert not caplog.text


@pytest.mark.parametrize("name", ["Distilling", "FreezingLater"])
def test_a_checkpoint_remembers_what_is_frozen(own, name):
    first, resumed, whole = (small_learner(own(name), {"model.name": own("Trainable")}) for _ in range(3))
    first.learn_task()
    resumed.restore(first.checkpoint())
    assert first.restorable and same_state(snapshot(finish(resumed).method), snapshot(finish(whole).method))


@pytest.mark.parametrize(
    ("network", "warning"),
    [
        ("Evaluating", "weights of network.backbone.module.base change while it is in evaluation mode"),
        (
            "WithoutGradients",
            "statistics of network.backbone.module.base.2 change, although its weights don't",
        ),
    ],
)
def test_a_doubtful_mode_is_warned_of(own, caplog, network, warning):
    small_learner("er", {"model.name": own(network)}, tasks_done=1)
    assert warning in caplog.text
