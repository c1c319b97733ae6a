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
    task_free = True

    def loss(self, batch: Batch) -> Tensor:
        replay = self.draw()
        if replay is None:
            return self.new_task_loss(self.network(batch.images), batch.labels).mean()
        if self.settings.joint_forward:
            sizes = [len(batch), len(replay)]
            new, old = self.network(torch.cat([batch.images, replay.images])).split_with_sizes(sizes)
            replayed = F.cross_entropy(old, replay.labels, reduction="sum")
            return (self.new_task_loss(new, batch.labels).sum() + replayed) / sum(sizes)
        new, old = self.network.apart(batch.images, replay.images)
        return (self.new_task_loss(new, batch.labels).mean() + F.cross_entropy(old, replay.labels)) / 2
