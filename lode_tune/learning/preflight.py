"""Turns a config's `auto` values into definite ones, and warns of fields that can't do their job."""

import logging
import math
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from typing import TypeVar

import psutil
import torch

from lode_tune.config.default_space import ROOM, around_the_start, beyond_near_one
from lode_tune.config.rates import suited_rates
from lode_tune.config.run import RunConfig
from lode_tune.config.space import Dimension, corners
from lode_tune.config.study_file import Range, StudyConfig
from lode_tune.config.validation import check_run, space_of
from lode_tune.data.stream import Stream
from lode_tune.errors import InputError
from lode_tune.learning.acceleration.devices import CPU
from lode_tune.learning.loss import unused_fields
from lode_tune.learning.methods import find_method
from lode_tune.learning.methods.base import Method, batch_sizes, batches_by_task
from lode_tune.learning.methods.closed_form import ClosedFormMethod
from lode_tune.learning.methods.failures import SMALLER, TooLargeError
from lode_tune.learning.networks.backbones import RESNET_WIDTHS
from lode_tune.learning.networks.outside_backbones import make_backbone
from lode_tune.plugins import Sources, is_reference, refusing_exit

log = logging.getLogger(__name__)

Config = TypeVar("Config", bound=RunConfig)

SMALL_IMAGE = 16
RESNET_STRIDE = 8
FEWEST_NORMALISED = 5
# A ResNet-18 keeps at least this many maps of its first stage's size for the backward pass.
KEPT_MAPS = 16
FAR_ABOVE_USUAL_RATES = 3  # times the top of the default range


def settle_for_data(config: Config, image_shape: tuple[int, int, int]) -> Config:
    if config.model.frozen and config.model.name == "auto":
        raise InputError(
            f"model.name: {config.method.name} runs on a frozen backbone, but auto's has random weights. "
            "Choose a pretrained one, such as timm:resnet18.a1_in1k, or name a random one: mlp or resnet18."
        )
    small = min(image_shape[1:]) < SMALL_IMAGE
    augment = "resized_crop" if config.model.timm_name else "none" if small else "crop_flip"
    choices = {
        "data.augment": "none" if config.model.frozen else augment,
        "model.name": "mlp" if small else "resnet18",
        "train.threads": max(1, math.floor(config.resources.cpu)),
    }
    return config.with_values(
        {path: value for path, value in choices.items() if config.value_at(path) == "auto"}
    )


def settle_method(config: Config, stream: Stream, sources: Sources) -> Config:
    """With definite values for the method's `auto` fields. Give it the stream of the final training."""
    return config.with_values(find_method(config.method.name, sources)[1].values_for_data(config, stream))


def settle_study(
    study: StudyConfig, dimensions: Sequence[Dimension], stream: Stream, sources: Sources
) -> tuple[StudyConfig, list[Dimension]]:
    """As `settle_method`, and with the default ranges of those fields fitted around their values."""
    settled = settle_method(study, stream, sources)
    run, check = settled.run_config(), partial(check_run, method=find_method(study.method.name, sources)[1])

    def fitted(dimension: Dimension) -> Dimension:
        if not dimension.is_default or study.value_at(dimension.path) != "auto":
            return dimension
        dimension = around_the_start(dimension, run, check)
        if not (dimension.near_one and isinstance(dimension.domain, Range)):
            return dimension
        # A decay much nearer to 1 would outlast the tasks for which this one was chosen.
        high = min(dimension.domain.high, beyond_near_one(run.value_at(dimension.path), 1 / ROOM))
        return replace(dimension, domain=dimension.domain.model_copy(update={"high": high}))

    fitted_dimensions = list(map(fitted, dimensions))
    return settled.with_values(space_of(fitted_dimensions)), fitted_dimensions


def require_room_for_a_step(config: RunConfig, stream: Stream, method: type[Method]) -> None:
    """Refuse a ResNet's batch that can't fit in memory, for which the system would kill the process."""
    if (width := RESNET_WIDTHS.get(config.model.name)) is None or config.model.frozen:
        return
    tasks = stream.grouped(method.task_groups(stream.tasks))
    new = max(min(config.train.for_task(task.index).batch_size, len(task.examples)) for task in tasks)
    images = new + min(method.replayed_in_a_step(config), len(stream.train))
    _, height, side = stream.image_shape
    value_bytes = 2 if config.train.precision == "bf16" else 4
    needed, present = images * height * side * width * KEPT_MAPS * value_bytes, psutil.virtual_memory().total
    if needed > present:
        raise TooLargeError(
            f"a step on {images:,} images of {height} × {side} pixels needs over {needed / 2**30:,.1f} GiB, "
            f"and this machine has {present / 2**30:,.1f} GiB. {SMALLER}"
        )


@refusing_exit()
def review(
    config: RunConfig, streams: Sequence[Stream], sources: Sources, dimensions: Sequence[Dimension] = ()
) -> None:
    """Refuse what can't run on this data, and warn of what can't act, also at each end of the space.

    The method's own warnings are for the first stream.
    """
    stream, config = streams[0], settle_method(config, streams[-1], sources)
    _, method = find_method(config.method.name, sources)
    _require_a_usable_backbone(config, stream, method, sources)
    try:
        for other in streams[1:]:
            method.cautions(config, other)
        searched = {dimension.path for dimension in dimensions}
        chosen = {dimension.path for dimension in dimensions if not dimension.is_default}
        cautions = {
            path: text for path, text in method.cautions(config, stream).items() if path not in chosen
        }
        for dimension in dimensions:
            for end in dimension.ends:
                found = method.cautions(config.with_values({dimension.path: end}), stream)
                if dimension.path in chosen and dimension.path in found:
                    cautions[dimension.path] = found[dimension.path]
    except ValueError as error:
        raise InputError(str(error)) from None
    _require_a_scoring(config, streams, method, dimensions)
    if rows := _starved_batch(config, streams, method):
        cautions["train.batch_size"] = (
            f"an epoch ends on a batch of {rows} images. Such small images leave batch norm too few values, "
            "and one step can undo the epoch. Choose a larger size, with train.short_batch: join."
        )
    if config.model.frozen and config.train.backbone_lr_scale != 1:
        cautions["train.backbone_lr_scale"] = "it can't act, because model.frozen is true."
    cautions |= _rates_far_too_high(config, method)
    for path in searched:
        if reason := _why_inert(path, config, method, len(method.task_groups(stream.tasks)), searched):
            cautions[path] = f"it is searched but can't act: {reason}."
    for path, text in sorted(cautions.items()):
        log.warning("%s: %s", path, text)


def _rates_far_too_high(config: RunConfig, method: type[Method]) -> dict[str, str]:
    """A stated rate is kept, but it may have been written for another optimiser or network."""
    if issubclass(method, ClosedFormMethod) or "train.lr" in method.defaults:
        return {}
    for train in (config.train, config.train.for_task(0)):
        usual = suited_rates(method.recipe, config.model, train)
        if train.lr > FAR_ABOVE_USUAL_RATES * usual.high:
            return {
                "train.lr": f"{train.lr:g} is far above the usual {usual.low:g} to {usual.high:g} for "
                f"{train.optimizer} on this network, and may wreck it. "
                "For a rate that suits both, write auto."
            }
    return {}


def _require_a_usable_backbone(
    config: RunConfig, stream: Stream, method: type[Method], sources: Sources
) -> None:
    need = method.needs_maps(config)
    if not (is_reference(config.model.name) or (need and config.model.timm_name)):
        return
    with torch.random.fork_rng([]):
        backbone = make_backbone(config, stream, CPU, sources)
    if need and not backbone.has_maps:
        fix = (
            "Choose another."
            if config.model.timm_name
            else "Give it a method features_and_maps(images), or set method.require_maps to false."
        )
        raise InputError(f"model.name: {need}, but {config.model.name} gives none. {fix}")


def _require_a_scoring(
    config: RunConfig, streams: Sequence[Stream], method: type[Method], dimensions: Sequence[Dimension]
) -> None:
    if every := config.train.evaluate_every:
        configs = [config, *map(config.with_values, corners(list(dimensions)))]
        fewest = min(sum(batches_by_task(each, stream, method)) for each in configs for stream in streams)
        if fewest < every:
            raise InputError(
                f"train.evaluate_every is {every:,}, but a run has only {fewest:,} batches. Lower it."
            )


def _starved_batch(config: RunConfig, streams: Sequence[Stream], method: type[Method]) -> int | None:
    """The size of a last batch that is too short for a ResNet's last stage, if there is one."""
    for stream in streams if config.model.name in RESNET_WIDTHS else []:
        pixels = math.prod(
            math.ceil(side / (4 if config.model.name == "resnet32" else RESNET_STRIDE))
            for side in stream.image_shape[1:]
        )
        for task in stream.grouped(method.task_groups(stream.tasks)):
            rows = batch_sizes(len(task.examples), config.train.for_task(task.index))[-1]
            if 1 < rows * pixels < FEWEST_NORMALISED:  # a lone value takes the running statistics
                return rows
    return None


def _why_inert(
    path: str, config: RunConfig, method: type[Method], tasks: int, searched: set[str]
) -> str | None:
    section, field = path.split(".")
    if section == "train" and field in config.train.first_task and tasks == 1:
        return "train.first_task sets it for the only task"
    if section == "lode" and tasks == 1:
        return "LODE starts with the second task"
    if (
        section == "lode"
        and config.lode
        and "lode.weights" not in searched
        and field in unused_fields(config.lode)
    ):
        return f"lode.weights is {config.lode.weights}"
    if path == "train.backbone_lr_scale" and config.model.frozen:
        return "model.frozen is true"
    if section == "train" and issubclass(method, ClosedFormMethod):
        return f"{config.method.name} takes no gradient step"
    if path == "train.schedule" and config.train.epochs == 1 and "train.epochs" not in searched:
        return "the learning rate changes only between epochs"
    return None
