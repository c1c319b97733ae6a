"""The base of the methods that take no gradient step, and fit a head to a frozen backbone's features."""

from collections.abc import Mapping
from typing import Any, ClassVar

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from lode_tune.config.run import RunConfig
from lode_tune.data.batches import Batch
from lode_tune.data.stream import Stream
from lode_tune.methods.common.base import Method

EXAMPLES_AT_ONCE = 2048


class ClosedFormMethod(Method):
    """Each example is added to some sums once, without augmentation, and the head is solved from them."""

    defaults: ClassVar[Mapping[str, Any]] = {"model.frozen": True, "train.epochs": 1}
    search_space: ClassVar[Mapping[str, Any]] = {}
    no_lode: ClassVar[str | None] = "it has no loss, and solves for its head directly."
    takes_steps = False
    arrived: Tensor  # within a task

    @classmethod
    def check(cls, config: RunConfig, stream: Stream | None = None) -> dict[str, str]:
        if not config.model.frozen:
            raise ValueError(f"{config.method.name} never trains the backbone. Set model.frozen to true.")
        if not config.model.starts_at_random:
            return {}
        return {"model.name": f"{config.model.name} keeps its random weights. Choose a pretrained timm:NAME."}

    def setup(self) -> None:
        self.register_buffer(
            "arrived", torch.zeros_like(self.data.labels, dtype=torch.bool), persistent=False
        )
        self.sums = nn.Module()

    def add(self, sums: dict[str, Tensor], features: Tensor, one_hot: Tensor) -> None:
        """Add these examples to `sums`, which are named as the buffers of `self.sums`, in place."""
        raise NotImplementedError

    def solve(self, sums: dict[str, Tensor]) -> Tensor:
        """The head's weights."""
        raise NotImplementedError

    def learn(self, sums: dict[str, Tensor], features: Tensor, labels: Tensor) -> None:
        """Take in the task's examples so far, in the order in which they are stored, and set the head."""
        for part, named in zip(features.split(EXAMPLES_AT_ONCE), labels.split(EXAMPLES_AT_ONCE), strict=True):
            self.add(sums, part, F.one_hot(named, self.class_count).float())
        self.network.head.get_parameter("weight").copy_(self.solve(sums))

    def loss(self, batch: Batch) -> None:
        return None

    def remember(self, batch: Batch) -> None:
        self.arrived.index_fill_(0, batch.rows, True)

    def before_scoring(self) -> None:
        self._fit({name: total.clone() for name, total in self.sums.named_buffers()})

    def end_task(self) -> None:
        self._fit(dict(self.sums.named_buffers()))
        self.arrived.zero_()

    def _fit(self, sums: dict[str, Tensor]) -> None:
        rows = self.arrived.nonzero().flatten()
        self.learn(sums, self.embed(rows), self.data.labels[rows])

    def predict(self, images: Tensor) -> Tensor:
        return self.seen_only(self.network(images))
