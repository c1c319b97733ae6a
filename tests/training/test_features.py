"""A frozen backbone's features are computed once, and training on them equals training on the images."""

import logging
import pickle

import numpy as np
import pytest
import torch

import lode_tune
from lode_tune.acceleration.devices import CPU
from lode_tune.data.cache_files import read_arrays
from lode_tune.data.cache_size import cached_files
from lode_tune.methods import METHODS, ON_ANY_NETWORK, find_method
from lode_tune.metrics import COST_NAMES
from lode_tune.models.network import Network
from lode_tune.models.timm_models import fetch_pretrained
from lode_tune.training import features
from tests.pretrained import pretrained_config, quick_only, write_weights


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("features")


@pytest.fixture
def embedded(monkeypatch, tmp_path):
    """The sizes of the pieces that are embedded, into a cache of the test's own."""
    sizes, embed = [], features.Embedder._embed
    monkeypatch.setenv("LODE_TUNE_CACHE", str(tmp_path / "cache"))
    monkeypatch.setattr(features, "IMAGES_A_PIECE", 30)
    monkeypatch.setattr(
        features.Embedder, "_embed", lambda self, pixels: sizes.append(len(pixels)) or embed(self, pixels)
    )
    return sizes


def images_of(folder):
    return np.load(folder / "images.npz")["x_test"]


@pytest.mark.parametrize(
    "method", quick_only([name for name in METHODS if find_method(name)[1].takes_features], "er", "ncm")
)
def test_features_give_what_the_images_give(folder, method, monkeypatch):
    config = pretrained_config(folder, method)
    config["method"] |= {
        "ranpac": {"projection_width": 50, "penalty": 10},
        "esmer": {"warmup_epochs": 0},
        "gdumb": {"buffer_epochs": 1},
    }.get(method, {})
    on_features = lode_tune.train(config)
    found = on_features.model.scores(images_of(folder))
    assert on_features.model._restored().stream.holds_features
    monkeypatch.setattr(find_method(method)[1], "takes_features", False)
    on_images = lode_tune.train(config)
    assert not on_images.model._restored().stream.holds_features and on_features.matrix == on_images.matrix
    np.testing.assert_allclose(found, on_images.model.scores(images_of(folder)), atol=1e-3)
    for name in COST_NAMES:
        assert getattr(on_features, name) == getattr(on_images, name) > 0


def test_only_methods_that_alter_images_distil_maps_or_add_backbones_need_the_images():
    assert {name for name in ON_ANY_NETWORK if not find_method(name)[1].takes_features} == {
        "scr",
        "pcr",
        "podnet",
        "pass",
        "der_expand",
        "foster",
        "memo",
    }
    assert not type("Own", (find_method("er")[1],), {}).takes_features


def test_each_image_is_embedded_once_and_a_lost_piece_alone_again(folder, embedded, tmp_path):
    first = lode_tune.train(pretrained_config(folder))
    assert sorted(embedded) == [24, 30, 30, 30, 30]
    lode_tune.train(pretrained_config(folder, "ncm", data={"class_order": 3, "augment": "crop_flip"}), seed=2)
    assert len(embedded) == 5
    *_, lost, damaged = sorted(tmp_path.rglob("*.arrays"), key=lambda file: file.stat().st_size)
    lost.unlink()
    damaged.write_bytes(damaged.read_bytes()[:-400] + bytes(400))
    assert lode_tune.train(pretrained_config(folder)).matrix == first.matrix and embedded[5:] == [30, 30]


def test_a_piece_whose_header_claims_fewer_images_is_embedded_again(folder, embedded, tmp_path):
    first = lode_tune.train(pretrained_config(folder, "ncm")).model.scores(images_of(folder))
    for file in (tmp_path / "cache" / "features").rglob("*.arrays"):
        file.write_bytes(file.read_bytes().replace(b"'shape': (24,", b"'shape': ( 1,"))
    embedded.clear()
    again = lode_tune.train(pretrained_config(folder, "ncm"))
    assert embedded == [24] and np.array_equal(again.model.scores(images_of(folder)), first)


@pytest.mark.parametrize(
    "sections",
    [
        {"data": {"image_size": 40}},
        {"data": {"normalise": "none"}},
        {"model": {"crop": 0.8}},
        {"model": {"interpolation": "bicubic"}},
        {"model": {"arguments": {"act_layer": "gelu"}}},
        {"train": {"precision": "bf16"}},
        "weights",
    ],
    ids=str,
)
def test_other_weights_or_preprocessing_share_no_features(folder, embedded, sections):
    sections = (
        {"model": {"weights": str(write_weights(folder, seed=1))}} if sections == "weights" else sections
    )
    usual, other = (lode_tune.train(pretrained_config(folder, "ncm", **each)) for each in ({}, sections))
    assert sum(embedded) == 2 * 144
    assert not np.array_equal(*(result.model.scores(images_of(folder)) for result in (usual, other)))


def features_in(cache):
    files = [read_arrays(file) for file in cache.rglob("*.arrays")]
    pairs = (pair for file in files for pair in zip(file["digests"], file["features"], strict=True))
    return {digest: row.tobytes() for digest, row in pairs}


@pytest.mark.parametrize("name", ["test_resnet", "test_vit"])
def test_neither_threads_nor_pieces_change_a_feature(folder, tmp_path, monkeypatch, name):
    for threads, piece in ((1, 256), (3, 7)):
        monkeypatch.setenv("LODE_TUNE_CACHE", str(tmp_path / str(threads)))
        monkeypatch.setattr(features, "IMAGES_A_PIECE", piece)
        lode_tune.train(pretrained_config(folder, "ncm", name, train={"threads": threads}))
    assert len(features_in(tmp_path / "1")) == 144
    assert features_in(tmp_path / "1") == features_in(tmp_path / "3")


def test_a_kernel_that_rounds_by_the_row_changes_no_feature(folder, tmp_path, monkeypatch):
    forward = Network.forward
    monkeypatch.setattr(
        Network, "forward", lambda self, x: forward(self, x) + 1e-4 * torch.arange(len(x))[:, None]
    )
    for piece in (256, 7):
        monkeypatch.setenv("LODE_TUNE_CACHE", str(tmp_path / str(piece)))
        monkeypatch.setattr(features, "IMAGES_A_PIECE", piece)
        lode_tune.train(pretrained_config(folder, "ncm"))
    assert features_in(tmp_path / "256") == features_in(tmp_path / "7") != {}


def test_a_batch_is_halved_until_it_fits(folder, monkeypatch):
    forward, sizes, room = Network.forward, [], 5

    def on_a_small_card(network, images):
        sizes.append(len(images))
        if len(images) > room:
            raise torch.OutOfMemoryError
        return forward(network, images)

    config, images = lode_tune.load_config(pretrained_config(folder)), images_of(folder)[:10]
    model = fetch_pretrained(config)
    usual, embedder = (features.Embedder(model, config.train, CPU) for _ in range(2))
    expected = usual(images)
    monkeypatch.setattr(embedder, "_safe_batch_size", lambda _: features.GPU_BATCH)
    monkeypatch.setattr(Network, "forward", on_a_small_card)
    np.testing.assert_allclose(embedder(images), expected, atol=1e-4)
    assert sizes == [64, 32, 16, 8, 4, 4, 4]
    room = 0
    with pytest.raises(lode_tune.InputError, match="no room to embed even one image"):
        embedder(images)


@pytest.mark.parametrize("place", [0, 40])
def test_an_added_image_is_embedded_alone_and_an_empty_cache_gives_the_same(
    folder, embedded, tmp_path, monkeypatch, place
):
    config, data = pretrained_config(folder, "ncm"), np.load(folder / "images.npz")
    config["data"]["source"] = str(file := tmp_path / "own.npz")
    images, labels = data["x_train"], data["y_train"]
    np.savez(file, x_train=images, y_train=labels)  # the new image also moves the quarter that is held out
    lode_tune.train(config)
    np.savez(file, x_train=np.insert(images, place, ~images[0], 0), y_train=np.insert(labels, place, 0))
    embedded.clear()
    grown = lode_tune.train(config).model
    assert embedded == [1]
    monkeypatch.setenv("LODE_TUNE_CACHE", str(tmp_path / "empty"))
    afresh = lode_tune.train(config).model
    assert features_in(tmp_path / "cache") == features_in(tmp_path / "empty")
    assert np.array_equal(grown.scores(images), afresh.scores(images))


def test_past_the_limit_the_features_that_are_longest_unused_go(folder, embedded, monkeypatch):
    def train(crop):
        embedded.clear()
        lode_tune.train(pretrained_config(folder, "ncm", model={"crop": crop}))
        return sum(embedded)

    train(0.7)
    monkeypatch.setenv("LODE_TUNE_CACHE_GIB", f"{2.01 * sum(cached_files().values()) / 2**30:.12f}")
    assert [train(crop) for crop in (0.8, 0.7, 0.9, 0.7, 0.8)] == [144, 0, 144, 0, 144]
    monkeypatch.setenv("LODE_TUNE_CACHE_GIB", "0")
    assert [train(crop) for crop in (0.9, 0.9, 0.8)] == [144, 0, 144]


def test_a_cache_that_cannot_be_written_costs_only_a_warning(folder, tmp_path, monkeypatch, caplog):
    usual = lode_tune.train(pretrained_config(folder, "ncm"))
    (tmp_path / "file").touch()
    monkeypatch.setenv("LODE_TUNE_CACHE", str(tmp_path / "file"))
    with caplog.at_level(logging.WARNING):
        assert lode_tune.train(pretrained_config(folder, "ncm")).matrix == usual.matrix
    assert caplog.text.count("Can't cache the features") == 1


@pytest.mark.parametrize("frozen", [True, False])
def test_a_stored_model_takes_images_and_needs_no_file_of_weights(tmp_path, frozen):
    config = pretrained_config(tmp_path, model={"frozen": frozen})
    result, data = lode_tune.train(config, output=tmp_path / "run"), np.load(tmp_path / "images.npz")
    config["model"]["weights"] = str(write_weights(tmp_path, seed=1))
    with pytest.raises(lode_tune.InputError, match=r"holds another run \(the model's weights"):
        lode_tune.train(config, output=tmp_path / "run")
    for file in tmp_path.glob("*.pth"):
        file.unlink()
    for model in (lode_tune.load_model(tmp_path / "run"), pickle.loads(pickle.dumps(result.model))):
        right = model.predict(data["x_test"]) == data["y_test"].astype(str)
        assert 100 * right.mean() == pytest.approx(result.pooled_accuracy)
        assert model.scores(np.zeros((2, 50, 70), np.uint8)).shape == (2, 6)
