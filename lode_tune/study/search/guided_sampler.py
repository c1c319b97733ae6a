"""The `auto` sampler: even draws around the starting values, and then the most promising by a model."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import numpy as np
from scipy.special import ndtr, ndtri
from scipy.stats import qmc

from lode_tune.config.space import Dimension
from lode_tune.study.search.coordinates import Points, is_ordered, points_of, values_at
from lode_tune.study.search.score_model import ScoreModel

FEWEST_RESULTS = 3  # for the model
UNIFORM_EVERY = 6  # so many trials, one ignores the start and the model, as both may mislead
AROUND_START, AROUND_BEST = 0.3, 0.15  # deviations, as shares of a domain
CANDIDATES = 128  # of each kind


class GuidedSampler:
    def __init__(self, dimensions: Sequence[Dimension], start: Mapping[str, Any], seed: int) -> None:
        self._dimensions, self._seed = dimensions, seed
        self._ordered = np.array([is_ordered(each) for each in dimensions], bool)
        self._start = points_of([start], dimensions)[0].clip(0, 1)

    def suggestions(
        self, configs: Sequence[Mapping[str, Any]], scores: Sequence[float | None]
    ) -> Iterator[dict[str, Any]]:
        """For the trial that follows `configs`, best first. `scores` are those of the first few."""
        number = len(configs)
        if number % UNIFORM_EVERY == UNIFORM_EVERY - 1:
            points = self._even_draw(number)
        elif len(scores) < FEWEST_RESULTS or all(score is None for score in scores):
            points = self._around(self._start, AROUND_START, self._even_draw(number))
        else:
            points = self._by_expected_gain(configs, scores)
        return (values_at(point, self._dimensions) for point in points)

    def _even_draw(self, number: int) -> Points:
        sequence = qmc.Halton(len(self._dimensions), seed=self._seed)
        return np.asarray(sequence.fast_forward(number).random(1))

    def _around(self, centre: Points, deviation: float, uniform: Points) -> Points:
        """Bends uniform draws into a bell that ends with the domain. Names stay uniform."""
        below, above = ndtr(-centre / deviation), ndtr((1 - centre) / deviation)
        bent = centre + deviation * ndtri(below + uniform * (above - below))
        return np.where(self._ordered & ~np.isnan(centre), bent, uniform)

    def _by_expected_gain(
        self, configs: Sequence[Mapping[str, Any]], scores: Sequence[float | None]
    ) -> Points:
        dimensions, generator = self._dimensions, np.random.default_rng([self._seed, len(configs)])
        model = ScoreModel(configs[: len(scores)], scores, dimensions)
        best = points_of([configs[model.ranking()[0]]], dimensions)[0].clip(0, 1)
        anywhere, uniform = generator.random((2, CANDIDATES, len(dimensions)))
        near = self._around(best, AROUND_BEST, uniform)
        near = np.where(~self._ordered & ~np.isnan(best) & (anywhere < 0.5), best, near)
        candidates = np.concatenate([anywhere, near])
        gains = model.expected_gain(self._as_run(candidates), points_of(configs[len(scores) :], dimensions))
        return candidates[np.argsort(-gains, kind="stable")]

    def _as_run(self, candidates: Points) -> Points:
        """With each list's coordinate on a choice, and without the fields whose condition fails."""
        points, columns = candidates.copy(), {each.path: index for index, each in enumerate(self._dimensions)}
        for column, each in enumerate(self._dimensions):
            if isinstance(each.domain, list):
                points[:, column] = (np.floor(points[:, column] * each.size) + 0.5) / each.size
        for column, each in enumerate(self._dimensions):
            for path, allowed in each.when.items():
                parent = [self._dimensions[columns[path]]]
                meeting = points_of([{path: value} for value in allowed], parent)
                points[~np.isin(points[:, columns[path]], meeting), column] = np.nan
        return points
