from collections.abc import Sequence

import torch
import torch.nn.functional as F
from pydantic import Field
from torch import Tensor

from lode_tune.config.run import Count
from lode_tune.data.batches import Batch
from lode_tune.methods.common.classic import SamplingMethod
from lode_tune.methods.common.optimiser import flattened


def project(gradients: list[Tensor], references: Sequence[Tensor]) -> None:
    """In place, and as one vector, take from the gradients their part that opposes the references."""
    gradient, reference = flattened(gradients), flattened(references)
    length = reference.square().sum().clamp(min=torch.finfo(reference.dtype).tiny)
    share = (gradient * reference).sum().clamp(max=0) / length
    torch._foreach_sub_(gradients, torch._foreach_mul(list(references), share))


class AGem(SamplingMethod):
    """A-GEM: turns each step just enough that it doesn't raise the loss on a batch of stored examples.

    Chaudhry et al., "Efficient Lifelong Learning with A-GEM", ICLR 2019.

        g = ∇ NEW(B),   r = ∇ CE(R),   and where g·r < 0,   g ← g − (g·r / r·r) · r
    """

    class Settings(SamplingMethod.Settings):
        replay_batch: Count = Field(256, description="stored examples whose gradient a step must not oppose")

    settings: Settings
    search_space = {"train.lr": "auto", "method.replay_batch": [32, 128, 256]}
    second_task_fields = ("replay_batch",)
    static_step = True
    takes_features = True

    def loss(self, batch: Batch) -> Tensor:
        return self.new_task_loss(self.network(batch.images), batch.labels).mean()

    def backward(self, loss: Tensor) -> None:
        super().backward(loss)
        if (replay := self.memory.draw(self.settings.replay_batch)) is None:
            return
        gradients: dict[Tensor, Tensor] = {
            each: each.grad for each in self.network.parameters() if each.grad is not None
        }
        remembered = F.cross_entropy(self.network(replay.images), replay.labels)
        references = torch.autograd.grad(remembered, list(gradients), materialize_grads=True)
        project(list(gradients.values()), references)

    def end_task(self) -> None:
        self.store_examples()
