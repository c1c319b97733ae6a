import torch
import torch.nn.functional as F
from pydantic import Field
from torch import Tensor

from lode_tune.config.rates import Recipe
from lode_tune.data.batches import Batch
from lode_tune.methods.common.base import ReplayMethod


class Er(ReplayMethod):
    """Experience replay: cross-entropy on the new batch and on a batch from the replay buffer.

    Chaudhry et al., "On Tiny Episodic Memories in Continual Learning", 2019.

        loss = (NEW(B) + CE(R)) / 2
    """

    class Settings(ReplayMethod.Settings):
        joint_forward: bool = Field(False, description="put both batches through one forward pass")

    recipe = Recipe(0.1)
    static_step = True
    takes_features = True

    def loss(self, batch: Batch) -> Tensor:
        replay = self.draw()
        if replay is None:
            return self.new_task_loss(self.network(batch.images), batch.labels).mean()
        if self.settings.joint_forward:
            new, old = self.network(torch.cat([batch.images, replay.images])).split([len(batch), len(replay)])
        else:
            new, old = self.network.apart(batch.images, replay.images)
        new_losses = self.new_task_loss(new, batch.labels)
        old_losses = F.cross_entropy(old, replay.labels, reduction="none")
        if self.settings.joint_forward:
            return torch.cat([new_losses, old_losses]).mean()
        return (new_losses.mean() + old_losses.mean()) / 2
