"""What a finite test set can show: whether a lead exceeds its noise, and whether a winner beats chance."""

import math
from collections.abc import Sequence
from functools import lru_cache
from statistics import fmean
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from lode_tune.image_hits import unpack
from lode_tune.results.records import Run

# A first task is clearly learned at this many standard errors above chance, and at least this much above it
# in proportion. Halfway from chance to no mistake is always enough, however few the images are.
ERRORS_ABOVE_CHANCE = 3
LEAST_GAIN = 0.1


Scored = tuple[tuple[str | None, float], ...]  # each run's hits and score


class Duel(NamedTuple):
    """Two arms' complete runs on one test set."""

    first: Scored
    second: Scored
    images: int

    @classmethod
    def of(cls, first: Sequence[Run], second: Sequence[Run], images: int) -> "Duel":
        ours, theirs = (tuple((run.hits, run.score or 0.0) for run in runs) for runs in (first, second))
        return cls(ours, theirs, images)


def p_over_images(first: Sequence[Run], second: Sequence[Run], images: int) -> float:
    """The p-value of the difference between two arms' complete runs, paired by test image."""
    return p_over_duels((Duel.of(first, second, images),))


@lru_cache(maxsize=4096)  # a live page asks for the same pairs again and again
def p_over_duels(duels: tuple[Duel, ...]) -> float:
    """For the sum of their differences. An image that several of them score is still one image.

    Test sets of one size count as one, since they may be the same images at another scale. Pooling images
    that do differ leaves the test valid.
    """
    by_size: dict[int, NDArray[np.float64]] = {}
    for leads in map(_leads, duels):
        by_size[len(leads)] = by_size.get(len(leads), 0) + leads
    return sign_test(np.concatenate(list(by_size.values())))


def _leads(duel: Duel) -> NDArray[np.float64]:
    """What each image adds to the first arm's lead."""
    first, second, images = duel
    if all(hits for hits, _ in (*first, *second)):
        return _points(first) - _points(second)
    # Without hits, the lead gets its best case: the arms disagree on no image but those that it needs.
    lead = fmean(score for _, score in first) - fmean(score for _, score in second)
    leads = np.zeros(images)
    leads[: round(abs(lead) / 100 * images)] = math.copysign(100 / images, lead)
    return leads


def _points(runs: Scored) -> NDArray[np.float64]:
    """What each image adds to the mean score."""
    weighted = ((unpack(hits or ""), score) for hits, score in runs)
    points: NDArray[np.float64] = np.mean(
        [each * score / (each.sum() or 1) for each, score in weighted], axis=0
    )
    return points


def sign_test(differences: NDArray[np.float64]) -> float:
    """McNemar's exact test, where the differences that aren't zero have one size.

    Unequal ones count as the number of equal ones with the same sum of sizes and of squares. For many
    images, that is the test which flips each difference's sign at random.
    """
    from scipy.special import betainc

    if not (total := np.abs(differences).sum()):
        return 1.0
    count = total**2 / np.square(differences).sum()
    wins = count * (1 + abs(differences.sum()) / total) / 2
    return min(1.0, 2 * float(betainc(wins, count - wins + 1, 0.5)))


def search_failure(runs: Sequence[Run]) -> str | None:
    """Why the winner with these test runs has learned nothing, if it hasn't.

    Its validation scores won't do: the best of many guessers is above chance on the images that chose it.
    """
    judged = [
        [_against_chance(each.class_hits) for each in run.history if each.class_hits[1:]] for run in runs
    ]
    if not judged or not all(judged):
        return None
    best = [max(tasks, key=lambda task: task[0] - task[2]) for tasks in judged]
    accuracy, chance, needed = np.mean(best, axis=0)
    if accuracy >= needed:
        return None
    task = "any task" if any(tasks[1:] for tasks in judged) else "the first task"
    return (
        f"even its winner has not clearly learned {task}, with {100 * accuracy:.1f}% right for each "
        f"class on average, where chance is {100 * chance:.1f}%"
    )


def _against_chance(classes: list[tuple[int, int]]) -> tuple[float, float, float]:
    """Each class counts alike, so that always naming the largest is no better than chance."""
    chance = 1 / len(classes)
    error = chance * math.sqrt(chance * (1 - chance) * sum(1 / images for _, images in classes))
    margin = min(max(ERRORS_ABOVE_CHANCE * error, LEAST_GAIN * chance), (1 - chance) / 2)
    return fmean(hits / images for hits, images in classes), chance, chance + margin
