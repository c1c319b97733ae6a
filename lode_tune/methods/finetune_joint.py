"""The lower and upper bounds on a continual learner's accuracy."""

from torch import Tensor

from lode_tune.config.rates import Recipe
from lode_tune.data.batches import Batch
from lode_tune.methods.common.base import Method


class Finetune(Method):
    """The lower bound: learns the tasks in order, with no replay.

    loss = NEW(B)
    """

    recipe = Recipe(0.1)
    static_step = True
    takes_features = True
    task_free = True

    def loss(self, batch: Batch) -> Tensor:
        return self.new_task_loss(self.network(batch.images), batch.labels).mean()


class Joint(Finetune):
    """The upper bound: learns all classes at once.

    loss = CE(B)
    """

    no_lode = "it learns every class at once, so no class is ever old."
    static_step = True
    takes_features = True
    task_free = True
    all_at_once = True
