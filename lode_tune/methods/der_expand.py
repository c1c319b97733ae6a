from typing import ClassVar

import torch.nn.functional as F
from pydantic import Field
from torch import Tensor, nn

from lode_tune.data.batches import Batch
from lode_tune.data.stream import Task
from lode_tune.methods.common.classic import WEIGHT_DECAYS, ExpandingMethod, align, pycil_defaults
from lode_tune.methods.common.families import Weight
from lode_tune.models.expanding import ExpandingNetwork

AUXILIARY_WEIGHTS = {"low": 0.1, "high": 3.0, "log": True}


class DerExpand(ExpandingMethod):
    """DER: freezes the backbone after each task, and trains a copy beside it. The head reads them all.

    Yan et al., "DER: Dynamically Expandable Representation for Class Incremental Learning", CVPR 2021.

        loss = CE(seen classes) + auxiliary_weight · CE(auxiliary head)

    The auxiliary head reads the newest features, and has an output for each new class and one for the rest.
    """

    class Settings(ExpandingMethod.Settings):
        auxiliary_weight: Weight = Field(1.0, description="weighs the loss of the newest features' own head")

    defaults = pycil_defaults(0.47, 0.705, 0.882)
    search_space = {
        "train.lr": "auto",
        "train.weight_decay": WEIGHT_DECAYS,
        "method.auxiliary_weight": AUXILIARY_WEIGHTS,
    }
    second_task_fields: ClassVar[tuple[str, ...]] = ("auxiliary_weight",)
    scratch = ("auxiliary",)
    static_step = True

    def setup(self) -> None:
        super().setup()
        self.network = ExpandingNetwork(self.network)
        self.auxiliary: nn.Module = nn.Identity()

    def grow(self, task: Task) -> None:
        if task.index:
            self.network.expand(task.classes.start)
            self.auxiliary = nn.Linear(self.network.backbone.width, 1 + len(task.classes))

    def start_task(self) -> None:
        """The head has just been made."""

    def loss(self, batch: Batch) -> Tensor:
        features = self.network.features(batch.images)
        classification = self.classification(self.network.head(features), batch.labels)
        if self.task.index == 0:
            return classification
        among_new = (batch.labels - self.task.classes.start + 1).clamp(min=0)
        auxiliary = F.cross_entropy(self.auxiliary(self.network.newest(features)), among_new)
        weight: float = self.settings.auxiliary_weight
        return classification + weight * auxiliary

    def end_task(self) -> None:
        align(self.network.head, self.task.classes)
        self.store_exemplars()
