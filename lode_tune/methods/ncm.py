import torch
from torch import Tensor, nn

from lode_tune.methods.common.closed_form import ClosedFormMethod
from lode_tune.models.heads import CosineHead


class Ncm(ClosedFormMethod):
    """SimpleCIL: classifies a frozen backbone's features by their cosine to each class's mean.

    Zhou et al., "Revisiting Class-Incremental Learning with Pre-Trained Models: Generalizability and
    Adaptivity are All You Need", IJCV 2024.

        score of class c = cos(f, mean of f over the training examples of c)
    """

    takes_features = True
    task_free = True

    def make_head(self, width: int) -> nn.Module:
        return CosineHead(width, self.class_count)

    def setup(self) -> None:
        super().setup()
        self.sums.register_buffer("by_class", torch.zeros(self.class_count, self.network.backbone.width))

    def add(self, sums: dict[str, Tensor], features: Tensor, one_hot: Tensor) -> None:
        sums["by_class"].addmm_(one_hot.T, features)

    def solve(self, sums: dict[str, Tensor]) -> Tensor:
        return sums["by_class"]  # a sum has its mean's direction
