import torch
import torch.nn.functional as F
from pydantic import Field
from torch import Tensor

from lode_tune.config.run import RunConfig
from lode_tune.data.batches import Batch
from lode_tune.data.stream import Stream
from lode_tune.methods.common.base import refuse_if_blurry
from lode_tune.methods.common.families import AveragingMethod, Positive, Weight


class Esmer(AveragingMethod):
    """ESMER: examples with an unusually large error count for less, and stay out of the replay buffer.

    Sarfraz et al., "Error Sensitivity Modulation based Experience Replay: Mitigating Abrupt Representation
    Drift in Continual Learning", ICLR 2023.

        loss = mean over B of (w · new-task loss) + CE(R) + consistency_weight · MSE(o(R), o_avg(R))
        w = μ / e where e ≥ loss_margin · μ, and 1 elsewhere

    e is the averaged network's cross-entropy on the example, and μ is a running mean of e.
    """

    class Settings(AveragingMethod.Settings):
        loss_margin: Positive = Field(
            1.2, description="an error above this multiple of the running mean is damped"
        )
        error_decay: float = Field(0.99, ge=0, lt=1, description="the decay of the running mean of errors")
        std_margin: Weight = Field(
            1.0, description="standard deviations above the batch's mean at which an error is an outlier"
        )
        warmup_epochs: int = Field(1, ge=0, description="epochs at the start of each task that store nothing")

    settings: Settings
    usual_error: Tensor  # μ
    search_space = {
        **AveragingMethod.search_space,
        "method.alpha": {"low": 0.9, "high": 0.999, "log": True},
        "method.ema_update_rate": {"low": 0.05, "high": 1.0, "log": True},
    }
    static_step = True
    takes_features = True
    task_free = True

    @classmethod
    def suited_values(cls, config: RunConfig, stream: Stream | None = None) -> dict[str, float]:
        epochs = min(config.train.epochs, config.train.for_task(0).epochs)
        warmup = 0 if config.data.blurry else min(config.value_at("method.warmup_epochs"), epochs - 1)
        return super().suited_values(config, stream) | {"method.warmup_epochs": warmup}

    @classmethod
    def check(cls, config: RunConfig, stream: Stream | None = None) -> dict[str, str]:
        if config.train.epochs <= (warmup := config.value_at("method.warmup_epochs")):
            raise ValueError(
                f"with train.epochs {config.train.epochs} and method.warmup_epochs {warmup}, ESMER would "
                "store nothing. Train for more epochs or, online, set method.warmup_epochs to 0."
            )
        if warmup:
            refuse_if_blurry(config, "method.warmup_epochs acts at each task's start", "0")
        return super().check(config, stream)

    def setup(self) -> None:
        super().setup()
        self.register_buffer("usual_error", torch.zeros(()))

    def loss(self, batch: Batch) -> Tensor:
        replay = self.draw()
        images = [batch.images] if replay is None else [batch.images, replay.images]
        with torch.no_grad():
            stable = self.average.network.apart(*images)
        logits = self.network.apart(*images)
        batch.notes["errors"] = errors = F.cross_entropy(stable[0], batch.labels, reduction="none")
        surprising = (self.usual_error > 0) & (errors >= self.settings.loss_margin * self.usual_error)
        weights = torch.where(surprising, self.usual_error / errors, 1.0)
        loss = (weights * self.new_task_loss(logits[0], batch.labels)).mean()
        if replay is None:
            return loss
        consistency = F.mse_loss(logits[1], stable[1])
        return (
            loss + F.cross_entropy(logits[1], replay.labels) + self.settings.consistency_weight * consistency
        )

    def remember(self, batch: Batch) -> None:
        ordinary = batch.notes["errors"] <= self.settings.loss_margin * self.usual_error
        self.memory.offer(batch, self._warm() & (ordinary | (self.usual_error == 0)))

    def after_step(self, batch: Batch) -> None:
        super().after_step(batch)
        errors = batch.notes["errors"]
        spread = errors.std() if len(errors) > 1 else 0
        # Rounding can put the mean of equal errors below them all; the smallest is always kept.
        kept = errors <= torch.maximum(errors.mean() + self.settings.std_margin * spread, errors.min())
        share = self.average.step_share(self.settings.error_decay) * self._warm()
        self.usual_error.lerp_((errors * kept).sum() / kept.sum(), share)

    def _warm(self) -> Tensor:
        return self.epoch >= self.settings.warmup_epochs
