"""Images of several sizes and orientations are stored at one size, and a model still gets its own input."""

import struct

import numpy as np
import pytest
import timm
import torch
from PIL import Image, PngImagePlugin

from lode_tune import InputError
from lode_tune.config.data_fields import DataConfig
from lode_tune.config.evidence import PretrainedRecord
from lode_tune.data.model_input import Pretrained
from lode_tune.data.resizing import scaled_and_cropped
from lode_tune.data.sources import load_dataset
from tests.data.images import save

MEAN = [0.2, 0.5, 0.7]
WIDE = [(49, 100), (20, 23), (64, 64), (37, 90)]
SHAPES = {  # two training images, and then two test images
    "mixed": [(49, 100), (91, 40), (12, 17), (64, 65)],
    "one large size": [(61, 100)] * 4,
    "small, and others in the test split": [(12, 12), (12, 12), (49, 100), (30, 14)],
}


def noise(shape, seed, channels=3):
    return np.random.default_rng(seed).integers(0, 256, (*shape, channels), dtype=np.uint8)


def largest_difference_from_timm(folder, shapes, mode, crop, scaling="bicubic", size=(32, 32), grey=0):
    """The first `grey` images are grey."""
    files = [
        save(folder / f"{place}/0.png", noise(shapes[n], n, 1 if n < grey else 3))
        for n, place in enumerate(["train/a", "train/b", "test/a", "test/b"])
    ]
    record = PretrainedRecord(
        weights="",
        input_size=list(size),
        crop=crop,
        crop_mode=mode,
        interpolation=scaling,
        mean=MEAN,
        std=MEAN,
    )
    model = Pretrained("", {}, 0, record, rounds_sides=mode == "border" or size[0] != size[1])
    dataset = load_dataset(DataConfig(source=str(folder)), model)
    stored = torch.tensor(np.concatenate([dataset.train.images, dataset.test.images]))
    transform = timm.data.create_transform(
        (3, *size), interpolation=scaling, crop_pct=crop, crop_mode=mode, mean=MEAN, normalize=False
    )
    theirs = torch.stack([transform(Image.open(file).convert("RGB")) for file in files])
    return (scaled_and_cropped(stored.permute(0, 3, 1, 2).float(), model) - theirs).abs().max()


@pytest.mark.parametrize("mode", ["center", "squash", "border"])
@pytest.mark.parametrize("shapes", SHAPES)
def test_a_model_sees_exactly_what_timms_transform_gives(tmp_path, mode, shapes):
    for options in (
        {"crop": 1},
        {"crop": 0.9},
        {"crop": 0.9, "scaling": "bilinear"},
        {"crop": 0.875, "size": (24, 40)},
        {"crop": 0.95, "grey": 2},
        {"crop": 0.95, "grey": 4},
    ):
        assert largest_difference_from_timm(tmp_path, SHAPES[shapes], mode, **options) == 0


@pytest.mark.parametrize("mode", ["center", "squash", "border"])
def test_a_crop_above_one_shows_more_of_the_longer_side(tmp_path, mode):
    assert largest_difference_from_timm(tmp_path, WIDE, mode, 1.15) == 0


def test_a_crop_above_one_is_refused_where_one_size_would_lose_what_it_shows(tmp_path):
    with pytest.raises(InputError, match=r"model\.crop: .* wide and tall images"):
        largest_difference_from_timm(tmp_path, SHAPES["mixed"], "center", 1.15)


def test_two_thumbnails_do_not_decide_the_size_of_all(tmp_path, load):
    for number, shape in enumerate([(4, 4), (4, 4), *((20 + n, 40 - n) for n in range(7))]):
        save(tmp_path / "ab"[number % 2] / f"{number}.png", noise(shape, number))
    assert load().train.images.shape[1:3] == (22, 36)


def exif(*entries):
    """Each entry is a tag, a type, a count and four bytes."""
    body = b"".join(struct.pack("<HHI4s", *entry) for entry in entries)
    return b"Exif\0\0II*\0" + struct.pack("<IH", 8, len(entries)) + body + bytes(4)


def xmp(suffix, orientation):
    packet = f'<x:xmpmeta><rdf:Description tiff:Orientation="{orientation}"/></x:xmpmeta>'
    info = PngImagePlugin.PngInfo()
    info.add_itxt("XML:com.adobe.xmp", packet)
    return {"png": {"pnginfo": info}, "tif": {"tiffinfo": {700: packet.encode()}}}.get(
        suffix, {"xmp": packet.encode()}
    )


def stored_and_loaded(folder, load, suffix, options):
    """One file's pixels as they are stored, and as they are loaded."""
    for number, place in enumerate(["train/a", "train/b", "test/a", "test/b"]):
        (folder / place).mkdir(parents=True)
        Image.fromarray(noise((8, 24), number)).save(folder / place / f"0.{suffix}", **options)
    Image.fromarray(noise((8, 24), 0)).save(plain := folder / f"plain.{suffix}")
    return np.asarray(Image.open(plain)), load().train.images[0]


UPRIGHT = {
    1: lambda x: x,
    2: np.fliplr,
    3: lambda x: np.rot90(x, 2),
    4: np.flipud,
    5: lambda x: x.swapaxes(0, 1),
    6: lambda x: np.rot90(x, -1),
    7: lambda x: np.rot90(x, 2).swapaxes(0, 1),
    8: np.rot90,
}


@pytest.mark.parametrize("orientation", UPRIGHT)
@pytest.mark.parametrize("suffix", ["jpg", "png", "webp", "tif"])
@pytest.mark.parametrize("place", ["exif", "xmp"])
def test_an_image_is_turned_upright_and_kept_whole(tmp_path, load, place, suffix, orientation):
    tags = {"exif": exif((274, 3, 1, bytes([orientation])))}
    stored, loaded = stored_and_loaded(
        tmp_path, load, suffix, tags if place == "exif" else xmp(suffix, orientation)
    )
    assert np.array_equal(loaded, UPRIGHT[orientation](stored))


@pytest.mark.parametrize("suffix", ["jpg", "png", "webp"])
@pytest.mark.parametrize(
    ("entries", "orientation"),
    [
        ([(274, 2, 4, b"top")], 1),
        ([(274, 7, 1, b"\6")], 1),
        ([(274, 3, 1, b"\11")], 1),
        ([(274, 4, 1, b"\6")], 6),
        ([(274, 3, 1, b"\6"), (282, 2, 3, b"72")], 6),
        ([(274, 3, 1, b"\6"), (296, 2, 3, b"in")], 6),
        ([(271, 11, 1, b"\1"), (274, 3, 1, b"\6")], 6),
    ],
)
def test_a_tag_of_the_wrong_type_is_passed_over(tmp_path, load, suffix, entries, orientation):
    stored, loaded = stored_and_loaded(tmp_path, load, suffix, {"exif": exif(*entries)})
    assert np.array_equal(loaded, UPRIGHT[orientation](stored))
