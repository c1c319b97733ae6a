"""Reads one image file at its full depth, upright, opaque and at a given size."""

import io
import math
import os
import re
import struct
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from PIL import ExifTags, Image, ImageOps, UnidentifiedImageError
from PIL.ImageFile import ImageFile
from PIL.TiffImagePlugin import ImageFileDirectory_v2

from lode_tune.data.dataset import Pixels
from lode_tune.errors import InputError

GREY_MODES = {"1", "L", "LA", "I", "I;16", "I;16B", "I;16L", "F"}
BACKGROUNDS = {"white": 255, "black": 0, "grey": 128}  # in order of preference
# A background hides an image if no more than this share of it differs by this many levels.
VISIBLE_SHARE, VISIBLE_CONTRAST = 0.1, 32
_UNSIGNED, _SIGNED, _FLOAT = 1, 2, 3  # a TIFF's sample formats
# libtiff gives a compressed file's values in the machine's byte order, but Pillow swaps these once more.
_NATIVE_LAYOUTS = {"I;16BS": "I;16NS", "I;32BS": "I;32NS", "F;32BF": "F;32NF"}
_OTHER_BYTE_ORDER = {"B": "L", "L": "B", "N": "B" if sys.byteorder == "little" else "L"}
# By the value of EXIF's orientation. Any other value leaves an image as it is stored, as viewers do.
_TURNS = {
    2: Image.Transpose.FLIP_LEFT_RIGHT,
    3: Image.Transpose.ROTATE_180,
    4: Image.Transpose.FLIP_TOP_BOTTOM,
    5: Image.Transpose.TRANSPOSE,
    6: Image.Transpose.ROTATE_270,
    7: Image.Transpose.TRANSVERSE,
    8: Image.Transpose.ROTATE_90,
}
_SIDEWAYS = (5, 6, 7, 8)
# What may lie behind an image's name, by how it begins.
_OTHER_FORMATS = {
    rb".{4}ftyp(hei[cx]|mif1)": "a HEIC image. Convert it to JPEG or PNG",
    rb".{128}DICM": "a DICOM image. Convert it to PNG or TIFF",
    rb"version https://git-lfs": "only Git LFS's pointer to the image. Fetch that with git lfs pull",
}


@dataclass(frozen=True, slots=True)
class Packed:
    """An image file's bytes within a larger file that is open."""

    place: str  # for messages
    descriptor: int
    offset: int
    size: int

    def __str__(self) -> str:
        return self.place

    def read_bytes(self) -> bytes:
        return os.pread(self.descriptor, self.size, self.offset)


class _UnsupportedError(Exception):
    """The file may be whole, but holds what can't be trained on."""


@contextmanager
def opened(path: Path | Packed) -> Iterator[ImageFile]:
    """Open an image. Whatever goes wrong in decoding it becomes an error that names the file."""
    try:
        with _open(path) as image:
            yield image
    except _UnsupportedError as error:
        raise InputError(f"can't use {path}: {error}.") from None
    except (OSError, SyntaxError, ValueError, TypeError, struct.error) as error:
        raise InputError(f"can't decode {path} ({error}). Replace or remove it.") from None


def _open(path: Path | Packed) -> ImageFile:
    try:
        return Image.open(path if isinstance(path, Path) else io.BytesIO(path.read_bytes()))
    except Image.DecompressionBombError:
        limit = 2 * (Image.MAX_IMAGE_PIXELS or 0)
        raise _UnsupportedError(f"it has more than {limit:,} pixels, the limit. Scale it down") from None
    except UnidentifiedImageError:
        content = path.read_bytes()
    for start, what in _OTHER_FORMATS.items():
        if re.match(start, content, re.DOTALL):
            raise _UnsupportedError(f"it is {what}")
    if samples := _tiff_samples(content):
        raise _UnsupportedError(f"Pillow reads no TIFF of {samples}. Save such data as a .npz")
    raise ValueError("it is no image of a known format")


def _tiff_samples(content: bytes) -> str | None:
    """What the pixels are made of, if this is a TIFF whose directory is whole."""
    if content[:4] not in (b"II*\0", b"MM\0*"):
        return None
    tags, stream = ImageFileDirectory_v2(content[:8]), io.BytesIO(content)
    stream.seek(tags.next)
    tags.load(stream)
    if not (bits := tags.get(ExifTags.Base.BitsPerSample)):
        return None
    kind = "floats" if tags.get(ExifTags.Base.SampleFormat, (_UNSIGNED,))[0] == _FLOAT else "whole numbers"
    return f"{tags.get(ExifTags.Base.SamplesPerPixel, 1)} channel(s) of {bits[0]}-bit {kind}"


def upright(image: Image.Image) -> Image.Image:
    """Pillow's `exif_transpose` also writes the tags anew, and fails on any that has the wrong type."""
    image.load()
    turn = _TURNS.get(_orientation(image))
    return image if turn is None else image.transpose(turn)


def upright_size(image: Image.Image) -> tuple[int, int]:
    """It may load the image, since a PNG's orientation can follow its pixels."""
    if image.width != image.height and _orientation(image) in _SIDEWAYS:
        return image.height, image.width
    return image.size


def _orientation(image: Image.Image) -> Any:
    """From EXIF, or else from XMP."""
    if image.format == "TIFF":
        image.load()  # which turns it, and removes the orientation
    return image.getexif().get(ExifTags.Base.Orientation)


def has_more_frames(image: Image.Image) -> bool:
    # A camera's MPO file is a JPEG with a preview, so nothing of it is lost.
    return image.format != "MPO" and bool(getattr(image, "is_animated", False))


def is_deep_grey(image: Image.Image) -> bool:
    return image.mode.startswith(("I", "F"))


def deep_values(image: ImageFile, path: Path | Packed) -> NDArray[Any] | None:
    """The stored values of a freshly opened image, or None if they are ordinary bytes."""
    if image.format in ("PNG", "TIFF", "PPM") and not image.tile:
        raise ValueError("it holds no pixels")
    sample_format = getattr(image, "tag_v2", {}).get(ExifTags.Base.SampleFormat, (_UNSIGNED,))[0]
    if image.mode == "L" and sample_format == _SIGNED:
        return np.asarray(upright(image)).view(np.int8)
    if not is_deep_grey(image):
        return _deep_colour(image, path)
    if image.format == "TIFF" and image.tile[0].codec_name == "libtiff":
        _set_pixel_layout(image, _NATIVE_LAYOUTS.get(_pixel_layout(image), _pixel_layout(image)))
    values = np.asarray(upright(image))
    if not np.isfinite(values).all():
        raise _UnsupportedError("some of its pixels are not finite numbers")
    # Pillow has no unsigned 32-bit mode, so the upper half of that range comes out negative.
    unsigned = image.format == "TIFF" and image.mode == "I" and sample_format == _UNSIGNED
    return values.view(np.uint32) if unsigned else values


def _deep_colour(image: ImageFile, path: Path | Packed) -> NDArray[Any] | None:
    """Pillow keeps only the high byte of 16-bit colour, which leaves a 10-bit image four levels."""
    if image.format == "PPM" and image.tile[0].codec_name == "ppm" and image.tile[0].args == ("RGB", 65535):
        shape = (image.height, image.width, 3)
        return np.frombuffer(path.read_bytes(), ">u2", math.prod(shape), image.tile[0].offset).reshape(shape)
    if image.format not in ("PNG", "TIFF"):
        return None
    layout, tags = _pixel_layout(image), getattr(image, "tag_v2", {})
    if ";16" not in layout and max(tags.get(ExifTags.Base.BitsPerSample, (8,))) <= 8:
        return None
    if not re.fullmatch(r"RGB[AX]?;16[BLN]", layout) or tags.get(ExifTags.Base.PlanarConfiguration) == 2:
        raise _UnsupportedError("16-bit images must be grey, RGB or RGBA, with their channels interleaved")
    # Told the other byte order, Pillow gives the low byte.
    with _open(path) as again:
        _set_pixel_layout(again, layout[:-1] + _OTHER_BYTE_ORDER[layout[-1]])
        high, low = (np.asarray(upright(each), dtype=np.uint16) for each in (image, again))
    return high * 256 + low


def _pixel_layout(image: Any) -> str:
    """How the file stores a pixel: Pillow's raw mode, which is known until the image is loaded."""
    arguments = image.tile[0].args
    return str(arguments if isinstance(arguments, str) else arguments[0])


def _set_pixel_layout(image: Any, layout: str) -> None:
    image.tile = [
        tile._replace(args=layout if isinstance(tile.args, str) else (layout, *tile.args[1:]))
        for tile in image.tile
    ]


def backgrounds_that_hide(image: Image.Image) -> list[str] | None:
    """The backgrounds on which an image would all but vanish, or None if no part of it is transparent."""
    if not image.has_transparency_data:
        return None
    pixels = np.asarray(image.convert("RGBA"))
    colour, opacity = pixels[..., :3], pixels[..., 3]
    if opacity.min() == 255:
        return None
    subject = colour[opacity > opacity.max() // 2].astype(np.int16)
    return [
        name
        for name, shade in BACKGROUNDS.items()
        if (np.abs(subject - shade) >= VISIBLE_CONTRAST).any(axis=1).sum() <= VISIBLE_SHARE * len(subject)
    ]


def laid_on(image: Image.Image, background: str) -> Image.Image:
    if not image.has_transparency_data:
        return image
    colour = (*[BACKGROUNDS[background]] * 3, 255)
    return Image.alpha_composite(Image.new("RGBA", image.size, colour), image.convert("RGBA"))


def fitted(image: Image.Image, width: int, height: int) -> Pixels:
    """Scale and crop an image to a size, and give its pixels as height × width × channels."""
    if image.size != (width, height):
        image = ImageOps.fit(image, (width, height), Image.Resampling.BICUBIC)
    return np.asarray(image, dtype=np.uint8).reshape(height, width, -1)
