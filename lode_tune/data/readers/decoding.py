"""Decodes image files to 8-bit pixels of one size. The training images decide how."""

import hashlib
import logging
import math
import statistics
from collections import Counter, defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from PIL import Image
from PIL.ImageFile import ImageFile

from lode_tune.config.data_fields import DataConfig
from lode_tune.data.dataset import Pixels
from lode_tune.data.mapped import Images, pieces
from lode_tune.data.model_input import Pretrained
from lode_tune.data.readers import image_files
from lode_tune.data.readers.cache import Decoded, Note, cached, filled, on_all_cores
from lode_tune.data.readers.image_files import BACKGROUNDS, Packed, backgrounds_that_hide, laid_on
from lode_tune.data.readers.model_canvas import ModelCanvas
from lode_tune.data.readers.pixel_range import FEW_LEVELS, PixelRange, choose_range, compare_peaks
from lode_tune.errors import InputError

log = logging.getLogger(__name__)

SIXTEEN_BITS = PixelRange(0, 65535)

_LOSSES = {
    "frames": "have several frames or pages, of which only the first is used",
    "levels": f"keep fewer than {FEW_LEVELS} of their levels in this range; data.pixel_range sets another",
    "hidden": "can hardly be seen on this background; data.background sets another",
}


@dataclass
class _Survey:
    """What a first pass over the training images of the classes in use finds."""

    # The first three are about images of over 8 bits.
    low: float = math.inf
    high: float = -math.inf
    whole: bool = True
    transparent: int = 0
    hidden: Counter[str] = field(default_factory=Counter)  # how many images each background hides

    @property
    def has_deep_images(self) -> bool:
        return self.low <= self.high


def resized(images: Images, side: int, what: str) -> Images:
    if images.shape[1:3] == (side, side):
        return images
    shape = (len(images), side, side, images.shape[3])

    def image_at(index: int) -> Pixels:
        image = images[index]
        return image_files.fitted(Image.fromarray(image[..., 0] if shape[3] == 1 else image), side, side)

    digest = hashlib.sha256()
    for piece in pieces(images):
        digest.update(np.ascontiguousarray(piece).data)
    key = digest.digest(), images.shape, side
    return cached(key, lambda file: Decoded(filled(what, shape, image_at, file), [])).pixels


def decoded_once(
    source: Path,
    content: bytes,
    train_size: int,
    config: DataConfig,
    pretrained: Pretrained | None,
    decode: Callable[[Path], Decoded],
    place_of: Callable[[int], object],
) -> Images:
    """What `decode` gives, or gave before for this `content`, which is a digest of the images' files."""
    options = (
        train_size,
        config.image_size,
        pretrained and (pretrained.record.model_dump(exclude={"weights"}), pretrained.rounds_sides),
        config.pixel_range,
        config.background,
    )
    decoded = cached((content, options), decode)
    for level, text, first in decoded.notes:
        log.log(level, "%s: %s%s", source, text, "" if first is None else f" The first is {place_of(first)}.")
    return decoded.pixels


class Decoder:
    """The first `train_size` files are the training images.

    For a `pretrained` model, every image is stored so that the model gets its own input.
    """

    def __init__(
        self,
        source: Path,
        files: Sequence[Path | Packed],
        train_size: int,
        config: DataConfig,
        pretrained: Pretrained | None,
    ) -> None:
        self.source, self.files, self.train_size = source, files, train_size
        self.config, self.pretrained = config, pretrained
        self.notes: list[Note] = []
        self.losses: defaultdict[str, list[int]] = defaultdict(list)
        self.peaks: tuple[list[float], list[float]] = ([], [])  # each image's brightest value, by split
        self.saw_deep_image = False
        self.survey = self._survey()
        self.scale, self.background = self._choose_scale(), self._choose_background()

    def decode(self, file: Path) -> Decoded:
        sizes, grey = self._sizes_and_greyness()
        canvas = ModelCanvas.needed_for(self.pretrained, sizes) if self.pretrained else None
        width, height = (canvas.width, canvas.height) if canvas else self._choose_size(sizes)
        grey = grey and not (canvas and canvas.needs_colour)
        shape = (len(self.files), height, width, 1 if grey else 3)

        def image_at(index: int) -> Pixels:
            with image_files.opened(self.files[index]) as image:
                flat = self._flattened(image, index).convert("L" if grey else "RGB")
                return canvas.holding(flat) if canvas else image_files.fitted(flat, width, height)

        pixels = filled(f"{self.source}, at {width} × {height} pixels an image,", shape, image_at, file)
        self._check_scale()
        for kind, indices in sorted(self.losses.items()):
            self.notes.append((logging.WARNING, f"{len(indices):,} image(s) {_LOSSES[kind]}.", min(indices)))
        return Decoded(pixels, self.notes)

    def _survey(self) -> _Survey:
        """An 8-bit image without transparency needs only its header read."""
        survey = _Survey()
        for path in self.files[: self.train_size]:
            with image_files.opened(path) as image:
                values = image_files.deep_values(image, path)
                if values is not None:
                    colour = _without_opacity(values)
                    survey.low = min(survey.low, float(colour.min()))
                    survey.high = max(survey.high, float(colour.max()))
                    fractions = colour.dtype.kind == "f" and (colour.max() <= 1 or (colour % 1).any())
                    survey.whole &= not fractions
                elif (hiding := backgrounds_that_hide(image)) is not None:
                    survey.transparent += 1
                    survey.hidden.update(hiding)
        return survey

    def _sizes_and_greyness(self) -> tuple[list[tuple[int, int]], bool]:
        """Of the training images. A pretrained model's input doesn't depend on these, so there all count."""
        found: dict[int, tuple[tuple[int, int], bool]] = {}

        def look(index: int) -> None:
            with image_files.opened(self.files[index]) as image:
                found[index] = image_files.upright_size(image), image.mode in image_files.GREY_MODES

        on_all_cores("Measuring", len(self.files) if self.pretrained else self.train_size, look)
        return [size for size, _ in found.values()], all(grey for _, grey in found.values())

    def _choose_size(self, sizes: list[tuple[int, int]]) -> tuple[int, int]:
        if side := self.config.image_size:
            return side, side
        # The commonest size would be any odd one, such as a thumbnail's, where nearly all differ.
        width, height = map(statistics.median_low, zip(*sizes, strict=True))
        if (count := len(set(sizes))) > 1:
            mixed = (
                f"the training images have {count:,} sizes. All are scaled and cropped to the median "
                f"width and height, {width} × {height}; data.image_size picks another size."
            )
            self.notes.append((logging.WARNING, mixed, None))
        return width, height

    def _choose_scale(self) -> PixelRange:
        survey, scale = self.survey, SIXTEEN_BITS
        if self.config.pixel_range != "auto":
            scale = PixelRange(*self.config.pixel_range)
        elif survey.has_deep_images:
            scale = choose_range(survey.low, survey.high, survey.whole)
        text = "the training images have 8 bits a channel, from 0 for black to 255 for white."
        if survey.has_deep_images:
            text = f"in the images of over 8 bits, {scale.described(survey.low, survey.high)}."
        self.notes.append((logging.INFO, text, None))
        return scale

    def _choose_background(self) -> str:
        background: str = self.config.background
        if background == "auto":
            background = min(BACKGROUNDS, key=lambda name: self.survey.hidden[name])
        if self.survey.transparent:
            self.notes.append((logging.INFO, f"transparent images are laid on {background}.", None))
        return background

    def _flattened(self, image: ImageFile, index: int) -> Image.Image:
        """The image upright, 8 bits deep and opaque. What it loses on the way is noted."""
        values = image_files.deep_values(image, self.files[index])
        flat = image_files.upright(image) if values is None else self._eight_bits(values)
        self._note_losses(image, values, flat, index)
        return laid_on(flat, self.background)

    def _eight_bits(self, values: NDArray[Any]) -> Image.Image:
        if values.ndim == 2:
            return Image.fromarray(self.scale.to_bytes(values))
        pixels = (values >> 8).astype(np.uint8)  # right for opacity, and for colour that fills its 16 bits
        if self.scale != SIXTEEN_BITS:
            pixels[..., :3] = self.scale.to_bytes(values[..., :3])
        return Image.fromarray(pixels)

    def _note_losses(
        self, image: Image.Image, values: NDArray[Any] | None, flat: Image.Image, index: int
    ) -> None:
        if image_files.has_more_frames(image):
            self.losses["frames"].append(index)
        if self.config.background == "auto" and self.background in (backgrounds_that_hide(flat) or []):
            self.losses["hidden"].append(index)
        peaks = self.peaks[index >= self.train_size]
        if values is None:
            # An 8-bit image counts as reaching white, so that deep images in the other split meet a scale.
            peaks.append(self.scale.white)
            return
        self.saw_deep_image = True
        colour = _without_opacity(values)
        peaks.append(float(colour.max()))
        levels = np.count_nonzero(np.bincount(_without_opacity(np.asarray(flat)).ravel()))
        if self.config.pixel_range == "auto" and levels < FEW_LEVELS and len(np.unique(colour)) > 2 * levels:
            self.losses["levels"].append(index)

    def _check_scale(self) -> None:
        chosen = self.config.pixel_range != "auto"
        if chosen and not self.saw_deep_image:
            raise InputError(
                f"data.pixel_range is for images of over 8 bits, and {self.source} has none. Remove it."
            )
        if chosen or not self.saw_deep_image or not all(self.peaks):
            return
        train, test = map(max, self.peaks)
        try:
            problem = compare_peaks(self.scale, train, test, "the test images")
        except ValueError as error:
            raise InputError(f"{self.source}: {error}") from None
        if problem:
            self.notes.append((logging.WARNING, problem, None))


def _without_opacity(values: NDArray[Any]) -> NDArray[Any]:
    return values if values.ndim == 2 else values[..., :3]
