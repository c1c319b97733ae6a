"""A short real run on a few examples, from which a whole run's time and disk space are forecast."""

import time
from dataclasses import dataclass
from typing import NamedTuple

import torch

from lode_tune.acceleration.arithmetic import arithmetic
from lode_tune.data.mapped import Images
from lode_tune.data.stream import Task
from lode_tune.methods.common.base import Method, grows
from lode_tune.models.flops import counted_so_far, counting
from lode_tune.training.loop.learner import Learner
from lode_tune.training.setup import Setup
from lode_tune.training.timing.steady_steps import FEWEST_BATCHES, for_timing, sample_of

# The run is repeated on more examples until its steps take this long, or the examples run out.
ENOUGH_SECONDS = 1.5


class FurtherPhase(NamedTuple):
    batch_seconds: float
    batches_an_example: float  # for a method whose `batches_by_phase` leaves this phase out


@dataclass(frozen=True)
class TaskTiming:
    step_seconds: float  # in the first phase
    further_phases: tuple[FurtherPhase, ...] = ()
    seconds_beside_steps: float = 0.0  # for each of the task's examples


class Growth(NamedTuple):
    """What each task after the second adds to a kind of work, as a share of that work in the second."""

    step: float = 0.0
    beside_steps: float = 0.0
    scoring: float = 0.0


@dataclass(frozen=True)
class Probe:
    first_task: TaskTiming
    later_task: TaskTiming
    seconds_to_score_an_image: float
    capture_seconds: float  # to capture and check one task's CUDA graph
    checkpoint_bytes: int
    model_bytes: int
    growth: Growth = Growth()  # noqa: RUF009

    def task_seconds(self, setup: Setup, task: Task, scored_images: int) -> float:
        timing, run = self.later_task if task.index else self.first_task, setup.config
        train, announced = run.train.for_task(task.index), setup.batches_by_phase(task)
        batches = sum(announced[:1])
        stepping = (
            batches * train.updates_per_batch * timing.step_seconds * train.batch_size / run.train.batch_size
        )
        for number, phase in enumerate(timing.further_phases, 1):
            count = announced[number] if announced[number:] else phase.batches_an_example * len(task.examples)
            stepping += count * phase.batch_seconds
        scorings = 1 + (batches / train.evaluate_every if train.evaluate_every else 0)
        solvings = 1 if setup.method.before_scoring is Method.before_scoring else scorings
        seconds = (
            stepping,
            solvings * len(task.examples) * timing.seconds_beside_steps,
            scorings * scored_images * self.seconds_to_score_an_image,
        )
        grown = (
            part * (1 + rise * max(0, task.index - 1))
            for part, rise in zip(seconds, self.growth, strict=True)
        )
        return sum(grown) + self.capture_seconds


def probe(setup: Setup, device: torch.device) -> Probe:
    # A phase may take its epochs from this field, so the learner cuts them short instead.
    setup = for_timing(setup).with_values({"train.epochs": setup.config.train.epochs})
    config, stream, batches = setup.config, setup.stream, FEWEST_BATCHES
    while True:
        sample = sample_of(stream, batches * config.train.batch_size)
        learner = Learner(setup.on(sample), seed=0, device=device)
        timings, stepping = [], 0.0
        for _ in learner.tasks[:2]:
            timings.append(_timed_task(learner))
            stepping = sum(phase.seconds for phase in learner.last_phases if phase.batches) or stepping
        whole = len(sample.single_tasks[0].examples) == len(stream.single_tasks[0].examples)
        if stepping > ENOUGH_SECONDS or (whole and batches > FEWEST_BATCHES):
            break
        batches *= 4
    pixels = stream.train.images[: learner.method.inference_batch]
    with arithmetic(config.train, device, seed=0):
        if device.type == "cuda":
            learner.scores(pixels)  # cuDNN plans each new shape once, which takes longer than the pass
        started = time.perf_counter()
        learner.scores(pixels)
        scoring = (time.perf_counter() - started) / len(pixels)
    capture = learner.history[-1].warmup_seconds if device.type == "cuda" else 0.0
    sizes = len(learner.checkpoint()), len(learner.checkpoint(whole=True))
    return Probe(timings[0], timings[-1], scoring, capture, *sizes, _growth(learner, pixels[:1]))


def _timed_task(learner: Learner) -> TaskTiming:
    examples = len(learner.tasks[len(learner.history)].examples)
    result = learner.learn_task(most_epochs=1)
    first, *further = phases = learner.last_phases
    updates = 1 if first.has_own_loss else learner.config.train.updates_per_batch
    return TaskTiming(
        first.seconds / max(1, first.batches * updates),
        tuple(
            FurtherPhase(each.seconds / max(1, each.batches), each.epochs * each.batches / examples)
            for each in further
        ),
        (result.train_seconds - sum(each.seconds for each in phases)) / examples,
    )


def _growth(learner: Learner, image: Images) -> Growth:
    """From counted operations, as the noise of two timings would be multiplied by the number of tasks."""
    if learner.finished or not grows(learner.setup.method):
        return Growth()
    second = _flops(learner, image)
    learner.learn_task(most_epochs=1)
    pairs = zip(second, _flops(learner, image), strict=True)
    return Growth(*(max(0.0, after / before - 1) if before else 0.0 for before, after in pairs))


def _flops(learner: Learner, image: Images) -> tuple[float, float, float]:
    """In the order of `Growth`, each for one example of the last task."""
    before = counted_so_far()
    with counting():
        learner.scores(image)
    scoring, examples = counted_so_far() - before, len(learner.method.task.examples)
    first, in_phases = learner.last_phases[0], sum(phase.flops for phase in learner.last_phases)
    beside_steps = max(0, (learner.history[-1].train_flops or 0) - in_phases)
    return first.flops / max(1, first.examples), beside_steps / examples, scoring
