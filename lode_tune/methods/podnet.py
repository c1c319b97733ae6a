import math
from collections.abc import Iterator

import torch
import torch.nn.functional as F
from pydantic import Field
from torch import Tensor, nn

from lode_tune.config.rates import FROZEN, Recipe
from lode_tune.config.run import RunConfig
from lode_tune.data.augment import jitter_brightness
from lode_tune.data.batches import Batch
from lode_tune.data.stream import Stream, Task
from lode_tune.methods.common.base import batch_sizes
from lode_tune.methods.common.families import AUTHORS_BRIGHTNESS, Brightness, CosineMethod, Weight
from lode_tune.methods.common.phases import Phase
from lode_tune.models.heads import CosineHead

KMEANS_ROUNDS = 25
SGD_BALANCING_RATE = 0.05  # the authors'


class ProxyHead(CosineHead):
    """Has several proxies for each class. A class's score is a softmax-weighted mean of their −distance²."""

    def __init__(self, width: int, classes: int, proxies: int) -> None:
        super().__init__(width, classes * proxies)
        self.proxies = proxies

    def forward(self, features: Tensor) -> Tensor:
        nearness: Tensor = (2 * super().forward(features) - 2).unflatten(1, (-1, self.proxies))
        return (nearness.softmax(dim=2) * nearness).sum(dim=2)


def neighbourhood_loss(scores: Tensor, labels: Tensor) -> Tensor:
    """NCA as the authors' code computes it: in the denominator, the top score replaces the label's."""
    own = torch.arange(scores.shape[1], device=scores.device) == labels[:, None]
    rivals = torch.where(own, scores.amax(dim=1, keepdim=True), scores)
    return (rivals.logsumexp(dim=1) - (scores * own).sum(dim=1)).mean()


def pooled_distillation(stages: list[Tensor], old_stages: list[Tensor]) -> Tensor:
    def profile(maps: Tensor) -> Tensor:
        energy = maps.square()
        return F.normalize(torch.cat([energy.sum(dim=3).flatten(1), energy.sum(dim=2).flatten(1)], dim=1))

    gaps = [(profile(new) - profile(old)).norm(dim=1) for new, old in zip(stages, old_stages, strict=True)]
    return torch.stack(gaps).mean()


class PodNet(CosineMethod):
    """PODNet: distils pooled activations at every stage, and classifies with several proxies for each class.

    Douillard et al., "PODNet: Pooled Outputs Distillation for Small-Tasks Incremental Learning", ECCV 2020.

        loss = NCA + √(seen / new classes) · (spatial_weight · ‖v − v′‖ + feature_weight · (1 − cos(f, f′)))

    v is a stage's squared activations, summed over width and over height, at unit length.
    """

    class Settings(CosineMethod.Settings):
        spatial_weight: Weight = Field(3.0, description="weighs the distillation of pooled activations")
        feature_weight: Weight = Field(1.0, description="weighs the distillation of the final features")
        proxies: int = Field(10, ge=1, le=1000, description="proxies for each class")
        balance_epochs: int = Field(
            20, ge=0, description="epochs of training the proxies on the exemplars alone"
        )
        brightness: Brightness = AUTHORS_BRIGHTNESS

    settings: Settings
    numerics = 3
    recipe = Recipe(0.03, 0.01, 0.1, momentum=0.9, sgd_factor=3)  # cosines give small gradients
    defaults = {
        "train.momentum": 0.9,
        "train.weight_decay": 5e-4,
        "train.schedule": "cosine",
    }
    search_space = {
        "train.lr": "auto",
        "method.spatial_weight": {"low": 1.0, "high": 8.0, "log": True},
        "method.feature_weight": {"low": 1.0, "high": 10.0, "log": True},
        "method.classifier": ["head", "nearest_mean"],
    }
    gradient_clip = 5.0
    needs_maps = "PODNet distils the maps of every stage"
    second_task_fields = ("spatial_weight", "feature_weight", "balance_epochs")
    static_step = True

    @classmethod
    def batches_by_phase(cls, config: RunConfig, stream: Stream, task: Task) -> list[int]:
        held = min(cls.exemplars(config, task.classes.stop), stream.rows_in(range(task.classes.stop)))
        balancing = config.value_at("method.balance_epochs") * len(batch_sizes(held, config.train))
        return super().batches_by_phase(config, stream, task) + [balancing] * bool(task.index and balancing)

    def make_head(self, width: int) -> nn.Module:
        return ProxyHead(width, self.class_count, self.settings.proxies)

    def initial_weights(self, features: Tensor) -> Tensor:
        """A new class's proxies start at the k-means centres of its features."""
        count = self.settings.proxies
        centres = self.shuffled(features).repeat(math.ceil(count / len(features)), 1)[:count]
        for _ in range(KMEANS_ROUNDS):
            members = F.one_hot(torch.cdist(features, centres).argmin(dim=1), count).T.float()
            sizes = members.sum(dim=1, keepdim=True)
            centres = torch.where(sizes > 0, members @ features / sizes, centres)
        return centres

    def classification(self, features: Tensor, labels: Tensor) -> Tensor:
        return neighbourhood_loss(
            self.scale * self.network.head(features)[:, : self.task.classes.stop], labels
        )

    def loss(self, batch: Batch) -> Tensor:
        images = jitter_brightness(self.data, batch.images, self.settings.brightness)
        features, stages = self.network.features_and_stages(images)
        classification = self.classification(features, batch.labels)
        if self.task.index == 0:
            return classification
        with torch.no_grad():
            old_features, old_stages = self.teacher.network.features_and_stages(images)
        distillation = self.settings.spatial_weight * pooled_distillation(stages, old_stages)
        distillation += self.settings.feature_weight * (
            1 - F.cosine_similarity(features, old_features).mean()
        )
        return classification + math.sqrt(self.task.classes.stop / len(self.task.classes)) * distillation

    def phases(self) -> Iterator[Phase]:
        yield Phase()
        if self.task.index and self.settings.balance_epochs:
            # `end_task` herds again, as the authors do, since the balancing moves batch norm's statistics.
            self.store_exemplars()
            rate = SGD_BALANCING_RATE if self.train_config.optimizer == "sgd" else FROZEN["adam"].start
            balancing = {"epochs": self.settings.balance_epochs, "lr": rate, "schedule": "constant"}
            yield Phase(self.balancing_loss, self.memory.rows, self.network.head.parameters(), balancing)

    def balancing_loss(self, rows: Tensor) -> Tensor:
        batch = self.data.batch(rows)
        with torch.no_grad():
            features = self.network.features(
                jitter_brightness(self.data, batch.images, self.settings.brightness)
            )
        return self.classification(features, batch.labels)
