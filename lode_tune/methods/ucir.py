import math

import torch
import torch.nn.functional as F
from pydantic import Field
from torch import Tensor, nn

from lode_tune.config.rates import Recipe
from lode_tune.config.run import Count
from lode_tune.data.batches import Batch
from lode_tune.methods.common.families import CosineMethod, Weight
from lode_tune.models.heads import CosineHead


def margin_ranking(cosines: Tensor, labels: Tensor, classes: range, margin: float, negatives: int) -> Tensor:
    """A hinge loss that keeps an exemplar's own cosine `margin` above its highest new-class cosines."""
    hardest = cosines[:, classes.start : classes.stop].topk(min(negatives, len(classes)), dim=1).values
    shortfall = (margin - cosines.gather(1, labels[:, None]) + hardest).relu().mean(dim=1)
    old_rows = labels < classes.start
    return (shortfall * old_rows).sum() / old_rows.sum().clamp(min=1)


class Ucir(CosineMethod):
    """UCIR (LUCIR): a cosine head, feature distillation, and a margin between old and new classes.

    Hou et al., "Learning a Unified Classifier Incrementally via Rebalancing", CVPR 2019.

        loss = CE(η · s) + feature_weight · √(old / new classes) · (1 − cos(f, f′))
               + mean over exemplars and k of max(0, margin − s_y + s_k)

    s are the head's cosines, η is a learned scale, and k runs over the highest-scoring new classes.
    """

    class Settings(CosineMethod.Settings):
        feature_weight: Weight = Field(
            5.0, description="weighs feature distillation, times √(old / new classes)"
        )
        margin: Weight = Field(0.5, description="between an exemplar's own class and the new classes")
        negatives: Count = Field(2, description="new classes that each exemplar is ranked against")

    settings: Settings
    recipe = Recipe(0.03, 0.01, 0.1, momentum=0.9, sgd_factor=3)  # cosines give small gradients
    defaults = {"train.momentum": 0.9, "train.weight_decay": 5e-4, "train.schedule": "step"}
    search_space = {
        "train.lr": "auto",
        "method.feature_weight": {"low": 1.0, "high": 10.0, "log": True},
        "method.margin": [0.2, 0.5],
        "method.classifier": ["head", "nearest_mean"],
    }
    second_task_fields = ("feature_weight", "margin", "negatives")
    static_step = True
    takes_features = True

    def make_head(self, width: int) -> nn.Module:
        return CosineHead(width, self.class_count)

    def initial_weights(self, features: Tensor) -> Tensor:
        return F.normalize(features.mean(dim=0, keepdim=True))

    def distillation_weight(self) -> float:
        return self.settings.feature_weight * math.sqrt(self.task.classes.start / len(self.task.classes))

    def loss(self, batch: Batch) -> Tensor:
        classes, features = self.task.classes, self.network.features(batch.images)
        cosines = self.network.head(features)
        classification = F.cross_entropy(self.scale * cosines[:, : classes.stop], batch.labels)
        if self.task.index == 0:
            return classification
        with torch.no_grad():
            old_features = self.teacher.network.features(batch.images)
        drift = 1 - F.cosine_similarity(features, old_features).mean()
        ranking = margin_ranking(
            cosines, batch.labels, classes, self.settings.margin, self.settings.negatives
        )
        return classification + self.distillation_weight() * drift + ranking
