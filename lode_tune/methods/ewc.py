from collections.abc import Iterator

import torch
from pydantic import Field
from torch import Tensor

from lode_tune.config.run import RunConfig
from lode_tune.data.batches import Batch
from lode_tune.data.stream import Stream, Task
from lode_tune.methods.common.classic import RegularisedMethod, pycil_defaults
from lode_tune.methods.common.families import Weight
from lode_tune.methods.common.optimiser import flattened
from lode_tune.methods.common.phases import Phase

IMAGE_BY_IMAGE = {"epochs": 1, "batch_size": 1}


class Ewc(RegularisedMethod):
    """Online EWC: ties each parameter to its last value, by how much the earlier tasks depend on it.

    Kirkpatrick et al., "Overcoming catastrophic forgetting in neural networks", PNAS 2017, in the online
    form of Schwarz et al., "Progress & Compress", ICML 2018.

        loss = CE(B; the task's classes) + Σ min(penalty_weight · F, 1 / lr) · (θ − θ′)² / 2
        after each task, F ← decay · F + mean over its images of Σ over classes of p · (∂ log p / ∂θ)²
    """

    class Settings(RegularisedMethod.Settings):
        penalty_weight: Weight = Field(1000.0, description="weighs the pull towards the last task's weights")
        decay: float = Field(1.0, ge=0, le=1, description="multiplies the earlier tasks' importance")

    settings: Settings
    anchor: Tensor
    importance: Tensor
    defaults = pycil_defaults(0.388, 0.666, 0.833)
    search_space = {
        "train.lr": "auto",
        "method.penalty_weight": {"low": 1.0, "high": 1e6, "log": True},
        "method.decay": [0.8, 0.9, 1.0],
    }
    second_task_fields = ("penalty_weight", "decay", "old_in_softmax")
    first_scored_in = {"decay": 3}
    static_step = True
    takes_features = True

    @classmethod
    def batches_by_phase(cls, config: RunConfig, stream: Stream, task: Task) -> list[int]:
        return [*super().batches_by_phase(config, stream, task), len(task.examples)]

    def setup(self) -> None:
        size = sum(each.numel() for each in self.trained())
        self.register_buffer("anchor", torch.zeros(size))
        self.register_buffer("importance", torch.zeros(size))

    def trained(self) -> list[Tensor]:
        return [each for each in self.network.parameters() if each.requires_grad]

    def loss(self, batch: Batch) -> Tensor:
        classification = self.classification(self.network(batch.images), batch.labels)
        if self.task.index == 0:
            return classification
        # At the limit, one step of SGD takes a parameter all the way back. A harder pull would overshoot.
        pull = (self.settings.penalty_weight * self.importance).clamp(max=1 / self.train_config.lr)
        return classification + (pull * (flattened(self.trained()) - self.anchor).square()).sum() / 2

    def phases(self) -> Iterator[Phase]:
        yield Phase()
        self.anchor.copy_(flattened(self.trained()))
        self.importance.mul_(self.settings.decay)
        yield Phase(self.measure, parameters=(), train=IMAGE_BY_IMAGE, evaluating=True, static_step=True)

    def measure(self, row: Tensor) -> None:
        """Add one image's share of the importance, in one backward pass whatever the number of classes.

        With random signs, the square of Σ ± √p · ∂ log p has the mean Σ p · (∂ log p)². A drawn label gives
        that mean too, but far more noise, as a trained network hardly ever draws a wrong one.
        """
        image = self.data.batch(row)
        log_p = self.in_softmax(self.network(image.images), image.labels).log_softmax(dim=1)
        weights = self.random_signs(log_p.shape[1]) * (log_p.detach() / 2).exp()
        gradient = flattened(torch.autograd.grad(log_p, self.trained(), weights, materialize_grads=True))
        self.importance.addcmul_(gradient, gradient, value=1 / len(self.task.examples))

    def random_signs(self, count: int) -> Tensor:
        return 2 * torch.randint(2, (count,), generator=self.generator, device=self.generator.device) - 1
