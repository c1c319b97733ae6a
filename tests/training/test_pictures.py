"""What is measured for the paper's two pictures, and that measuring it changes nothing."""

import numpy as np
import pytest
import torch

from lode_tune.methods import METHODS, find_method
from lode_tune.study.feature_map import t_sne
from lode_tune.training.loop import pictures
from lode_tune.training.loop.pictures import feature_points, loss_histograms
from tests.support import finish, same_state, small_learner, small_stream, snapshot

ONE_EPOCH = {"train.epochs": 1}
JOINED_BY_LODE = [name for name in METHODS if not find_method(name)[1].no_lode]
WITHOUT_OLD_CLASSES = ["ewc", "lwf"]


def histograms_of_next_task(learner):
    found = []
    learner.learn_task(before_steps=lambda: found.append(loss_histograms(learner)))
    return found[0]


@pytest.mark.parametrize("future", ["new", "ignore"])
@pytest.mark.parametrize("method", ["er", "esmer"])
def test_the_histograms_are_those_of_the_papers_equation_3(method, future):
    learner = small_learner(method, {"train.future_classes": future, "lode.rho": 0.3, "lode.C": 2})
    assert histograms_of_next_task(learner) is None  # no class is old yet
    train = learner.stream.train
    rows = np.isin(train.labels, [2, 3])
    images = torch.from_numpy((train.images[rows] / 255 - 0.5) / 0.25).float().permute(0, 3, 1, 2)
    outputs = learner.method.network(images).detach().double().exp().numpy()[:, : 6 if future == "new" else 4]
    over_new = outputs[:, 2:].sum(axis=1)
    within_new = -np.log(outputs[np.arange(48), train.labels[rows]] / over_new)
    new_old = -np.log(over_new / outputs.sum(axis=1))
    found = histograms_of_next_task(learner)
    assert (found.task, found.task_images) == (2, 48)
    for histogram, values in ((found.within_new, within_new), (found.new_old, new_old)):
        assert histogram.mean == pytest.approx(values.mean(), rel=1e-5)
        bins = np.minimum(values // found.bin_width, pictures.BINS - 1).astype(int)
        assert histogram.counts == np.bincount(bins, minlength=pictures.BINS).tolist()


@pytest.mark.parametrize("name", JOINED_BY_LODE)
def test_a_methods_terms_are_those_that_its_loss_is_made_of(name):
    as_with_lode = {"method.old_in_softmax": True} if name in WITHOUT_OLD_CLASSES else {}
    learner, handed = small_learner(name, as_with_lode, small_stream(rows=6), tasks_done=1), []
    method = learner.method
    method.new_task_loss.register_forward_hook(lambda _, __, losses: handed.append(losses.detach()))
    with learner.task(1):
        batch = method.eval().data.batch(method.training_rows())
        method.loss(batch)
        # PASS's turned images follow the upright ones.
        torch.testing.assert_close(sum(method.new_task_terms(batch)).detach(), handed[-1][: len(batch)])


@pytest.mark.parametrize("name", WITHOUT_OLD_CLASSES)
def test_the_second_term_has_the_old_classes_even_where_the_loss_leaves_them_out(name):
    learner = small_learner(name, {"method.old_in_softmax": False}, tasks_done=1)
    with learner.task(1):
        batch = learner.method.eval().data.batch(learner.method.training_rows())
        on_new = learner.method.network(batch.images)[:, :4].softmax(dim=1)[:, 2:].sum(dim=1)
        torch.testing.assert_close(learner.method.new_task_terms(batch)[1], -on_new.log())


def test_measuring_changes_neither_the_training_nor_its_costs():
    changes = {"model.name": "reduced-resnet18", "data.augment": "crop_flip", **ONE_EPOCH}
    stream = small_stream(classes=4, tasks=2, rows=5)
    plain, pictured = (small_learner("derpp", changes, stream, tasks_done=1) for _ in range(2))
    assert histograms_of_next_task(pictured) and feature_points(pictured)
    assert same_state(snapshot(finish(plain).method), snapshot(pictured.method))
    ours, theirs = (
        {key: value for key, value in each.history[-1] if not key.endswith(("_seconds", "_ms"))}
        for each in (pictured, plain)
    )
    assert ours == theirs


def test_a_short_run_measures_a_sample(monkeypatch):
    monkeypatch.setattr(pictures, "FEWEST_SAMPLED", 7)
    for epochs, measured in ((1, 7), (3, 15)):
        found = histograms_of_next_task(small_learner("finetune", {"train.epochs": epochs}, tasks_done=1))
        assert (sum(found.new_old.counts), found.task_images) == (measured, 48)


def test_a_method_that_lode_cannot_join_has_no_histograms():
    assert histograms_of_next_task(small_learner("er_ace", ONE_EPOCH, tasks_done=1)) is None


def test_a_method_that_cannot_be_measured_is_trained_all_the_same(monkeypatch, caplog):
    plain, odd = (small_learner("er", ONE_EPOCH, tasks_done=2) for _ in range(2))
    monkeypatch.setattr(odd.method, "new_task_terms", lambda batch: odd.method.network(batch.images, "task"))
    assert histograms_of_next_task(odd) is None and "no picture of the loss terms: TypeError" in caplog.text
    assert same_state(snapshot(finish(plain).method), snapshot(odd.method))
    monkeypatch.setattr(odd.method, "predict", lambda images: images.flatten(1)[:, :6])
    assert feature_points(odd) is None and "no picture of the features" in caplog.text


@pytest.mark.parametrize("name", METHODS)
def test_every_method_gives_its_features_with_each_class_in_turn(name):
    found = feature_points(small_learner(name, stream=small_stream(rows=4), tasks_done=1))
    assert len(np.unique(found.points, axis=0)) == 24
    assert np.sort(np.reshape(found.labels, (4, 6))).tolist() == [list(range(6))] * 4


def test_a_sample_of_fewer_points_than_classes_reaches_the_last_task_too():
    labels = np.repeat(np.arange(200), 5)
    assert set(labels[pictures._class_by_class(labels)[:100]] // 20) == set(range(10))


@pytest.mark.parametrize(("name", "passes"), [("aper", 2), ("ease", 3)])
def test_a_method_that_passes_its_vit_several_times_shows_every_pass(monkeypatch, name, passes):
    monkeypatch.setattr(pictures, "COMPONENTS", 1000)
    learner = finish(small_learner(name, ONE_EPOCH, small_stream(rows=10)))
    assert len(feature_points(learner).points[0]) == passes * learner.method.network.backbone.width


def test_the_features_are_those_of_the_network_that_predicts(monkeypatch):
    monkeypatch.setattr(pictures, "COMPONENTS", 100)
    learner = finish(small_learner("esmer", {"method.alpha": 0.95}, small_stream(rows=8)))
    found, scored = feature_points(learner), learner.stream.scored
    images = learner.method.data.unaugmented(torch.from_numpy(scored.images))
    features = learner.method.average.network.features(images)[pictures._class_by_class(scored.labels)]
    ours, theirs = (torch.pdist(each) for each in (torch.tensor(found.points), features))
    torch.testing.assert_close(ours / ours.max(), theirs / theirs.max(), atol=1e-3, rtol=0)
    assert found.is_new == [label >= 4 for label in found.labels]


def test_the_map_keeps_classes_apart_and_takes_features_that_hardly_vary():
    features = feature_points(finish(small_learner("joint", ONE_EPOCH)))
    mapped = t_sne(features, 60)
    distances = torch.cdist(*[torch.tensor(mapped.points)] * 2).fill_diagonal_(torch.inf)
    labels = np.array(mapped.labels)
    assert (labels[distances.argmin(dim=1)] == labels).all() and mapped.is_new == [True] * 60
    for points in ([[0.0]], [[0.0, 0.0]] * 3, [[0.0], [1.0]]):
        assert np.shape(t_sne(features.model_copy(update={"points": points}), 60).points) == (len(points), 2)
