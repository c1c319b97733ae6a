import math
from collections.abc import Iterator

import torch
import torch.nn.functional as F
from pydantic import Field
from torch import Tensor, nn

from lode_tune.config.rates import Recipe
from lode_tune.config.run import Count, RunConfig
from lode_tune.data.augment import two_views
from lode_tune.data.batches import Batch
from lode_tune.data.stream import Stream, Task
from lode_tune.methods.common.base import ReplayMethod, refuse_if_blurry
from lode_tune.methods.common.families import AugmentFirstView, Positive
from lode_tune.methods.common.phases import Phase
from lode_tune.models.heads import NearestMean


def supervised_contrastive(projections: Tensor, labels: Tensor, temperature: float) -> Tensor:
    unit = F.normalize(projections)
    similarity = unit @ unit.T / temperature
    itself = torch.eye(len(unit), dtype=torch.bool, device=unit.device)
    positives = (labels[:, None] == labels[None, :]) & ~itself
    attraction = (similarity * positives).sum(dim=1) / positives.sum(dim=1)
    return (similarity.masked_fill(itself, -torch.inf).logsumexp(dim=1) - attraction).mean()


class Scr(ReplayMethod):
    """SCR: trains with a supervised contrastive loss, and predicts by the nearest class mean.

    Mai et al., "Supervised Contrastive Replay: Revisiting the Nearest Class Mean Classifier in Online
    Class-Incremental Continual Learning", CVPR Workshops 2021.

        loss = mean over i and p of −log(exp(zᵢ·zₚ / τ) / Σ_{j≠i} exp(zᵢ·zⱼ / τ))

    z are the unit projections of two views of each image in B and R; p is another view of i's class.
    """

    class Settings(ReplayMethod.Settings):
        replay_batch: Count = Field(100, description="examples in a replay batch")
        temperature: Positive = Field(0.1, description="divides the similarities")
        review: bool = Field(
            True, description="end each task with a pass over the buffer, at a tenth of the loss"
        )
        augment_first_view: AugmentFirstView = True

    recipe = Recipe(0.1, 0.03, 0.3)
    search_space = {
        "train.lr": "auto",
        "method.temperature": [0.07, 0.1, 0.2],
        "method.augment_first_view": [True, False],
    }
    no_lode = "its loss is contrastive, with no cross-entropy to decouple."
    static_step = True
    task_free = True

    @classmethod
    def suited_values(cls, config: RunConfig, stream: Stream | None = None) -> dict[str, bool]:
        return {"method.review": False} if config.data.blurry else {}

    @classmethod
    def check(cls, config: RunConfig, stream: Stream | None = None) -> dict[str, str]:
        if config.value_at("method.review"):
            refuse_if_blurry(config, "method.review acts at each task's end", "false")
        return super().check(config, stream)

    @classmethod
    def batches_by_phase(cls, config: RunConfig, stream: Stream, task: Task) -> list[int]:
        settings = cls.Settings.model_validate(config.method.settings)
        review = math.ceil(
            min(settings.capacity(task.classes.stop), len(stream.train)) / settings.replay_batch
        )
        return super().batches_by_phase(config, stream, task) + [review] * settings.review

    def make_head(self, width: int) -> nn.Module:
        return nn.Sequential(nn.Linear(width, width), nn.ReLU(), nn.Linear(width, 128))

    def setup(self) -> None:
        super().setup()
        self.nearest_mean = NearestMean(self.network.backbone.width, self.class_count)

    def loss(self, batch: Batch) -> Tensor | None:
        replay = self.draw()
        return None if replay is None else self.contrast(torch.cat([batch.rows, replay.rows]))

    def contrast(self, rows: Tensor) -> Tensor:
        views = two_views(self.data, rows, self.settings.augment_first_view)
        projections = torch.cat(self.network.apart(*views))
        labels = self.data.labels.index_select(0, rows).repeat(2)
        return supervised_contrastive(projections, labels, self.settings.temperature)

    def phases(self) -> Iterator[Phase]:
        yield Phase()
        if self.settings.review:
            once = {"epochs": 1, "batch_size": self.settings.replay_batch}
            yield Phase(
                lambda rows: self.contrast(rows) / 10, self.memory.rows, self.network.parameters(), once
            )

    def end_task(self) -> None:
        self.before_scoring()

    def before_scoring(self) -> None:
        rows = self.memory.rows
        self.nearest_mean.fit(self.embed(rows), self.data.labels[rows])

    def predict(self, images: Tensor) -> Tensor:
        return self.nearest_mean(self.network.features(images))
