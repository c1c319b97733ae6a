"""Makes the `Setup` of `train` and of every study, with each `auto` that rests on the data settled.

Those that rest on the device follow in step_options.py, because a study learns its device only from Ray.
"""

import logging
import math
from collections.abc import Sequence
from dataclasses import replace
from functools import partial

from lode_tune.config.default_space import ROOM, around_the_start, beyond_near_one
from lode_tune.config.model_fields import NO_BACKBONE
from lode_tune.config.run import RunConfig
from lode_tune.config.space import Dimension
from lode_tune.config.study_file import Range
from lode_tune.config.validation import check_run
from lode_tune.data.class_names import abridged
from lode_tune.data.dataset import Dataset
from lode_tune.data.kinds import Kind
from lode_tune.data.stream import final_stream, require_test_rows
from lode_tune.errors import InputError
from lode_tune.models.vit import EXAMPLE_VIT
from lode_tune.plugins import Sources
from lode_tune.training.setup import Setup
from lode_tune.training.vectors import require_the_right_kind

log = logging.getLogger(__name__)

SMALL_IMAGE = 16
MOST_LISTED_TASKS = 20


def resolve(config: RunConfig, dataset: Dataset, sources: Sources, seeds: Sequence[int]) -> Setup:
    """For the run that is tested on the first of these seeds."""
    for seed in seeds if config.data.class_order == "per_seed" else seeds[:1]:
        require_test_rows(dataset, config.data.for_seed(seed))
    stream = final_stream(dataset, config.data.for_seed(seeds[0]))
    if config.data.is_drawn:
        sizes = abridged([f"{len(task.examples):,}" for task in stream.single_tasks], MOST_LISTED_TASKS)
        total = f"{len(stream.train):,}"
        log.info("On seed %d, the stream has %s training examples. By task: %s.", seeds[0], total, sizes)
    return settled(Setup.of(config.run_config(), stream, sources))


def settled(setup: Setup) -> Setup:
    config, small = setup.config, min(setup.stream.image_shape[1:]) < SMALL_IMAGE
    require_the_right_kind(setup)
    on_vectors = setup.stream.kind is Kind.VECTORS
    if setup.method.vit_blocks and config.model.name == "auto":
        raise InputError(f"model.name: {config.method.name} needs a pretrained ViT, such as {EXAMPLE_VIT}.")
    if config.model.frozen and config.model.name == "auto" and not on_vectors:
        raise InputError(
            f"model.name: {config.method.name} runs on a frozen backbone, but auto's has random weights. "
            "Choose a pretrained one, such as timm:resnet18.a1_in1k, or name a random one: mlp or resnet18."
        )
    augment = "resized_crop" if config.model.timm_name else "none" if small else "crop_flip"
    choices = {
        "data.augment": "none" if config.model.frozen else augment,
        "model.name": NO_BACKBONE if on_vectors else "mlp" if small else "resnet18",
        "train.threads": max(1, math.floor(config.resources.cpu)),
        **setup.method.suited_values(config, setup.stream),
    }
    return setup.with_values(
        {path: value for path, value in choices.items() if config.value_at(path) == "auto"}
    )


def fitted_space(dimensions: Sequence[Dimension], asked: RunConfig, setup: Setup) -> list[Dimension]:
    """With the default range of each field that was `auto` fitted around its value."""

    def fitted(dimension: Dimension) -> Dimension:
        if not dimension.is_default or asked.value_at(dimension.path) != "auto":
            return dimension
        dimension = around_the_start(dimension, setup.config, partial(check_run, method=setup.method))
        if not (dimension.near_one and isinstance(dimension.domain, Range)):
            return dimension
        # A decay much nearer to 1 would outlast the tasks for which this one was chosen.
        high = min(dimension.domain.high, beyond_near_one(setup.config.value_at(dimension.path), 1 / ROOM))
        return replace(dimension, domain=dimension.domain.model_copy(update={"high": high}))

    return list(map(fitted, dimensions))
