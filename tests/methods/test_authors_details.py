"""Details of the authors' recipes."""

import copy
import math

import pytest
import torch
import torch.nn.functional as F
from torch import nn

from lode_tune.data.augment import jitter_brightness, two_views
from lode_tune.methods import find_method
from lode_tune.training.loop.learner import Learner
from lode_tune.training.setup import Setup
from tests.methods.test_methods import RESNET, gradient, new_batch, predictions, scramble
from tests.support import finish, same_state, small_config, small_learner, small_stream, snapshot

AUGMENTED = {"data.augment": "crop_flip"}


def inputs_of(backbone):
    """A list that collects the images which the backbone is given from now on."""
    seen, forward = [], backbone.forward
    backbone.forward = lambda images, *rest: seen.append(images) or forward(images, *rest)
    return seen


def as_pixels(data, images):
    return 255 * (images.permute(0, 2, 3, 1) * data.deviation + data.mean)


@pytest.mark.parametrize("classes", [6, 60])
def test_icarls_gradient_does_not_shrink_with_the_number_of_classes(classes):
    def pull(reduction):
        stream = small_stream(classes, classes // 2, rows=2)
        learner = small_learner("icarl", {"method.reduction": reduction}, stream)
        with learner.task(0):
            head = learner.method.network.head
            head.weight.data.zero_(), head.bias.data.zero_()
            return gradient(learner.method.loss(learner.method.data.batch(torch.arange(2))), head.bias)

    assert pull("sum").tolist() == [-0.5, 0.5] + [0] * (classes - 2)
    assert pull("mean").tolist() == pytest.approx([-0.5 / classes] + [0.5 / classes] * (classes - 1))


@pytest.mark.parametrize(("changes", "signed"), [({}, True), ({"method.last_relu": True}, False)])
def test_icarls_features_have_no_closing_relu(changes, signed):
    assert bool((small_learner("icarl", changes).method.embed(torch.arange(8)) < 0).any()) == signed


def test_bic_fits_its_correction_on_images_that_it_never_trained_on():
    changes = {"method.memory_size": 40, "method.held_out": 0.2}
    learner, trained = small_learner("bic", changes), set()
    for index, each_class in [(0, 4), (1, 4), (2, 2)]:
        with learner.task(index):
            method = learner.method
            trained |= set(method.training_rows().tolist())
            counts = method.data.labels[method.held_out].bincount(minlength=2 * index + 2)
            assert counts.tolist() == [each_class] * (2 * index + 2)
            assert trained.isdisjoint(method.held_out.tolist())
        assert len(set(method.memory.rows.tolist())) == len(method.memory) <= 40


@pytest.mark.parametrize(("scaled", "factors"), [(True, [3, 1.5, 1]), (False, [1, 1, 1])])
def test_bics_weight_decay_falls_from_task_to_task(scaled, factors):
    learner = small_learner("bic", {"method.scale_weight_decay": scaled})
    for index, factor in enumerate(factors):
        with learner.task(index) as step:
            assert step.optimiser.config.weight_decay == pytest.approx(2e-4 * factor)


def test_cls_er_compares_logits_that_were_normalised_alike():
    """While the averages equal the network, only the batch-norm statistics can make their logits differ."""

    def loss(weight):
        changes = {"method.consistency_weight": weight}
        learner = small_learner("cls_er", RESNET | changes)
        with learner.task(0):
            method = learner.method
            method.remember(method.data.batch(torch.arange(50, 60)))
            return method.loss(new_batch(method)).item()

    assert loss(1) == pytest.approx(loss(0), abs=1e-5)


def test_cls_er_takes_each_target_from_the_average_that_is_surer_of_the_label():
    method = small_learner("cls_er").method
    stable, plastic = torch.eye(6)[:2]
    for average, logits in [(method.average, stable), (method.plastic, plastic)]:
        average.network.head.weight.zero_(), average.network.head.bias.copy_(logits)
    replay = method.data.batch(torch.tensor([0, 24]))  # labels 0 and 1
    assert torch.equal(method.targets(replay), torch.stack([stable, plastic]))


def test_cls_ers_plastic_network_follows_at_its_own_rate():
    learner = small_learner("cls_er", {"method.ema_update_rate": 0, "method.plastic_update_rate": 1})
    method, start = learner.method, learner.method.network.head.weight.clone()
    with learner.task(0) as step:
        step(torch.arange(10))
    torch.testing.assert_close(method.plastic.network.head.weight, (start + method.network.head.weight) / 2)
    assert torch.equal(method.average.network.head.weight, start)


def test_ssils_search_tries_the_authors_one_exemplar_for_four_new_examples():
    fewest = min(find_method("ssil")[1].search_space["method.replay_batch"])
    learner = small_learner("ssil", {"method.replay_batch": fewest}, tasks_done=1)
    with learner.task(1):
        method = learner.method
        seen = inputs_of(method.network.backbone)
        method.loss(method.data.batch(method.training_rows()[:32]))
        assert [len(images) for images in seen] == [40]


@pytest.mark.parametrize("method", ["scr", "pcr"])
@pytest.mark.parametrize(
    ("changes", "plain"),
    [(AUGMENTED, False), (AUGMENTED | {"method.augment_first_view": False}, True), ({}, True)],
)
def test_the_first_view_follows_the_datas_augmentation(method, changes, plain):
    learner = small_learner(method, changes)
    with learner.task(0):
        method, rows = learner.method, torch.arange(10)
        method.remember(method.data.batch(rows + 10))
        seen = inputs_of(method.network.backbone)
        method.loss(method.data.batch(rows))
        assert torch.equal(seen[0][:10], method.data.batch(rows, augment=False).images) == plain


def test_the_two_views_differ():
    first, second = two_views(small_learner("scr").method.data, torch.arange(10), augment_first=False)
    assert first.shape == second.shape and (first != second).flatten(1).any(dim=1).all()


def test_brightness_jitter_scales_each_images_pixels_by_one_factor():
    data = small_learner("pass", AUGMENTED, small_stream(channels=3)).method.data
    pixels = torch.tensor([10.0, 100, 250]).expand(500, 2, 2, 3)
    jittered = as_pixels(data, jitter_brightness(data, data.normalise(pixels), 0.25))
    factors = jittered[:, :1, :1, 1:2] / 100
    torch.testing.assert_close(jittered, (pixels * factors).clamp(max=255), atol=1e-3, rtol=0)
    assert 0.75 <= factors.min() < 0.77 and 1.23 < factors.max() <= 1.25


@pytest.mark.parametrize("method", ["podnet", "pass"])
@pytest.mark.parametrize(
    ("changes", "jittered"), [(AUGMENTED, True), (AUGMENTED | {"method.brightness": 0}, False), ({}, False)]
)
def test_the_network_and_its_teacher_see_the_same_jitter(method, changes, jittered):
    learner = small_learner(method, changes, tasks_done=1)
    with learner.task(1):
        method, batch = learner.method, new_batch(learner.method)
        seen, taught = inputs_of(method.network.backbone), inputs_of(method.teacher.network.backbone)
        method.loss(batch)
        assert torch.equal(seen[0], taught[0]) and not any(each.training for each in method.teacher.modules())
        assert torch.equal(seen[0][: len(batch)], batch.images) != jittered


def test_podnets_balancing_updates_the_statistics_but_not_the_backbones_weights():
    changes = RESNET | {"method.balance_epochs": 1}
    learner = small_learner("podnet", changes, small_stream(rows=6), tasks_done=1)
    with learner.task(1):
        before = snapshot(learner.method.network.backbone)
    after = snapshot(learner.method.network.backbone)
    moved = {name.rpartition(".")[2] for name in before if not torch.equal(before[name], after[name])}
    assert moved == {"running_mean", "running_var"}


@pytest.mark.parametrize("method", ["ucir", "podnet"])
def test_a_cosine_method_can_predict_by_the_nearest_mean(method):
    learner = finish(small_learner(method, {"method.classifier": "nearest_mean"}))
    before = predictions(learner)
    scramble(learner.method.network.head)
    assert torch.equal(predictions(learner), before) and learner.history[-1].accuracy > 80


def test_pass_measures_its_prototypes_on_the_images_that_it_trains_on():
    learner = small_learner("pass", AUGMENTED)
    with learner.task(0):
        method = learner.method
        seen = inputs_of(method.network.backbone)
    features = [method.network.features(images) for images in seen[:2]]
    torch.testing.assert_close(method.prototypes[:2], torch.stack([each.mean(dim=0) for each in features]))
    assert method.radius.item() == pytest.approx(
        math.sqrt(sum(each.T.cov().trace().item() for each in features) / 200)
    )
    assert not torch.equal(seen[0], method.data.batch(torch.arange(24), augment=False).images)


def test_mirs_virtual_step_is_the_step_that_the_optimiser_would_take():
    learner = small_learner("mir")
    method = learner.method
    method.network.backbone.first.requires_grad_(False)
    with learner.task(0):
        batch, stepped = new_batch(method), copy.deepcopy(method.network)
        method.most_interfered(batch, batch)
    F.cross_entropy(stepped(batch.images), batch.labels).backward()
    torch.optim.SGD(stepped.parameters(), learner.config.train.lr).step()
    flat = (nn.utils.parameters_to_vector(each.parameters()) for each in (stepped, method.lookahead))
    assert torch.allclose(*flat, atol=1e-6)


USERS_NETWORK = """
from torch import nn


class HalfFrozen(nn.Sequential):
    def __init__(self, image_shape):
        frozen = nn.Sequential(nn.Linear(64, 32), nn.BatchNorm1d(32)).requires_grad_(False).eval()
        super().__init__(nn.Flatten(), frozen, nn.Linear(32, 32), nn.ReLU())
"""


@pytest.fixture
def with_users_network(tmp_path):
    (tmp_path / "half.py").write_text(USERS_NETWORK)
    changes = {"model.name": f"{tmp_path / 'half.py'}:HalfFrozen"}
    return lambda method: Learner(Setup.of(small_config(method, changes), small_stream(rows=10)), 1)


def test_bic_is_restorable_with_a_users_network(with_users_network):
    whole, first, resumed = (with_users_network("bic") for _ in range(3))
    first.learn_task()
    resumed.restore(first.checkpoint())
    assert first.restorable and finish(whole).restorable
    assert same_state(snapshot(whole.method), snapshot(finish(resumed).method))
