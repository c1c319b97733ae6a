"""What an example is: an image, or a vector."""

from enum import StrEnum
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray


class Kind(StrEnum):
    """Both are stored with four axes, so that tasks, splits and replay buffers treat them alike."""

    IMAGES = "images"  # N × H × W × C bytes, which are scaled, augmented and normalised on the way in
    VECTORS = "vectors"  # N × 1 × 1 × D floats, which reach the network as they are

    @property
    def dtype(self) -> np.dtype[Any]:
        return np.dtype(np.uint8 if self is Kind.IMAGES else np.float32)

    def described(self, shape: tuple[int, ...]) -> str:
        """Examples of this stored shape, in words."""
        height, width, channels = shape
        if self is Kind.VECTORS:
            return f"vectors of {channels:,} values"
        return f"images of {width} × {height} pixels, {'grey' if channels == 1 else 'in colour'}"

    def stored(self, given: ArrayLike, shape: tuple[int, ...], any_size: bool = False) -> NDArray[Any]:
        """What a user hands to a trained model, in the stored form. ValueError if it is something else."""
        values = np.asarray(given)
        if self is Kind.VECTORS:
            if values.dtype.kind != "f" or values.shape[1:] != shape[2:]:
                raise ValueError(
                    f"expected floats of shape (N, {shape[2]}), not {values.dtype} {values.shape}"
                )
            return as_vectors(values, "the input")
        values = values[..., None] if values.ndim == 3 else values
        fits = values.shape[3:] in ((1,), (3,)) if any_size else values.shape[1:] == shape
        if values.dtype != self.dtype or not fits:
            raise ValueError(
                f"expected uint8 images of shape (N, *{shape}), not {values.dtype} {values.shape}"
            )
        return np.ascontiguousarray(values)


def as_vectors(values: NDArray[Any], name: str, rows: NDArray[Any] | None = None) -> NDArray[np.float32]:
    """N × D floats in the stored form. ValueError names the first that is not finite in 32 bits.

    `rows` are their positions in `name`, if they are only a part of it.
    """
    with np.errstate(over="ignore"):
        vectors = np.ascontiguousarray(values, np.float32)
    finite = np.isfinite(vectors.min(axis=1)) & np.isfinite(vectors.max(axis=1))
    if not finite.all():
        row = int(finite.argmin())
        place = int(np.isfinite(vectors[row]).argmin())
        value, row = values[row, place], row if rows is None else rows[row]
        raise ValueError(
            f"{name} holds {value:g} at [{row}, {place}], counting from 0. Every value must be a finite "
            "number that fits in 32 bits."
        )
    return vectors[:, None, None]
