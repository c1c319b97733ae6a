"""A pretrained model as plain data: how to build it, its weights, and the input that it wants."""

import math
from dataclasses import dataclass, field, replace
from typing import Any, Self

from numpy.typing import NDArray

from lode_tune.config.data_fields import DataConfig
from lode_tune.config.evidence import PretrainedRecord
from lode_tune.errors import InputError

Normalisation = tuple[tuple[float, ...], tuple[float, ...]]  # each channel's mean, and its deviation
Weights = dict[str, NDArray[Any]]

COLOURS = 3


@dataclass(frozen=True)
class Pretrained:
    """It goes to workers with the data, so that they need no network."""

    architecture: str
    arguments: dict[str, Any]  # for timm.create_model
    width: int  # of its features
    record: PretrainedRecord
    weights: Weights = field(default_factory=dict, compare=False, repr=False)
    rounds_sides: bool = False  # whether its transform rounds a scaled side, or cuts off the fraction

    @property
    def normalisation(self) -> Normalisation:
        return tuple(self.record.mean), tuple(self.record.std)

    @property
    def scaled_size(self) -> tuple[int, int]:
        """The size to which an image is scaled before its centre is cut out."""
        height, width = (math.floor(side / self.record.crop) for side in self.record.input_size)
        return height, width

    def size_for(self, height: int, width: int) -> tuple[int, int]:
        """The size to which the model's transform scales such an image."""
        if self.record.crop_mode == "squash":
            return self.scaled_size
        ratios = [old / new for old, new in zip((height, width), self.scaled_size, strict=True)]
        ratio = max(ratios) if self.record.crop_mode == "border" else min(ratios)
        height, width = (
            max(1, round(side / ratio) if self.rounds_sides else math.floor(side / ratio + 1e-6))
            for side in (height, width)
        )
        return height, width

    def with_weights(self, weights: Weights) -> Self:
        return replace(self, weights=weights)

    def description(self) -> dict[str, Any]:
        """All but the weights, as JSON can hold it."""
        fields = {
            name: getattr(self, name) for name in ("architecture", "arguments", "width", "rounds_sides")
        }
        return fields | {"record": self.record.model_dump()}

    @classmethod
    def described(cls, description: dict[str, Any]) -> Self:
        fields: dict[str, Any] = description | {
            "record": PretrainedRecord.model_validate(description["record"])
        }
        return cls(**fields)


def margin_before(have: int, want: int) -> int:
    """The pixels that a central crop adds at the start of a side. It is negative where they are cut off."""
    return -round((have - want) / 2) if have > want else (want - have) // 2


def chosen_normalisation(config: DataConfig, channels: int) -> Normalisation | None:
    """What `data.normalise` asks for, or None where it leaves the choice open."""
    if isinstance(config.normalise, str):
        return ((0.0,) * channels, (1.0,) * channels) if config.normalise == "none" else None
    given = config.normalise.mean, config.normalise.std
    if any(len(values) not in (1, channels) for values in given):
        raise InputError(
            f"data.normalise: the network is given {channels} channel(s). Give that many values, or one."
        )
    mean, deviation = (tuple(values * (channels // len(values))) for values in given)
    return mean, deviation
