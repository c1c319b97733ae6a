"""One batch's step, and the choice of running it eagerly, compiled or as a CUDA graph."""

import logging
import time

import torch
from torch import Tensor

from lode_tune.learning.graphs import Step, checked_capture
from lode_tune.learning.memory import Memory
from lode_tune.learning.method import Method
from lode_tune.learning.network import Network
from lode_tune.learning.optimisation import Optimiser

log = logging.getLogger(__name__)


class Stepper:
    """Lives for one task: a graph captured here may rely on the task's classes and weights."""

    def __init__(self, method: Method) -> None:
        self.method = method
        self.train = method.config.train
        self.optimiser = Optimiser(method.parameters(), self.train)
        self.warmup_seconds = 0.0
        self.steps = torch.zeros((), dtype=torch.int64, device=method.generator.device)
        self.replay: Step | None = None
        self._accelerate = self.train.compile is True and method.static_step
        self._memories = [module for module in method.modules() if isinstance(module, Memory)]
        self._networks = [module for module in method.modules() if isinstance(module, Network)]
        for memory in self._memories:
            memory.start_task()

    def __call__(self, rows: Tensor) -> Tensor:
        if not (self._accelerate and self.is_steady(rows)):
            return self.eager(rows)
        return self.graphed(rows) if rows.is_cuda else self._compiled(rows)

    def is_steady(self, rows: Tensor) -> bool:
        """Whether this step has the shapes that every later full step of the task will have."""
        settled = all(memory.settled for memory in self._memories)
        return self.optimiser.has_stepped and settled and len(rows) == self.train.batch_size

    def eager(self, rows: Tensor) -> Tensor:
        method, updates = self.method, self.train.updates_per_batch
        total = torch.zeros((), device=rows.device)
        for update in range(1, updates + 1):
            batch = method.data.batch(rows)
            loss = method.loss(batch)
            if loss is not None:
                self.optimiser.descend(loss, method.gradient_clip)
            with torch.no_grad():
                if update == updates:
                    method.remember(batch)
                if loss is not None:
                    method.after_step(batch)
                    self.steps += 1
                    total += loss / updates
        return total

    def state(self) -> list[Tensor]:
        return [*self.method.parameters(), *self.method.buffers(), *self.optimiser.state(), self.steps]

    def graphed(self, rows: Tensor) -> Tensor:
        if self.replay is None:
            wait_for(rows.device)
            started = time.perf_counter()
            try:
                self.replay = checked_capture(self.eager, rows, self.state(), self.method.generator)
            except RuntimeError as error:
                log.warning("This task runs eagerly, because its step could not be captured: %s", error)
                self._accelerate = False
            self.warmup_seconds += time.perf_counter() - started
        return (self.replay or self.eager)(rows)

    def _compiled(self, rows: Tensor) -> Tensor:
        before, started = compilations(), time.perf_counter()
        for network in self._networks:
            network.compiled = True
        try:
            return self.eager(rows)
        finally:
            for network in self._networks:
                network.compiled = False
            if compilations() > before:
                self.warmup_seconds += time.perf_counter() - started


def compilations() -> int:
    """How many graphs this process has compiled."""
    from torch._dynamo.utils import counters

    return counters["stats"]["unique_graphs"]


def wait_for(device: torch.device) -> None:
    if device.type == "cuda":
        torch.cuda.synchronize(device)
