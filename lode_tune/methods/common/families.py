"""Base classes that several methods share: an averaged network, or exemplars and a teacher.

The methods' docstrings use the notation of docs/methods.md. B is the batch of new examples and R a replay
batch; o gives the logits and f the features; a prime marks the teacher; CE is the mean cross-entropy.
NEW is the mean new-task loss: plain cross-entropy, or LODE's decoupled loss.
"""

import statistics
from typing import Annotated, Any, ClassVar, Literal

import torch
import torch.nn.functional as F
from pydantic import Field
from torch import Tensor

from lode_tune.config.rates import rounded
from lode_tune.config.run import Auto, RunConfig
from lode_tune.config.section import NEAR_ONE
from lode_tune.data.batches import Batch
from lode_tune.data.stream import Stream, Task
from lode_tune.methods.common.base import Method, ReplayMethod, steps_by_task
from lode_tune.methods.common.buffer_settings import BufferSettings
from lode_tune.methods.common.buffers import Exemplars, herd
from lode_tune.models.heads import NearestMean
from lode_tune.models.network import AveragedNetwork, Teacher

Weight = Annotated[float, Field(ge=0)]
Positive = Annotated[float, Field(gt=0)]
UpdateRate = Annotated[
    Annotated[float, Field(ge=0, le=1)] | Auto,
    Field(description="the probability that a step updates the averaged network; auto suits a task's length"),
]
ConsistencyWeight = Annotated[
    Weight, Field(description="weighs the squared error to the averaged network's logits on a replay batch")
]
Brightness = Annotated[
    float,
    Field(ge=0, le=1, description="the strength of brightness jitter, where the data is augmented"),
]
AugmentFirstView = Annotated[
    bool, Field(description="apply data.augment to the first of an image's two views")
]

# The jitter of PODNet's and PASS's authors, 63 / 255.
AUTHORS_BRIGHTNESS = 0.247
AUTHORS_ALPHA = 0.999
# In the LODE paper's CIFAR runs, the moving average spans from 0.6 to 1.3 tasks.
AUTHORS_LOOK_BACK_IN_TASKS = 1.3
LONGEST_LOOK_BACK_IN_TASKS = 1.5
SHORT_RUNS_LOOK_BACK_IN_TASKS = 0.5
FEWEST_UPDATES_AVERAGED = 10


class AveragingMethod(ReplayMethod):
    """Trains one network, and predicts with an exponential moving average of its parameters."""

    class Settings(ReplayMethod.Settings):
        alpha: Annotated[Annotated[float, Field(ge=0, lt=1)] | Auto, NEAR_ONE] = Field(
            "auto", description="the decay of the moving average; auto suits a task's length"
        )
        ema_update_rate: UpdateRate = "auto"
        consistency_weight: ConsistencyWeight = 0.15

    authors_update_rate: ClassVar[float] = 0.1

    @classmethod
    def suited_values(cls, config: RunConfig, stream: Stream | None = None) -> dict[str, float]:
        """The authors' values, unless the average would then trail the trained network by several tasks."""
        given = {path: config.value_at(path) for path in ("method.alpha", "method.ema_update_rate")}
        if stream is None or "auto" not in given.values():
            return {}
        given_alpha, given_rate = given.values()
        alpha = AUTHORS_ALPHA if given_alpha == "auto" else given_alpha
        rate = cls.authors_update_rate if given_rate == "auto" else given_rate
        steps = statistics.median(filter(None, steps_by_task(config, stream)))  # a task may be empty
        if rate and 1 / (1 - alpha) > rate * AUTHORS_LOOK_BACK_IN_TASKS * steps:
            span = SHORT_RUNS_LOOK_BACK_IN_TASKS * steps
            if given_rate == "auto":
                updates = FEWEST_UPDATES_AVERAGED if given_alpha == "auto" else 1 / (1 - alpha)
                rate = min(1.0, max(rate, rounded(updates / span)))
            if given_alpha == "auto":
                alpha = max(0.0, round(1 - float(f"{1 / (rate * span):.2g}"), 12))
        return dict(zip(given, (alpha, rate), strict=True))

    def setup(self) -> None:
        super().setup()
        self.average = AveragedNetwork(self.network, self.settings.alpha, self.settings.ema_update_rate)

    def after_step(self, batch: Batch) -> None:
        self.average.follow(self.network, self.generator)

    def predict(self, images: Tensor) -> Tensor:
        return self.average(images)

    @classmethod
    def check(cls, config: RunConfig, stream: Stream | None = None) -> dict[str, str]:
        if stream is None:
            return {}
        alpha, rate = config.value_at("method.alpha"), config.value_at("method.ema_update_rate")
        steps = steps_by_task(config, stream)
        horizon, found = 1 / (1 - alpha), super().check(config, stream)
        if horizon >= sum(steps):
            found["method.alpha"] = (
                f"{alpha} can't act: it takes effect only after {horizon:,.0f} steps, and this run has "
                f"{sum(steps):,}. Lower it, or train for longer."
            )
        if min(horizon, sum(steps)) > rate * LONGEST_LOOK_BACK_IN_TASKS * max(steps):
            found["method.ema_update_rate"] = (
                f"at {rate}, with alpha {alpha}, a task of {max(steps):,} steps is too short for the "
                "averaged network, which makes the predictions, to catch up with the trained one. "
                "Raise method.ema_update_rate, or lower method.alpha."
            )
        return found


class ExemplarMethod(Method):
    """Trains on the task's examples mixed with exemplars. The teacher is the previous task's network."""

    class Settings(BufferSettings, Method.Settings):
        memory_policy: Literal["balanced"] = Field(
            "balanced", description="exemplars are always balanced by class"
        )

    no_lode: ClassVar[str | None] = "it mixes new examples with exemplars, so it has no new-task loss."
    no_domains: ClassVar[str | None] = "it picks exemplars for new classes, and distils the old classes."

    @classmethod
    def exemplars(cls, config: RunConfig, classes: int) -> int:
        """How many are held once this many classes have been learned."""
        return _capacity(cls.Settings.model_validate(config.method.settings), classes)

    @classmethod
    def examples_in_an_epoch(cls, config: RunConfig, stream: Stream, task: Task) -> int:
        old = task.classes.start
        return len(task.examples) + min(cls.exemplars(config, old), stream.rows_in(range(old)))

    def setup(self) -> None:
        self.memory = Exemplars(_capacity(self.settings, self.class_count), self.data)
        self.memory.per_class = getattr(self.settings, "memory_per_class", None)
        self.teacher = Teacher(self.network)

    def training_rows(self) -> Tensor:
        return torch.cat([super().training_rows(), self.memory.rows])

    def choose_exemplars(self, rows: Tensor, count: int) -> Tensor:
        return rows[herd(F.normalize(self.embed(rows)), count)]

    def store_exemplars(self) -> None:
        self.memory.rebalance(self.task.classes, self.choose_exemplars)

    def end_task(self) -> None:
        self.store_exemplars()
        self.teacher.copy_from(self.network)

    def fit_class_means(self, classifier: NearestMean) -> None:
        rows = self.memory.rows
        # Mirror images join the means only where training has seen mirror images.
        views = [self.embed(rows), *([self.embed(rows, mirrored=True)] if self.data.augment else [])]
        classifier.fit(torch.cat(views), self.data.labels[rows].repeat(len(views)))

    def predict(self, images: Tensor) -> Tensor:
        return self.seen_only(self.network(images))

    @classmethod
    def check(cls, config: RunConfig, stream: Stream | None = None) -> dict[str, str]:
        # There are none until total_bytes has been turned into a size.
        if stream and 0 < cls.exemplars(config, len(stream.classes)) < len(stream.classes):
            raise ValueError(
                f"method.memory_size must hold an exemplar of each of the {len(stream.classes)} classes."
            )
        return {}


def _capacity(settings: Any, classes: int) -> int:
    return settings.capacity(classes) if isinstance(settings, BufferSettings) else int(settings.memory_size)


def refuse_a_task_of_one_class(config: RunConfig, stream: Stream | None, other_fix: str = "") -> None:
    if stream and 1 in (sizes := [len(classes) for classes in stream.tasks]):
        raise ValueError(
            f"task {sizes.index(1) + 1} has one class, and {config.method.name} would learn nothing from it, "
            f"as its softmax runs over a task's own classes. Change data.tasks{other_fix}."
        )


def refuse_scoring_within_tasks(config: RunConfig, reason: str) -> None:
    if config.train.evaluate_every:
        raise ValueError(f"train.evaluate_every scores within a task, but {reason} only at a task's end.")


class CosineMethod(ExemplarMethod):
    """Has a cosine head with a learned scale, and keeps the old classes' weights fixed during a task."""

    class Settings(ExemplarMethod.Settings):
        classifier: Literal["head", "nearest_mean"] = Field(
            "head", description="predict with the cosine head, or by the nearest mean of exemplars"
        )

    @classmethod
    def check(cls, config: RunConfig, stream: Stream | None = None) -> dict[str, str]:
        if config.value_at("method.classifier") == "nearest_mean":
            refuse_scoring_within_tasks(config, "method.classifier: nearest_mean gets the new classes' means")
        return super().check(config, stream)

    def setup(self) -> None:
        self.network.backbone.closing_relu = False
        self.scale = torch.nn.Parameter(torch.ones(()))
        super().setup()
        if self.settings.classifier == "nearest_mean":
            self.nearest_mean = NearestMean(self.network.backbone.width, self.class_count)

    def initial_weights(self, features: Tensor) -> Tensor:
        """The head's initial weights for a new class, given its examples' features at unit length."""
        raise NotImplementedError

    def start_task(self) -> None:
        if self.task.index == 0:
            return
        weights = self._class_weights(self.network.head)
        old_norm = weights[: self.task.classes.start].norm(dim=2).mean()
        for label in self.task.classes:
            features = F.normalize(self.embed(self.data.of_classes(range(label, label + 1))))
            weights[label] = old_norm * self.initial_weights(features)

    def after_step(self, batch: Batch) -> None:
        # The old classes' weights are copied back, because momentum and weight decay move them regardless.
        old = self.task.classes.start
        self._class_weights(self.network.head)[:old] = self._class_weights(self.teacher.network.head)[:old]

    def end_task(self) -> None:
        super().end_task()
        if self.settings.classifier == "nearest_mean":
            self.fit_class_means(self.nearest_mean)

    def predict(self, images: Tensor) -> Tensor:
        if self.settings.classifier == "nearest_mean":
            return self.nearest_mean(self.network.features(images))
        return super().predict(images)

    def _class_weights(self, head: torch.nn.Module) -> Tensor:
        return head.get_parameter("weight").view(self.class_count, -1, self.network.backbone.width)
