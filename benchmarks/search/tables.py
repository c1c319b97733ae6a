"""Sets the searches side by side, as Markdown."""

from collections.abc import Iterator, Mapping, Sequence
from statistics import fmean

import numpy as np
from numpy.typing import NDArray

from benchmarks.search.problems import PROBLEMS
from benchmarks.search.recording import Filling, read
from benchmarks.search.replay import Repeat, Search, winners
from lode_tune.results.statistics import paired_test

WHOLE, HALF = 26, 13  # sequences: 20 trials and six confirmations
BUDGETS = range(HALF - 3, WHOLE + 1)
BASELINE = "28b1a49"

Scores = Mapping[str, NDArray[np.float64]]  # for each search, by repeat and budget


def judged(name: str, search: Search, repeats: int, filling: Filling) -> NDArray[np.float64]:
    recording = read(name)
    each = [Repeat(name, recording, number, filling) for number in range(repeats)]
    return np.array([list(map(repeat.judged, winners(search, repeat, BUDGETS))) for repeat in each])


def table(scores: Mapping[str, Scores]) -> Iterator[str]:
    """Each difference is the default search's score less the other's, paired by repeat."""
    others = [label for label in next(iter(scores.values())) if label != "default"]
    head = ["problem", "default", f"at {HALF}, less {BASELINE} at {WHOLE}", "matches at"]
    yield line([*head, *(f"less {label}" for label in others)])
    yield line(["---"] * (len(head) + len(others)))
    for aside, title in ((False, "**mean**"), (True, "**mean, kept aside**")):
        group = {name: each for name, each in scores.items() if PROBLEMS[name].kept_aside == aside}
        if group:
            labels = ["default", *others]
            mean = {label: np.mean([each[label] for each in group.values()], axis=0) for label in labels}
            yield from (_row(name, each, others) for name, each in {**group, title: mean}.items())


def _row(name: str, scores: Scores, others: Sequence[str]) -> str:
    ours, target = scores["default"], scores[BASELINE][:, -1]
    behind = [budget for budget, column in zip(BUDGETS, ours.T, strict=True) if fmean(column) < fmean(target)]
    matches = "–" if WHOLE in behind else str(max(behind) + 1) if behind else f"≤ {BUDGETS[0]}"
    at_half = difference(ours[:, BUDGETS.index(HALF)], target)
    at_whole = [difference(ours[:, -1], scores[label][:, -1]) for label in others]
    return line([name, f"{fmean(ours[:, -1]):.1f}", at_half, matches, *at_whole])


def difference(ours: NDArray[np.float64], theirs: NDArray[np.float64]) -> str:
    found = paired_test(tuple(ours), tuple(theirs))
    assert found.interval is not None
    return "{:+.1f} [{:.1f}, {:.1f}]".format(found.difference, *found.interval).replace("-", "−")


def line(cells: Sequence[str]) -> str:
    return f"| {' | '.join(cells)} |"
