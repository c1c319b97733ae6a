"""The optimiser and its learning-rate schedule."""

import math
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from typing import Any, NamedTuple

import torch
from torch import Tensor, nn
from torch.optim.optimizer import register_optimizer_step_pre_hook

from lode_tune.config.run import TrainConfig
from lode_tune.errors import InputError

QUARTER_ANGLE = 0.495 * math.pi  # CODA-Prompt's, which stops just short of a rate of zero

_watchers: list[dict[int, Tensor]] = []


class Group(NamedTuple):
    """Parameters with their own share of the learning rate, or their own weight decay."""

    parameters: Iterable[nn.Parameter]
    lr_scale: float = 1.0
    weight_decay: float | None = None


@contextmanager
def stepped_parameters() -> Iterator[dict[int, Tensor]]:
    """Gathers, by their ids, the parameters that any optimiser updates, a user's own included."""
    _watchers.append({})
    try:
        with register_optimizer_step_pre_hook(lambda optimiser, *_: _note_step(optimiser.param_groups)):
            yield _watchers[-1]
    finally:
        _watchers.pop()


def _note_step(groups: list[dict[str, Any]]) -> None:
    for stepped in _watchers:
        for group in groups:
            stepped.update((id(each), each) for each in group["params"] if each.grad is not None)


class Sgd:
    """The kernel of torch's fused SGD. Its `Optimizer` takes seconds to load, and slows a small step."""

    def __init__(self, groups: list[dict[str, Any]], momentum: float) -> None:
        self.momentum = momentum
        self.state: dict[Tensor, dict[str, Tensor]] = {}
        # One launch takes tensors of one type.
        self.param_groups: list[dict[str, Any]] = [
            group | {"params": [parameter for parameter in group["params"] if parameter.dtype == dtype]}
            for group in groups
            for dtype in {parameter.dtype for parameter in group["params"]}
        ]

    def step(self) -> None:
        _note_step(self.param_groups)
        for group in self.param_groups:
            if used := [parameter for parameter in group["params"] if parameter.grad is not None]:
                with torch.no_grad():
                    torch._fused_sgd_(
                        used,
                        [parameter.grad for parameter in used],
                        [self._velocity(parameter) for parameter in used if self.momentum],
                        lr=group["lr"],
                        momentum=self.momentum,
                        weight_decay=group["weight_decay"],
                        dampening=0.0,
                        nesterov=False,
                        maximize=False,
                        is_first_step=False,  # a velocity of zero gives the same first update
                    )

    def _velocity(self, parameter: Tensor) -> Tensor:
        if parameter not in self.state:
            self.state[parameter] = {"velocity": torch.zeros_like(parameter)}
        return self.state[parameter]["velocity"]


class Optimiser:
    """One phase's optimiser. It is made afresh for each, so none of it needs a checkpoint."""

    def __init__(
        self,
        parameters: Iterable[nn.Parameter | Group],
        config: TrainConfig,
        backbone: nn.Module | None = None,
        schedule: Callable[[int], float] | None = None,
    ) -> None:
        self.config, self._schedule = config, schedule
        groups = _groups(list(parameters), config, backbone)
        self.parameters: list[Tensor] = [parameter for group in groups for parameter in group["params"]]
        self.has_stepped = not self.parameters  # a phase that only measures has no state to wait for
        on_gpu = any(parameter.is_cuda for parameter in self.parameters)
        for group in groups:
            # On a GPU the learning rate is a tensor, so that a captured step follows the schedule.
            rate = config.lr * group["share"]
            group["lr"] = torch.tensor(rate, device=group["params"][0].device) if on_gpu else rate
        adam = torch.optim.AdamW if config.optimizer == "adamw" else torch.optim.Adam
        self._inner: Sgd | torch.optim.Optimizer = (
            Sgd(groups, config.momentum)
            if config.optimizer == "sgd" or not groups  # torch's refuse to be empty
            else adam(groups, capturable=on_gpu, fused=True)
        )

    def start_epoch(self, epoch: int) -> None:
        for group in self._inner.param_groups:
            rate = self.config.lr * rate_factor(self.config, epoch, self._schedule) * group["share"]
            if isinstance(group["lr"], Tensor):
                group["lr"].fill_(rate)
            else:
                group["lr"] = rate

    def descend(
        self, loss: Tensor, clip: float | None = None, backward: Callable[[Tensor], None] = Tensor.backward
    ) -> None:
        if not self.parameters:
            raise InputError("there is a loss to descend, but no parameter that takes gradients.")
        for parameter in self.parameters:
            parameter.grad = None
        backward(loss)
        if clip is not None:
            nn.utils.clip_grad_value_(self.parameters, clip)
        if self.config.clip_norm is not None:
            nn.utils.clip_grad_norm_(self.parameters, self.config.clip_norm)
        self._inner.step()
        self.has_stepped = True

    def state(self) -> list[Tensor]:
        values = (value for slots in self._inner.state.values() for value in slots.values())
        return [value for value in values if isinstance(value, Tensor)]


def _groups(
    given: list[nn.Parameter | Group], config: TrainConfig, backbone: nn.Module | None
) -> list[dict[str, Any]]:
    """As torch's optimisers take them. A parameter that is in a `Group` may also be given by itself."""
    group_of: dict[Tensor, Group] = {each: Group(()) for each in given if not isinstance(each, Group)}
    group_of |= {each: group for group in given if isinstance(group, Group) for each in group.parameters}
    members: dict[tuple[float, float], list[Tensor]] = {}
    trained = (each for each in group_of if each.requires_grad)
    for share, parameters in by_share_of_rate(trained, config, backbone).items():
        for parameter in parameters:
            _, scale, decay = group_of[parameter]
            key = share * scale, config.weight_decay if decay is None else decay
            members.setdefault(key, []).append(parameter)
    return [
        {"params": each, "share": share, "weight_decay": decay} for (share, decay), each in members.items()
    ]


def by_share_of_rate(
    parameters: Iterable[Tensor], config: TrainConfig, backbone: nn.Module | None
) -> dict[float, list[Tensor]]:
    """The parameters by what their learning rate is multiplied by."""
    scaled = set() if backbone is None else set(backbone.parameters())
    groups: dict[float, list[Tensor]] = {}
    for parameter in parameters:
        groups.setdefault(config.backbone_lr_scale if parameter in scaled else 1.0, []).append(parameter)
    return groups


def flattened(tensors: Iterable[Tensor]) -> Tensor:
    """As one vector. Torch's own function fails on weights that are laid out with channels last."""
    return torch.cat([each.flatten() for each in tensors])


def rate_factor(config: TrainConfig, epoch: int, schedule: Callable[[int], float] | None = None) -> float:
    """What the warm-up and the schedule multiply the learning rate by in this epoch of a phase."""
    warm_up = min(1.0, (epoch + 1) / (config.warmup_epochs + 1))
    return warm_up * (schedule(epoch) if schedule else _scheduled(config, epoch))


def _scheduled(config: TrainConfig, epoch: int) -> float:
    progress = epoch / config.epochs
    if config.schedule == "cosine":
        return (1 + math.cos(math.pi * progress)) / 2
    if config.schedule == "quarter_cosine":
        return math.cos(QUARTER_ANGLE * (epoch - 1) / (config.epochs - 1)) if epoch > 1 else 1.0
    if config.schedule == "step":
        return 0.1 ** sum(progress >= milestone for milestone in config.milestones)
    return 1.0
