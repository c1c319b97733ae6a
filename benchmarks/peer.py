"""Avalanche's Replay and DER++ strategies on the same images, network and transforms."""

import os
import time
import warnings

import torch
from PIL import Image

from benchmarks.plain import AUGMENT, plain_resnet
from lode_tune.data.stream import Stream

os.environ.update(WANDB_MODE="disabled", WANDB_ERROR_REPORTING="false")

from avalanche.benchmarks import nc_benchmark
from avalanche.training import DER, Replay
from avalanche.training.plugins import EvaluationPlugin, SupervisedPlugin


class Images(torch.utils.data.Dataset):
    def __init__(self, stream: Stream) -> None:
        self.images, self.targets = stream.train.images, stream.train.labels.tolist()

    def __len__(self) -> int:
        return len(self.targets)

    def __getitem__(self, index: int) -> tuple[Image.Image, int]:
        return Image.fromarray(self.images[index]), self.targets[index]


class Stopwatch(SupervisedPlugin):
    """Times steps alone, after a first one that starts the loaders, and then ends the task early."""

    wanted: int | None = None

    def before_training_epoch(self, strategy: Replay, **_: object) -> None:
        self.marks: list[float] = []

    def after_training_iteration(self, strategy: Replay, **_: object) -> None:
        self.marks.append(time.perf_counter())
        if len(self.marks) > (self.wanted or 1):
            strategy.stop_training()


class AvalancheLoop:
    """`replayed` rows join each step. Avalanche puts them through one pass with the new rows."""

    def __init__(
        self, method: str, stream: Stream, width: int, batch: int, replayed: int, memory: int
    ) -> None:
        warnings.filterwarnings("ignore", "Call to deprecated|No loggers")
        images, network = Images(stream), plain_resnet(width, len(stream.classes))
        self.tasks = nc_benchmark(
            images, images, len(stream.tasks), task_labels=False, shuffle=False,
            train_transform=AUGMENT, eval_transform=AUGMENT,
        ).train_stream  # fmt: skip
        self.stopwatch = Stopwatch()
        shared = {
            "model": network,
            "optimizer": torch.optim.SGD(network.parameters(), lr=0.01),
            "criterion": torch.nn.CrossEntropyLoss(),
            "mem_size": memory,
            "train_mb_size": batch,
            "eval_mb_size": 64,
            "plugins": [self.stopwatch],
            "evaluator": EvaluationPlugin(loggers=[]),
        }
        self.strategy = Replay(**shared) if method == "er" else DER(batch_size_mem=replayed, **shared)
        self.strategy.train(self.tasks[0])

    def run(self, steps: int) -> float:
        self.stopwatch.wanted = steps
        self.strategy.train(self.tasks[1])
        return self.stopwatch.marks[steps] - self.stopwatch.marks[0]
