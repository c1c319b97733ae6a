"""Brings a batch of N × C × H × W floats to another size, on its device."""

import math

import torch
import torch.nn.functional as F
from torch import Tensor

from lode_tune.data.model_input import COLOURS, Pretrained, margin_before


def scaled_and_cropped(pixels: Tensor, model: Pretrained) -> Tensor:
    """The model's evaluation transform, as timm does it with Pillow. Pixels run from 0 to 255."""
    wanted, size = model.record, model.size_for(*pixels.shape[2:])
    # Pillow enlarges the width first, and rounds to bytes after each direction.
    for step in ((pixels.shape[2], size[1]), size):
        if step != pixels.shape[2:]:
            pixels = (
                F.interpolate(pixels, step, mode=wanted.interpolation, antialias=True).round_().clamp_(0, 255)
            )
    margins = []
    for have, want in zip(reversed(size), reversed(wanted.input_size), strict=True):
        before = margin_before(have, want)
        margins += [before, want - have - before]
    pixels = pixels.expand(-1, COLOURS, -1, -1)
    if wanted.crop_mode == "border":  # its margins have the mean colour
        planes = zip(pixels.split(1, dim=1), wanted.mean, strict=True)
        return torch.cat([F.pad(plane, margins, value=round(255 * mean)) for plane, mean in planes], dim=1)
    return F.pad(pixels, margins)


def resized_crop(
    images: Tensor, chances: Tensor, size: tuple[int, ...], areas: tuple[float, float], mode: str = "bilinear"
) -> Tensor:
    """A random part of each image at `size`, mirrored half of the time. `chances` is 5 × N uniform draws.

    The part's share of the area lies within `areas`, and it is stretched by at most 4 / 3.
    """
    area, aspect, x, y, flip = chances
    area, aspect = areas[0] + (areas[1] - areas[0]) * area, torch.exp((2 * aspect - 1) * math.log(4 / 3))
    aspect = aspect * (images.shape[2] * size[1] / (images.shape[3] * size[0]))
    width, height = (area * aspect).sqrt().clamp(max=1), (area / aspect).sqrt().clamp(max=1)
    zero = torch.zeros_like(width)
    across = [torch.where(flip < 0.5, -width, width), zero, (2 * x - 1) * (1 - width)]
    down = [zero, height, (2 * y - 1) * (1 - height)]
    transform = torch.stack([*across, *down], dim=1).view(-1, 2, 3)
    grid = F.affine_grid(transform, [*images.shape[:2], *size], align_corners=False)
    return F.grid_sample(images, grid, mode, padding_mode="border", align_corners=False)
