"""A step of LODE (ER) on frozen features, beside a bare loop: `python -m benchmarks.frozen_step`.

The shapes are those of the bundled study cifar100-frozen, in its second task and with a full replay buffer.
The bare loop is timed with `torch.optim.SGD`, and again with the update written by hand. The loops take turns
on one core, and each ratio of processor time is the median over the rounds.
"""

import argparse
import itertools
import time
from collections.abc import Callable, Iterator
from statistics import median, quantiles
from typing import Any

import numpy as np
import torch

from benchmarks.plain import PlainHead
from lode_tune.acceleration.devices import CPU
from lode_tune.acceleration.heap import room_on_the_heap
from lode_tune.config.evidence import PretrainedRecord
from lode_tune.config.run import RunConfig
from lode_tune.data.dataset import Rows
from lode_tune.data.kinds import Kind
from lode_tune.data.model_input import Pretrained
from lode_tune.data.stream import Stream
from lode_tune.data.task_order import divide
from lode_tune.training.setup import Setup
from lode_tune.training.timing.steady_steps import SteadySteps

WIDTH, CLASSES, TASKS = 192, 100, 10
VALUES = {
    "train.epochs": 1,
    "train.batch_size": 32,
    "train.lr": 1e-9,  # as SteadySteps sets it
    "method.memory_size": 2000,
    "method.joint_forward": True,
    "lode.rho": 0.1,
    "lode.C": 2.0,
}


def random_features(examples_a_class: int = 450) -> Stream:
    """Noise will do, because a step costs the same whatever the features are."""
    labels = np.repeat(np.arange(CLASSES), examples_a_class)
    features = np.random.default_rng(0).standard_normal((len(labels), 1, 1, WIDTH), np.float32)
    model = Pretrained("none", {}, WIDTH, PretrainedRecord.model_construct(input_size=(224, 224)))
    train, scored = (
        Rows(features[::step], labels[::step], kind=Kind.VECTORS) for step in (1, examples_a_class)
    )
    names = tuple(map(str, range(CLASSES)))
    return Stream(train, scored, divide(CLASSES, TASKS), names, ((0.0,), (1.0,)), pretrained=model)


def our_learner(stream: Stream, values: dict[str, Any]) -> SteadySteps:
    sections = {
        "data": {"source": "noise", "augment": "none"},
        "model": {"name": "timm:none", "frozen": True},
        "method": {"name": "er"},
    }
    return SteadySteps(Setup.of(RunConfig.model_validate(sections).with_values(values), stream), CPU)


def our_steps(stream: Stream, values: dict[str, Any]) -> Callable[[], object]:
    steady, total = our_learner(stream, values), torch.zeros(())
    # The learner sums the losses too, to notice divergence.
    return lambda: total.add_(steady.stepper(next(steady.batches)))


class UpdateByHand:
    def __init__(self, head: torch.nn.Module, rate: float) -> None:
        self.parameters, self.rate = list(head.parameters()), rate

    def zero_grad(self) -> None:
        for parameter in self.parameters:
            parameter.grad = None

    def step(self) -> None:
        with torch.no_grad():
            for parameter in self.parameters:
                parameter.add_(parameter.grad, alpha=-self.rate)


def bare_steps(stream: Stream, values: dict[str, Any], by_hand: bool) -> Callable[[], None]:
    examples = torch.from_numpy(stream.train.images).flatten(1), torch.from_numpy(stream.train.labels)
    learner, task, size = (
        PlainHead(examples, CLASSES, values),
        stream.single_tasks[1],
        values["train.batch_size"],
    )
    if by_hand:
        learner.optimiser = UpdateByHand(learner.head, values["train.lr"])
    learner.learn_task(stream.tasks[0])
    rows = np.random.default_rng(0).permutation(task.examples)[: len(task.examples) // size * size]
    batches: Iterator[list[int]] = itertools.cycle(rows.reshape(-1, size).tolist())
    return lambda: learner.step(next(batches), task.classes)


def seconds_a_step(step: Callable[[], object], steps: int) -> float:
    started = time.process_time()
    for _ in range(steps):
        step()
    return (time.process_time() - started) / steps


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--replay-batches", nargs="+", type=int, default=[32, 64, 128, 256])
    parser.add_argument("--rounds", type=int, default=41)
    parser.add_argument("--steps", type=int, default=20)
    arguments = parser.parse_args()
    torch.set_num_threads(1)
    stream = random_features()
    for replayed in arguments.replay_batches:
        values = VALUES | {"method.replay_batch": replayed}
        loops = {
            "lode-tune": our_steps(stream, values),
            "bare": bare_steps(stream, values, by_hand=False),
            "bare, update by hand": bare_steps(stream, values, by_hand=True),
        }
        rounds = [
            {name: seconds_a_step(step, arguments.steps) for name, step in loops.items()}
            for _ in range(arguments.rounds)
        ]
        print(f"{values['train.batch_size']} new and {replayed} replayed examples")
        for name in loops:
            line = f"  {name:20} {1e3 * median(times[name] for times in rounds):5.2f} ms"
            if name != "lode-tune":
                low, middle, high = quantiles(times["lode-tune"] / times[name] for times in rounds)
                line += f"; lode-tune takes {middle:.2f}× (quartiles {low:.2f} and {high:.2f})"
            print(line, flush=True)


if __name__ == "__main__":
    with room_on_the_heap():  # as in a real task, and for both alike
        main()
