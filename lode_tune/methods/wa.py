from pydantic import Field
from torch import Tensor

from lode_tune.data.batches import Batch
from lode_tune.methods.common.classic import (
    WEIGHT_DECAYS,
    MixingMethod,
    Temperature,
    align,
    distillation,
    pycil_defaults,
)


class Wa(MixingMethod):
    """WA: distils the old logits, and then scales the new classes' weights to the size of the old ones.

    Zhao et al., "Maintaining Discrimination and Fairness in Class Incremental Learning", CVPR 2020.

        loss = (1 − λ) · CE(seen classes) + λ · KD(o, o′; old classes),   λ = old classes / seen classes
    """

    class Settings(MixingMethod.Settings):
        temperature: Temperature = 2.0
        clip_weights: bool = Field(True, description="keep the head's weights from falling below 0")

    settings: Settings
    defaults = pycil_defaults(0.352, 0.588, 0.823)
    search_space = {
        "train.lr": "auto",
        "train.weight_decay": WEIGHT_DECAYS,
        "method.temperature": [1.0, 2.0, 4.0],
        "method.clip_weights": [True, False],
    }
    second_task_fields = ("temperature",)
    static_step = True
    takes_features = True

    def loss(self, batch: Batch) -> Tensor:
        logits, old, seen = self.network(batch.images), self.task.classes.start, self.task.classes.stop
        classification = self.classification(logits, batch.labels)
        if not old:
            return classification
        kept = distillation(logits[:, :old], self.teacher(batch.images)[:, :old], self.settings.temperature)
        return (1 - old / seen) * classification + old / seen * kept

    def after_step(self, batch: Batch) -> None:
        if self.settings.clip_weights:
            self.network.head.get_parameter("weight").clamp_(min=0)

    def end_task(self) -> None:
        align(self.network.head, self.task.classes)
        super().end_task()
