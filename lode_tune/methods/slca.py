import copy
from collections.abc import Iterator, Mapping
from itertools import count
from typing import Any, cast

import torch
import torch.nn.functional as F
from pydantic import Field
from torch import Tensor, nn

from lode_tune.config.model_fields import NO_BACKBONE
from lode_tune.config.rates import Recipe
from lode_tune.config.run import RunConfig
from lode_tune.data.batches import Batch
from lode_tune.data.stream import Stream, Task
from lode_tune.errors import DivergedError
from lode_tune.methods.common.base import Method
from lode_tune.methods.common.families import Positive, refuse_scoring_within_tasks
from lode_tune.methods.common.phases import Phase
from lode_tune.models.heads import TaskHeads

DRAWS = 256  # for each class in an epoch of the alignment, and also its batch size
ADDED_VARIANCE = 1e-4


class Slca(Method):
    """SLCA: fine-tunes the backbone slowly, and then aligns a copy of the heads on drawn features.

    Zhang et al., "SLCA: Slow Learner with Classifier Alignment for Continual Learning on a Pre-trained
    Model", ICCV 2023.

        loss = CE(the task's classes)
        alignment's loss = CE(o / (temperature · mean over tasks of the norm of that task's o); seen classes)

    The features are drawn from a normal distribution for each class, as measured after the class's task.
    """

    class Settings(Method.Settings):
        alignment_epochs: int = Field(5, ge=0, le=1000, description="0 leaves the heads as they are trained")
        temperature: Positive = Field(0.1, description="divides the normalised logits in the alignment")

    settings: Settings
    aligned: TaskHeads
    means: Tensor
    factors: Tensor  # Cholesky's, of the classes' covariances
    recipe = Recipe(0.01, 0.003, 0.03, momentum=0.9, pretrained=True)
    defaults = {
        "train.backbone_lr_scale": 0.01,
        "train.momentum": 0.9,
        "train.weight_decay": 5e-4,
        "train.schedule": "step",
        "train.milestones": [0.9],
        "train.epochs": 20,
        "train.batch_size": 128,
    }
    search_space = {
        "train.lr": "auto",
        "train.backbone_lr_scale": {"low": 1e-3, "high": 0.1, "log": True},
        "method.temperature": {"low": 0.03, "high": 0.5, "log": True},
        "method.alignment_epochs": [3, 5, 10],
    }
    second_task_fields = ("alignment_epochs", "temperature")
    no_lode = "its cross-entropy on images runs over the task's classes alone, with no old ones."
    no_domains = "it measures each class's distribution once, and aligns one task's head with another's."
    static_step = True
    takes_features = True

    @classmethod
    def suited_values(cls, config: RunConfig, stream: Stream | None = None) -> Mapping[str, Any]:
        has_nothing_to_slow = config.model.frozen or config.model.name == NO_BACKBONE
        return {"train.backbone_lr_scale": 1.0} if has_nothing_to_slow else {}

    @classmethod
    def check(cls, config: RunConfig, stream: Stream | None = None) -> dict[str, str]:
        refuse_scoring_within_tasks(config, "SLCA aligns its heads")
        if not config.model.starts_at_random:
            return {}
        return {"model.name": "SLCA hardly moves a backbone's random weights. Choose a pretrained timm:NAME."}

    @classmethod
    def batches_by_phase(cls, config: RunConfig, stream: Stream, task: Task) -> list[int]:
        aligning = config.value_at("method.alignment_epochs") * task.classes.stop
        return super().batches_by_phase(config, stream, task) + [aligning] * bool(task.index and aligning)

    def make_head(self, width: int) -> nn.Module:
        return TaskHeads(width, self.class_count)

    def setup(self) -> None:
        backbone: Any = self.network.backbone
        self.register_buffer("means", torch.zeros(0, backbone.width))
        self.register_buffer("factors", torch.zeros(0, backbone.width, backbone.width))
        # The authors give their ViT a new last norm. That sets the features' size, which their rates suit.
        if not (backbone.frozen or backbone.why_not_a_vit):
            for norm in (backbone.module.norm, backbone.module.fc_norm):
                if isinstance(norm, nn.LayerNorm):
                    norm.reset_parameters()
                    norm.eps = 1e-5

    def grow(self, task: Task) -> None:
        heads = cast(TaskHeads, self.network.head)
        heads.grow(task.classes)
        nn.init.normal_(heads.parts[-1].get_parameter("weight"), std=0.02)
        self.aligned = copy.deepcopy(heads).requires_grad_(False)
        self.means = F.pad(self.means, (0, 0, 0, len(task.classes)))
        self.factors = F.pad(self.factors, (0, 0, 0, 0, 0, len(task.classes)))

    def loss(self, batch: Batch) -> Tensor:
        return self.within_task_loss(self.network(batch.images), batch.labels).mean()

    def phases(self) -> Iterator[Phase]:
        yield Phase()
        self.measure_new_classes()
        self.aligned.load_state_dict(self.network.head.state_dict())
        if self.task.index and self.settings.alignment_epochs:
            yield self.aligning()

    def measure_new_classes(self) -> None:
        rows = self.training_rows()
        features, labels = self.embed(rows).double(), self.data.labels[rows]
        for label in self.task.classes:
            members = features[labels == label]
            mean = members.sum(dim=0) / max(1, len(members))
            covariance = (members - mean).T @ (members - mean) / max(1, len(members) - 1)
            covariance.diagonal().add_(ADDED_VARIANCE)
            factor, failed = torch.linalg.cholesky_ex(covariance)
            if failed:
                raise DivergedError(f"diverged: the features are out of range in task {self.task.index + 1}")
            self.means[label], self.factors[label] = mean, factor

    def aligning(self) -> Phase:
        sizes, seen = [len(classes) for classes in self.tasks[: self.task.index + 1]], len(self.means)
        # The older a class, the more its mean is shrunk.
        scales = [0.9 + 0.1 * task / len(sizes) for task, size in enumerate(sizes, 1) for _ in range(size)]
        centres = torch.tensor(scales, device=self.means.device)[:, None] * self.means
        drawn, steps = centres.new_empty(seen, DRAWS, centres.shape[1]), count()

        def loss(rows: Tensor) -> Tensor:
            if next(steps) % seen == 0:  # an epoch has a batch for each class
                noise = torch.randn(drawn.shape, generator=self.generator, device=drawn.device)
                drawn.copy_(centres[:, None] + noise @ self.factors.mT)
            logits = self.aligned(drawn.flatten(0, 1)[rows])[:, :seen]
            norms = torch.stack([part.norm(dim=1) + 1e-7 for part in logits.split(sizes, dim=1)]).mean(dim=0)
            return F.cross_entropy(logits / norms[:, None] / self.settings.temperature, rows // DRAWS)

        train = {"epochs": self.settings.alignment_epochs, "batch_size": DRAWS, "schedule": "cosine"}
        positions = torch.arange(seen * DRAWS, device=drawn.device)
        return Phase(loss, positions, self.aligned.requires_grad_(True).parameters(), train, evaluating=True)

    def predict(self, images: Tensor) -> Tensor:
        return self.seen_only(self.aligned(self.network.features(images)))
