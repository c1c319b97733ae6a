"""lode-tune's own step, set up as the benchmarks need it, and the data that every contender gets."""

from dataclasses import replace

import numpy as np
import torch

from lode_tune.config.evidence import PretrainedRecord
from lode_tune.config.parsing import Document
from lode_tune.config.run import RunConfig
from lode_tune.config.validation import validate_run
from lode_tune.data.dataset import Rows
from lode_tune.data.model_input import Pretrained
from lode_tune.data.readers.cifar import NORMALISATION
from lode_tune.data.stream import Stream
from lode_tune.data.task_order import divide
from lode_tune.methods import find_method
from lode_tune.training.settling import settled
from lode_tune.training.setup import Setup
from lode_tune.training.timing.steady_steps import FEWEST_BATCHES, SteadySteps, sample_of

MEMORY = 500
METHODS = ("er", "derpp", "esmer")
VIT = "vit_tiny_patch16_224"


def cifar_like(images_a_class: int = 320) -> Stream:
    """Noise in CIFAR-10's shape, which will do because a step costs the same whatever the pixels are."""
    labels = np.repeat(np.arange(10), images_a_class)
    images = np.random.default_rng(0).integers(0, 256, (len(labels), 32, 32, 3), dtype=np.uint8)
    examples = Rows(images, labels)
    return Stream(examples, examples, divide(10, 5), tuple("0123456789"), NORMALISATION)


def with_random_vit(stream: Stream) -> Stream:
    """A ViT-Ti for CIFAR's 32 pixels. Its weights are seeded, so that nothing is downloaded."""
    import timm

    arguments = {"img_size": 32, "patch_size": 4}
    with torch.random.fork_rng([]):
        torch.default_generator.manual_seed(0)
        model = timm.create_model(VIT, num_classes=0, **arguments)
    weights = {name: tensor.numpy() for name, tensor in model.state_dict().items()}
    scaling = {"input_size": [32, 32], "crop": 1, "crop_mode": "center", "interpolation": "bilinear"}
    mean, std = map(list, NORMALISATION)
    record = PretrainedRecord(weights="random", mean=mean, std=std, **scaling)
    return replace(stream, pretrained=Pretrained(VIT, arguments, model.num_features, record, weights))


def benchmark_config(
    method: str, network: str, batch: int, stream: Stream | None = None, **train: object
) -> RunConfig:
    """The method with LODE where that can join it, replaying as many examples as the batch has."""
    method_class = find_method(method)[1]
    settings = {"memory_size": MEMORY, "replay_batch": batch, "projection_width": 500, "buffer_epochs": 2}
    fields = method_class.Settings.model_fields
    values = {
        "data": {"source": "cifar10", "augment": "crop_flip"},
        "model": {"name": network},
        "train": {"batch_size": batch, **train},
        "method": {"name": method, **{name: value for name, value in settings.items() if name in fields}},
        "lode": None if method_class.no_lode else {},
    }
    config = validate_run(Document(values, "benchmark"), find_method)
    return settled(Setup.of(config, stream or cifar_like())).config


def our_loop(config: RunConfig, device: torch.device) -> SteadySteps:
    sample = sample_of(cifar_like(), FEWEST_BATCHES * config.train.batch_size)
    return SteadySteps(Setup.of(config, sample), device)
