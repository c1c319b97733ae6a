"""What the classic baselines share: a softmax over the classes so far, distillation, and weight alignment."""

from typing import Annotated, Any, ClassVar, Literal

import torch
import torch.nn.functional as F
from pydantic import Field
from torch import Tensor, nn

from lode_tune.config.model_fields import NO_BACKBONE
from lode_tune.config.rates import Recipe
from lode_tune.config.run import RunConfig
from lode_tune.data.batches import Batch
from lode_tune.data.stream import Stream
from lode_tune.methods.common.base import Method
from lode_tune.methods.common.buffer_settings import BufferSettings
from lode_tune.methods.common.even_sample import EvenSample
from lode_tune.methods.common.families import (
    ExemplarMethod,
    Positive,
    refuse_a_task_of_one_class,
    refuse_scoring_within_tasks,
)
from lode_tune.models.expanding import ExpandingNetwork, carried_over
from lode_tune.models.heads import exclude

Temperature = Annotated[Positive, Field(description="divides both networks' logits in the distillation")]
WEIGHT_DECAYS = {"low": 5e-5, "high": 1e-3, "log": True}


def pycil_defaults(*milestones: float) -> dict[str, Any]:
    """PyCIL's optimiser for the tasks after the first."""
    return {
        "train.momentum": 0.9,
        "train.weight_decay": 2e-4,
        "train.schedule": "step",
        "train.milestones": list(milestones),
    }


def distillation(logits: Tensor, taught: Tensor, temperature: float) -> Tensor:
    """KD: the cross-entropy of the softened outputs, with no factor of the squared temperature."""
    return F.cross_entropy(logits / temperature, (taught / temperature).softmax(dim=1))


def align(head: nn.Module, classes: range) -> None:
    """Scale the new classes' weights to the mean norm of the old classes'."""
    weight = head.get_parameter("weight")
    if classes.start:
        old, new = weight[: classes.start], weight[classes.start : classes.stop]
        new.mul_(old.norm(dim=1).mean() / new.norm(dim=1).mean())


class SeenClassesMethod(Method):
    """Trains as if its head gained a task's outputs only when that task came."""

    recipe = Recipe(0.03, 0.003, 0.3, momentum=0.9)  # PyCIL's 0.1 is for batches four times our default

    def start_task(self) -> None:
        # Weight decay has been shrinking the outputs that were waiting.
        if old := self.task.classes.start:
            with self.generator.device:
                fresh = self.make_head(self.network.head.get_parameter("weight").shape[1])
            self.network.head = carried_over(self.network.head, fresh, old)

    def in_softmax(self, logits: Tensor, labels: Tensor) -> Tensor:
        """The logits as the cross-entropy takes them."""
        return logits[:, : self.task.classes.stop]

    def classification(self, logits: Tensor, labels: Tensor) -> Tensor:
        """NEW for the new classes' examples, and CE for the others."""
        return self.new_task_loss(self.in_softmax(logits, labels), labels).mean()

    def new_task_terms(self, batch: Batch) -> tuple[Tensor, Tensor]:
        logits = self.in_softmax(self.network(batch.images), batch.labels)
        return self.new_task_loss.terms(logits, batch.labels)

    def predict(self, images: Tensor) -> Tensor:
        return self.seen_only(self.network(images))


class RegularisedMethod(SeenClassesMethod):
    """Stores no images, so nothing would raise the old logits again if its cross-entropy lowered them."""

    class Settings(Method.Settings):
        old_in_softmax: bool = Field(
            False, description="the cross-entropy runs over the old classes too; true by default with LODE"
        )

    @classmethod
    def suited_values(cls, config: RunConfig, stream: Stream | None = None) -> dict[str, Any]:
        return {"method.old_in_softmax": True} if config.lode else {}

    @classmethod
    def check(cls, config: RunConfig, stream: Stream | None = None) -> dict[str, str]:
        if config.lode and not config.value_at("method.old_in_softmax"):
            raise ValueError("LODE weighs new classes against old ones. Set method.old_in_softmax to true.")
        if not config.value_at("method.old_in_softmax"):
            refuse_a_task_of_one_class(config, stream, ", or set method.old_in_softmax to true")
        return {}

    def in_softmax(self, logits: Tensor, labels: Tensor) -> Tensor:
        logits, old = super().in_softmax(logits, labels), self.task.classes.start
        if self.settings.old_in_softmax:
            return logits
        is_old = torch.arange(logits.shape[1], device=labels.device) < old
        return exclude(logits, is_old & (labels >= old)[:, None])

    def new_task_terms(self, batch: Batch) -> tuple[Tensor, Tensor]:
        """With the old classes, as LODE would have them. Without them, the second term is always zero."""
        logits = super().in_softmax(self.network(batch.images), batch.labels)
        return self.new_task_loss.terms(logits, batch.labels)


class MixingMethod(SeenClassesMethod, ExemplarMethod):
    """Shuffles exemplars in with the task's examples, and can be scored only at the task's end."""

    no_lode = None
    last_step: ClassVar[str] = "it aligns its head"

    @classmethod
    def check(cls, config: RunConfig, stream: Stream | None = None) -> dict[str, str]:
        refuse_scoring_within_tasks(config, cls.last_step)
        return super().check(config, stream)


class ExpandingMethod(MixingMethod):
    """Learns new features beside frozen ones, which take a teacher's place."""

    network: ExpandingNetwork
    no_domains = "it picks exemplars for new classes, and adds features to tell them from the old classes."

    @classmethod
    def check(cls, config: RunConfig, stream: Stream | None = None) -> dict[str, str]:
        if config.model.frozen or config.model.name == NO_BACKBONE or not config.train.backbone_lr_scale:
            raise ValueError(
                f"{config.method.name} learns new features in each task, so it needs a backbone that trains. "
                "Check model.name, model.frozen and train.backbone_lr_scale."
            )
        return super().check(config, stream)

    def setup(self) -> None:
        super().setup()
        del self.teacher


class SamplingMethod(Method):
    """Keeps a class-balanced random sample, `self.memory`, which changes only between tasks."""

    class Settings(BufferSettings, Method.Settings):
        memory_policy: Literal["balanced"] = Field("balanced", description="always balanced by class")

    @classmethod
    def check(cls, config: RunConfig, stream: Stream | None = None) -> dict[str, str]:
        if stream and 0 < cls.room(config, classes := len(stream.classes)) < classes:
            raise ValueError(f"method.memory_size must hold an example of each of the {classes} classes.")
        return {}

    @classmethod
    def room(cls, config: RunConfig, classes: int) -> int:
        return cls.Settings.model_validate(config.method.settings).capacity(classes)

    def setup(self) -> None:
        self.memory = EvenSample(self.settings, self.class_count, self.data)

    def store_examples(self) -> None:
        self.memory.take_in(torch.from_numpy(self.task.examples).to(self.generator.device))

    def predict(self, images: Tensor) -> Tensor:
        return self.seen_only(self.network(images))
