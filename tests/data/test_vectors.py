import numpy as np
import pytest

from lode_tune.data.dataset import Rows
from lode_tune.data.kinds import Kind
from lode_tune.errors import InputError
from lode_tune.methods import METHODS, find_method
from lode_tune.training.train import train
from lode_tune.training.trained_model import load_model
from tests.support import finish, small_learner, small_stream

WIDTH = 12


def clusters(seed, rows=20, spread=1.0):
    labels = np.repeat(np.arange(4), rows)
    centres = np.random.default_rng(0).normal(size=(4, WIDTH))
    return centres[labels] + np.random.default_rng(seed).normal(0, spread, (len(labels), WIDTH)), labels


def saved(folder, spread=1.0, **changes):
    (x_train, y_train), (x_test, y_test) = clusters(1, spread=spread), clusters(2, spread=spread)
    arrays = {"x_train": x_train, "y_train": y_train, "x_test": x_test, "y_test": y_test} | changes
    np.savez(folder / "vectors.npz", **arrays)
    return arrays


def trained(folder, method="er", overrides=(), **options):
    study = {"data": {"source": str(folder / "vectors.npz"), "tasks": 2}, "method": {"name": method}}
    return train(study | {"train": {"epochs": 3}, "resources": {"gpu": 0}}, overrides=overrides, **options)


def test_ncm_on_vectors_is_the_cosine_to_each_mean(tmp_path, warnings):
    data = saved(tmp_path, spread=2.0)
    means = np.stack([data["x_train"][data["y_train"] == label].mean(axis=0) for label in range(4)])
    predicted = (data["x_test"] @ means.T / np.linalg.norm(means, axis=1)).argmax(axis=1)
    expected = 100 * (predicted == data["y_test"]).reshape(2, -1).mean(axis=1)

    result = trained(tmp_path, "ncm", {"train.epochs": 1}, output=tmp_path / "run")

    assert result.matrix[-1] == pytest.approx(expected) and 40 < expected.mean() < 95
    assert "random weights" not in warnings()
    model = load_model(tmp_path / "run")
    assert model.predict(data["x_test"]).tolist() == list(map(str, predicted))
    with pytest.raises(ValueError, match=r"floats of shape \(N, 12\)"):
        model.predict(np.zeros((1, 8, 8), np.uint8))
    with pytest.raises(ValueError, match=r"nan at \[0, 0\]"):
        model.predict(np.full((1, WIDTH), np.nan))


@pytest.mark.parametrize(("network", "weights"), [("auto", 13 * 4), ("mlp", 13 * 100 + 101 * 100 + 101 * 4)])
def test_vectors_get_a_linear_head_or_an_mlp(tmp_path, network, weights):
    saved(tmp_path, spread=0.2)
    result = trained(tmp_path, overrides={"model.name": network, "train.lr": 0.3})
    assert result.parameters == weights and result.accuracy > 90


@pytest.mark.parametrize("method", [name for name in METHODS if find_method(name)[1].takes_features])
def test_a_method_that_takes_features_learns_with_no_backbone(method):
    stream = small_stream(classes=4, tasks=2)
    train, scored = (
        Rows(vectors.astype(np.float32)[:, None, None], labels, kind=Kind.VECTORS)
        for vectors, labels in (clusters(1, 10, 0.1), clusters(2, 10, 0.1))
    )
    stream = type(stream)(train, scored, stream.tasks, stream.classes, ((), ()))
    learner = finish(small_learner(method, {"model.name": "none"}, stream))
    assert max(task.accuracies[-1] for task in learner.history) >= 50


@pytest.mark.parametrize(
    ("method", "overrides", "message"),
    [
        ("scr", {}, "scr needs images, but the data holds vectors"),
        ("l2p", {}, "l2p needs images"),
        ("er", {"model.name": "resnet18"}, "resnet18 needs images"),
        ("er", {"data.augment": "crop_flip"}, "data.augment is for images"),
        ("er", {"data.normalise": {"mean": 0.5, "std": 0.5}}, "data.normalise is for images"),
        ("er", {"data.image_size": 8}, "data.image_size is for images"),
        ("er", {"data.pixel_range": [0, 1]}, "data.pixel_range is for images"),
        ("er", {"data.source": "digits", "model.name": "none"}, "the data holds images"),
    ],
)
def test_what_needs_images_is_refused(tmp_path, method, overrides, message):
    saved(tmp_path)
    with pytest.raises(InputError, match=message):
        trained(tmp_path, method, overrides)


@pytest.mark.parametrize(("value", "shown"), [(np.nan, "nan"), (-np.inf, "-inf"), (1e300, r"1e\+300")])
def test_a_value_that_is_not_finite_is_refused_with_its_place(tmp_path, load, value, shown):
    vectors = clusters(2)[0]
    vectors[7, 3] = value
    saved(tmp_path, x_test=vectors)
    with pytest.raises(InputError, match=rf"x_test holds {shown} at \[7, 3\]"):
        load("vectors.npz")


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"x_train": np.arange(80 * 4).reshape(80, 4)}, "flattened images"),
        ({"x_test": np.ones((80, 5))}, "vectors of 12 values, but the test split has vectors of 5"),
        ({"x_test": np.ones((80, 4, 4))}, "Vectors are N × D"),
        ({"x_train": np.ones((80, WIDTH))}, "every training vector is the same"),
    ],
)
def test_unusable_vectors_are_refused(tmp_path, load, changes, message):
    saved(tmp_path, **changes)
    with pytest.raises(InputError, match=message):
        load("vectors.npz")


def test_vectors_keep_their_values_and_are_called_vectors(tmp_path, load, caplog):
    data = saved(tmp_path)
    assert np.array_equal(load("vectors.npz").train.images[:, 0, 0], data["x_train"].astype(np.float32))
    assert "80 training and 80 test vectors of 12 values" in caplog.text and "pixels" not in caplog.text
