"""Images that stay in a file, so that a data set may be larger than the machine's memory."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

PIECE_BYTES = 1 << 24


@dataclass(frozen=True, eq=False)
class MappedImages:
    """Some of the images in a file of raw pixels. It is indexed like an array, and pickled as a path."""

    path: Path  # whose name stands for its content
    image_shape: tuple[int, ...]
    positions: NDArray[np.int64]

    dtype = np.dtype(np.uint8)

    @property
    def shape(self) -> tuple[int, ...]:
        return len(self), *self.image_shape

    @property
    def nbytes(self) -> int:
        return math.prod(self.shape)

    def __len__(self) -> int:
        return len(self.positions)

    def __getitem__(self, index: Any) -> NDArray[np.uint8]:
        images: NDArray[np.uint8] = self._file[self.positions[index]]
        return images

    def __iter__(self) -> Iterator[NDArray[np.uint8]]:
        return (self._file[position] for position in self.positions)

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name != "_file"}

    def subset(self, chosen: Any) -> Self:
        """What indexing gives, but with no pixel read."""
        return replace(self, positions=self.positions[chosen])

    @cached_property
    def _file(self) -> NDArray[np.uint8]:
        return np.asarray(np.memmap(self.path, np.uint8, "r")).reshape(-1, *self.image_shape)


# They may be vectors instead, which are never mapped. See `Kind`.
Images = NDArray[Any] | MappedImages


def piece_slices(images: Images) -> list[slice]:
    """Consecutive parts that are small enough to be held at once."""
    step = max(1, PIECE_BYTES // math.prod(images.shape[1:]))
    return [slice(start, start + step) for start in range(0, len(images), step)]


def pieces(images: Images) -> Iterator[NDArray[Any]]:
    return (images[part] for part in piece_slices(images))
