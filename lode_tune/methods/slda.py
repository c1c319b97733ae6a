from typing import cast

import torch
from pydantic import Field
from torch import Tensor, nn

from lode_tune.methods.common.closed_form import ClosedFormMethod


class DoubleLinear(nn.Linear):
    """The scores are small differences between large terms where the covariance is nearly singular."""

    def __init__(self, width: int, classes: int) -> None:
        super().__init__(width, classes, dtype=torch.float64)

    def forward(self, features: Tensor) -> Tensor:
        return super().forward(features.double()).float()


class Slda(ClosedFormMethod):
    """Deep SLDA: linear discriminant analysis of a frozen backbone's features, with running estimates.

    Hayes and Kanan, "Lifelong Machine Learning with Deep Streaming Linear Discriminant Analysis",
    CVPR Workshops 2020.

        Λ = ((1 − shrinkage) Σ + shrinkage · I)⁻¹,   score of class c = fᵀ Λ μ − ½ μᵀ Λ μ

    μ is the class's mean, and Σ the covariance that all classes share.
    """

    class Settings(ClosedFormMethod.Settings):
        shrinkage: float = Field(1e-4, gt=0, le=1, description="towards the identity, the paper's ε")
        plastic: bool = Field(True, description="the covariance keeps learning after the first task")

    settings: Settings
    search_space = {
        "method.shrinkage": {"low": 1e-6, "high": 0.5, "log": True},
        "method.plastic": [True, False],
    }
    second_task_fields = ("plastic",)
    takes_features = True

    def make_head(self, width: int) -> nn.Module:
        return DoubleLinear(width, self.class_count)

    def setup(self) -> None:
        super().setup()
        width, classes = self.network.backbone.width, self.class_count
        for name, shape in (
            ("by_class", (classes, width)),
            ("counts", (classes,)),
            ("shared", (width, width)),
        ):
            self.sums.register_buffer(name, torch.zeros(shape, dtype=torch.float64))

    def learn(self, sums: dict[str, Tensor], features: Tensor, labels: Tensor) -> None:
        totals, counts, covariance = sums["by_class"], sums["counts"], sums["shared"]
        features, earlier = features.double(), int(counts.sum())
        # Each example less its class's mean as it was before that example, which starts at zero.
        surprises = torch.empty_like(features)
        for label in labels.unique().tolist():
            own = features[labels == label]
            running = torch.cat([totals[label, None], own]).cumsum(dim=0)
            sizes = counts[label] + torch.arange(len(running), device=own.device)
            surprises[labels == label] = own - (running / sizes.clamp(min=1)[:, None])[:-1]
            totals[label], counts[label] = running[-1], sizes[-1]
        means = totals / counts.clamp(min=1)[:, None]
        if not earlier:
            covariance.copy_(_oracle_shrunk(features - means[labels]))
        elif self.settings.plastic:
            # The authors' update for each example, summed.
            before = earlier + torch.arange(len(labels), dtype=torch.float64, device=labels.device)
            added = (surprises.T * (before / (before + 1))) @ surprises
            covariance.copy_((earlier * covariance + added) / (earlier + len(labels)))
        self._set_head(means, counts, covariance)

    def _set_head(self, means: Tensor, counts: Tensor, covariance: Tensor) -> None:
        shrunk, head = (1 - self.settings.shrinkage) * covariance, cast(DoubleLinear, self.network.head)
        shrunk.diagonal().add_(self.settings.shrinkage)
        head.weight.copy_(torch.linalg.solve(shrunk, means.T).T)
        head.bias.copy_(-(head.weight * means).sum(dim=1) / 2)
        head.bias.masked_fill_(counts == 0, torch.finfo(torch.float32).min)


def _oracle_shrunk(centred: Tensor) -> Tensor:
    """The Oracle Approximating Shrinkage estimate of the covariance, in scikit-learn's form."""
    count, width = centred.shape
    covariance = centred.T @ centred / count
    square, variance = float(covariance.square().mean()), float(covariance.diagonal().mean())
    spread = (count + 1) * (square - variance**2 / width)
    share = min((square + variance**2) / spread, 1) if spread > 0 else 1
    shrunk = (1 - share) * covariance
    shrunk.diagonal().add_(share * variance)
    return shrunk
