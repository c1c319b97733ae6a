"""A problem's recorded scores, and how a score between the recorded points is filled in."""

import math
from functools import cached_property
from pathlib import Path
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray
from pydantic import BaseModel

from lode_tune.config.space import Dimension

FOLDER = Path(__file__).parent / "recordings"
SEEDS = 4  # a search's trials take one, its confirmations two, and its winner is judged on the last
FOLDS = 3  # of the images that weren't trained on: a search sees one, and its winner is judged on the others

Filling = Literal["linear", "nearest"]


class Recording(BaseModel):
    dimensions: list[Dimension]  # the default space
    start: dict[str, Any]  # the default values
    axes: dict[str, list[Any]]
    steps: int  # of a whole sequence
    # Each fold's accuracy, for each seed of each point of the grid. A run that diverged has zeros.
    scores: list[list[float]] = []

    @cached_property
    def grid(self) -> NDArray[np.float64]:
        return np.reshape(self.scores, [*map(len, self.axes.values()), SEEDS, FOLDS])

    def at(
        self, values: dict[str, Any], filling: Filling, seeds: list[int], folds: list[int]
    ) -> NDArray[np.float64]:
        """Each seed's mean over these folds. Beyond the grid, a field acts as it does at the grid's edge.

        `nearest` gives the nearest point's scores. `linear` moves them together, so that their mean lies on
        the straight lines between the neighbours' means. Doing so seed by seed would hide some noise.
        """
        places = [_place(values[path], axis) for path, axis in self.axes.items()]
        between = self.grid[..., seeds, :][..., folds].mean(axis=-1)
        nearest = between[tuple(map(round, places))]
        if filling == "nearest":
            return nearest
        for place in places:
            between = between[math.floor(place)] * (1 - place % 1) + between[math.ceil(place)] * (place % 1)
        return np.asarray(nearest - nearest.mean() + between.mean())


def _place(value: Any, axis: list[Any]) -> float:
    if isinstance(value, str):
        return axis.index(value)
    return float(np.interp(math.log(value), np.log(axis), range(len(axis))))


def read(name: str) -> Recording:
    return Recording.model_validate_json((FOLDER / f"{name}.json").read_bytes())
