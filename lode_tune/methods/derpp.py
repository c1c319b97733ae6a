import torch.nn.functional as F
from pydantic import Field
from torch import Tensor

from lode_tune.data.batches import Batch
from lode_tune.methods.common.base import ReplayMethod
from lode_tune.methods.common.families import Weight


class DerPlusPlus(ReplayMethod):
    """DER++: replays labels, and also the logits that each example had when it was stored.

    Buzzega et al., "Dark Experience for General Continual Learning: a Strong, Simple Baseline", NeurIPS 2020.

        loss = NEW(B) + label_weight · CE(R₁) + logit_weight · MSE(o(R₂), stored logits)
    """

    class Settings(ReplayMethod.Settings):
        logit_weight: Weight = Field(0.2, description="weighs the squared error to the stored logits")
        label_weight: Weight = Field(0.5, description="weighs the cross-entropy on a replay batch")

    settings: Settings
    search_space = {
        **ReplayMethod.search_space,
        "method.logit_weight": {"low": 0.05, "high": 1.0, "log": True},
        "method.label_weight": {"low": 0.1, "high": 2.0, "log": True},
    }
    static_step = True
    takes_features = True
    task_free = True

    def memory_columns(self) -> dict[str, int]:
        return {"logits": self.class_count}

    def loss(self, batch: Batch) -> Tensor:
        for_labels, for_logits = self.draw(), self.draw()
        if for_labels is None or for_logits is None:
            batch.notes["logits"] = new = self.network(batch.images)
            return self.new_task_loss(new, batch.labels).mean()
        new, labelled, remembered = self.network.apart(batch.images, for_labels.images, for_logits.images)
        batch.notes["logits"] = new
        return (
            self.new_task_loss(new, batch.labels).mean()
            + self.settings.label_weight * F.cross_entropy(labelled, for_labels.labels)
            + self.settings.logit_weight * F.mse_loss(remembered, for_logits.notes["logits"])
        )
