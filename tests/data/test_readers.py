"""Data as it comes."""

import zipfile

import numpy as np
import pytest
import torch
from PIL import Image

from lode_tune import InputError
from lode_tune.config.data_fields import DataConfig
from lode_tune.data.sources import load_dataset
from lode_tune.data.stream import final_stream, search_stream
from tests.support import patterns, small_stream, training_rows

IMAGES, LABELS = patterns(classes=4, rows=8)


def load(source, **fields):
    return load_dataset(DataConfig(source=str(source), **fields))


@pytest.fixture
def npz(tmp_path):
    def saved(**arrays):
        np.savez(tmp_path / "data.npz", **{"x_train": IMAGES, "y_train": LABELS} | arrays)
        return load(tmp_path / "data.npz")

    return saved


LAYOUTS = {
    "channels first": {"x_train": IMAGES.transpose(0, 3, 1, 2)},
    "no channel axis": {"x_train": IMAGES[..., 0]},
    "fractions": {"x_train": (IMAGES / 255).astype(np.float32)},
    "floats to 255": {"x_train": IMAGES.astype(float)},
    "a column of labels": {"y_train": LABELS[:, None]},
    "labels from 7": {"y_train": 2 * LABELS + 7},
    "names": {"y_train": np.array(["ant", "bee", "cat", "dog"])[LABELS]},
    "numbers as text": {"y_train": (LABELS + 8).astype(str)},
}


@pytest.mark.parametrize("layout", LAYOUTS)
def test_an_arrays_layout_changes_nothing(npz, layout):
    clean, other = npz(), npz(**LAYOUTS[layout])
    assert np.bincount(other.test.labels).tolist() == [2] * 4
    for ours, theirs in ((clean.train, other.train), (clean.test, other.test)):
        assert np.array_equal(ours.images, theirs.images) and np.array_equal(ours.labels, theirs.labels)


@pytest.mark.parametrize(
    ("arrays", "expected"),
    [
        ({"y_train": LABELS.astype(object)}, "never unpickled"),
        ({"y_train": LABELS[:-1]}, "32 images but y_train has 31"),
        ({"y_train": LABELS / 2}, "whole numbers"),
        ({"x_train": IMAGES / 100 - 1}, "before normalising"),
        ({"x_train": IMAGES * np.nan}, "runs from nan"),
        ({"x_test": IMAGES}, "no y_test"),
        ({"x_test": IMAGES / 255, "y_test": LABELS}, "alike in both splits"),
        ({"x_test": IMAGES, "y_test": LABELS + 1}, "which y_train lacks"),
    ],
)
def test_arrays_that_could_mislead_are_refused(npz, arrays, expected):
    with pytest.raises(InputError, match=expected):
        npz(**arrays)


def test_data_too_large_for_memory_is_refused_from_its_header(tmp_path):
    with zipfile.ZipFile(tmp_path / "huge.npz", "w") as archive, archive.open("x_train.npy", "w") as file:
        header = {"descr": "|u1", "fortran_order": False, "shape": (10**9, 224, 224, 3)}
        np.lib.format.write_array_header_1_0(file, header)
    with pytest.raises(InputError, match="a third of this machine's memory"):
        load(tmp_path / "huge.npz")


def picture(path, shade, mode="RGB", side=8):
    path.parent.mkdir(parents=True, exist_ok=True)
    Image.new("RGB", (side, side), (shade,) * 3).convert(mode, palette=Image.Palette.ADAPTIVE).save(path)


def shades(rows):
    return [sorted(rows.images[rows.labels == label, 0, 0, 0].tolist()) for label in np.unique(rows.labels)]


def test_an_untidy_folder(tmp_path):
    for name, shade in (("café, noir", 10), ("zebra", 200)):
        folder = tmp_path / "train" / name
        for file, mode, side in (
            ("a.PNG", "RGB", 8),
            ("b.png", "L", 8),
            ("c.png", "RGBA", 13),
            ("d.png", "P", 8),
        ):
            picture(folder / file, shade, mode, side)
        picture(tmp_path / "val" / name / "e.BMP", shade + 1, side=20)
        (folder / ".DS_Store").write_text("litter")
        picture(tmp_path / "train" / "__MACOSX" / name / "._a.png", 0)
    dataset = load(tmp_path)
    assert dataset.classes == ("café, noir", "zebra") and dataset.train.images.shape == (8, 8, 8, 3)
    assert (shades(dataset.train), shades(dataset.test)) == ([[10] * 4, [200] * 4], [[11], [201]])


def test_a_folder_is_decoded_once_and_again_when_it_changes(tmp_path, monkeypatch):
    for number in range(16):
        picture(tmp_path / "ab"[number < 4] / f"{number}.png", 100 + number)
    first = load(tmp_path)
    assert np.bincount(first.test.labels).tolist() == [3, 1]
    with monkeypatch.context() as patch:
        patch.setattr("lode_tune.data.readers.listed.Decoder", None)
        assert load(tmp_path).fingerprint == first.fingerprint
    picture(tmp_path / "b" / "0.png", 7)
    assert load(tmp_path).fingerprint != first.fingerprint
    (tmp_path / "b" / "0.png").write_text("no image")
    with pytest.raises(InputError, match=r"can't decode .*0\.png"):
        load(tmp_path)


def test_tiny_imagenet_in_its_official_layout(tmp_path):
    root = tmp_path / "tiny-imagenet-200"
    for number, name in enumerate(["n02", "n01"]):
        picture(root / "train" / name / "images" / f"{name}_0.JPEG", 200 - 100 * number)
        picture(root / "val" / "images" / f"val_{number}.JPEG", 200 - 100 * number, "L")
        (root / "train" / name / f"{name}_boxes.txt").write_text("boxes")
    picture(root / "test" / "images" / "test_0.JPEG", 0)
    (root / "val" / "val_annotations.txt").write_text(
        "val_0.JPEG\tn02\t0\t0\t7\t7\nval_1.JPEG\tn01\t0\t0\t7\t7\n"
    )
    dataset = load("tiny-imagenet", root=str(tmp_path))
    assert dataset.classes == ("n01", "n02") and shades(dataset.train) == shades(dataset.test) == [
        [100],
        [200],
    ]


def test_the_validation_split_is_stratified_seeded_and_apart():
    digits = load("digits")
    first, again, other = (
        search_stream(digits, DataConfig(source="digits", validation=0.2, split_seed=seed))
        for seed in (0, 0, 1)
    )
    assert np.array_equal(first.scored.images, again.scored.images)
    assert not np.array_equal(first.scored.images, other.scored.images)
    assert np.array_equal(np.bincount(first.scored.labels), np.rint(0.2 * np.bincount(digits.train.labels)))
    parts = [image.tobytes() for rows in (first.train, first.scored) for image in rows.images]
    assert sorted(parts) == sorted(image.tobytes() for image in digits.train.images)


@pytest.mark.parametrize("order", ["natural", 3, [9, 8, 7, 6, 5, 4, 3, 2, 1, 0]])
def test_uneven_tasks_in_any_class_order_keep_each_rows_class(order):
    digits = load("digits")
    stream = final_stream(digits, DataConfig(source="digits", tasks=3, class_order=order))
    assert stream.tasks == (range(4), range(4, 7), range(7, 10))
    assert [int(stream.classes[label]) for label in stream.scored.labels] == digits.test.labels.tolist()
    assert (stream.classes == digits.classes) == (order == "natural")


def test_augmentation_is_a_crop_of_the_padded_image_or_its_mirror():
    stream = small_stream(channels=3)
    data = training_rows(stream, "crop_flip")
    padded = np.pad(stream.train.images[5], ((4, 4), (4, 4), (0, 0)))
    crops = [padded[y : y + 8, x : x + 8][:, ::way] for y in range(9) for x in range(9) for way in (1, -1)]
    expected = data.normalise(torch.from_numpy(np.stack(crops)))
    drawn = data.batch(torch.full((3000,), 5)).images
    assert {image.numpy().tobytes() for image in drawn} == {image.numpy().tobytes() for image in expected}
