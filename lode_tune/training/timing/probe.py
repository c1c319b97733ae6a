"""A short real run on a few examples, from which a whole run's time and disk space are forecast."""

import time
from dataclasses import dataclass

import torch

from lode_tune.acceleration.arithmetic import arithmetic
from lode_tune.methods.common.base import batch_sizes
from lode_tune.training.loop.learner import Learner
from lode_tune.training.setup import Setup
from lode_tune.training.timing.steady_steps import FEWEST_BATCHES, for_timing, sample_of

# The run is repeated on more examples until its steps take this long, or the examples run out.
ENOUGH_SECONDS = 1.5


@dataclass(frozen=True)
class Probe:
    first_task_step_seconds: float
    step_seconds: float
    seconds_to_score_an_image: float
    capture_seconds: float  # to capture and check one task's CUDA graph
    checkpoint_bytes: int
    solving_seconds: float = 0.0  # at each task's end, for a method that takes no steps


def probe(setup: Setup, device: torch.device) -> Probe:
    setup = for_timing(setup)
    config, stream, batches = setup.config, setup.stream, FEWEST_BATCHES
    while True:
        sample = sample_of(stream, batches * config.train.batch_size)
        learner = Learner(setup.on(sample), seed=0, device=device)
        results = [learner.learn_task() for _ in learner.tasks[:2]]
        stepping = [result.train_seconds - result.boundary_seconds for result in results]
        whole = len(sample.single_tasks[0].examples) == len(stream.single_tasks[0].examples)
        if stepping[-1] > ENOUGH_SECONDS or (whole and batches > FEWEST_BATCHES):
            break
        batches *= 4
    pixels = stream.train.images[: learner.method.inference_batch]
    with arithmetic(config.train, device, seed=0):
        if device.type == "cuda":
            learner.scores(pixels)  # cuDNN plans each new shape once, which takes longer than the pass
        started = time.perf_counter()
        learner.scores(pixels)
        scoring = (time.perf_counter() - started) / len(pixels)
    own_steps = [
        len(batch_sizes(len(task.examples), config.train)) * config.train.updates_per_batch
        for task in learner.tasks
    ]
    # Exemplars lengthen an epoch by an amount that only the run shows, so its real steps are counted.
    steps = [
        max(own, result.steps - learner.method.boundary_steps)
        for own, result in zip(own_steps, results, strict=False)
    ]
    capture = results[-1].warmup_seconds if device.type == "cuda" else 0.0
    first, later = (stepping[index] / steps[index] for index in (0, -1))
    solving = 0.0
    if not setup.method.takes_steps:
        solving = results[-1].boundary_seconds * len(stream.train) / len(sample.train)
    return Probe(first, later, scoring, capture, len(learner.checkpoint()), solving)
