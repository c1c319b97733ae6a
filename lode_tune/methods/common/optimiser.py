"""The optimiser and its learning-rate schedule."""

import math
from collections.abc import Iterable
from typing import Any

import torch
from torch import Tensor, nn

from lode_tune.config.run import TrainConfig


class Optimiser:
    """One task's optimiser. It is made afresh for each task, so none of it needs a checkpoint."""

    def __init__(
        self, parameters: Iterable[nn.Parameter], config: TrainConfig, backbone: nn.Module | None = None
    ) -> None:
        self.config = config
        self.parameters = [parameter for parameter in parameters if parameter.requires_grad]
        self.has_stepped = False
        device = self.parameters[0].device
        on_gpu = device.type == "cuda"
        # On a GPU the learning rate is a tensor, so that a captured step follows the schedule.
        groups = [
            {
                "params": members,
                "share": share,
                "lr": torch.tensor(config.lr * share, device=device) if on_gpu else config.lr * share,
            }
            for share, members in by_share_of_rate(self.parameters, config, backbone).items()
        ]
        options: dict[str, Any] = {"weight_decay": config.weight_decay, "fused": True}
        adam = torch.optim.AdamW if config.optimizer == "adamw" else torch.optim.Adam
        self._inner: torch.optim.Optimizer = (
            torch.optim.SGD(groups, momentum=config.momentum, **options)
            if config.optimizer == "sgd"
            else adam(groups, capturable=on_gpu, **options)
        )

    def start_epoch(self, epoch: int) -> None:
        for group in self._inner.param_groups:
            rate = self.config.lr * rate_factor(self.config, epoch) * group["share"]
            if isinstance(group["lr"], Tensor):
                group["lr"].fill_(rate)
            else:
                group["lr"] = rate

    def descend(self, loss: Tensor, clip: float | None = None) -> None:
        for parameter in self.parameters:
            parameter.grad = None
        loss.backward()
        if clip is not None:
            nn.utils.clip_grad_value_(self.parameters, clip)
        if self.has_stepped and self.config.optimizer == "sgd" and self.config.momentum:
            self._start_late_momentum()
        self._inner.step()
        self.has_stepped = True

    def _start_late_momentum(self) -> None:
        """Fused SGD makes momentum buffers only if no parameter has one. Zeros give the same first update."""
        for parameter in self.parameters:
            if parameter.grad is not None and not self._inner.state[parameter]:
                self._inner.state[parameter]["momentum_buffer"] = torch.zeros_like(parameter)

    def state(self) -> list[Tensor]:
        values = (value for slots in self._inner.state.values() for value in slots.values())
        return [value for value in values if isinstance(value, Tensor)]


def by_share_of_rate(
    parameters: Iterable[Tensor], config: TrainConfig, backbone: nn.Module | None
) -> dict[float, list[Tensor]]:
    """The parameters by what their learning rate is multiplied by."""
    scaled = set() if backbone is None else set(backbone.parameters())
    groups: dict[float, list[Tensor]] = {}
    for parameter in parameters:
        groups.setdefault(config.backbone_lr_scale if parameter in scaled else 1.0, []).append(parameter)
    return groups


def rate_factor(config: TrainConfig, epoch: int) -> float:
    """What the schedule multiplies the learning rate by in this epoch of a task."""
    progress = epoch / config.epochs
    if config.schedule == "cosine":
        return (1 + math.cos(math.pi * progress)) / 2
    if config.schedule == "step":
        return 0.1 ** sum(progress >= milestone for milestone in config.milestones)
    return 1.0
