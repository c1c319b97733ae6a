"""Estimates a config's merit from all the trials, since one trial's score is partly its seed's luck.

It is a Gaussian process. A few trials can't settle how much each field matters or how noisy a score is, so it
averages over a fixed set of such assumptions, each weighted by how well it explains the scores.
"""

from collections.abc import Mapping, Sequence
from functools import cache
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.special import ndtr, ndtri
from scipy.stats import qmc

from lode_tune.config.space import Dimension
from lode_tune.study.search.coordinates import Points, is_ordered, points_of

Numbers = NDArray[np.float64]

ASSUMPTIONS, LIKELIEST = 128, 12
MOST_TRIALS = 80  # the cost grows with the cube of their number
# The median of each assumption, and the deviation of its logarithm.
REACH, REACH_SPREAD = 0.33, 0.8  # how far along a field a score says something, with one field
NOISE, NOISE_SPREAD = 0.25, 0.8  # as a share of the merits' deviation
APART = 0.5  # the distance between two names, or between a value and none
SOFTENING = 3  # usual gaps to the best score. Beyond that, a lower score counts for less and less


class ScoreModel:
    """A score of None is a trial that failed or was pruned. At least one must be a number."""

    def __init__(
        self,
        configs: Sequence[Mapping[str, Any]],
        scores: Sequence[float | None],
        dimensions: Sequence[Dimension],
    ) -> None:
        merits = _merits(scores)
        self.modelled = _thinned(merits)  # positions in `configs`
        self._ordered = np.array([is_ordered(each) for each in dimensions], bool)
        self.points = points_of([configs[index] for index in self.modelled], dimensions)
        self._weights_of_fields, self._noise = _assumptions(len(dimensions))
        merits, covariance = merits[self.modelled], self._with_noise(self.points)
        solved = np.linalg.solve(covariance, merits[None, :, None])[..., 0]
        fit = -0.5 * (solved @ merits + np.linalg.slogdet(covariance)[1])
        kept = np.argsort(-fit, kind="stable")[:LIKELIEST]
        self._weights_of_fields, self._noise = self._weights_of_fields[kept], self._noise[kept]
        self._solved, self._shares = solved[kept], np.exp(fit[kept] - fit.max())
        self._shares /= self._shares.sum()

    def merit(self, points: Points) -> Numbers:
        """In deviations of the trials' merits. It is rounded, so that no tie is broken by the last bits."""
        return np.asarray(self._shares @ self._means(points)).round(9)

    def ranking(self) -> list[int]:
        """Positions in `configs`, best first. A tie goes to the earlier one."""
        return [int(self.modelled[row]) for row in np.argsort(-self.merit(self.points), kind="stable")]

    def expected_gain(self, points: Points, running: Points) -> Numbers:
        """Over the best config so far. Little is left to learn near a trial that is running."""
        taken = np.concatenate([self.points, running[-MOST_TRIALS:]])
        across = self._covariance(points, taken)
        explained = (across @ np.linalg.inv(self._with_noise(taken)) * across).sum(axis=2)
        deviation = np.sqrt(np.maximum(2 - explained, 1e-12))
        lead = (self._means(points) - self._means(taken).max(axis=1, keepdims=True)) / deviation
        gains = deviation * (lead * ndtr(lead) + np.exp(-(lead**2) / 2) / np.sqrt(2 * np.pi))
        return np.asarray(self._shares @ gains).round(9)

    def _means(self, points: Points) -> Numbers:
        return np.asarray((self._covariance(points, self.points) @ self._solved[..., None])[..., 0])

    def _with_noise(self, points: Points) -> Numbers:
        return self._covariance(points, points) + self._noise[:, None, None] ** 2 * np.eye(len(points))

    def _covariance(self, some: Points, others: Points) -> Numbers:
        """Matérn's 5/2, for each assumption. The added 1 leaves the general level open."""
        left, right = some[:, None], others[None]
        gaps = np.nan_to_num(left, nan=0.5) - np.nan_to_num(right, nan=0.5)
        squares = np.where(self._ordered, gaps**2, APART**2 * (gaps != 0))
        squares += APART**2 * (np.isnan(left) != np.isnan(right))
        distance = np.sqrt(5 * np.tensordot(self._weights_of_fields, squares, (1, 2)))
        return np.asarray(1 + (1 + distance + distance**2 / 3) * np.exp(-distance))


def _merits(scores: Sequence[float | None]) -> Numbers:
    """The scores with the low ones drawn together, or a run that collapsed would dwarf all that matters."""
    known = [score for score in scores if score is not None]
    gaps = max(known) - np.array([min(known) if score is None else score for score in scores])
    usual = float(np.median(gaps[gaps > 0])) if gaps.any() else 1.0
    gaps[[score is None for score in scores]] += usual
    merits = -np.log(gaps + SOFTENING * usual)
    return np.asarray((merits - merits.mean()) / (merits.std() if gaps.any() else 1))


def _thinned(merits: Numbers) -> NDArray[np.intp]:
    """The best trials, and an even sample of the others."""
    order, half = np.argsort(-merits, kind="stable"), MOST_TRIALS // 2
    others = order[half:]
    return np.sort(np.concatenate([order[:half], others[:: max(1, -(-len(others) // half))]]))


@cache
def _assumptions(fields: int) -> tuple[Numbers, Numbers]:
    normal = ndtri(qmc.Sobol(fields + 1, scramble=False).random(ASSUMPTIONS) + 0.5 / ASSUMPTIONS)
    reach = REACH * fields**0.5 * np.exp(REACH_SPREAD * normal[:, 1:])
    return reach**-2, NOISE * np.exp(NOISE_SPREAD * normal[:, 0])
