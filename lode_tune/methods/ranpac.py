from typing import cast

import torch
from pydantic import Field
from torch import Tensor, nn

from lode_tune.errors import DivergedError
from lode_tune.methods.common.closed_form import ClosedFormMethod
from lode_tune.methods.common.families import Positive


class ProjectedHead(nn.Linear):
    """A linear head on the ReLU of a fixed random projection."""

    projection: Tensor

    def __init__(self, width: int, projected: int, classes: int) -> None:
        super().__init__(projected, classes, bias=False)
        self.register_buffer("projection", torch.randn(width, projected))

    def project(self, features: Tensor) -> Tensor:
        return (features @ self.projection).relu()

    def forward(self, features: Tensor) -> Tensor:
        return super().forward(self.project(features))


class RanPac(ClosedFormMethod):
    """RanPAC's head: ridge regression on a random projection of a frozen backbone's features.

    McDonnell et al., "RanPAC: Random Projections and Pre-trained Models for Continual Learning",
    NeurIPS 2023.

        h = ReLU(f W),   G = Σ hᵀh,   C = Σ hᵀy,   scores = h (G + penalty · I)⁻¹ C

    W is standard normal, y is the one-hot label, and the sums run over all examples so far.
    """

    class Settings(ClosedFormMethod.Settings):
        projection_width: int = Field(10_000, ge=1, le=100_000, description="the paper's M")
        penalty: Positive = Field(1e6, description="of the ridge regression, the paper's λ")

    settings: Settings
    search_space = {"method.penalty": {"low": 1e2, "high": 1e8, "log": True}}
    takes_features = True

    def make_head(self, width: int) -> nn.Module:
        return ProjectedHead(width, self.settings.projection_width, self.class_count)

    def setup(self) -> None:
        super().setup()
        size = self.settings.projection_width
        self.sums.register_buffer("gram", torch.zeros(size, size))
        self.sums.register_buffer("by_class", torch.zeros(size, self.class_count))

    def add(self, sums: dict[str, Tensor], features: Tensor, one_hot: Tensor) -> None:
        projected = cast(ProjectedHead, self.network.head).project(features)
        sums["gram"].addmm_(projected.T, projected)
        sums["by_class"].addmm_(projected.T, one_hot)

    def solve(self, sums: dict[str, Tensor]) -> Tensor:
        penalised = sums["gram"].to(torch.float64, copy=True)
        penalised.diagonal().add_(self.settings.penalty)
        factor, failed = torch.linalg.cholesky_ex(penalised)
        if failed:
            raise DivergedError("diverged: method.penalty is below the rounding error of the Gram matrix")
        return torch.cholesky_solve(sums["by_class"].double(), factor).T
