"""Brings images of any size to one size, without changing what a pretrained model sees of them."""

from collections.abc import Collection
from dataclasses import dataclass
from typing import Self

import numpy as np
from PIL import Image

from lode_tune.data.dataset import Pixels
from lode_tune.data.model_input import Pretrained, margin_before
from lode_tune.errors import InputError


@dataclass(frozen=True)
class ModelCanvas:
    """Each image is scaled as the model's transform scales it, and laid on a canvas that needs no scaling.

    What is left of the transform is its crop, and the image lies so that this cuts out the same pixels.
    """

    model: Pretrained
    height: int
    width: int

    @classmethod
    def needed_for(cls, model: Pretrained, sizes: Collection[tuple[int, int]]) -> Self | None:
        """`sizes` are widths and heights. Small images of one size need no canvas."""
        shapes = {(height, width) for width, height in sizes}
        if len(shapes) == 1 and np.less_equal(list(shapes), model.scaled_size).any():
            return None
        # With a crop above 1, the model sees more of the longer side than the scaled size holds.
        seen = np.minimum(np.max([model.size_for(*each) for each in shapes], axis=0), model.record.input_size)
        height, width = np.maximum(seen, model.scaled_size).tolist()
        if model.size_for(height, width) != (height, width):
            raise InputError(
                f"model.crop: with a crop of {model.record.crop:g}, wide and tall images can't be stored at "
                "one size without losing parts that the model would see. Set it to 1."
            )
        return cls(model, height, width)

    @property
    def needs_colour(self) -> bool:
        return self.model.record.crop_mode == "border"

    def holding(self, image: Image.Image) -> Pixels:
        record = self.model.record
        height, width = self.model.size_for(image.height, image.width)
        top, left = (
            margin_before(have, want) - margin_before(room, want)
            for have, room, want in zip(
                (height, width), (self.height, self.width), record.input_size, strict=True
            )
        )
        border = tuple(round(255 * mean) for mean in record.mean) if self.needs_colour else 0
        canvas = Image.new(image.mode, (self.width, self.height), border)
        canvas.paste(
            image.resize((width, height), Image.Resampling[record.interpolation.upper()]), (left, top)
        )
        return np.asarray(canvas).reshape(self.height, self.width, -1)
