import torch
import torch.nn.functional as F
from pydantic import Field
from torch import Tensor, nn

from lode_tune.config.rates import Recipe
from lode_tune.config.run import RunConfig
from lode_tune.data.batches import Batch
from lode_tune.data.stream import Stream, Task
from lode_tune.methods.common.families import Weight
from lode_tune.methods.common.vit_method import VitMethod
from lode_tune.models.vit import Inserts

BLOCKS = 5


class Components(nn.Module):
    """Rows for each block, of which each task adds and trains its own."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.width, self.by_task = width, nn.ParameterList()

    def forward(self) -> Tensor:
        return torch.cat(list(self.by_task), dim=1)  # blocks × components × width

    def grow(self, count: int) -> None:
        """The authors' one pass of Gram–Schmidt, although the trained rows are no longer orthogonal."""
        rows = F.normalize(self(), dim=2) if self.by_task else torch.zeros(BLOCKS, 0, self.width)
        for drawn in torch.randn(BLOCKS, count, self.width).split(1, dim=1):
            rows = torch.cat([rows, F.normalize(drawn - drawn @ rows.mT @ rows, dim=2)], dim=1)
        self.by_task.requires_grad_(False).append(nn.Parameter(rows[:, -count:].clone()))

    def overlap(self) -> Tensor:
        rows: Tensor = self()
        return (rows @ rows.mT - torch.eye(rows.shape[1], device=rows.device)).square().mean(dim=(1, 2)).sum()


class CodaPrompt(VitMethod):
    """CODA-Prompt: an image's prefixes are a weighted sum of components, to which each task adds some.

    Smith et al., "CODA-Prompt: COntinual Decomposed Attention-based Prompting for Rehearsal-Free Continual
    Learning", CVPR 2023.

        prefix = Σ over components of cos(q ⊙ A, K) · P
        loss = CE(the task's classes) + orthogonality_weight · Σ over blocks and X of mean((X Xᵀ − I)²)

    q are the features without prefixes, and X is each of K, A and P.
    """

    class Settings(VitMethod.Settings):
        pool_size: int = Field(
            100, ge=1, le=10_000, description="components in all, shared out among the tasks"
        )
        prefix_length: int = Field(4, ge=1, le=1000, description="keys, and values: half the paper's length")
        orthogonality_weight: Weight = Field(0.0, description="weighs the components' overlap")

    settings: Settings
    recipe = Recipe(1e-3, 2e-4, 5e-3, adam=True, pretrained=True)
    defaults = {
        "train.optimizer": "adam",
        "train.schedule": "quarter_cosine",
        "train.epochs": 20,
        "train.batch_size": 128,
    }
    search_space = {
        "train.lr": "auto",
        "method.pool_size": [50, 100, 150],
        "method.prefix_length": [2, 4, 8],
        "method.orthogonality_weight": [0.0, 0.01, 0.1],
    }
    vit_blocks = BLOCKS
    static_step = True
    numerics = 2

    @classmethod
    def check(cls, config: RunConfig, stream: Stream | None = None) -> dict[str, str]:
        if stream and stream.pretrained:
            tasks, width = len(stream.with_later_tasks().tasks), stream.pretrained.width
            if (count := tasks * _share(config.value_at("method.pool_size"), tasks)) > width:
                raise ValueError(
                    f"method.pool_size gives {count} components, and no more than this ViT's {width} "
                    "features can be orthogonal. Lower it, or choose a wider ViT."
                )
        return super().check(config, stream)

    def setup(self) -> None:
        super().setup()
        width = self.network.backbone.width
        self.keys, self.attention = Components(width), Components(width)
        self.prefixes = Components(2 * self.settings.prefix_length * width)

    def grow(self, task: Task) -> None:
        super().grow(task)
        for components in (self.keys, self.attention, self.prefixes):
            components.grow(_share(self.settings.pool_size, self.task_count))

    def features(self, images: Tensor) -> Tensor:
        query = self.network.features(images)
        attended = F.normalize(query[:, None] * self.attention()[:, None], dim=3)
        weights = (attended * F.normalize(self.keys(), dim=2)[:, None]).sum(
            dim=3
        )  # blocks × images × components
        mixed = (weights @ self.prefixes()).unflatten(2, (2, self.settings.prefix_length, -1))
        return self.network.features(images, Inserts(prefixes=[block.unbind(dim=1) for block in mixed]))

    def loss(self, batch: Batch) -> Tensor:
        loss = self.within_task_loss(self.network.head(self.features(batch.images)), batch.labels).mean()
        if weight := self.settings.orthogonality_weight:
            loss = loss + weight * (self.keys.overlap() + self.attention.overlap() + self.prefixes.overlap())
        return loss


def _share(pool_size: int, tasks: int) -> int:
    return max(1, pool_size // tasks)
