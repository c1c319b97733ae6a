"""`grow`, `phases` and `backward`, as a user's method meets them."""

import math

import pytest
import torch

from lode_tune import Group, InputError, Phase
from lode_tune.errors import DivergedError
from lode_tune.methods import Finetune
from lode_tune.training.loop.learner import Learner
from lode_tune.training.output_folder import OutputFolder
from lode_tune.training.setup import Setup
from lode_tune.training.timing import probe
from tests.methods.vit_contract import assert_resumes_and_is_stored
from tests.support import finish, same_state, small_config, small_learner, small_stream, snapshot

OWN = '''
import copy

import torch
from torch import nn

from lode_tune import Method, Phase


class Grows(Method):
    """Each task adds a copy of the last backbone, and widens the head."""

    def setup(self):
        self.backbones = nn.ModuleList()

    def grow(self, task):
        last = self.backbones[-1] if task.index else self.network.backbone
        self.backbones.append(copy.deepcopy(last))
        last.requires_grad_(False)
        self.width = len(self.backbones) * last.width
        self.network.head = nn.Linear(self.width, self.class_count)

    def predict(self, images):
        features = [backbone(images, (len(images),))[0] for backbone in self.backbones]
        return self.network.head(torch.cat(features, dim=1))

    def loss(self, batch):
        return self.within_task_loss(self.predict(batch.images), batch.labels).mean()


class GrowsElsewhere(Grows):
    grow = Method.grow

    def start_task(self):
        Grows.grow(self, self.task)


class KeepsANumber(Grows):
    def grow(self, task):
        self.old_norm = self.network.head.weight.norm().item()
        super().grow(task)


class KeepsNoise(Grows):
    def grow(self, task):
        self.register_buffer("noise", torch.randn(3), persistent=False)
        super().grow(task)
'''


@pytest.fixture(scope="module")
def own(tmp_path_factory):
    file = tmp_path_factory.mktemp("own") / "growing.py"
    file.write_text(OWN)
    return lambda name, **options: Setup.of(small_config(f"{file}:{name}"), small_stream(rows=8, **options))


def test_a_growing_method_resumes_and_is_stored(own):
    assert_resumes_and_is_stored(own("Grows"))


def test_its_costs_grow_with_it(own):
    history, backbone = finish(Learner(own("Grows"), seed=1)).history, 6500 + 10100
    assert [result.parameters for result in history] == [n * (backbone + 600) + 6 for n in (1, 2, 3)]
    assert history[-1].trained_parameters == backbone + 1806
    assert history[2].stored_bytes - history[1].stored_bytes == 4 * (backbone + 600)


def test_a_plan_foresees_the_growth(own, monkeypatch):
    monkeypatch.setattr(probe, "ENOUGH_SECONDS", 0)
    growth = probe.probe(own("Grows"), torch.device("cpu")).growth
    assert growth.scoring == pytest.approx(0.5) and 0.2 < growth.step < 0.5


@pytest.mark.parametrize(
    ("name", "lost"),
    [("GrowsElsewhere", "backbones"), ("KeepsANumber", "old_norm"), ("KeepsNoise", "noise")],
)
def test_what_growing_again_would_not_bring_back_is_noticed(own, name, lost):
    found = finish(Learner(own(name), seed=1)).unsaved_attributes()
    assert lost in {path.partition(".")[0] for path in found}


def test_a_method_that_grows_elsewhere_is_told_of_the_hook(own, tmp_path, caplog):
    setup = own("GrowsElsewhere")
    learner = Learner(setup, seed=1)
    learner.learn_task()
    OutputFolder(tmp_path, learner, setup, fingerprint="").save_checkpoint()
    assert "would lose self." in caplog.text and "in grow(task)" in caplog.text


def test_total_bytes_leaves_room_for_all_that_will_grow(own):
    last = finish(Learner(own("Grows"), seed=1)).history[-1].stored_bytes
    assert finish(Learner(own("Grows").with_values({"method.total_bytes": last}), seed=1)).finished
    with pytest.raises(InputError, match=f"needs {last:,}"):
        Learner(own("Grows").with_values({"method.total_bytes": last - 1}), seed=1)


def with_phases(phases, changes=None, **hooks):
    method = type("Staged", (Finetune,), {"phases": phases, **hooks})
    return Learner(Setup(small_config("finetune", changes), small_stream(), {}, method), seed=1)


def test_a_phase_has_its_own_loss_rows_groups_and_schedule():
    quick, decaying = (torch.nn.Parameter(torch.ones(())) for _ in range(2))
    given, modes = [], []

    def phases(self):
        def loss(rows):
            given.append(rows.tolist())
            modes.append(self.training)
            return quick + 0 * decaying

        groups = [Group([quick], lr_scale=2), Group([decaying], weight_decay=1)]
        yield Phase(
            loss, torch.arange(4), groups, {"lr": 0.1, "batch_size": 4}, lambda epoch: 1 / (epoch + 1)
        )
        modes.append((self.training, torch.is_grad_enabled()))

    learner = with_phases(phases, {"train.warmup_epochs": 1, "train.updates_per_batch": 3})
    before, result = snapshot(learner.method.network), learner.learn_task()
    assert (quick.item(), decaying.item()) == pytest.approx((1 - 0.2 - 0.1, 0.9 * 0.95))
    assert [sorted(rows) for rows in given] == [[0, 1, 2, 3]] * 2 and modes == [True, True, (False, False)]
    assert same_state(before, snapshot(learner.method.network))
    assert (result.steps, result.batches, result.trained_parameters) == (2, 0, 2)


def twice(self, loss=lambda logits: logits.square().mean(), **fields):
    yield Phase()
    yield Phase(lambda rows: loss(self.network(self.data.batch(rows).images)), **fields)


def test_a_further_phase_counts_in_the_costs_and_the_progress_but_not_as_arriving_data():
    ticks, changes = [], {"train.evaluate_every": 5}
    once = small_learner("finetune", changes).learn_task()
    both = with_phases(twice, changes).learn_task(lambda: ticks.append(None))
    assert (both.steps, len(ticks), both.train_flops) == (
        2 * once.steps,
        2 * once.steps,
        2 * once.train_flops,
    )
    assert (both.batches, both.anytime) == (once.batches, once.anytime)


def test_a_plan_counts_a_phase_that_the_method_did_not_announce(monkeypatch):
    monkeypatch.setattr(probe, "ENOUGH_SECONDS", 0)
    setup = with_phases(lambda self: twice(self, train={"epochs": 3 * self.train_config.epochs})).setup
    (phase,) = probe.probe(setup, torch.device("cpu")).later_task.further_phases
    timing = probe.TaskTiming(1, (phase._replace(batch_seconds=100),))
    assert probe.Probe(timing, timing, 0, 0, 0, 0).task_seconds(setup, setup.tasks[1], 0) == 10 + 100 * 30


def test_a_plan_counts_the_work_before_each_scoring_within_a_task():
    timing = probe.TaskTiming(0, seconds_beside_steps=1)

    def seconds(**hooks):
        setup = with_phases(lambda self: [Phase()], {"train.evaluate_every": 5}, **hooks).setup
        return probe.Probe(timing, timing, 0, 0, 0, 0).task_seconds(setup, setup.tasks[1], 0)

    # Ten batches give two scorings within the task, and one follows it.
    assert seconds(before_scoring=lambda self: None) == 3 * seconds() > 0


@pytest.mark.parametrize("method", ["bic", "podnet", "scr"])
def test_the_bundled_methods_announce_their_phases(method):
    learner = small_learner(method, tasks_done=2)
    announced = learner.setup.batches_by_phase(learner.tasks[1])
    assert [phase.batches for phase in learner.last_phases] == pytest.approx(announced, rel=0.2)


def test_divergence_in_a_further_phase_is_an_error():
    with pytest.raises(DivergedError, match="task 1, phase 2, epoch 1"):
        with_phases(lambda self: twice(self, lambda logits: logits.sum() * math.inf)).learn_task()


def test_a_task_may_have_no_phase():
    learner = with_phases(lambda self: [] if self.task.index else [Phase()])
    assert [result.steps for result in finish(learner).history] == [10, 0, 0]


@pytest.mark.parametrize(
    ("fields", "message"),
    [
        ({"train": {"epoch": 3}}, "can't set train.epoch.*epochs"),
        ({"train": {"lr": -1}}, "train.lr.*greater than 0"),
        ({"parameters": []}, "no parameter that takes gradients"),
    ],
)
def test_a_phase_that_cannot_run_is_refused(fields, message):
    with pytest.raises(InputError, match=message):
        with_phases(lambda _: [Phase(**fields)]).learn_task()


def test_the_optimiser_takes_what_backward_leaves_after_clipping_its_norm():
    def backward(self, loss):
        assert all(parameter.grad is None for parameter in self.parameters())
        self.network.head.bias.grad = torch.tensor([30.0, 40, 0, 0, 0, 0])

    learner = with_phases(Finetune.phases, {"train.clip_norm": 1, "train.lr": 0.1}, backward=backward)
    before = learner.method.network.head.bias.detach().clone()
    learner.learn_task()
    assert (before - learner.method.network.head.bias).tolist() == pytest.approx(
        [0.6, 0.8, 0, 0, 0, 0], abs=1e-5
    )


def test_the_loss_within_a_task_leaves_out_the_other_classes_unless_the_example_is_old():
    method, logits = small_learner("finetune", tasks_done=2).method, torch.tensor([[1.0, 2, 3, 5, 9, 9]] * 2)
    expected = [math.log(1 + math.exp(2)), logits[0, :4].logsumexp(0).item() - 2]
    assert method.within_task_loss(logits, torch.tensor([2, 1])).tolist() == pytest.approx(expected)
