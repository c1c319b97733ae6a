"""Maps stored pixel values of any depth to 0 to 255, by one range for the whole data set."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from lode_tune.data.dataset import Pixels

FEW_LEVELS = 32  # with fewer of the 256 levels than this, an image has lost much of its detail
# How many times brighter one split's brightest pixel may be than the other's. Two bits make a factor of 4.
WARNED_PEAK_RATIO = 1.5
REFUSED_PEAK_RATIO = 3


@dataclass(frozen=True)
class PixelRange:
    black: float
    white: float

    @property
    def step(self) -> float:
        """How far apart two neighbouring levels are, in stored values."""
        return (self.white - self.black) / 255

    def level(self, value: float) -> float:
        """Where a stored value falls on the scale of 0 to 255, before rounding and clipping."""
        return (value - self.black) / self.step

    def to_bytes(self, values: NDArray[Any]) -> Pixels:
        """Values beyond the range are clipped."""
        wide_integers = values.dtype.kind in "iu" and values.dtype.itemsize > 2
        levels: NDArray[Any] = values.astype(np.float64 if wide_integers else np.float32)
        levels -= self.black
        levels *= 255 / (self.white - self.black)
        # Only images of a class that is left out can still hold a NaN here.
        np.nan_to_num(levels, copy=False)
        np.rint(levels.clip(0, 255, out=levels), out=levels)
        return levels.astype(np.uint8)

    def described(self, low: float, high: float) -> str:
        return (
            f"the training pixels run from {low:.10g} to {high:.6g}; "
            f"{self.black:.10g} is read as black and {self.white:.10g} as white"
        )


def choose_range(low: float, high: float, whole: bool) -> PixelRange:
    """The range for training pixels from `low` to `high`; `whole` says that all are whole numbers.

    It is 0 to 1, or the smallest bit depth from 8 up that holds them. Values that are negative, or that
    would keep only a few levels in that range, are stretched from the lowest to the highest instead.
    """
    if not whole and high <= 1.001:
        usual = PixelRange(0, 1)
    else:
        usual = PixelRange(0, 2 ** max(8, math.floor(max(high, 0) + 0.499).bit_length()) - 1)
    lossless = whole and usual.white == 255
    cramped = not lossless and high - low < FEW_LEVELS * usual.step
    return PixelRange(low, high) if high > low and (low < 0 or cramped) else usual


def compare_peaks(scale: PixelRange, train: float, test: float, test_name: str) -> str | None:
    """A warning if the splits' brightest values suggest two scales. A wide gap raises ValueError."""
    dimmer, brighter = sorted(max(scale.level(peak), 0.1) for peak in (train, test))
    if brighter <= WARNED_PEAK_RATIO * dimmer:
        return None
    problem = (
        f"the brightest pixel is {train:.6g} in the training images but {test:.6g} in {test_name}. Pixels "
        "must be scaled alike in both splits. If they are, give the values of black and white in "
        "data.pixel_range."
    )
    if brighter > REFUSED_PEAK_RATIO * dimmer:
        raise ValueError(problem)
    return problem
