import copy
from collections.abc import Iterator
from typing import Annotated

import torch
import torch.nn.functional as F
from pydantic import Field
from torch import Tensor, nn

from lode_tune.config.default_space import beyond_near_one
from lode_tune.config.run import Auto, RunConfig
from lode_tune.config.section import NEAR_ONE
from lode_tune.data.batches import Batch
from lode_tune.data.stream import Stream, Task
from lode_tune.methods.common.base import batch_sizes
from lode_tune.methods.common.classic import ExpandingMethod, Temperature, distillation
from lode_tune.methods.common.families import Positive, Weight
from lode_tune.methods.common.phases import Phase
from lode_tune.models.expanding import ExpandingNetwork
from lode_tune.models.network import Network

Beta = Annotated[Annotated[float, Field(ge=0, lt=1)] | Auto, NEAR_ONE]
AUTHORS_BETAS = {"method.boosting_beta": 0.96, "method.compression_beta": 0.97}
AUTHORS_EXEMPLARS = 20  # a class


def class_weights(labels: Tensor, classes: int, beta: float) -> Tensor:
    """The inverse of each class's effective number of examples, with a mean of 1."""
    counts = labels.bincount(minlength=classes).clamp(min=1)
    weights: Tensor = (1 - beta) / (1 - beta ** counts.double())
    return (weights / weights.mean()).float()


def compression_epochs(share: float, epochs: int) -> int:
    return max(1, round(share * epochs))


class Boosting(nn.Module):
    """What the first stage needs beside the network."""

    def __init__(self, old_head: nn.Module, new_head: nn.Module, weights: Tensor) -> None:
        super().__init__()
        self.old_head, self.new_head, self.weights = old_head.requires_grad_(False), new_head, weights


class Foster(ExpandingMethod):
    """FOSTER: trains a second backbone beside the frozen one, and then distils the two into one.

    Wang et al., "FOSTER: Feature Boosting and Compression for Class-Incremental Learning", ECCV 2022.

        loss = CE(o / w(boosting_beta)) + CE(the new backbone's own head) + distillation_weight · KD(o, o′)
        compression's loss = KD(student, o), with the targets multiplied by w(compression_beta)

    w(β) is (1 − β) / (1 − βⁿ) for a class with n examples in the task, scaled to a mean of 1.
    """

    class Settings(ExpandingMethod.Settings):
        boosting_beta: Beta = Field("auto", description="nearer to 1, boosting favours the rare classes more")
        compression_beta: Beta = Field("auto", description="the same for the compression")
        distillation_weight: Weight = Field(1.0, description="weighs distillation while boosting")
        temperature: Temperature = 2.0
        compression_length: Positive = Field(
            0.765, le=100, description="the compression's epochs, as a share of train.epochs"
        )

    settings: Settings
    defaults = {"train.momentum": 0.9, "train.weight_decay": 5e-4, "train.schedule": "cosine"}
    search_space = {
        "train.lr": "auto",
        "method.boosting_beta": {"low": 0.9, "high": 0.99, "log": True},
        "method.compression_beta": {"low": 0.93, "high": 0.99, "log": True},
        "method.distillation_weight": {"low": 0.3, "high": 3.0, "log": True},
    }
    second_task_fields = (
        "boosting_beta", "compression_beta", "distillation_weight", "temperature", "compression_length",
    )  # fmt: skip
    last_step = "FOSTER has its student"
    static_step = True

    @classmethod
    def suited_values(cls, config: RunConfig, stream: Stream | None = None) -> dict[str, float]:
        """With fewer exemplars, the authors' β would favour the old classes until the new ones are lost."""
        if stream is None:
            return {}
        classes = len(stream.classes)
        exemplars = cls.Settings.model_validate(config.method.settings).capacity(classes) // classes
        factor = max(1, AUTHORS_EXEMPLARS / (exemplars or AUTHORS_EXEMPLARS))  # total_bytes gives none yet
        return {path: beyond_near_one(beta, factor) for path, beta in AUTHORS_BETAS.items()}

    @classmethod
    def batches_by_phase(cls, config: RunConfig, stream: Stream, task: Task) -> list[int]:
        epochs = compression_epochs(config.value_at("method.compression_length"), config.train.epochs)
        batches = epochs * len(batch_sizes(cls.examples_in_an_epoch(config, stream, task), config.train))
        return super().batches_by_phase(config, stream, task) + [batches] * bool(task.index)

    def setup(self) -> None:
        super().setup()
        self.network = ExpandingNetwork(self.network)
        self.boosting: Boosting | None = None

    def phases(self) -> Iterator[Phase]:
        if self.task.index == 0:
            yield Phase()
            self.store_exemplars()
            return
        rows, seen = self.training_rows(), self.task.classes.stop
        # A copy that was made in evaluation mode would be kept in it.
        student, old_head = copy.deepcopy(self.train().network), self.network.head
        weights = class_weights(self.data.labels[rows], seen, float(self.settings.boosting_beta))
        with self.generator.device:
            self.network.expand(self.task.classes.start)
            self.boosting = Boosting(old_head, nn.Linear(self.network.backbone.width, seen), weights)
        yield Phase()
        self.store_exemplars()
        boosted, self.network, self.boosting = self.network, student, None
        yield self.compressing(boosted, rows)

    def in_softmax(self, logits: Tensor, labels: Tensor) -> Tensor:
        logits = super().in_softmax(logits, labels)
        return logits / self.boosting.weights if self.boosting else logits

    def loss(self, batch: Batch) -> Tensor:
        features, old = self.network.features(batch.images), self.task.classes.start
        logits = self.network.head(features)
        classification = self.classification(logits, batch.labels)
        if not self.boosting:
            return classification
        taught = self.boosting.old_head(features[:, : self.network.backbone.width].detach())
        kept = distillation(logits[:, :old], taught[:, :old], self.settings.temperature)
        alone = F.cross_entropy(self.boosting.new_head(self.network.newest(features)), batch.labels)
        return classification + alone + self.settings.distillation_weight * kept

    def compressing(self, boosted: Network, rows: Tensor) -> Phase:
        seen, temperature = self.task.classes.stop, self.settings.temperature
        weights = class_weights(self.data.labels[rows], seen, float(self.settings.compression_beta))
        # To multiply a softmax by the weights and normalise it again is to shift its logits.
        shift = temperature * weights.log()

        def loss(part: Tensor) -> Tensor:
            images = self.data.batch(part).images
            with torch.no_grad():
                taught = boosted(images)[:, :seen] + shift
            return distillation(self.network(images)[:, :seen], taught, temperature)

        epochs = compression_epochs(self.settings.compression_length, self.train_config.epochs)
        return Phase(loss, rows, train={"epochs": epochs, "weight_decay": 0}, static_step=True)

    def end_task(self) -> None:
        """The exemplars were chosen before the compression, by the features of both backbones."""
