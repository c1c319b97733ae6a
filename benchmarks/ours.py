"""lode-tune's own step, set up as the benchmarks need it, and the data that every contender gets."""

import numpy as np
import torch

from lode_tune.config.parsing import Document
from lode_tune.config.run import RunConfig
from lode_tune.config.validation import validate_run
from lode_tune.data.dataset import Rows
from lode_tune.data.readers.cifar import NORMALISATION
from lode_tune.data.stream import Stream
from lode_tune.data.task_order import divide
from lode_tune.methods import find_method
from lode_tune.training.settling import settled
from lode_tune.training.setup import Setup
from lode_tune.training.timing.steady_steps import FEWEST_BATCHES, SteadySteps, sample_of

MEMORY = 500
METHODS = ("er", "derpp", "esmer")


def cifar_like(images_a_class: int = 320) -> Stream:
    """Noise in CIFAR-10's shape, which will do because a step costs the same whatever the pixels are."""
    labels = np.repeat(np.arange(10), images_a_class)
    images = np.random.default_rng(0).integers(0, 256, (len(labels), 32, 32, 3), dtype=np.uint8)
    examples = Rows(images, labels)
    return Stream(examples, examples, divide(10, 5), tuple("0123456789"), NORMALISATION)


def benchmark_config(method: str, network: str, batch: int, **train: object) -> RunConfig:
    """The method with LODE where that can join it, replaying as many examples as the batch has."""
    method_class = find_method(method)[1]
    settings = {"memory_size": MEMORY, "replay_batch": batch}
    fields = method_class.Settings.model_fields
    values = {
        "data": {"source": "cifar10", "augment": "crop_flip"},
        "model": {"name": network},
        "train": {"batch_size": batch, **train},
        "method": {"name": method, **{name: value for name, value in settings.items() if name in fields}},
        "lode": None if method_class.no_lode else {},
    }
    return settled(Setup.of(validate_run(Document(values, "benchmark"), find_method), cifar_like())).config


def our_loop(config: RunConfig, device: torch.device) -> SteadySteps:
    sample = sample_of(cifar_like(), FEWEST_BATCHES * config.train.batch_size)
    return SteadySteps(Setup.of(config, sample), device)
