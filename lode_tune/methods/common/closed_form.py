"""The base of the methods that take no gradient step, and fit a head to a frozen backbone's features."""

from typing import ClassVar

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

    defaults: ClassVar = {"model.frozen": True, "train.epochs": 1}
    search_space: ClassVar = {}
    no_lode = "it has no loss, and solves for its head directly."
    takes_steps = False
    arrived: Tensor  # within a task

    @classmethod
    def check(cls, config: RunConfig, stream: Stream | None = None) -> dict[str, str]:
        if not config.model.frozen:
            raise ValueError(f"{config.method.name} never trains the backbone. Set model.frozen to true.")
        if config.model.timm_name or config.references().get("model.name"):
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
        for rows in self.arrived.nonzero().flatten().split(EXAMPLES_AT_ONCE):
            self.add(sums, self.embed(rows), F.one_hot(self.data.labels[rows], self.class_count).float())
        self.network.head.get_parameter("weight").copy_(self.solve(sums))

    def predict(self, images: Tensor) -> Tensor:
        return self.seen_only(self.network(images))
