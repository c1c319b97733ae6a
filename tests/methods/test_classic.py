"""The classic baselines' mechanics, costs and refusals. Their traces are in test_classic_traces.py."""

import itertools
from collections import Counter
from dataclasses import replace

import numpy as np
import pytest
import torch
import torch.nn.functional as F

import lode_tune
from lode_tune.methods.agem import project
from lode_tune.methods.common.buffer_settings import BufferSettings
from lode_tune.methods.common.even_sample import EvenSample
from lode_tune.methods.common.optimiser import flattened
from lode_tune.methods.foster import class_weights
from lode_tune.methods.gdumb import restarting_cosine
from lode_tune.models.expanding import last_stage
from lode_tune.training.loop.learner import Learner
from tests import tiny_vit
from tests.methods.test_classic_traces import tiny_resnet
from tests.methods.test_contract import HostWatch
from tests.methods.vit_contract import assert_resumes_and_is_stored
from tests.models.test_timm_models import folder, learner_on, resnet  # noqa: F401
from tests.support import (
    finish,
    same_state,
    settled_study,
    small_config,
    small_learner,
    small_setup,
    small_stream,
    snapshot,
    training_rows,
)
from tests.test_bundled_studies import entries
from tests.training.test_costs import BACKBONE, BOTH_WAYS, EMBED, EXAMPLE, FORWARD, NETWORK, costs_of

CLASSIC = ("ewc", "lwf", "wa", "der_expand", "foster", "memo", "gdumb", "agem")
TINY_VIT = {"model.name": f"timm:{tiny_vit.ARCHITECTURE}"}


@pytest.fixture
def with_batch_norm(monkeypatch):
    monkeypatch.setattr("lode_tune.models.outside_backbones.bundled_backbone", tiny_resnet)
    return small_stream(rows=2, channels=3)


def load(method, changes=None):
    return lode_tune.load_config({"data.source": "digits", "method.name": method, **(changes or {})})


@pytest.mark.parametrize("method", CLASSIC)
def test_it_resumes_and_its_stored_model_predicts_the_same(method, with_batch_norm):
    changes = {"data.augment": "crop_flip", "train.epochs": 1, "train.first_task": {"epochs": 2}}
    unequal = replace(with_batch_norm, tasks=(range(3), range(3, 5), range(5, 6)))
    assert_resumes_and_is_stored(small_setup(small_config(method, changes), unequal))


@pytest.mark.slow
@pytest.mark.parametrize("method", CLASSIC)
def test_so_it_does_on_a_vit(method):
    config = small_config(method, TINY_VIT | {"train.epochs": 1, "train.lr": 1e-3})
    assert_resumes_and_is_stored(small_setup(config, small_stream(4, 2, rows=2)))


def test_over_all_signs_ewcs_importance_is_each_images_own_fisher(with_batch_norm):
    stream, found = replace(with_batch_norm, tasks=(range(3), range(3, 6))), []
    for signs in itertools.product([1], (1, -1), (1, -1)):  # to flip them all changes nothing
        learner = small_learner("ewc", {"train.epochs": 1}, stream)
        learner.method.random_signs = lambda _, signs=signs: torch.tensor(signs)
        learner.learn_task()
        found.append(learner.method.importance)
    method, expected = learner.method.eval(), 0
    for image in method.data.batch(method.training_rows()).images:
        for log_p in method.network(image[None])[0, :3].log_softmax(dim=0):
            gradient = flattened(torch.autograd.grad(log_p, method.trained(), retain_graph=True))
            expected += log_p.exp().item() * gradient.square() / 6
    torch.testing.assert_close(torch.stack(found).mean(dim=0), expected, rtol=1e-3, atol=1e-7)


def test_ewc_does_not_diverge_at_the_top_of_its_range_and_holds_what_matters_most():
    def drift(weight):
        changes = {"method.penalty_weight": weight, "train.epochs": 5, "train.schedule": "constant"}
        learner = small_learner("ewc", changes, small_stream(4, 2, rows=10), tasks_done=1)
        anchor, importance = learner.method.anchor.clone(), learner.method.importance.clone()
        return (importance * (finish(learner).method.anchor - anchor).square()).sum()

    assert drift(1e6) < drift(0) / 100


def test_ewcs_signs_are_even_and_independent():
    signs = small_learner("ewc").method.random_signs(30_000).view(-1, 3).double()
    torch.testing.assert_close(signs.T @ signs / len(signs), torch.eye(3).double(), rtol=0, atol=0.05)


@pytest.mark.parametrize("method", ["ewc", "foster"])
def test_the_second_phase_never_waits_for_the_host(method):
    learner, steady = small_learner(method, {"train.epochs": 1}, small_stream(rows=10), tasks_done=1), []

    class Loop:
        def run(self, step):
            rows = step.rows()[: step.train.batch_size]
            step(rows)
            with HostWatch() as watch:
                step(rows)
            steady.append(step.is_static and step.is_steady(rows) and not watch.waits)

    with learner.task(1, Loop()):
        pass
    assert steady == [True]


def test_agems_step_is_orthogonal_to_the_memorys_gradient_where_they_conflict():
    learner = small_learner("agem", {"method.replay_batch": 18}, tasks_done=1)
    method, parameters = learner.method, list(learner.method.network.parameters())
    with learner.task(1):
        stored, batch = method.data.batch(method.memory.rows), method.data.batch(method.training_rows())
        remembered = F.cross_entropy(method.network(stored.images), stored.labels)
        reference = flattened(torch.autograd.grad(remembered, parameters))
        plain = flattened(torch.autograd.grad(method.loss(batch), parameters))
        method.backward(method.loss(batch))
        turned = flattened(each.grad for each in parameters)
    assert F.cosine_similarity(plain, reference, dim=0) < -0.01
    assert F.cosine_similarity(turned, reference, dim=0).abs() < 1e-5
    assert F.cosine_similarity(turned - plain, reference, dim=0) > 1 - 1e-5


@pytest.mark.parametrize("reference", [[2.0, -1.0], [0.0, 0.0]])
def test_agem_leaves_a_gradient_that_does_not_conflict_as_a_whole(reference):
    gradients = [torch.ones(1), torch.ones(1)]
    project(gradients, torch.tensor(reference).split(1))
    assert flattened(gradients).tolist() == [1, 1]


def test_a_rare_class_leaves_its_room_to_the_others():
    data = training_rows(small_stream())
    memory = EvenSample(BufferSettings(memory_size=20), 6, data)
    memory.take_in(torch.arange(48))
    assert Counter(data.labels[memory.rows].tolist()) == {0: 10, 1: 10}
    before = set(memory.rows.tolist())
    memory.take_in(torch.arange(70, 96))
    assert Counter(data.labels[memory.rows].tolist()) == {0: 6, 1: 6, 2: 2, 3: 6}
    assert {row for row in memory.rows.tolist() if row < 48} < before


def test_the_sample_is_the_same_however_the_stream_is_cut():
    whole, cut = (EvenSample(BufferSettings(memory_size=12), 6, training_rows(small_stream())) for _ in "ab")
    cut.load_state_dict(whole.state_dict())
    whole.take_in(torch.arange(144))
    for start in range(3):
        cut.take_in(torch.arange(start, 144, 3))
    assert torch.equal(whole.rows, cut.rows)


def test_gdumb_starts_each_task_from_the_initial_network(with_batch_norm):
    learner = small_learner("gdumb", stream=with_batch_norm)
    initial = snapshot(learner.method.network)
    learner.learn_task()
    assert not same_state(snapshot(learner.method.network), initial)
    with learner.task(1):
        assert same_state(snapshot(learner.method.network), initial)


@pytest.mark.parametrize("epochs", [32, 33, 50, 256])
def test_gdumbs_last_cycle_ends_with_its_training(epochs):
    assert restarting_cosine(epochs, epochs - 1) < 0.02


def test_fosters_weights_rest_on_each_classs_own_count():
    expected = np.array([1, 1 / 1.5, 1 / 1.75, 1])  # an absent class counts as one example
    found = class_weights(torch.tensor([0, 1, 1, 2, 2, 2]), 4, 0.5)
    np.testing.assert_allclose(found, expected / expected.mean(), rtol=1e-6)


@pytest.mark.parametrize("network", ["mlp", "resnet32", "timm's ResNet", "timm's ViT"])
def test_a_fresh_copy_of_the_last_stage_gives_the_backbones_features(network, resnet):  # noqa: F811
    if network == "timm's ResNet":
        learner = learner_on(resnet, "memo", {})
    else:
        learner = small_learner("memo", TINY_VIT if network == "timm's ViT" else {"model.name": network})
    method, images = learner.method.eval(), learner.method.data.batch(torch.arange(3)).images
    method.network.expand(2)
    copied, own = method.network.features(images).chunk(2, dim=1)
    torch.testing.assert_close(copied, own)
    assert set(last_stage(method.network.backbone).parameters()) < set(method.network.backbone.parameters())


def test_memo_refuses_a_network_that_it_cannot_cut(tmp_path):
    (tmp_path / "own.py").write_text(
        "from torch import nn\nclass Own(nn.Sequential):\n"
        "    def __init__(self, shape): super().__init__(nn.Flatten(), nn.Linear(64, 8))\n"
    )
    with pytest.raises(lode_tune.InputError, match="last_stage"):
        small_learner("memo", {"model.name": f"{tmp_path}/own.py:Own"})


def test_the_growing_networks_pay_for_what_they_keep():
    head, last_layer = 6 * 300 + 6, 100 * 100 + 100
    for method, kept in (("der_expand", 3 * BACKBONE + head), ("memo", BACKBONE + 2 * last_layer + head)):
        trained = BACKBONE + head + 3 * 101
        assert costs_of(small_learner(method))[:3] == (kept, trained, 4 * kept + 18 * EXAMPLE)


def test_a_teacher_and_an_anchor_are_stored_bytes():
    for method, networks, examples in (("lwf", 2, 0), ("ewc", 3, 0), ("wa", 2, 18), ("agem", 1, 18)):
        stored = 4 * networks * NETWORK + examples * EXAMPLE
        assert costs_of(small_learner(method))[:3] == (NETWORK, NETWORK, stored), method


def test_gdumb_pays_for_every_retraining():
    expected = NETWORK, NETWORK, 4 * NETWORK + 18 * EXAMPLE, 3 * 3 * 18 * BOTH_WAYS
    assert costs_of(small_learner("gdumb")) == expected


def test_foster_pays_for_both_stages_and_keeps_only_the_student():
    learner = small_learner("foster")
    trained = BACKBONE + 6 * 201 + 6 * 101 + NETWORK
    assert costs_of(learner)[:3] == (NETWORK, trained, 4 * NETWORK + 18 * EXAMPLE)
    both = 2 * EMBED + 2 * (FORWARD - EMBED)
    assert learner.last_phases[1].flops == 2 * (48 + 16) * (BOTH_WAYS + both)


@pytest.mark.parametrize("method", ["ewc", "foster", "gdumb"])
def test_the_phases_have_the_batches_that_are_announced(method):
    learner = small_learner(method, {"method.memory_size": 24} if method != "ewc" else {})
    for task in learner.tasks:
        learner.learn_task()
        assert [phase.batches for phase in learner.last_phases] == learner.setup.batches_by_phase(task)


@pytest.mark.parametrize("method", ["ewc", "lwf"])
def test_lode_brings_the_old_classes_into_the_softmax_and_at_rho_0_takes_them_out(method):
    assert load(method, {"lode.rho": 0.1}).method.old_in_softmax
    with pytest.raises(lode_tune.InputError, match="old_in_softmax"):
        load(method, {"lode.rho": 0.1, "method.old_in_softmax": False})
    stream, joined = small_stream(4, 2, rows=4), {"lode": {"rho": 0}, "method.old_in_softmax": True}
    plain, decoupled = (
        finish(Learner(small_setup(small_config(method, changes), stream), 1)) for changes in ({}, joined)
    )
    torch.testing.assert_close(snapshot(plain.method.network), snapshot(decoupled.method.network))


@pytest.mark.parametrize("method", ["der_expand", "foster", "memo"])
@pytest.mark.parametrize("changes", [{"model.frozen": True}, {"train.backbone_lr_scale": 0}])
def test_a_method_that_adds_features_needs_a_backbone_that_trains(method, changes):
    with pytest.raises(lode_tune.InputError, match="a backbone that trains"):
        load(method, {"model.name": "mlp", **changes})


@pytest.mark.slow
def test_the_study_at_equal_bytes_has_the_bytes_of_der_with_2000_exemplars():
    stream = small_stream(100, 10, rows=1, side=32, channels=3)
    setup, _ = settled_study(entries("equal-bytes-cifar100")["der-expand"], stream)
    assert setup.sized_config.method.memory_size == 2000


def test_der_is_refused_with_both_of_its_meanings():
    with pytest.raises(lode_tune.InputError, match=r"derpp .* der_expand"):
        load("DER")
