"""Runs the searches on real training. It is slow, but nothing is filled in, and each repeat has new seeds."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from statistics import fmean
from typing import Any

import numpy as np
from numpy.typing import NDArray

from benchmarks.search.recorder import Trainer
from benchmarks.search.recording import FOLDS, read
from benchmarks.search.replay import SEARCHES, Repeat, Search, winners
from benchmarks.search.tables import BASELINE, HALF, WHOLE, difference, line

JUDGING_SEEDS = (3, 4)


@dataclass(frozen=True)
class LiveRepeat(Repeat):
    trainer: Trainer
    trained: dict[str, list[float]] = field(default_factory=dict)

    def trial_score(self, values: dict[str, Any]) -> float:
        return self._at(values, [0], [0])[0]

    def judged(self, values: dict[str, Any]) -> float:
        return fmean(self._at(values, JUDGING_SEEDS, range(1, FOLDS)))

    def _at(self, values: dict[str, Any], seeds: Sequence[int], folds: Sequence[int]) -> list[float]:
        runs = (self._run(values, 1000 + 10 * self.number + seed) for seed in seeds)
        return [fmean(scores[(fold + self.number) % FOLDS] for fold in folds) for scores in runs]

    def _run(self, values: dict[str, Any], seed: int) -> list[float]:
        if (key := f"{values} {seed}") not in self.trained:
            self.trained[key] = self.trainer.fold_scores(values, seed)
        return self.trained[key]


def live_table(names: Sequence[str], cifar: Path, repeats: int) -> Iterator[str]:
    head = [f"default at {WHOLE}", f"default at {HALF}", f"one finalist at {HALF}"]
    yield line(["problem", f"{BASELINE} at {WHOLE}", *head])
    yield line(["---"] * (len(head) + 2))
    found = []
    for name in names:
        trainer, recording = Trainer(name, cifar), read(name)
        each = (LiveRepeat(name, recording, number, "nearest", trainer) for number in range(repeats))
        found.append(np.array(list(map(_judged, each))))
        yield _row(name, found[-1])
    yield _row("**mean**", np.mean(found, axis=0))


def _judged(repeat: LiveRepeat) -> list[float]:
    plans = [
        (SEARCHES[BASELINE], [WHOLE]),
        (SEARCHES["default"], [WHOLE, HALF]),
        (Search(finalists=1), [HALF]),
    ]
    return [repeat.judged(values) for search, budgets in plans for values in winners(search, repeat, budgets)]


def _row(name: str, scores: NDArray[np.float64]) -> str:
    baseline, *ours = scores.T
    return line([name, f"{fmean(baseline):.1f}", *(difference(each, baseline) for each in ours)])
