"""Refuses a run that can't work on its data, and warns of fields that can't do their job."""

import logging
import math
from collections.abc import Iterable, Sequence
from typing import Any

import psutil
import torch

from lode_tune.acceleration.devices import CPU
from lode_tune.config.model_fields import NO_BACKBONE
from lode_tune.config.rates import suited_rates
from lode_tune.config.run import RunConfig
from lode_tune.config.space import Dimension, corners
from lode_tune.errors import InputError
from lode_tune.methods.common.base import Method, batch_sizes
from lode_tune.methods.common.lode_loss import unused_fields
from lode_tune.models.backbones import RESNET_WIDTHS
from lode_tune.models.outside_backbones import make_backbone
from lode_tune.models.vit import EXAMPLE_VIT
from lode_tune.plugins import is_reference, refusing_exit
from lode_tune.training.failures import SMALLER, TooLargeError
from lode_tune.training.setup import Setup
from lode_tune.training.vectors import require_the_right_kind

log = logging.getLogger(__name__)


RESNET_STRIDE = 8
FEWEST_NORMALISED = 5
# A ResNet-18 keeps at least this many maps of its first stage's size for the backward pass.
KEPT_MAPS = 16
FAR_ABOVE_USUAL_RATES = 3  # times the top of the default range


def require_room_for_a_step(setup: Setup) -> None:
    """Refuse a ResNet's batch that can't fit in memory, for which the system would kill the process."""
    config, stream = setup.config, setup.stream
    if (width := RESNET_WIDTHS.get(config.model.name)) is None or config.model.frozen:
        return
    new = max(min(config.train.for_task(task.index).batch_size, len(task.examples)) for task in setup.tasks)
    images = new + min(setup.replayed_in_a_step, len(stream.train))
    _, height, side = stream.image_shape
    value_bytes = 2 if config.train.precision == "bf16" else 4
    needed, present = images * height * side * width * KEPT_MAPS * value_bytes, psutil.virtual_memory().total
    if needed > present:
        raise TooLargeError(
            f"a step on {images:,} images of {height} × {side} pixels needs over {needed / 2**30:,.1f} GiB, "
            f"and this machine has {present / 2**30:,.1f} GiB. {SMALLER}"
        )


@refusing_exit()
def review(setups: Sequence[Setup], dimensions: Sequence[Dimension] = ()) -> None:
    """One config on each of its streams, and at each end of the space. The warnings are for the first."""
    config, stream, method = setups[0].config, setups[0].stream, setups[0].method
    for setup in setups:
        require_the_right_kind(setup)
    _require_a_usable_backbone(setups[0])
    searched = {dimension.path for dimension in dimensions}
    chosen = {dimension.path for dimension in dimensions if not dimension.is_default}
    try:
        for other in setups[1:]:
            method.check(config, other.stream)
        cautions = {path: text for path, text in method.check(config, stream).items() if path not in chosen}
        for dimension in dimensions:
            for end in dimension.ends:
                found = method.check(config.with_values({dimension.path: end}), stream)
                if dimension.path in chosen and dimension.path in found:
                    cautions[dimension.path] = found[dimension.path]
    except ValueError as error:
        raise InputError(str(error)) from None
    _require_room_in_total_bytes(setups, dimensions)
    require_a_scoring(setups, dimensions)
    if rows := _starved_batch(setups):
        cautions["train.batch_size"] = (
            f"an epoch ends on a batch of {rows} images. Such small images leave batch norm too few values, "
            "and one step can undo the epoch. Choose a larger size."
        )
    if (reason := _why_no_backbone_trains(config)) and config.train.backbone_lr_scale != 1:
        cautions["train.backbone_lr_scale"] = f"it can't act, because {reason}."
    if any(train.warmup_epochs >= train.epochs for train in (config.train, config.train.for_task(0))):
        cautions["train.warmup_epochs"] = "it lasts for a whole task, so the rate never reaches train.lr."
    cautions |= _rates_far_too_high(config, method)
    for path in searched:
        if reason := _why_inert(path, config, method, len(setups[0].tasks), searched):
            cautions[path] = f"it is searched but can't act: {reason}."
    for path, text in sorted(cautions.items()):
        log.warning("%s: %s", path, text)


def _rates_far_too_high(config: RunConfig, method: type[Method]) -> dict[str, str]:
    """A stated rate is kept, but it may have been written for another optimiser or network."""
    if not method.takes_steps or "train.lr" in method.defaults:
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


def _require_a_usable_backbone(setup: Setup) -> None:
    config, need, blocks = setup.config, setup.method.needs_maps, setup.method.vit_blocks
    if not (is_reference(config.model.name) or blocks or (need and config.model.timm_name)):
        return
    with torch.random.fork_rng([]):
        backbone: Any = make_backbone(config, setup.stream, CPU, setup.sources)
    if blocks and (reason := backbone.why_not_a_vit):
        raise InputError(
            f"model.name: {config.method.name} works within a ViT's blocks, and can't use "
            f"{config.model.name}: {reason}. Choose one such as {EXAMPLE_VIT}."
        )
    if blocks and (depth := len(backbone.module.blocks)) < blocks:
        raise InputError(
            f"model.name: {config.method.name} needs {blocks} blocks, and {config.model.name} has {depth}."
        )
    if need and not backbone.has_maps:
        fix = "Choose another." if config.model.timm_name else "Give it a method features_and_maps(images)."
        raise InputError(f"model.name: {need}, but {config.model.name} gives none. {fix}")


def _require_room_in_total_bytes(setups: Sequence[Setup], dimensions: Sequence[Dimension]) -> None:
    """Each try builds the method, so of the searched fields only this one is tried."""
    ends = [end for each in dimensions if each.path == "method.total_bytes" for end in each.ends]
    tried = [setups[0].with_values({"method.total_bytes": end}) for end in ends]
    *_, size = (setup.sized_values.get("method.memory_size") for setup in (*tried, *setups))
    if size:
        log.info(
            "method.total_bytes leaves %s room for %s examples.", setups[0].config.method.name, f"{size:,}"
        )


def require_a_scoring(setups: Iterable[Setup], dimensions: Sequence[Dimension]) -> None:
    runs = [
        (sum(setup.with_values(point).batches_by_task()), every)
        for setup in setups
        if (every := setup.config.train.evaluate_every)
        for point in [{}, *corners(list(dimensions))]
    ]
    fewest, every = min(runs, default=(0, 0))
    if fewest < every:
        raise InputError(
            f"train.evaluate_every is {every:,}, but a run has only {fewest:,} batches. Lower it."
        )


def _starved_batch(setups: Sequence[Setup]) -> int | None:
    """The size of a last batch that is too short for a ResNet's last stage, if there is one."""
    config = setups[0].config
    for setup in setups if config.model.name in RESNET_WIDTHS else []:
        pixels = math.prod(
            math.ceil(side / (4 if config.model.name == "resnet32" else RESNET_STRIDE))
            for side in setup.stream.image_shape[1:]
        )
        for task in setup.tasks:
            rows = batch_sizes(len(task.examples), config.train.for_task(task.index))[-1]
            if 1 < rows * pixels < FEWEST_NORMALISED:  # a lone value takes the running statistics
                return rows
    return None


def _why_no_backbone_trains(config: RunConfig) -> str | None:
    if config.model.name == NO_BACKBONE:
        return "model.name is none"
    return "model.frozen is true" if config.model.frozen else None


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
    if path == "train.backbone_lr_scale" and (reason := _why_no_backbone_trains(config)):
        return reason
    if section == "train" and not method.takes_steps:
        return f"{config.method.name} takes no gradient step"
    if path == "train.schedule" and config.train.epochs == 1 and "train.epochs" not in searched:
        return "the learning rate changes only between epochs"
    return None
