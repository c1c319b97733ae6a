"""What the user is told about a data set."""

import os
from types import SimpleNamespace

import numpy as np
import pytest

from lode_tune import InputError
from lode_tune.config.data_fields import DataConfig
from lode_tune.data.sources import load_dataset
from lode_tune.data.summary import copied_test_images
from tests.data.images import fill, save


def test_plan_prints_the_splits_and_each_class_with_its_counts(tmp_path, cli):
    fill(tmp_path, "images/train/cat", "images/eval/cat", "images/eval/[red]dog")
    fill(tmp_path, "images/train/[red]dog", count=6)
    (tmp_path / "s.yaml").write_text(
        "data: {source: images, tasks: 2}\nmethod: {name: er}\nmodel: {name: mlp}\n"
        "train: {epochs: 1, compile: false}"
    )
    code, _, message = cli("plan", tmp_path / "s.yaml")
    assert code == 0, message
    assert f"The training images are in {tmp_path / 'images' / 'train'}." in message
    assert f"The test images are in {tmp_path / 'images' / 'eval'}." in message
    assert "Classes (training + test images): [red]dog (6 + 4), cat (4 + 4)." in message


@pytest.mark.parametrize(
    ("labels", "ending"),
    [
        (np.repeat(range(200), 4), ", 198, 199."),
        (np.repeat(range(202), [4] * 201 + [8]), "2 more. The smallest is 0 (3 + 1), and the largest is 201"),
    ],
)
def test_up_to_two_hundred_classes_are_all_named(tmp_path, load, caplog, labels, ending):
    images = np.random.default_rng(0).integers(0, 256, (len(labels), 4, 4), dtype=np.uint8)
    np.savez(tmp_path / "a.npz", x_train=images, y_train=labels)
    load("a.npz")
    assert ending in caplog.text


def test_copies_of_training_images_are_counted_among_the_classes_in_use(tmp_path, load, warnings):
    train = fill(tmp_path, "train/a", "train/b", "train/c")
    fill(tmp_path, "test/a", "test/b", "test/c")
    assert copied_test_images(load(), DataConfig(source=".")) == 0 and not warnings()
    save(tmp_path / "test" / "a" / "in another format.bmp", train["train/a"][0])
    save(tmp_path / "test" / "b" / "under another label.png", train["train/a"][1])
    save(tmp_path / "test" / "c" / "copy.png", train["train/c"][0])
    dataset = load()
    assert "3 of the 15 test images are copies of training images" in warnings()
    assert copied_test_images(dataset, DataConfig(source=".")) == 3
    assert copied_test_images(dataset, DataConfig(source=".", classes=["a", "b"])) == 2


def test_a_folder_that_cannot_be_read_is_not_passed_over(tmp_path, load, monkeypatch):
    fill(tmp_path, "a", "a/private", "b")
    scandir = os.scandir

    def guarded(path):
        if str(path).endswith("private"):
            raise PermissionError(13, "Permission denied", path)
        return scandir(path)

    monkeypatch.setattr(os, "scandir", guarded)
    with pytest.raises(InputError, match=r"can't read the folder .*private: Permission denied"):
        load()


def test_a_class_without_test_images_is_warned_of(tmp_path, load, warnings):
    fill(tmp_path, "train/a", "train/b", "train/c", "test/a", "test/b")
    load()
    assert "no accuracy covers them: c." in warnings()


def test_an_image_size_too_large_for_disk_and_memory_is_refused_before_any_image_is_scaled(
    tmp_path, load, monkeypatch
):
    fill(tmp_path, "a", "b", count=32)
    monkeypatch.setattr("lode_tune.data.dataset._machine_memory", lambda: 2**31)
    monkeypatch.setattr("lode_tune.data.readers.image_files.fitted", None)
    monkeypatch.setattr("shutil.disk_usage", lambda path: SimpleNamespace(free=2**29))
    with pytest.raises(
        InputError, match=r"at 4096 × 4096 pixels an image, can't be kept .* would take 1\.0 GiB"
    ):
        load(image_size=4096)
    with pytest.raises(InputError, match=r"4096 × 4096 pixels an image, .* would take 21\.\d GiB"):
        load_dataset(DataConfig(source="digits", image_size=4096))


def test_an_allocation_that_fails_is_reported_with_its_size(monkeypatch):
    monkeypatch.setattr("lode_tune.data.sources.resized", lambda *_: np.empty(2**60, np.uint8))
    with pytest.raises(InputError, match=r"doesn't fit .*1\.00 EiB.*data\.image_size"):
        load_dataset(DataConfig(source="digits", image_size=9))
