from pydantic import Field

from lode_tune.data.stream import Task
from lode_tune.methods.der_expand import AUXILIARY_WEIGHTS, DerExpand
from lode_tune.models.expanding import BranchingNetwork


class Memo(DerExpand):
    """MEMO: expands like DER, but copies only the last stage, on a trunk that all tasks share.

    Zhou et al., "A Model or 603 Exemplars: Towards Memory-Efficient Class-Incremental Learning", ICLR 2023.

        loss = CE(seen classes) + auxiliary_weight · CE(auxiliary head)
    """

    class Settings(DerExpand.Settings):
        freeze_trunk: bool = Field(False, description="train the shared stages in the first task alone")

    settings: Settings
    search_space = {
        "train.lr": "auto",
        "method.auxiliary_weight": AUXILIARY_WEIGHTS,
        "method.freeze_trunk": [False, True],
    }
    second_task_fields = ("auxiliary_weight", "freeze_trunk")
    static_step = True

    def setup(self) -> None:
        super().setup()
        self.network = BranchingNetwork(self.network)
        self.network.copied_part()  # refuses a network that can't be cut

    def grow(self, task: Task) -> None:
        super().grow(task)
        if task.index and self.settings.freeze_trunk:
            branch = set(self.network.copied_part().parameters())
            for parameter in set(self.network.backbone.parameters()) - branch:
                parameter.requires_grad_(False)
