import torch
from pydantic import Field
from torch import Tensor, nn

from lode_tune.config.rates import Recipe
from lode_tune.data.augment import two_views
from lode_tune.data.batches import Batch
from lode_tune.methods.common.base import ReplayMethod
from lode_tune.methods.common.families import AugmentFirstView, Positive
from lode_tune.models.heads import CosineHead


def proxy_contrastive(scores: Tensor, labels: Tensor) -> Tensor:
    """A softmax in which a class's proxy counts once for each view of that class in the batch."""
    against_views = scores.index_select(1, labels)
    return (against_views.logsumexp(dim=1) - against_views.diagonal()).mean()


class Pcr(ReplayMethod):
    """PCR: a contrastive loss in which learned class proxies take the place of the other examples.

    Lin et al., "PCR: Proxy-based Contrastive Replay for Online Class-Incremental Continual Learning",
    CVPR 2023.

        loss = mean over i of −log(exp(cos(fᵢ, w_yᵢ) / τ) / Σⱼ exp(cos(fᵢ, w_yⱼ) / τ))

    i and j run over two views of each image in B and R, and w_y is the proxy of class y.
    """

    class Settings(ReplayMethod.Settings):
        temperature: Positive = Field(0.09, description="divides the cosines")
        augment_first_view: AugmentFirstView = True

    recipe = Recipe(0.1, 0.01, 0.3)
    search_space = {
        "train.lr": "auto",
        "method.temperature": {"low": 0.05, "high": 0.2, "log": True},
        "method.augment_first_view": [True, False],
    }
    no_lode = "its loss is contrastive, over new and replayed examples together."
    static_step = True
    task_free = True

    def make_head(self, width: int) -> nn.Module:
        return CosineHead(width, self.class_count, 1 / self.settings.temperature)

    def loss(self, batch: Batch) -> Tensor | None:
        replay = self.draw()
        if replay is None:
            return None
        new, old = (
            torch.cat(two_views(self.data, part.rows, self.settings.augment_first_view))
            for part in (batch, replay)
        )
        labels = torch.cat([batch.labels, batch.labels, replay.labels, replay.labels])
        return proxy_contrastive(torch.cat(self.network.apart(new, old)), labels)

    def predict(self, images: Tensor) -> Tensor:
        return self.seen_only(self.network(images))
