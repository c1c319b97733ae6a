from pydantic import Field
from torch import Tensor

from lode_tune.config.rates import Recipe
from lode_tune.data.batches import Batch
from lode_tune.methods.common.classic import RegularisedMethod, Temperature, distillation, pycil_defaults
from lode_tune.methods.common.families import Weight
from lode_tune.models.network import Teacher


class Lwf(RegularisedMethod):
    """LwF: keeps the old classes' outputs on the new images as the last task's network gives them.

    Li and Hoiem, "Learning without Forgetting", ECCV 2016.

        loss = CE(B; the task's classes) + distillation_weight · KD(o, o′; old classes)
    """

    class Settings(RegularisedMethod.Settings):
        distillation_weight: Weight = Field(3.0, description="weighs distillation")
        temperature: Temperature = 2.0

    settings: Settings
    recipe = Recipe(0.03, 0.003, 0.1, momentum=0.9)
    defaults = pycil_defaults(0.24, 0.48, 0.72, 0.88)
    search_space = {
        "train.lr": "auto",
        "method.distillation_weight": {"low": 0.3, "high": 30.0, "log": True},
        "method.temperature": [1.0, 2.0, 4.0],
    }
    second_task_fields = ("distillation_weight", "temperature", "old_in_softmax")
    static_step = True
    takes_features = True

    def setup(self) -> None:
        self.teacher = Teacher(self.network)

    def loss(self, batch: Batch) -> Tensor:
        logits = self.network(batch.images)
        classification = self.classification(logits, batch.labels)
        if self.task.index == 0:
            return classification
        known = self.tasks[self.task.index - 1].stop  # every class, in the domain scenario
        taught = self.teacher(batch.images)
        kept = distillation(logits[:, :known], taught[:, :known], self.settings.temperature)
        return classification + self.settings.distillation_weight * kept

    def end_task(self) -> None:
        self.teacher.copy_from(self.network)
