import math
from functools import partial
from typing import Any

import torch
import torch.nn.functional as F
from pydantic import Field
from torch import Tensor, nn

from lode_tune.config.rates import Recipe
from lode_tune.config.run import RunConfig
from lode_tune.data.stream import Stream, Task
from lode_tune.errors import DivergedError
from lode_tune.methods.common.vit_method import VitMethod
from lode_tune.models.vit import Branch, Inserts


class InfLora(VitMethod):
    """InfLoRA: each task adds a LoRA to the keys and values, in directions that old tasks hardly use.

    Liang and Li, "InfLoRA: Interference-Free Low-Rank Adaptation for Continual Learning", CVPR 2024.

        W = pretrained W + Σ over tasks of U V,   V = (the leading left singular vectors of F S)ᵀ / √3

    S is the sum of x xᵀ over the task's inputs x to W, and F projects onto the directions that are still
    free. Only U is trained. After the task, its own leading directions are taken out of F.
    """

    class Settings(VitMethod.Settings):
        rank: int = Field(10, ge=1, le=10_000, description="of each task's update")
        protected_share: float = Field(
            0.95, gt=0, lt=1, description="of the first task's inputs, the paper's ε; it rises towards 1"
        )

    settings: Settings
    free: Tensor  # blocks × D × D
    downs: Tensor  # blocks × all tasks' ranks × D
    recipe = Recipe(5e-4, 1e-4, 3e-3, adam=True, pretrained=True)
    defaults = {
        "train.optimizer": "adam",
        "train.schedule": "quarter_cosine",
        "train.epochs": 20,
        "train.batch_size": 128,
    }
    search_space = {
        "train.lr": "auto",
        "method.rank": [4, 10, 16, 32],
        "method.protected_share": {"low": 0.9, "high": 0.995},
    }
    first_scored_in = {"protected_share": 2}
    static_step = True
    numerics = 2

    @classmethod
    def check(cls, config: RunConfig, stream: Stream | None = None) -> dict[str, str]:
        if stream and stream.pretrained and config.value_at("method.rank") > stream.pretrained.width:
            raise ValueError(f"method.rank can't exceed this ViT's {stream.pretrained.width} features.")
        return super().check(config, stream)

    def setup(self) -> None:
        super().setup()
        backbone: Any = self.network.backbone
        self.register_buffer("free", torch.eye(backbone.width).repeat(len(backbone.module.blocks), 1, 1))
        self.register_buffer("downs", torch.zeros(len(self.free), 0, backbone.width))
        self.ups = nn.ParameterList()  # for each task, blocks × (keys and values) × rank

    def grow(self, task: Task) -> None:
        super().grow(task)
        (blocks, _, width), rank = self.downs.shape, self.settings.rank
        self.downs = F.pad(self.downs, (0, 0, 0, rank))
        self.ups.requires_grad_(False).append(nn.Parameter(torch.zeros(blocks, 2 * width, rank)))

    def updates(self) -> list[Branch]:
        return [
            partial(_update, *pair) for pair in zip(self.downs, torch.cat([*self.ups], dim=2), strict=True)
        ]

    def features(self, images: Tensor) -> Tensor:
        return self.network.features(images, Inserts(beside_qkv=self.updates()))

    def input_moments(self) -> Tensor:
        """Each block's S, from one augmented pass over the task."""
        moments = torch.zeros_like(self.free, dtype=torch.float64)
        watching = [partial(_watch, *pair) for pair in zip(moments, self.updates(), strict=True)]
        for rows in self.training_rows().split(self.inference_batch):
            self.network.features(self.data.batch(rows).images, Inserts(beside_qkv=watching))
        if not moments.isfinite().all():
            raise DivergedError(f"diverged: the ViT's tokens are not finite in task {self.task.index + 1}")
        return moments

    def start_task(self) -> None:
        free, rank = self.free.double(), self.settings.rank
        leading = torch.linalg.svd(free @ self.input_moments()).U[..., :rank]
        # Where fewer directions are free than the rank, projecting again keeps the rest out of the others.
        self.downs[:, -rank:] = (free @ leading).mT / math.sqrt(3)

    def end_task(self) -> None:
        moments, first = self.input_moments(), self.settings.protected_share
        wanted = first + (1 - first) * self.task.index / self.task_count
        directions, values, _ = torch.linalg.svd(self.free.double() @ moments)
        shares = values.square() / moments.square().sum(dim=(1, 2))[:, None]
        protected = 1 - shares.sum(dim=1, keepdim=True) + shares.cumsum(dim=1)
        # The authors stop just short of the wanted share in the first task, and just beyond it later.
        if self.task.index:
            is_taken = protected - shares < wanted
        else:
            is_taken = protected < wanted
            is_taken[:, 0] = True
        self.free -= (directions * is_taken[:, None]) @ directions.mT


def _update(down: Tensor, up: Tensor, tokens: Tensor) -> Tensor:
    return F.pad(tokens @ down.T @ up.T, (tokens.shape[2], 0))  # the queries get nothing


def _watch(moment: Tensor, update: Branch, tokens: Tensor) -> Tensor | None:
    with torch.autocast(tokens.device.type, enabled=False):  # bf16 would blur the weak directions
        inputs = tokens.flatten(0, 1).float()
        moment += inputs.T @ inputs
    return update(tokens)
