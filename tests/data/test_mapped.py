"""Images that stay in a file give what images in memory give."""

import pickle
import shutil
from types import SimpleNamespace

import numpy as np
import pytest
import torch
from PIL import Image

import lode_tune
from lode_tune.config.data_fields import DataConfig
from lode_tune.data import batches, dataset, mapped
from lode_tune.data.mapped import MappedImages
from lode_tune.data.readers import cache, image_files
from lode_tune.data.sources import load_dataset
from lode_tune.data.stream import final_stream
from lode_tune.models.timm_models import fetch_pretrained
from tests.pretrained import pretrained_config
from tests.support import patterns, training_rows


def write_folder(folder, side=16):
    for number, (image, label) in enumerate(zip(*patterns(4, 12, side, 3), strict=True)):
        (folder / str(label)).mkdir(parents=True, exist_ok=True)
        Image.fromarray(image).save(folder / str(label) / f"{number}.png")
    return DataConfig(source=str(folder), tasks=2)


@pytest.fixture
def map_all(monkeypatch, tmp_path):
    """From the call on, every data set counts as large, and as too large for this machine."""

    def start():
        monkeypatch.setenv("LODE_TUNE_CACHE", str(tmp_path / "cache"))
        monkeypatch.setattr(cache, "MOST_BYTES_IN_MEMORY", 0)
        monkeypatch.setattr(mapped, "PIECE_BYTES", 5000)
        monkeypatch.setattr(dataset, "_machine_memory", lambda: 1000)

    return start


@pytest.fixture
def opened(monkeypatch):
    files, real = [], image_files.opened
    monkeypatch.setattr(image_files, "opened", lambda path: files.append(path) or real(path))
    return files


@pytest.mark.parametrize(
    ("method", "augment"), [("derpp", "crop_flip"), ("icarl", "resized_crop"), ("scr", "none")]
)
def test_a_mapped_folder_trains_bit_for_bit_alike(tmp_path, map_all, method, augment):
    data = write_folder(tmp_path / "images")
    config = {
        "data": {"source": data.source, "tasks": 2, "augment": augment},
        "model.name": "mlp",
        "method.name": method,
    }
    held, in_memory = load_dataset(data), lode_tune.train(config, overrides={"train.epochs": 2})
    map_all()
    large, on_disk = load_dataset(data), lode_tune.train(config, overrides={"train.epochs": 2})
    assert isinstance(large.train.images, MappedImages) and large.fingerprint == held.fingerprint
    assert np.array_equal(*(each.model.scores(held.test.images) for each in (in_memory, on_disk)))
    assert in_memory.matrix == on_disk.matrix


def test_a_users_method_still_finds_every_image_in_pixels(tmp_path, map_all):
    data = write_folder(tmp_path / "images")
    expected = final_stream(load_dataset(data), data).train.images
    map_all()
    rows = training_rows(final_stream(load_dataset(data), data))
    assert rows.streamed and "pixels" not in vars(rows) and np.array_equal(rows.pixels, expected)


def test_a_second_start_decodes_nothing_unless_the_cache_is_damaged(tmp_path, map_all, opened):
    map_all()
    data = write_folder(tmp_path / "images")
    first = load_dataset(data)
    fingerprint, file = first.fingerprint, first.train.images.path
    assert len(pickle.dumps(first.train.images)) < first.train.images.nbytes / 10
    opened.clear()
    assert load_dataset(data).fingerprint == fingerprint and opened == []
    left_by_a_kill = file.with_name(f".{file.name}.1234.partial")
    for damage in (lambda content: content[:-768], lambda content: bytes(10) + content[10:]):
        left_by_a_kill.touch()
        file.write_bytes(damage(file.read_bytes()))
        assert load_dataset(data).fingerprint == fingerprint and not left_by_a_kill.exists()


def test_without_room_on_the_disk_the_images_are_held_in_memory_if_they_fit(tmp_path, map_all, monkeypatch):
    map_all()
    data = write_folder(tmp_path / "images")
    monkeypatch.setattr(shutil, "disk_usage", lambda path: SimpleNamespace(free=1000))
    with pytest.raises(
        lode_tune.InputError, match=r"No space left on device; LODE_TUNE_CACHE .* the limit is"
    ):
        load_dataset(data)
    monkeypatch.setattr(dataset, "_machine_memory", lambda: 2**30)
    assert isinstance(load_dataset(data).train.images, np.ndarray)


def test_classes_are_selected_before_decoding_and_resizing(tmp_path, opened, map_all):
    map_all()
    load_dataset(write_folder(tmp_path / "images").model_copy(update={"classes": [1, 3]}))
    assert {file.parent.name for file in opened} == {"1", "3"}
    digits = load_dataset(DataConfig(source="digits", classes=[0, 1], image_size=20))
    assert digits.train.images.path.stat().st_size == len(digits.train) * 400 < 300 * 400


@pytest.mark.parametrize(("side", "stored"), [(16, 16), (80, 33)])
def test_a_pretrained_models_images_are_stored_no_larger_than_it_needs(tmp_path, side, stored):
    data = write_folder(tmp_path / "images", side).model_copy(update={"image_size": 32})
    pretrained = fetch_pretrained(lode_tune.load_config(pretrained_config(tmp_path)))
    stream = final_stream(load_dataset(data, pretrained), data)
    assert stream.image_shape == (3, stored, stored)
    for augment in ("none", "crop_flip", "crop_flip_jitter", "resized_crop"):
        assert training_rows(stream, augment).batch(torch.arange(5)).images.shape == (5, 3, 32, 32)


def test_images_stay_off_a_card_if_they_would_take_over_half_of_a_trials_share(monkeypatch):
    monkeypatch.setattr(torch.cuda, "get_per_process_memory_fraction", lambda device: 0.25)
    monkeypatch.setattr(torch.cuda, "get_device_properties", lambda device: SimpleNamespace(total_memory=800))
    fits = [batches.fits_on_device(np.zeros(size, np.uint8), torch.device("cuda")) for size in (100, 101)]
    assert fits == [True, False]
