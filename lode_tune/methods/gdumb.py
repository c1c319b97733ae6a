import math
from collections.abc import Iterator
from functools import partial

import torch
import torch.nn.functional as F
from pydantic import Field
from torch import Tensor

from lode_tune.config.rates import Recipe
from lode_tune.config.run import RunConfig
from lode_tune.data.batches import Batch
from lode_tune.data.stream import Stream, Task
from lode_tune.methods.common.base import batches_in
from lode_tune.methods.common.classic import SamplingMethod
from lode_tune.methods.common.families import refuse_scoring_within_tasks
from lode_tune.methods.common.phases import Phase
from lode_tune.models.network import Network
from lode_tune.models.outside_backbones import make_backbone
from lode_tune.plugins import Sources

FIRST_EPOCHS_SHARE, LOWEST_SHARE = 0.1, 0.01  # of the top rate
SHARE_OF_BATCHES_MIXED = 0.5


def restarting_cosine(epochs: int, epoch: int) -> float:
    """One epoch's warm-up, and cycles of 1, 2, 4 … epochs. The last is stretched to end with the training."""
    if epoch == 0:
        return FIRST_EPOCHS_SHARE if epochs > 1 else 1.0
    last_start = 2 ** (epochs.bit_length() - 2)
    start = min(2 ** (epoch.bit_length() - 1), last_start)
    progress = (epoch - start) / (epochs - start if start == last_start else start)
    return LOWEST_SHARE + (1 - LOWEST_SHARE) * (1 + math.cos(math.pi * progress)) / 2


def cutmix_box(height: int, width: int, chances: Tensor) -> Tensor:
    """The pixels that come from another image. Four uniform draws give its presence, size and centre."""
    is_mixed, kept_area, *centre = chances.unbind()

    def span(side: int, middle: Tensor) -> Tensor:
        reach = (side * (1 - kept_area).sqrt()).long() // 2
        offsets = torch.arange(side, device=chances.device) - (side * middle).long()
        return (offsets >= -reach) & (offsets < reach)

    return span(height, centre[0])[:, None] & span(width, centre[1]) & (is_mixed < SHARE_OF_BATCHES_MIXED)


class GDumb(SamplingMethod):
    """GDumb: only fills a balanced buffer, and trains the network afresh on that after each task.

    Prabhu et al., "GDumb: A Simple Approach that Questions Our Progress in Continual Learning", ECCV 2020.

        loss = CE(a batch from the buffer; seen classes), with CutMix on half of the batches
    """

    class Settings(SamplingMethod.Settings):
        buffer_epochs: int = Field(
            256, ge=1, le=100_000, description="passes over the buffer, in place of train.epochs"
        )
        cutmix: bool = Field(True, description="apply CutMix, where the data is augmented")

    settings: Settings
    # The authors' MLP has batch norm. Without it, their rate kills most of the units.
    recipe = Recipe(0.05, 0.005, 0.2, momentum=0.9, mlp_factor=0.2)
    defaults = {
        "train.batch_size": 16,
        "train.momentum": 0.9,
        "train.weight_decay": 1e-6,
        "train.schedule": "cosine",
        "train.clip_norm": 10,
    }
    search_space = {
        "train.lr": "auto",
        "train.weight_decay": {"low": 1e-6, "high": 1e-3, "log": True},
        "method.cutmix": [True, False],
        "method.buffer_epochs": [32, 64, 128, 256],
    }
    no_lode = "it trains on a balanced buffer from scratch, so no class is new."
    static_step = True
    takes_features = True
    task_free = True  # its buffer is the same however the stream is cut

    def __init__(
        self, config: RunConfig, stream: Stream, generator: torch.Generator, sources: Sources
    ) -> None:
        first_draws = torch.get_rng_state()
        super().__init__(config, stream, generator, sources)

        def untrained() -> Network:
            """Built again from the same random numbers, so that no copy of it is stored."""
            with torch.random.fork_rng([]), torch.device("cpu"):
                torch.set_rng_state(first_draws)
                backbone = make_backbone(config, stream, generator.device, sources)
                return Network(backbone, self.make_head(backbone.width), self.network.bf16)

        self.untrained = untrained

    @classmethod
    def check(cls, config: RunConfig, stream: Stream | None = None) -> dict[str, str]:
        refuse_scoring_within_tasks(config, "GDumb trains its network")
        return super().check(config, stream)

    @classmethod
    def examples_in_an_epoch(cls, config: RunConfig, stream: Stream, task: Task) -> int:
        arrived = sum(len(each.examples) for each in stream.single_tasks[: task.index + 1])
        return min(cls.room(config, task.classes.stop), arrived)

    @classmethod
    def batches_by_phase(cls, config: RunConfig, stream: Stream, task: Task) -> list[int]:
        epochs = {"epochs": config.value_at("method.buffer_epochs")}
        train = config.train.for_task(task.index).model_copy(update=epochs)
        return [batches_in(cls.examples_in_an_epoch(config, stream, task), train)]

    def start_task(self) -> None:
        self.store_examples()
        if self.task.index:
            self.network.load_state_dict(self.untrained().state_dict())

    def phases(self) -> Iterator[Phase]:
        epochs = self.settings.buffer_epochs
        restarts = partial(restarting_cosine, epochs) if self.train_config.schedule == "cosine" else None
        yield Phase(train={"epochs": epochs}, schedule=restarts)

    def training_rows(self) -> Tensor:
        return self.memory.rows

    def loss(self, batch: Batch) -> Tensor:
        images, labels, seen = batch.images, batch.labels, self.task.classes.stop
        if not (self.settings.cutmix and self.data.augment):
            return F.cross_entropy(self.network(images)[:, :seen], labels)
        # The batch is shuffled, so an image's neighbour is a random partner.
        box = cutmix_box(images.shape[2], images.shape[3], self.cutmix_chances())
        logits = self.network(torch.where(box, images.roll(1, dims=0), images))[:, :seen]
        own, partners = F.cross_entropy(logits, labels), F.cross_entropy(logits, labels.roll(1))
        return own.lerp(partners, box.float().mean())

    def cutmix_chances(self) -> Tensor:
        return torch.rand(4, generator=self.generator, device=self.generator.device)
