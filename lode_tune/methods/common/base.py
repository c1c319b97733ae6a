"""What a continual-learning method is. The learner owns the loop and the optimiser."""

from collections.abc import Iterable, Iterator, Mapping
from typing import Any, ClassVar, Literal, Self

import torch
import torch.nn.functional as F
from pydantic import Field
from torch import Tensor, nn

from lode_tune.config.rates import Recipe
from lode_tune.config.run import Count, RunConfig, TrainConfig
from lode_tune.config.section import Section
from lode_tune.data.batches import Batch, TrainingRows
from lode_tune.data.stream import Stream, Task
from lode_tune.errors import InputError
from lode_tune.methods.common.buffer_settings import CHECKED, BufferSettings, Bytes
from lode_tune.methods.common.buffers import BalancedReservoir, Reservoir
from lode_tune.methods.common.lode_loss import NewTaskLoss
from lode_tune.methods.common.phases import Phase
from lode_tune.models.frozen_parts import FrozenParts
from lode_tune.models.heads import exclude
from lode_tune.models.network import AveragedNetwork, Network
from lode_tune.models.outside_backbones import make_backbone
from lode_tune.plugins import Sources

INFERENCE_BATCH = 256
PRETRAINED_INFERENCE_BATCH = 32  # its images are large


class Method(nn.Module):
    """Override `loss`, and whichever other hooks the method needs.

    Whatever must outlast a task is a module, parameter or buffer made in `setup` or `grow`: that is what a
    checkpoint holds. Randomness comes from `self.generator`.
    """

    class Settings(Section):
        """The method's own fields. Each can be set under `method` and searched."""

        total_bytes: Bytes | None = Field(
            None, description="the most to store, such as 50 MB; a replay buffer takes what the rest leaves"
        )

    numerics: ClassVar[int] = 1  # raise it with any change that moves what this method scores
    defaults: ClassVar[Mapping[str, Any]] = {}  # for `train` and `model` fields, by path
    recipe: ClassVar[Recipe] = Recipe()  # gives the learning rate and its range, where nobody states them
    search_space: ClassVar[Mapping[str, Any]] = {"train.lr": "auto"}
    no_lode: ClassVar[str | None] = None  # why LODE can't join, if it can't
    no_domains: ClassVar[str | None] = None  # why every task must bring new classes, if it must
    second_task_fields: ClassVar[tuple[str, ...]] = ()  # of `Settings`: those that can't act in task 1
    # Of `Settings`: other fields that move no score before some task, with that task's number from 1.
    first_scored_in: ClassVar[Mapping[str, int]] = {}
    gradient_clip: ClassVar[float | None] = None
    # A promise that a step reads nothing back to the host and changes nothing but tensors, in place.
    # Only such a step is captured as a CUDA graph. A subclass must make the promise again.
    static_step: ClassVar[bool] = False
    # A promise, also to be made again, that `batch.images` go to the network as they are, and that no maps
    # are used. A frozen pretrained backbone's stored features can then take the images' place.
    takes_features: ClassVar[bool] = False
    # A promise, also to be made again, that it uses neither the tasks' boundaries nor their classes.
    # Only such a method runs a blurry stream.
    task_free: ClassVar[bool] = False
    takes_steps: ClassVar[bool] = True  # if not, neither the optimiser nor `data.augment` bears on it
    all_at_once: ClassVar[bool] = False  # it learns all the tasks as one
    needs_maps: ClassVar[str | None] = None  # why the backbone must give intermediate maps, if it must
    vit_blocks: ClassVar[int] = 0  # if above 0, the backbone must be a timm ViT with at least so many blocks
    scratch: ClassVar[
        tuple[str, ...]
    ] = ()  # attributes that each use overwrites, so they aren't stored bytes

    settings: Any
    epoch: Tensor
    seen: Tensor

    def __init_subclass__(cls) -> None:
        cls.static_step = vars(cls).get("static_step", False)
        cls.takes_features = vars(cls).get("takes_features", False)
        cls.task_free = vars(cls).get("task_free", False)

    def __init__(
        self, config: RunConfig, stream: Stream, generator: torch.Generator, sources: Sources
    ) -> None:
        super().__init__()
        # Not the whole config: a shared first task is sound only while no method can see rho or C.
        # For the same reason, it sees the later tasks' training fields only once they apply.
        self.train_config = config.train.for_task(0)
        self.settings = self.Settings.model_validate(config.method.settings, context=CHECKED)
        self.generator = generator
        self.data = TrainingRows(stream, config.data, generator)
        is_large = stream.pretrained and not stream.holds_features
        self.inference_batch = PRETRAINED_INFERENCE_BATCH if is_large else INFERENCE_BATCH
        self.tasks = stream.tasks
        self.task_count = len(stream.with_later_tasks().tasks)  # the same in a search as in the replay
        self.class_count = len(stream.classes)
        self.task = Task(0, range(0))
        self._frozen_parts = FrozenParts()
        self.register_buffer("epoch", torch.zeros((), dtype=torch.int64))
        self.register_buffer("seen", torch.zeros(self.class_count, dtype=torch.bool))
        self.new_task_loss = NewTaskLoss(config.lode, config.train.future_classes == "ignore")
        backbone = make_backbone(config, stream, generator.device, sources)
        self.network = Network(backbone, self.make_head(backbone.width), config.train.precision == "bf16")
        self.setup()
        self._frozen_parts.note_new_modules(self)

    @classmethod
    def suited_values(cls, config: RunConfig, stream: Stream | None = None) -> Mapping[str, Any]:
        """Values, by path, in place of defaults that can't go with this config, and of its `auto` fields.

        Like `check`, it is called as the file is read, and again with the stream once the data is known.
        """
        return {}

    @classmethod
    def check(cls, config: RunConfig, stream: Stream | None = None) -> dict[str, str]:
        """Warnings, by field. Raise ValueError where this config can't run."""
        return {}

    @classmethod
    def examples_in_an_epoch(cls, config: RunConfig, stream: Stream, task: Task) -> int:
        """About how many examples `training_rows` gives in this task, for estimates of cost."""
        return len(task.examples)

    @classmethod
    def batches_by_phase(cls, config: RunConfig, stream: Stream, task: Task) -> list[int]:
        """About how many batches each of this task's `phases` has, for the progress bar and for `plan`."""
        return [batches_in(cls.examples_in_an_epoch(config, stream, task), config.train.for_task(task.index))]

    def make_head(self, width: int) -> nn.Module:
        return nn.Linear(width, self.class_count)

    def setup(self) -> None:
        """Make the method's state."""

    def grow(self, task: Task) -> None:
        """Add the task's modules. It is called in training mode, without gradients, before `start_task`.

        It is called again for each finished task before a checkpoint is loaded, so it must read no data.
        """

    def training_copies(self) -> list[Network]:
        """Copies of the network that take no gradients but run in training mode, such as a moving average."""
        return [module.network for module in self.modules() if isinstance(module, AveragedNetwork)]

    def train(self, mode: bool = True) -> Self:
        """Frozen parts stay in evaluation mode."""
        self._frozen_parts.note_new_modules(self)
        super().train(mode)
        if mode:
            self._frozen_parts.keep(self, self.network, self.training_copies())
        return self

    def start_task(self) -> None:
        """Called in evaluation mode, without gradients, once `self.task` is the new task."""

    def phases(self) -> Iterable[Phase]:
        """Yield the task's stages. The code between them runs in evaluation mode, without gradients."""
        yield Phase()

    def training_rows(self) -> Tensor:
        """The positions in the training set of the examples that this task trains on."""
        return torch.from_numpy(self.task.examples).to(self.generator.device)

    def loss(self, batch: Batch) -> Tensor | None:
        """The scalar to descend, or None to take no step."""
        raise NotImplementedError(f"{type(self).__name__} must define loss(self, batch)")

    def backward(self, loss: Tensor) -> None:
        """Leave each parameter's gradient in its `grad`, which is None at first. Clipping follows."""
        loss.backward()

    def new_task_terms(self, batch: Batch) -> tuple[Tensor, Tensor]:
        """For the report's histograms. Override it if `loss` gives `new_task_loss` other logits."""
        return self.new_task_loss.terms(self.network(batch.images), batch.labels)

    def remember(self, batch: Batch) -> None:
        """Called once a batch, after its last optimiser step."""

    def after_step(self, batch: Batch) -> None:
        """Called after every optimiser step, and after `remember`."""

    def end_task(self) -> None:
        """Called in evaluation mode, without gradients, before the task is scored."""

    def before_scoring(self) -> None:
        """Called like `end_task`, but before each scoring within a task. It must not change the training."""

    def predict(self, images: Tensor) -> Tensor:
        """A score for every class; the largest is the prediction."""
        return self.network(images)

    def seen_only(self, scores: Tensor) -> Tensor:
        return exclude(scores, ~self.seen)

    def within_task_loss(self, logits: Tensor, labels: Tensor) -> Tensor:
        """Each example's cross-entropy over the task's classes, or over all seen ones if its own is old."""
        old, seen = self.task.classes.start, self.task.classes.stop
        hidden = (torch.arange(seen, device=labels.device) < old) & (labels >= old)[:, None]
        return F.cross_entropy(exclude(logits[:, :seen], hidden), labels, reduction="none")

    def embed(self, rows: Tensor, mirrored: bool = False) -> Tensor:
        """The network's features of the training examples at these positions, without augmentation."""
        return torch.cat(
            [self.network.features(images.flip(3) if mirrored else images) for images in self.images_at(rows)]
        )

    def images_at(self, rows: Tensor) -> Iterator[Tensor]:
        """Those examples' images without augmentation, in batches that suit a pass without gradients."""
        return (self.data.batch(part, augment=False).images for part in rows.split(self.inference_batch))

    def shuffled(self, rows: Tensor) -> Tensor:
        return rows[torch.randperm(len(rows), generator=self.generator, device=rows.device)]


class ReplayMethod(Method):
    """A method with a replay buffer, `self.memory`, to which every batch is offered."""

    class Settings(BufferSettings, Method.Settings):
        memory_policy: Literal["reservoir", "balanced"] = Field(
            "reservoir", description="reservoir sampling over all examples, or within each class"
        )
        replay_batch: Count = Field(32, description="examples in a draw from the replay buffer")

    def setup(self) -> None:
        settings, columns = self.settings, self.memory_columns()
        if _is_balanced(settings):
            capacity = settings.capacity(self.class_count)
            self.memory: Reservoir = BalancedReservoir(
                capacity, self.data, columns, self.class_count, settings.memory_per_class
            )
        else:
            self.memory = Reservoir(settings.memory_size, self.data, columns)

    @classmethod
    def check(cls, config: RunConfig, stream: Stream | None = None) -> dict[str, str]:
        settings: Any = cls.Settings.model_validate(config.method.settings)
        if _is_balanced(settings) and not settings.memory_per_class:
            refuse_if_blurry(
                config, "method.memory_policy: balanced makes room for a task's classes", "reservoir"
            )
        shares_equally = _is_balanced(settings) and settings.is_sized
        if stream and shares_equally and settings.capacity(classes := len(stream.classes)) < classes:
            raise ValueError(f"method.memory_size must hold an example of each of the {classes} classes.")
        return {}

    def memory_columns(self) -> Mapping[str, int]:
        """The `batch.notes` to store with each example, and their widths."""
        return {}

    def draw(self) -> Batch | None:
        """A replay batch, or None while the buffer is empty."""
        return self.memory.draw(self.settings.replay_batch)

    def remember(self, batch: Batch) -> None:
        self.memory.offer(batch)


def backbone_of(method: Method) -> nn.Module | None:
    """A user's method may have put a module of its own in the network's place."""
    backbone: nn.Module | None = getattr(getattr(method, "network", None), "backbone", None)
    if backbone is None and method.train_config.backbone_lr_scale != 1:
        raise InputError(
            f"train.backbone_lr_scale needs self.network.backbone, which {type(method).__name__} lacks."
        )
    return backbone


def _is_balanced(settings: Section) -> bool:
    """A user's `Settings` need not descend from ours."""
    return isinstance(settings, ReplayMethod.Settings) and settings.memory_policy == "balanced"


def refuse_if_blurry(config: RunConfig, use: str, instead: str) -> None:
    """For a field with which a task-free method would use the boundaries after all."""
    if config.data.blurry:
        raise ValueError(f"{use}, but a blurry stream gives no task boundaries. Set it to {instead}.")


def batch_sizes(examples: int, train: TrainConfig) -> list[int]:
    """The batches of one epoch. One step on a very short batch can undo the epoch, so none is."""
    whole, rest = divmod(examples, train.batch_size)
    if whole and 2 * rest < train.batch_size:
        return [train.batch_size] * (whole - 1) + [train.batch_size + rest]
    return [train.batch_size] * whole + [rest] * (rest > 0 or whole == 0)


def batches_in(examples: int, train: TrainConfig) -> int:
    """Of all the epochs."""
    return train.epochs * len(batch_sizes(examples, train)) if examples else 0


def grow_for(method: Method, task: Task, train: TrainConfig) -> None:
    """Make `task` the method's current one, and let it grow. New tensors are made on its device."""
    method.task, device = task, method.generator.device
    if train.first_task:
        method.train_config = train.for_task(task.index)
    method.seen[: task.classes.stop] = True
    if grows(type(method)):
        with torch.no_grad(), device:
            method.train().grow(task)
        method.to(device)


def grows(method: type[Method]) -> bool:
    return method.grow is not Method.grow


def steps_by_task(config: RunConfig, stream: Stream) -> list[int]:
    """Optimiser steps on each task's own examples."""
    trains = {task: config.train.for_task(task.index) for task in stream.single_tasks}
    return [batches_in(len(task.examples), train) * train.updates_per_batch for task, train in trains.items()]
