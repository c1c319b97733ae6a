"""Keeps frozen parts in evaluation mode while the rest of a method trains.

In training mode a frozen backbone or teacher would have its batch-norm statistics overwritten.
"""

import logging
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from weakref import WeakSet

import torch
from torch import nn

log = logging.getLogger(__name__)


class FrozenParts:
    """A part is frozen if none of its parameters takes gradients, or if it was made in evaluation mode.

    `copies` of the network, such as a moving average, take the network's modes instead.
    """

    def __init__(self) -> None:
        self._seen: WeakSet[nn.Module] = WeakSet()
        self._evaluating: WeakSet[nn.Module] = WeakSet()

    def note_new_modules(self, method: nn.Module) -> None:
        """Call this before any change of mode, which would erase the mode that a module was given."""
        new = [module for module in method.modules() if module not in self._seen]
        self._seen.update(new)
        self._evaluating.update(module for module in new if not module.training and module is not method)

    def keep(self, method: nn.Module, network: nn.Module, copies: Sequence[nn.Module]) -> None:
        """Call this after `train()`."""
        copied = {module for copy in copies for module in copy.modules()}
        for module in method.modules():
            parameters = list(module.parameters())
            if module in self._evaluating:
                module.training = False
            elif parameters and not any(each.requires_grad for each in parameters):
                for inner in set(module.modules()) - copied:
                    inner.training = False
        modes = {name: module.training for name, module in network.named_modules()}
        for copy in copies:
            for name, module in copy.named_modules():
                module.training = modes.get(name, True)

    def stored(self, method: nn.Module) -> dict[str, list[str]]:
        """What a `state_dict` leaves out, although a method may change it between tasks."""
        return {
            "evaluating": [name for name, module in method.named_modules() if module in self._evaluating],
            "frozen": [name for name, each in method.named_parameters() if not each.requires_grad],
        }

    def restore(self, method: nn.Module, stored: dict[str, list[str]]) -> None:
        evaluating, frozen = set(stored["evaluating"]), set(stored["frozen"])
        self._seen.update(method.modules())
        self._evaluating = WeakSet(module for name, module in method.named_modules() if name in evaluating)
        for name, parameter in method.named_parameters():
            parameter.requires_grad_(name not in frozen)


@contextmanager
def watching_modes(method: nn.Module, copies: Sequence[nn.Module]) -> Iterator[None]:
    """Warn of a part whose mode, as a task's steps show, is probably not what its author meant."""
    copied = {module for copy in copies for module in copy.modules()}
    parts = {name: part for name, part in _watched(method, "") if part not in copied}
    before = {name: _sums(part) for name, part in parts.items()}
    yield
    changes = {
        name: [old != new for old, new in zip(before[name], _sums(part), strict=True)]
        for name, part in parts.items()
    }
    if drifting := [name for name, change in changes.items() if change == [False, True]]:
        log.warning(
            "The batch-norm statistics of %s change, although its weights don't. If it is meant to be "
            "frozen, call requires_grad_(False) on it.",
            drifting[0],
        )
    if stale := [
        name for name, change in changes.items() if change == [True, False] and not parts[name].training
    ]:
        log.warning(
            "The weights of %s change while it is in evaluation mode, in which batch norm keeps its old "
            "statistics and dropout is off. If that isn't meant, call train() on it where it is made or, for "
            "a moving average of the network, return it from training_copies().",
            stale[0],
        )


def _watched(module: nn.Module, path: str) -> Iterator[tuple[str, nn.Module]]:
    """Each batch norm in training mode, and each largest part in evaluation mode for which that matters."""
    if not module.training:
        if any(_has_statistics(inner) or _drops(inner) for inner in module.modules()):
            yield path, module
    elif _has_statistics(module) and next(module.parameters(), None) is not None:
        yield path, module
    else:
        for name, child in module.named_children():
            yield from _watched(child, f"{path}.{name}".lstrip("."))


def _has_statistics(module: nn.Module) -> bool:
    return getattr(module, "running_mean", None) is not None


def _drops(module: nn.Module) -> bool:
    return isinstance(module, nn.Dropout | nn.Dropout1d | nn.Dropout2d) and module.p > 0


@torch.no_grad()
def _sums(part: nn.Module) -> tuple[float, float]:
    """Of the part's weights, and of its statistics."""
    means = [inner.get_buffer("running_mean") for inner in part.modules() if _has_statistics(inner)]
    weights, statistics = (
        sum(float(each.double().sum()) for each in group) for group in (part.parameters(), means)
    )
    return weights, statistics
