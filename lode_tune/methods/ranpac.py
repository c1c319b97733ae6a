from typing import Literal, cast

import torch
import torch.nn.functional as F
from pydantic import Field
from torch import Tensor, nn

from lode_tune.config.run import RunConfig
from lode_tune.data.stream import Stream
from lode_tune.errors import DivergedError
from lode_tune.methods.common.base import refuse_if_blurry
from lode_tune.methods.common.closed_form import ClosedFormMethod
from lode_tune.methods.common.families import Positive

PENALTIES = tuple(10.0**power for power in range(-8, 9))  # among which the authors choose
FITTED_SHARE = 0.8
SMALLEST_CHOOSING_SHARE = 0.1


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


def held_out_errors(projected: Tensor, one_hot: Tensor) -> Tensor:
    """For each of `PENALTIES`, the squared error on the last rows of a ridge regression on the others.

    One eigendecomposition serves them all: of the rows' products or of the columns', whichever is smaller.
    """
    cut = int(FITTED_SHARE * len(projected))
    (fitted, held), (known, wanted) = (each.double().tensor_split([cut]) for each in (projected, one_hot))
    if cut < projected.shape[1]:
        products, held = fitted @ fitted.T, held @ fitted.T
    else:
        products, known = fitted.T @ fitted, fitted.T @ known
    values, vectors = torch.linalg.eigh(products)
    held, known, values = held @ vectors, vectors.T @ known, values.clamp(min=0)
    return torch.stack([F.mse_loss((held / (values + penalty)) @ known, wanted) for penalty in PENALTIES])


def can_choose(labels: Tensor, most_so_far: int) -> bool:
    """The penalty serves all tasks so far, and one class or a few examples would choose it at random."""
    return not most_so_far or (
        len(labels) >= SMALLEST_CHOOSING_SHARE * most_so_far and len(labels.unique()) > 1
    )


def best_penalty(errors: Tensor, gram: Tensor) -> float:
    """A penalty below the rounding error of `gram` would give noise, however well it did before."""
    rounding = torch.finfo(gram.dtype).eps * float(gram.norm(dim=1).double().norm())
    first = min(sum(penalty < rounding for penalty in PENALTIES), len(PENALTIES) - 1)
    return PENALTIES[first + int(errors[first:].argmin())]


class RanPac(ClosedFormMethod):
    """RanPAC's head: ridge regression on a random projection of a frozen backbone's features.

    McDonnell et al., "RanPAC: Random Projections and Pre-trained Models for Continual Learning",
    NeurIPS 2023.

        h = ReLU(f W),   G = Σ hᵀh,   C = Σ hᵀy,   scores = h (G + penalty · I)⁻¹ C

    W is standard normal, y is the one-hot label, and the sums run over all examples so far. Where the
    penalty is auto, each task chooses it anew on a random fifth of its own examples.
    """

    class Settings(ClosedFormMethod.Settings):
        projection_width: int = Field(10_000, ge=1, le=100_000, description="the paper's M")
        penalty: Positive | Literal["auto"] = Field(
            "auto", description="of the ridge regression, the paper's λ; auto chooses it in each task"
        )

    settings: Settings
    search_space = {"method.penalty": ["auto", 1e2, 1e3, 1e4, 1e5, 1e6, 1e7, 1e8]}
    takes_features = True
    task_free = True

    @classmethod
    def check(cls, config: RunConfig, stream: Stream | None = None) -> dict[str, str]:
        if config.value_at("method.penalty") == "auto":
            refuse_if_blurry(config, "method.penalty: auto is chosen on each task's examples", "a number")
        return super().check(config, stream)

    def make_head(self, width: int) -> nn.Module:
        return ProjectedHead(width, self.settings.projection_width, self.class_count)

    def setup(self) -> None:
        super().setup()
        size = self.settings.projection_width
        self.sums.register_buffer("gram", torch.zeros(size, size))
        self.sums.register_buffer("by_class", torch.zeros(size, self.class_count))
        if self.settings.penalty == "auto":
            self.sums.register_buffer("errors", torch.zeros(len(PENALTIES), dtype=torch.float64))
            self.sums.register_buffer("most_examples", torch.zeros((), dtype=torch.int64))

    def learn(self, sums: dict[str, Tensor], features: Tensor, labels: Tensor) -> None:
        if self.settings.penalty == "auto" and can_choose(labels, int(sums["most_examples"])):
            order = self.shuffled(torch.arange(len(labels), device=labels.device))
            projected = cast(ProjectedHead, self.network.head).project(features[order])
            sums["errors"].copy_(held_out_errors(projected, F.one_hot(labels[order], self.class_count)))
            sums["most_examples"].clamp_(min=len(labels))
        super().learn(sums, features, labels)

    def add(self, sums: dict[str, Tensor], features: Tensor, one_hot: Tensor) -> None:
        projected = cast(ProjectedHead, self.network.head).project(features)
        sums["gram"].addmm_(projected.T, projected)
        sums["by_class"].addmm_(projected.T, one_hot)

    def solve(self, sums: dict[str, Tensor]) -> Tensor:
        penalty = self.settings.penalty
        penalised = sums["gram"].to(torch.float64, copy=True)
        penalised.diagonal().add_(
            best_penalty(sums["errors"], sums["gram"]) if penalty == "auto" else penalty
        )
        factor, failed = torch.linalg.cholesky_ex(penalised)
        if failed:
            raise DivergedError("diverged: method.penalty is below the rounding error of the Gram matrix")
        return torch.cholesky_solve(sums["by_class"].double(), factor).T
