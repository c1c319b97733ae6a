"""Classifiers on features that several methods share."""

from collections.abc import Callable

import torch
import torch.nn.functional as F
from torch import Tensor, nn


class CosineHead(nn.Linear):
    """`scale` times the cosine between the features and each output's weights."""

    def __init__(self, width: int, outputs: int, scale: float = 1.0) -> None:
        super().__init__(width, outputs, bias=False)
        self.scale = scale

    def forward(self, features: Tensor) -> Tensor:
        return self.scale * F.linear(F.normalize(features), F.normalize(self.weight))


class TaskHeads(nn.Module):
    """A linear head for each task's new classes. The older ones are frozen, so no weight decay moves them."""

    def __init__(self, width: int, classes: int) -> None:
        super().__init__()
        self.width, self.classes, self.outputs = width, classes, 0
        self.parts = nn.ModuleList()

    def grow(self, classes: range) -> None:
        """A task that brings no new class goes on training the newest head."""
        if classes.stop > self.outputs:
            self.parts.requires_grad_(False).append(nn.Linear(self.width, classes.stop - self.outputs))
            self.outputs = classes.stop
            # What a short task leaves of a random start would decide between the tasks' heads.
            for parameter in self.parts[-1].parameters():
                nn.init.zeros_(parameter)

    def forward(self, features: Tensor) -> Tensor:
        """The classes that have no head yet score 0."""
        logits = torch.cat([part(features) for part in self.parts], dim=1)
        return F.pad(logits, (0, self.classes - self.outputs))


class NearestMean(nn.Module):
    """Scores a class by how near its exemplars' mean is. A class with no exemplar is never chosen."""

    means: Tensor
    __call__: Callable[..., Tensor]

    def __init__(self, width: int, classes: int) -> None:
        super().__init__()
        self.register_buffer("means", torch.zeros(classes, width))

    def fit(self, features: Tensor, labels: Tensor) -> None:
        members = F.one_hot(labels, len(self.means)).T.float()
        self.means.copy_(F.normalize(members @ F.normalize(features)))

    def forward(self, features: Tensor) -> Tensor:
        # Between unit vectors, the nearest is the one with the largest cosine.
        return exclude(F.normalize(features) @ self.means.T, ~self.means.any(dim=1))


def exclude(scores: Tensor, outputs: Tensor) -> Tensor:
    """Put the marked outputs last. The value is finite, so that infinity still means divergence."""
    return scores.masked_fill(outputs, torch.finfo(scores.dtype).min)
