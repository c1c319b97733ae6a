"""Compares a captured step with the eager one, starting both from the same state."""

import logging
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import torch
from torch import Tensor

from lode_tune.acceleration.cuda_graphs import Step, generators_of

log = logging.getLogger(__name__)

Capture = Callable[[Step, Tensor, torch.Generator], Step]

CHECKED_STEPS = 2
# These apply only to a step that is not deterministic, where cuDNN may sum in another order each time.
UPDATE_TOLERANCE = 0.05
VALUE_TOLERANCE = 1e-5


class GraphMismatchError(RuntimeError):
    pass


@dataclass(frozen=True)
class Snapshot:
    values: list[Tensor]
    generators: list[Tensor]

    @classmethod
    def take(cls, state: Sequence[Tensor], generators: Sequence[torch.Generator]) -> "Snapshot":
        return cls([tensor.detach().clone() for tensor in state], [each.get_state() for each in generators])

    @torch.no_grad()
    def restore(self, state: Sequence[Tensor], generators: Sequence[torch.Generator]) -> None:
        for tensor, value in zip(state, self.values, strict=True):
            tensor.copy_(value)
        for generator, value in zip(generators, self.generators, strict=True):
            generator.set_state(value)

    def equals(self, other: "Snapshot") -> bool:
        """NaN equals NaN here, because a run that diverges is no fault of the graph."""
        pairs = zip(self.values + self.generators, other.values + other.generators, strict=True)
        return all(bool(((a == b) | (a.isnan() & b.isnan())).all()) for a, b in pairs)


def checked_capture(
    step: Step,
    rows: Tensor,
    state: Sequence[Tensor],
    generator: torch.Generator,
    capture: Capture,
    deterministic: bool,
) -> Step:
    """Capture `step`, and raise GraphMismatchError if the graph computes anything else.

    A deterministic step must match bit for bit, so that no result depends on whether a graph was used.
    `state` and the generators are left as they were found.
    """
    generators = generators_of(generator)
    start = Snapshot.take(state, generators)

    def outcome(run: Step) -> Snapshot:
        start.restore(state, generators)
        for shift in range(CHECKED_STEPS):
            run(rows.roll(shift + 1))  # another order than the captured one, so that a frozen input shows
        return Snapshot.take(state, generators)

    try:
        eager = outcome(step)
        start.restore(state, generators)
        replay = capture(step, rows, generator)
        graphed = outcome(replay)
        if graphed.equals(eager):
            return replay
        if deterministic:
            if outcome(step).equals(eager):
                raise GraphMismatchError("the graph's result is not exactly the eager step's")
            log.warning(
                "train.deterministic is set, but a step gave two different results from the same state, so "
                "this run won't repeat exactly. Look for an operation that torch can't make deterministic."
            )
        if not all(map(_is_close, start.values, eager.values, graphed.values)):
            raise GraphMismatchError("the graph's result is not close to the eager step's")
        return replay
    finally:
        start.restore(state, generators)


def _is_close(before: Tensor, expected: Tensor, found: Tensor) -> bool:
    if not expected.is_floating_point():
        return torch.equal(expected, found)
    allowed = UPDATE_TOLERANCE * (expected - before).norm() + VALUE_TOLERANCE * expected.norm()
    return bool((found - expected).norm() <= allowed)
