"""The one training loop. It runs the epochs and the batches of each phase of a task."""

import time
from collections.abc import Callable
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from lode_tune.acceleration.devices import wait_for
from lode_tune.data.stream import Stream
from lode_tune.errors import DivergedError
from lode_tune.methods.common.base import Method, batch_sizes
from lode_tune.models.flops import counted_as, counted_so_far
from lode_tune.training.loop.scoring import score_within_task
from lode_tune.training.loop.stepping import Stepper


class PhaseRun(NamedTuple):
    epochs: int  # that the phase asks for
    examples: int  # in an epoch
    batches: int  # that were run
    steps: int
    flops: int
    seconds: float  # of the steps alone
    warmup_seconds: float
    has_own_loss: bool


class TaskLoop:
    """Runs one task's phases, and keeps the counts that its result needs."""

    def __init__(
        self,
        stream: Stream,
        order_seed: int,
        earlier_batches: int = 0,
        on_batch: Callable[[], None] = lambda: None,
        most_epochs: int | None = None,
    ) -> None:
        self._stream, self._on_batch, self._most_epochs = stream, on_batch, most_epochs
        # The order has its own generator, so that methods on one seed see the same batches.
        self._order = torch.Generator().manual_seed(order_seed)
        self.batches = earlier_batches  # that have arrived since the sequence began
        self.anytime: list[tuple[int, float]] = []
        self.anytime_hits = np.zeros(len(stream.scored))
        self.scoring_seconds = 0.0
        self.phases: list[PhaseRun] = []

    @torch.enable_grad()
    def run(self, stepper: Stepper) -> None:
        method, train, has_own_loss = stepper.method, stepper.train, stepper.phase.loss is not None
        rows, batches, flops_before = stepper.rows(), 0, counted_so_far()
        wait_for(rows.device)
        started = time.perf_counter() - stepper.warmup_seconds - self.scoring_seconds
        epochs = min(train.epochs, self._most_epochs or train.epochs) if len(rows) else 0
        for epoch in range(epochs):
            stepper.start_epoch(epoch)
            total = torch.zeros((), device=rows.device)
            shuffled = method.shuffled(rows) if has_own_loss else self._in_order(rows)
            for batch_rows in shuffled.split(batch_sizes(len(rows), train)):
                if self._stream.is_blurry and not has_own_loss:
                    method.seen.index_fill_(0, method.data.labels.index_select(0, batch_rows), True)
                total += stepper(batch_rows)
                batches += 1
                self._on_batch()
                if not has_own_loss:
                    self._note_arrival(method, train.evaluate_every)
            if not total.isfinite():
                phase = f", phase {len(self.phases) + 1}" if self.phases else ""
                place = f"task {method.task.index + 1}{phase}, epoch {epoch + 1}"
                raise DivergedError(f"diverged: the loss is not finite in {place}")
        wait_for(rows.device)
        seconds = time.perf_counter() - stepper.warmup_seconds - self.scoring_seconds - started
        counts = train.epochs, len(rows), batches, int(stepper.steps), counted_so_far() - flops_before
        self.phases.append(PhaseRun(*counts, seconds, stepper.warmup_seconds, has_own_loss))

    def _in_order(self, rows: Tensor) -> Tensor:
        return rows[torch.randperm(len(rows), generator=self._order).to(rows.device)]

    def _note_arrival(self, method: Method, evaluate_every: int | None) -> None:
        self.batches += 1
        if evaluate_every and self.batches % evaluate_every == 0:
            wait_for(method.generator.device)
            paused = time.perf_counter()
            with counted_as(0):
                scores = score_within_task(method, self._stream, method.task)
            self.anytime.append((self.batches, scores.pooled))
            self.anytime_hits += scores.hits / np.count_nonzero(scores.weights)
            self.scoring_seconds += time.perf_counter() - paused
