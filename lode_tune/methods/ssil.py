from collections.abc import Iterator, Sequence

import torch
import torch.nn.functional as F
from pydantic import Field
from torch import Tensor

from lode_tune.config.rates import Recipe
from lode_tune.config.run import Count, RunConfig
from lode_tune.data.batches import Batch
from lode_tune.data.stream import Stream, Task
from lode_tune.methods.common.families import ExemplarMethod, Weight
from lode_tune.methods.common.phases import Phase

TEMPERATURE = 2


def separated_softmax(logits: Tensor, labels: Tensor, new_rows: int, classes: range) -> Tensor:
    """The first `new_rows` examples take a softmax over the new classes, and the rest over the old."""
    new = F.cross_entropy(
        logits[:new_rows, classes.start : classes.stop], labels[:new_rows] - classes.start, reduction="sum"
    )
    old = F.cross_entropy(logits[new_rows:, : classes.start], labels[new_rows:], reduction="sum")
    return (new + old) / len(labels)


def taskwise_distillation(logits: Tensor, old_logits: Tensor, old_tasks: Sequence[range]) -> Tensor:
    def softened(outputs: Tensor, task: range) -> Tensor:
        return (outputs[:, task.start : task.stop] / TEMPERATURE).log_softmax(dim=1)

    divergences = [
        F.kl_div(softened(logits, task), softened(old_logits, task), reduction="batchmean", log_target=True)
        for task in old_tasks
    ]
    return TEMPERATURE * TEMPERATURE * torch.stack(divergences).sum()


class Ssil(ExemplarMethod):
    """SS-IL: separate softmaxes for old and new classes, and distillation within each old task.

    Ahn et al., "SS-IL: Separated Softmax for Incremental Learning", ICCV 2021.

        loss = (|B| · CE(B; new classes) + |R| · CE(R; old classes)) / (|B| + |R|)
               + distillation_weight · 4 · Σ over old tasks s of KL(softmax(o′ₛ / 2) ‖ softmax(oₛ / 2))
    """

    class Settings(ExemplarMethod.Settings):
        replay_batch: Count = Field(32, description="exemplars that join each batch")
        distillation_weight: Weight = Field(
            1.0, description="weighs distillation; 0.25 cancels the factor of 4"
        )
        scale_lr: bool = Field(
            False, description="divide the learning rate by t in task t, as the authors do"
        )

    settings: Settings
    recipe = Recipe(0.01, 0.003, 0.1, momentum=0.9)
    defaults = {
        "train.momentum": 0.9,
        "train.weight_decay": 1e-4,
        "train.schedule": "step",
        "train.milestones": [0.4, 0.8],
    }
    search_space = {
        "train.lr": "auto",
        "method.replay_batch": [8, 16, 32],
        "method.distillation_weight": [0.25, 1.0],
        "method.scale_lr": [False, True],
    }
    no_lode = "its new-task loss already leaves the old classes out, much as LODE does with rho 0."
    second_task_fields = ("replay_batch", "distillation_weight", "scale_lr")
    static_step = True
    takes_features = True

    @classmethod
    def examples_in_an_epoch(cls, config: RunConfig, stream: Stream, task: Task) -> int:
        return len(task.examples)

    def phases(self) -> Iterator[Phase]:
        divisor = self.task.index + 1 if self.settings.scale_lr else 1
        yield Phase(train={"lr": self.train_config.lr / divisor})

    def training_rows(self) -> Tensor:
        return self.data.of_classes(self.task.classes)

    def loss(self, batch: Batch) -> Tensor:
        replay = self.memory.draw(self.settings.replay_batch)
        if replay is None:
            return F.cross_entropy(self.network(batch.images)[:, : self.task.classes.stop], batch.labels)
        images, labels = torch.cat([batch.images, replay.images]), torch.cat([batch.labels, replay.labels])
        logits = self.network(images)
        distillation = taskwise_distillation(logits, self.teacher(images), self.tasks[: self.task.index])
        classification = separated_softmax(logits, labels, len(batch), self.task.classes)
        return classification + self.settings.distillation_weight * distillation

    def choose_exemplars(self, rows: Tensor, count: int) -> Tensor:
        return rows[:count]
