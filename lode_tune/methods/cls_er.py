import torch
import torch.nn.functional as F
from pydantic import Field
from torch import Tensor

from lode_tune.config.rates import Recipe
from lode_tune.data.batches import Batch
from lode_tune.methods.common.families import AveragingMethod
from lode_tune.models.network import AveragedNetwork


class ClsEr(AveragingMethod):
    """CLS-ER: pulls the logits of replayed examples towards those of a slow or a fast moving average.

    Arani et al., "Learning Fast, Learning Slow: A General Continual Learning Method based on Complementary
    Learning System", ICLR 2022.

        loss = CE(B ∪ R) + consistency_weight · MSE(o(R), targets)

    An example's target comes from the stable (slow) or the plastic (fast) average, whichever gives its label
    the higher probability. The stable one predicts.
    """

    class Settings(AveragingMethod.Settings):
        plastic_update_rate: float = Field(
            0.9, ge=0, le=1, description="ema_update_rate for the plastic network; 0 leaves that network out"
        )

    settings: Settings
    recipe = Recipe(0.1, 0.01, 0.2)
    search_space = {
        "train.lr": "auto",
        "method.ema_update_rate": {"low": 0.05, "high": 1.0, "log": True},
        "method.consistency_weight": {"low": 0.1, "high": 0.3},
        "method.plastic_update_rate": [0.0, 0.08, 0.3, 0.9],
    }
    static_step = True
    takes_features = True
    task_free = True

    def setup(self) -> None:
        super().setup()
        if self.settings.plastic_update_rate:
            self.plastic = AveragedNetwork(
                self.network, self.average.alpha, self.settings.plastic_update_rate
            )

    def loss(self, batch: Batch) -> Tensor:
        replay = self.draw()
        if replay is None:
            return self.new_task_loss(self.network(batch.images), batch.labels).mean()
        both = torch.cat([batch.images, replay.images])
        # The targets are normalised with the replay batch's statistics, so these logits must be too.
        student, joint = self.network.apart(replay.images, both)
        new, old = joint.split([len(batch), len(replay)])
        losses = [
            self.new_task_loss(new, batch.labels),
            F.cross_entropy(old, replay.labels, reduction="none"),
        ]
        consistency = F.mse_loss(student, self.targets(replay))
        return torch.cat(losses).mean() + self.settings.consistency_weight * consistency

    def targets(self, replay: Batch) -> Tensor:
        stable = self.average(replay.images)
        if not self.settings.plastic_update_rate:
            return stable
        plastic = self.plastic(replay.images)
        stable_loss, plastic_loss = (
            F.cross_entropy(logits, replay.labels, reduction="none") for logits in (stable, plastic)
        )
        return torch.where((stable_loss < plastic_loss)[:, None], stable, plastic)

    def after_step(self, batch: Batch) -> None:
        super().after_step(batch)
        if self.settings.plastic_update_rate:
            self.plastic.follow(self.network, self.generator)
