from typing import Literal

import torch
import torch.nn.functional as F
from pydantic import Field
from torch import Tensor, nn

from lode_tune.config.rates import Recipe
from lode_tune.data.batches import Batch
from lode_tune.methods.common.base import ReplayMethod
from lode_tune.models.heads import CosineHead


class ErAce(ReplayMethod):
    """ER-ACE: a new example's class competes only with the batch's other classes and with unseen ones.

    Caccia et al., "New Insights on Reducing Abrupt Representation Change in Online Continual Learning",
    ICLR 2022.

        loss = CE(B; classes in B and unseen classes) + CE(R)
    """

    class Settings(ReplayMethod.Settings):
        head: Literal["cosine", "linear"] = Field(
            "cosine", description="the classifier; cosines are multiplied by 10"
        )

    largest_label: Tensor
    recipe = Recipe(0.1)
    search_space = {**ReplayMethod.search_space, "method.head": ["cosine", "linear"]}
    no_lode = "its new-task loss already leaves the old classes out, much as LODE does with rho 0."
    no_domains = "its loss keeps the new classes apart from the old ones."
    static_step = True
    takes_features = True
    task_free = True

    def make_head(self, width: int) -> nn.Module:
        return (
            CosineHead(width, self.class_count, 10)
            if self.settings.head == "cosine"
            else super().make_head(width)
        )

    def setup(self) -> None:
        super().setup()
        self.register_buffer("largest_label", torch.zeros((), dtype=torch.int64))

    def loss(self, batch: Batch) -> Tensor:
        replay = self.draw()
        if replay is None:
            return self.incoming_loss(self.network(batch.images), batch.labels)
        new, old = self.network.apart(batch.images, replay.images)
        return self.incoming_loss(new, batch.labels) + F.cross_entropy(old, replay.labels)

    def incoming_loss(self, logits: Tensor, labels: Tensor) -> Tensor:
        self.largest_label.clamp_(min=labels.max())
        outputs = torch.arange(self.class_count, device=logits.device)
        competing = (outputs == labels[:, None]).any(dim=0) | (outputs >= self.largest_label)
        return F.cross_entropy(logits.masked_fill(~competing, -torch.inf), labels)
