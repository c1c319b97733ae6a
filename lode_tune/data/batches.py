"""Gathers batches of training images, and augments them on the device."""

import warnings
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import torch
from numpy.typing import NDArray
from torch import Tensor

from lode_tune.config.data_fields import DataConfig
from lode_tune.data.kinds import Kind
from lode_tune.data.mapped import Images, MappedImages, piece_slices
from lode_tune.data.model_input import Pretrained
from lode_tune.data.resizing import resized_crop, scaled_and_cropped
from lode_tune.data.stream import Stream

PADDING = 4  # at 32 pixels a side
IMAGES_SHARE_OF_CARD = 0.5
BRIGHTNESS = 63 / 255  # the jitter of the usual CIFAR-100 protocol, which PODNet and PyCIL follow


@dataclass
class Batch:
    rows: Tensor  # positions in the training set
    images: Tensor  # N × C × H × W, augmented and normalised
    labels: Tensor
    # Passed from a method's loss to its later hooks. The replay buffer stores those it has a column for.
    notes: dict[str, Tensor] = field(default_factory=dict)

    def __len__(self) -> int:
        return self.labels.shape[0]


def to_device(array: NDArray[Any], device: torch.device) -> Tensor:
    with warnings.catch_warnings():
        # Ray hands out read-only arrays. They are never written to, so the CPU needs no copy.
        warnings.filterwarnings("ignore", "The given NumPy array is not writable")
        return torch.from_numpy(array).to(device)


def fits_on_device(images: Images, device: torch.device) -> bool:
    if device.type != "cuda":
        return not isinstance(images, MappedImages)
    allowed = torch.cuda.get_per_process_memory_fraction(device)
    room = allowed * torch.cuda.get_device_properties(device).total_memory
    return bool(images.nbytes <= IMAGES_SHARE_OF_CARD * room)


def network_input(pixels: Tensor, model: Pretrained | None, mean: Tensor, deviation: Tensor) -> Tensor:
    """Turn stored N × H × W × C pixels into what a network is given without augmentation."""
    return _normalised(_at_input_size(pixels, model), mean, deviation)


def _at_input_size(pixels: Tensor, model: Pretrained | None) -> Tensor:
    if model is None:
        return pixels
    return scaled_and_cropped(pixels.permute(0, 3, 1, 2).float(), model).permute(0, 2, 3, 1).contiguous()


def _normalised(pixels: Tensor, mean: Tensor, deviation: Tensor) -> Tensor:
    return ((pixels.float() / 255 - mean) / deviation).permute(0, 3, 1, 2)


class TrainingRows:
    """The images lie on the device if they fit. Otherwise they are `streamed` to it, a batch at a time."""

    def __init__(self, stream: Stream, config: DataConfig, generator: torch.Generator) -> None:
        device = generator.device
        self.labels = to_device(stream.train.labels, device)
        self._known_digests = stream.train.known_digests
        self.generator = generator
        self.kind = stream.kind
        assert stream.train.images.dtype == self.kind.dtype, "rows of vectors need Kind.VECTORS"
        self.augment = config.augment not in ("auto", "none") and self.kind is Kind.IMAGES
        self.jitter = self.augment and config.augment == "crop_flip_jitter"
        self.streamed = not fits_on_device(stream.train.images, device)
        self.of_task: Tensor | None = None  # in the domain scenario, the current task's positions
        self.mean, self.deviation = (torch.tensor(values, device=device) for values in stream.normalisation)
        self.input_size = stream.input_shape[1:]
        self._images, self._model, self._resized_crop = (
            stream.train.images,
            stream.pretrained,
            config.augment == "resized_crop",
        )
        self._areas = config.crop_area, 1.0
        _, height, width = stream.image_shape
        self.padding = max(PADDING, min(height, width) // 8) if config.padding == "auto" else config.padding
        self._lines = torch.arange(height, device=device)
        self._columns = torch.arange(width, device=device)
        if not self.streamed:
            _ = self.pixels

    @cached_property
    def pixels(self) -> Tensor:
        """Every training image, on the device. Prefer `gather`, which also works where they don't fit."""
        images, device = self._images, self.generator.device
        if not isinstance(images, MappedImages):
            return to_device(images, device)
        pixels = torch.empty(images.shape, dtype=torch.uint8, device=device)
        for part in piece_slices(images):
            pixels[part] = torch.from_numpy(images[part])
        return pixels

    @cached_property
    def groups(self) -> Tensor:
        """A number for each image, which identical images share."""
        return to_device(self._known_digests(), self.generator.device)

    def gather(self, rows: Tensor) -> Tensor:
        """The stored N × H × W × C pixels at these positions."""
        if self.streamed:
            return to_device(self._images[rows.cpu().numpy()], rows.device)
        return self.pixels.index_select(0, rows)

    def batch(self, rows: Tensor, augment: bool = True) -> Batch:
        labels = self.labels.index_select(0, rows)
        if not (augment and self.augment):
            return Batch(rows, self.unaugmented(self.gather(rows)), labels)
        pixels = self._random_part(rows) if self._resized_crop else self._crop_flip(rows)
        return Batch(
            rows, self.normalise(self.brightened(pixels, BRIGHTNESS) if self.jitter else pixels), labels
        )

    def unaugmented(self, stored: Tensor) -> Tensor:
        """A network's input for stored images or vectors."""
        if self.kind is Kind.VECTORS:
            return stored.permute(0, 3, 1, 2)
        return network_input(stored, self._model, self.mean, self.deviation)

    def brightened(self, pixels: Tensor, strength: float) -> Tensor:
        """Scale each image's pixels by 1 ± `strength` at random."""
        chance = torch.rand(len(pixels), 1, 1, 1, generator=self.generator, device=pixels.device)
        return (pixels * (1 + strength * (2 * chance - 1))).clamp(0, 255)

    def normalise(self, pixels: Tensor) -> Tensor:
        """Turn N × H × W × C pixels of 0 to 255 into a network's input, laid out with channels last."""
        return _normalised(pixels, self.mean, self.deviation)

    def of_classes(self, classes: range) -> Tensor:
        """The positions of these classes' images. It waits for the device, so don't call it in a step.

        In the domain scenario every domain has these classes, and only the current task's images count.
        """
        chosen = (self.labels >= classes.start) & (self.labels < classes.stop)
        return chosen.nonzero().flatten() if self.of_task is None else self.of_task[chosen[self.of_task]]

    def _random_part(self, rows: Tensor) -> Tensor:
        chances = torch.rand(5, len(rows), generator=self.generator, device=rows.device)
        mode = self._model.record.interpolation if self._model else "bilinear"
        parts = resized_crop(
            self.gather(rows).permute(0, 3, 1, 2).float(), chances, self.input_size, self._areas, mode
        )
        return parts.clamp_(0, 255).permute(0, 2, 3, 1).contiguous()

    def _crop_flip(self, rows: Tensor) -> Tensor:
        """Pad, crop and flip in one gather. Whatever falls outside the image is black."""
        pixels = self.gather(rows) if self.streamed else self.pixels
        places = torch.arange(len(rows), device=rows.device) if self.streamed else rows
        _, height, width, channels = pixels.shape
        size = (len(rows), 1)
        down, right = torch.randint(
            -self.padding, self.padding + 1, (2, *size), generator=self.generator, device=rows.device
        )
        flipped = torch.rand(size, generator=self.generator, device=rows.device) < 0.5
        lines = (self._lines + down)[:, :, None]
        columns = (torch.where(flipped, width - 1 - self._columns, self._columns) + right)[:, None, :]
        inside = (lines >= 0) & (lines < height) & (columns >= 0) & (columns < width)
        sources = (places[:, None, None] * height + lines) * width + columns
        gathered = pixels.view(-1, channels).index_select(0, (sources * inside).flatten())
        return _at_input_size(
            gathered.view(len(rows), height, width, channels).mul(inside[..., None]), self._model
        )
