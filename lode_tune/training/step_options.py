"""Settles how a run's step is carried out: its kernels, its precision, and whether it is a CUDA graph."""

import logging

import torch
from torch.utils.flop_counter import FlopCounterMode

from lode_tune.acceleration import cpu_kernels, fused_norm
from lode_tune.acceleration.devices import has_tf32
from lode_tune.config.run import RunConfig, TrainConfig
from lode_tune.errors import InputError
from lode_tune.methods.common.base import steps_by_task
from lode_tune.models.backbones import RESNET_WIDTHS, bundled_backbone
from lode_tune.plugins import is_reference
from lode_tune.training.setup import Setup

log = logging.getLogger(__name__)

# These decide where compiling pays on a CPU. They fit a core with AVX2, and an error costs seconds.
EAGER_FLOPS = 60e9
COMPILED_SAVING = 0.5
COMPILE_SECONDS = 4


def settle_step_options(
    setup: Setup, device: torch.device, sequences_a_worker: float = 1
) -> dict[str, bool | str]:
    """Definite values of train.compile, train.fused_norm and train.precision, by path.

    Nothing is timed, so one machine always decides alike. An option that was asked for and can't be used
    gives a warning. `sequences_a_worker` is how many sequences will share the cost of compiling.
    """
    precision = setup.config.train.precision
    return {
        "train.compile": should_compile(setup, device.type == "cuda", sequences_a_worker),
        "train.fused_norm": _should_fuse(setup.config, device),
        "train.precision": ("tf32" if has_tf32(device) else "fp32") if precision == "auto" else precision,
    }


def require_step_options(train: TrainConfig, device: torch.device) -> None:
    """Raise InputError if this machine lacks kernels that a study settled on, as its scores would differ."""
    if device.type == "cpu":
        if train.compile is True and (obstacle := cpu_kernels.obstacle()):
            raise InputError(f"this study is compiled, but {obstacle}. Install one, such as g++.")
    elif train.fused_norm is True and (obstacle := fused_norm.obstacle(device, train.precision == "bf16")):
        raise InputError(
            f"this study has train.fused_norm, but {obstacle}. "
            "Mend that, or start a new study with train.fused_norm set to false."
        )


def should_compile(setup: Setup, on_gpu: bool, sequences_a_worker: float = 1) -> bool:
    config, train, wish = setup.config, setup.config.train, setup.config.train.compile
    obstacle: str | None
    if wish is False or (wish == "auto" and is_reference(config.model.name)):
        return False
    if on_gpu:
        obstacle = None if setup.method.static_step else f"{config.method.name} has no static step"
    elif config.model.frozen:
        obstacle = "on a CPU only a backbone that trains has compiled kernels"
    elif config.model.name not in RESNET_WIDTHS or train.threads != 1 or train.precision == "bf16":
        obstacle = "on a CPU only the bundled ResNets compile, on one thread and not in bf16"
    elif wish == "auto" and COMPILED_SAVING * _eager_seconds(setup) * sequences_a_worker < COMPILE_SECONDS:
        return False
    else:
        obstacle = cpu_kernels.obstacle()
    if obstacle is not None and wish is True:
        log.warning("train.compile: %s, so this runs eagerly. A compiled run's result may differ.", obstacle)
    return obstacle is None


def _should_fuse(config: RunConfig, device: torch.device) -> bool:
    wish = config.train.fused_norm
    if wish is False:
        return False
    applies = device.type == "cuda" and config.model.name in RESNET_WIDTHS
    obstacle = (
        fused_norm.obstacle(device, config.train.precision == "bf16")
        if applies
        else "only the bundled ResNets on a GPU have a fused batch norm"
    )
    if obstacle is not None and (applies or wish is True):
        log.warning("train.fused_norm: %s, so it is left off. A fused run's result may differ.", obstacle)
    return obstacle is None


def _eager_seconds(setup: Setup) -> float:
    config, stream = setup.config, setup.stream
    with torch.device("meta"), FlopCounterMode(display=False) as counter:
        backbone = bundled_backbone(config, stream.image_shape, torch.device("meta")).eval()
        backbone(torch.empty(1, *stream.image_shape), (1,))
    examples = config.train.batch_size + setup.replayed_in_a_step
    forward_and_backward: int = 3 * counter.get_total_flops()
    return forward_and_backward * examples * sum(steps_by_task(config, stream)) / EAGER_FLOPS
