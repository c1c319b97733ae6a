"""The base of the methods that train small parts around a frozen, pretrained ViT."""

from collections.abc import Mapping
from typing import Any, ClassVar

import torch
from torch import Tensor, nn

from lode_tune.config.run import RunConfig
from lode_tune.data.batches import Batch
from lode_tune.data.stream import Stream, Task
from lode_tune.methods.common.base import Method
from lode_tune.methods.common.families import refuse_a_task_of_one_class
from lode_tune.models.heads import TaskHeads


class VitMethod(Method):
    """Override `features`, and pass `Inserts` to the network there. Each task trains a head of its own."""

    defaults: ClassVar[Mapping[str, Any]] = {"model.frozen": True}
    no_lode: ClassVar[str | None] = "its cross-entropy runs over the task's classes alone, with no old ones."
    vit_blocks = 1

    def __init_subclass__(cls) -> None:
        super().__init_subclass__()
        cls.defaults = {**VitMethod.defaults, **cls.defaults}

    @classmethod
    def suited_values(cls, config: RunConfig, stream: Stream | None = None) -> Mapping[str, Any]:
        """Other methods leave a frozen backbone's images unaugmented, only so as to store their features."""
        return {"data.augment": "resized_crop"} if stream and config.data.augment == "auto" else {}

    @classmethod
    def check(cls, config: RunConfig, stream: Stream | None = None) -> dict[str, str]:
        if cls.defaults["model.frozen"] and not config.model.frozen:
            raise ValueError(f"{config.method.name} never trains the ViT itself. Set model.frozen to true.")
        if cls.make_head is VitMethod.make_head:  # any other head is not left to a task's own softmax
            refuse_a_task_of_one_class(config, stream)
        return super().check(config, stream)

    def make_head(self, width: int) -> nn.Module:
        return TaskHeads(width, self.class_count)

    def grow(self, task: Task) -> None:
        if isinstance(self.network.head, TaskHeads):
            self.network.head.grow(task.classes)

    def features(self, images: Tensor) -> Tensor:
        return self.network.features(images)

    def embed(self, rows: Tensor, mirrored: bool = False) -> Tensor:
        return torch.cat([self.features(each.flip(3) if mirrored else each) for each in self.images_at(rows)])

    def loss(self, batch: Batch) -> Tensor | None:
        return self.within_task_loss(self.network.head(self.features(batch.images)), batch.labels).mean()

    def predict(self, images: Tensor) -> Tensor:
        return self.seen_only(self.network.head(self.features(images)))
