"""Takes a method through a sequence of tasks, and scores it after each."""

import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, nullcontext
from functools import cached_property

import torch
from torch import Tensor

from lode_tune.acceleration import cpu_kernels
from lode_tune.acceleration.arithmetic import arithmetic, derived_seed
from lode_tune.acceleration.devices import CPU as CPU
from lode_tune.acceleration.devices import wait_for
from lode_tune.data.mapped import Images
from lode_tune.data.stream import Task
from lode_tune.image_hits import after_task
from lode_tune.methods.common.base import Method, grow_for, grows
from lode_tune.methods.common.buffers import Memory
from lode_tune.methods.common.phases import Phase
from lode_tune.metrics import TaskResult
from lode_tune.models.flops import counted_as
from lode_tune.models.frozen_parts import watching_modes
from lode_tune.training.byte_budget import require_within_limit
from lode_tune.training.costs import TaskCosts
from lode_tune.training.failures import explained_failures
from lode_tune.training.loop.checkpoint_check import CheckpointCheck
from lode_tune.training.loop.checkpoints import packed, unpacked
from lode_tune.training.loop.epochs import PhaseRun, TaskLoop
from lode_tune.training.loop.scoring import class_scores, hits_by_class, of_the_stream, score
from lode_tune.training.loop.stepping import Stepper
from lode_tune.training.preflight import require_room_for_a_step
from lode_tune.training.setup import Setup

NO_PHASE = Phase(
    loss=lambda _: None, rows=torch.zeros(0, dtype=torch.int64)
)  # stands in where a task has none


class Learner:
    """Each task seeds its generators and makes its optimiser anew, so a checkpoint needs only the method."""

    @explained_failures()
    def __init__(self, setup: Setup, seed: int, device: torch.device = CPU) -> None:
        self.setup, self.seed, self.device = setup, seed, device
        self.config, self.stream, self.tasks = setup.config, setup.stream, setup.tasks
        self.history: list[TaskResult] = []
        if device.type == "cpu":
            require_room_for_a_step(setup)
        self.method = self._built(device, derived_seed(seed, "network"))
        self.last_phases: list[PhaseRun] = []  # of the task that was learned last
        self._check = CheckpointCheck(self.method) if self.config.references() else None

    def _built(self, device: torch.device, seed: int) -> Method:
        setup, stream = self.setup, self.stream.as_a_method_sees_it()
        with arithmetic(self.config.train, device, seed):
            method = setup.method(setup.sized_config, stream, torch.Generator(device), setup.sources)
            return method.to(device)

    @cached_property
    def _untrained_twin(self) -> Method:
        """Like a stored model, it lies on the CPU and has other random numbers."""
        return self._built(CPU, derived_seed(self.seed, "twin"))

    @property
    def finished(self) -> bool:
        return len(self.history) == len(self.tasks)

    @explained_failures()
    def learn_task(
        self,
        on_batch: Callable[[], None] = lambda: None,
        most_epochs: int | None = None,
        before_steps: Callable[[], None] | None = None,
    ) -> TaskResult:
        """`most_epochs` cuts each phase short, for timing. The work of `before_steps` counts as no cost."""
        task = self.tasks[len(self.history)]
        index, train = task.index, self.config.train.for_task(task.index)
        earlier_batches = sum(result.batches for result in self.history)
        order_seed = derived_seed(self.seed, f"order {index}")
        loop = TaskLoop(self.stream, order_seed, earlier_batches, on_batch, most_epochs)
        costs = TaskCosts(self.method, self.stream)
        with arithmetic(train, self.device, derived_seed(self.seed, f"modules {index}")):
            wait_for(self.device)
            entered = time.perf_counter()
            with costs.training(), self.task(index, loop) as stepper:
                if before_steps:
                    wait_for(self.device)
                    paused = time.perf_counter()
                    with counted_as(0):
                        before_steps()
                    loop.scoring_seconds += time.perf_counter() - paused
                loop.run(stepper)
            wait_for(self.device)
            seconds = time.perf_counter() - entered
            with costs.predicting():
                scores = score(self.method, self.stream, task)
        measured = costs.measured()
        require_within_limit(self.setup.method, self.config, measured.get("stored_bytes"))
        self.last_phases, warmup_seconds = loop.phases, sum(phase.warmup_seconds for phase in loop.phases)
        seconds -= loop.scoring_seconds + warmup_seconds
        within_new, new_old = self.method.new_task_loss.mean_terms()
        # The first task of these streams may hold too few images for any learner.
        is_judged = index == 0 or self.config.data.blurry or self.config.data.long_tail
        earlier_hits = self.history[-1].hits if self.history else {}
        self.history[-1:] = [result.model_copy(update={"hits": {}}) for result in self.history[-1:]]
        self.history.append(
            TaskResult(
                accuracies=scores.accuracies,
                task_aware=scores.task_aware,
                pooled=scores.pooled,
                batches=loop.batches - earlier_batches,
                anytime=loop.anytime,
                within_new_loss=within_new,
                new_old_loss=new_old,
                steps=sum(phase.steps for phase in loop.phases),
                train_seconds=seconds,
                boundary_seconds=seconds
                - sum(phase.seconds for phase in loop.phases if not phase.has_own_loss),
                class_hits=hits_by_class(scores, self.stream) if is_judged else [],
                hits=after_task(
                    earlier_hits,
                    scores.hits,
                    scores.task_aware_hits,
                    scores.weights,
                    self.stream.scored.known_groups(),
                    loop.anytime_hits,
                ),
                warmup_seconds=warmup_seconds + cpu_kernels.take_build_seconds(),
                timestamp_ms=int(time.time() * 1000),
                **measured,
                **of_the_stream(scores, self.stream, task, self.buffers()),
            )
        )
        return self.history[-1]

    @contextmanager
    def task(self, index: int, loop: TaskLoop | None = None) -> Iterator[Stepper]:
        """Start task `index` and yield its first phase's step. Then run its other phases, and end it."""
        method, task = self.method, self.tasks[index]
        loop = loop or TaskLoop(self.stream, derived_seed(self.seed, f"order {index}"))
        method.generator.manual_seed(derived_seed(self.seed, f"steps {index}"))
        if not self.stream.goes_by_label:
            method.data.of_task = torch.from_numpy(task.examples).to(self.device)
        at_rest = method.train_config  # as in a method that is restored from a checkpoint
        self._grow(task)
        if self.stream.is_blurry:
            method.seen[task.classes.start :] = False  # the loop marks each as its first example arrives
        method.new_task_loss.start_task(task.seen if self.stream.is_blurry else task.classes)
        with torch.no_grad():
            for memory in self.buffers():
                memory.make_room(task.classes.stop)
            method.eval().start_task()
            phases = iter(method.phases())
        with self._phase(self._next(phases) or NO_PHASE) as stepper:
            yield stepper
        while phase := self._next(phases):
            with self._phase(phase) as stepper:
                loop.run(stepper)
        method.seen[: task.classes.stop] = True
        with torch.no_grad():
            method.eval().end_task()
        method.eval().zero_grad()
        method.train_config = at_rest

    def _grow(self, task: Task) -> None:
        grow_for(self.method, task, self.config.train)
        if self._check and grows(self.setup.method):
            with counted_as(0), torch.random.fork_rng([]):
                twin = self._untrained_twin
                self._check.allow(twin, lambda: grow_for(twin, task, self.config.train))

    @torch.no_grad()
    def _next(self, phases: Iterator[Phase]) -> Phase | None:
        self.method.eval()
        return next(phases, None)

    @contextmanager
    def _phase(self, phase: Phase) -> Iterator[Stepper]:
        method = self.method.train(not phase.evaluating)
        method.zero_grad()
        is_watched = self.config.references() and not (phase.loss or phase.evaluating)
        with watching_modes(method, method.training_copies()) if is_watched else nullcontext():
            yield Stepper(method, phase)

    def buffers(self) -> list[Memory]:
        return [module for module in self.method.modules() if isinstance(module, Memory)]

    def scores(self, images: Images) -> Tensor:
        return class_scores(self.method, images)

    def unsaved_attributes(self) -> list[str]:
        """What a user's class has changed that a checkpoint would lose."""
        return self._check.changed(self.method) if self._check else []

    @property
    def restorable(self) -> bool:
        return not self.unsaved_attributes()

    def checkpoint(self, whole: bool = False) -> bytes:
        """Unless it is `whole`, it leaves out the pretrained weights that haven't changed."""
        stored = {
            "state": self.method.state_dict(),
            "frozen_parts": self.method._frozen_parts.stored(self.method),
            "history": [result.model_dump() for result in self.history],
        }
        return packed(stored, None if whole else self.stream.pretrained)

    def restore(self, checkpoint: bytes) -> None:
        stored, at_rest = unpacked(checkpoint, self.stream.pretrained), self.method.train_config
        with arithmetic(self.config.train, self.device, derived_seed(self.seed, "growth")):
            for task in self.tasks[len(self.history) : len(stored["history"])]:
                self._grow(task)
        self.method.train_config = at_rest
        self.method.load_state_dict(stored["state"])
        if "frozen_parts" in stored:
            self.method._frozen_parts.restore(self.method, stored["frozen_parts"])
        self.history = [TaskResult.model_validate(result) for result in stored["history"]]
