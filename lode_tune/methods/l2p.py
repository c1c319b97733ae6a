import torch
import torch.nn.functional as F
from pydantic import Field
from torch import Tensor, nn

from lode_tune.config.rates import Recipe
from lode_tune.config.run import RunConfig
from lode_tune.data.batches import Batch
from lode_tune.data.stream import Stream
from lode_tune.methods.common.families import Weight
from lode_tune.methods.common.vit_method import VitMethod
from lode_tune.models.vit import Inserts

AUTHORS_TRAINING = {"train.optimizer": "adam", "train.epochs": 5, "train.clip_norm": 1.0}
LARGEST_START = 0.01


def small_start(*shape: int) -> nn.Parameter:
    """How the authors' prompts and keys begin."""
    return nn.Parameter(LARGEST_START * torch.rand(shape))


class L2p(VitMethod):
    """L2P: an image picks its prompts from a pool, by the likeness of their keys to its pretrained features.

    Wang et al., "Learning to Prompt for Continual Learning", CVPR 2022.

        loss = CE(the task's classes) − key_weight · Σ over the chosen keys k of cos(q, k)

    q are the features without prompts. The head reads the mean of the prompts' outputs.
    """

    class Settings(VitMethod.Settings):
        pool_size: int = Field(10, ge=1, le=10_000, description="prompts in the pool, the paper's M")
        prompt_length: int = Field(10, ge=1, le=1000, description="tokens in each prompt")
        chosen: int = Field(4, ge=1, le=1000, description="prompts that an image takes, the paper's N")
        key_weight: Weight = Field(1.0, description="weighs the pull of the chosen keys towards the image")

    settings: Settings
    recipe = Recipe(0.00188, 3e-4, 0.03, adam=True, pretrained=True)  # 0.03 for each 256 images of a batch
    defaults = AUTHORS_TRAINING | {"train.batch_size": 16}
    search_space = {
        "train.lr": "auto",
        "method.pool_size": [10, 20, 30],
        "method.prompt_length": [5, 10, 20],
        "method.chosen": [1, 4, 5],
    }
    static_step = True

    @classmethod
    def check(cls, config: RunConfig, stream: Stream | None = None) -> dict[str, str]:
        if config.value_at("method.chosen") > config.value_at("method.pool_size"):
            raise ValueError("method.chosen can't exceed method.pool_size.")
        return super().check(config, stream)

    def setup(self) -> None:
        super().setup()
        pool, width = self.settings.pool_size, self.network.backbone.width
        self.prompts = small_start(pool, self.settings.prompt_length, width)
        self.keys = small_start(pool, width)

    def cosines(self, images: Tensor) -> Tensor:
        return F.normalize(self.network.features(images)) @ F.normalize(self.keys).T

    def best(self, merits: Tensor) -> Tensor:
        """Of equals, the first wins."""
        return merits.argsort(dim=-1, descending=True, stable=True)[..., : self.settings.chosen]

    def prompted(self, images: Tensor, chosen: Tensor) -> Tensor:
        prompts = self.prompts[chosen].flatten(-3, -2)
        return self.network.features(images, Inserts(prompts=[prompts], read_prompts=True))

    def loss(self, batch: Batch) -> Tensor:
        cosines = self.cosines(batch.images)
        # The batch votes in training only. In scoring, the other images would give the task away.
        chosen = self.best(torch.zeros_like(cosines).scatter_(1, self.best(cosines), 1).sum(dim=0))
        logits = self.network.head(self.prompted(batch.images, chosen))
        pull = cosines.index_select(1, chosen).sum(dim=1)
        return (self.within_task_loss(logits, batch.labels) - self.settings.key_weight * pull).mean()

    def features(self, images: Tensor) -> Tensor:
        return self.prompted(images, self.best(self.cosines(images)))
