import torch
import torch.nn.functional as F
from pydantic import Field
from torch import Tensor, nn

from lode_tune.config.rates import Recipe
from lode_tune.data.batches import Batch
from lode_tune.data.stream import Task
from lode_tune.methods.common.families import Weight
from lode_tune.methods.common.vit_method import VitMethod
from lode_tune.methods.l2p import AUTHORS_TRAINING, small_start
from lode_tune.models.vit import Inserts

GENERAL_BLOCKS, EXPERT_BLOCKS = 2, 3


class DualPrompt(VitMethod):
    """DualPrompt: prefixes that all tasks share in the first blocks, and an expert for each task in the next.

    Wang et al., "DualPrompt: Complementary Prompting for Rehearsal-free Continual Learning", ECCV 2022.

        loss = CE(the task's classes) − key_weight · cos(q, the task's key)

    q are the features without prefixes. In scoring, an image takes the expert whose key is most like its q.
    """

    class Settings(VitMethod.Settings):
        general_length: int = Field(5, ge=1, le=1000, description="keys, and values, in a shared prefix")
        expert_length: int = Field(5, ge=1, le=1000, description="keys, and values, in an expert's prefix")
        key_weight: Weight = Field(1.0, description="weighs the pull of the task's key towards its images")

    settings: Settings
    recipe = Recipe(0.00281, 3e-4, 0.01, adam=True, pretrained=True)  # 0.03 for each 256 images of a batch
    defaults = AUTHORS_TRAINING | {"train.batch_size": 24}
    search_space = {"train.lr": "auto", "method.general_length": [5, 10], "method.expert_length": [5, 10, 20]}
    vit_blocks = GENERAL_BLOCKS + EXPERT_BLOCKS
    static_step = True

    def setup(self) -> None:
        super().setup()
        self.general = small_start(
            GENERAL_BLOCKS, 2, self.settings.general_length, self.network.backbone.width
        )
        self.experts, self.keys = nn.ParameterList(), nn.ParameterList()

    def grow(self, task: Task) -> None:
        super().grow(task)
        length, width = self.settings.expert_length, self.network.backbone.width
        start = self.experts[-1].clone() if self.experts else small_start(EXPERT_BLOCKS, 2, length, width)
        self.experts.requires_grad_(False).append(nn.Parameter(start))
        self.keys.requires_grad_(False).append(small_start(width))

    def prefixed(self, images: Tensor, expert: Tensor) -> Tensor:
        prefixes = [(keys, values) for keys, values in (*self.general, *expert)]
        return self.network.features(images, Inserts(prefixes=prefixes))

    def loss(self, batch: Batch) -> Tensor:
        pull = F.normalize(self.network.features(batch.images)) @ F.normalize(self.keys[-1], dim=0)
        logits = self.network.head(self.prefixed(batch.images, self.experts[-1]))
        return (self.within_task_loss(logits, batch.labels) - self.settings.key_weight * pull).mean()

    def features(self, images: Tensor) -> Tensor:
        likeness = self.network.features(images) @ F.normalize(torch.stack(list(self.keys))).T
        experts = torch.stack(list(self.experts), dim=2)  # blocks × 2 × tasks × length × width
        return self.prefixed(images, experts.index_select(2, likeness.argmax(dim=1)))
