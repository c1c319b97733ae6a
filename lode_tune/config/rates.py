"""The learning rate, and the range around it, that suit a run's optimiser and network."""

import re
from dataclasses import dataclass
from typing import NamedTuple

from lode_tune.config.model_fields import ModelConfig
from lode_tune.config.run import TrainConfig


class Rates(NamedTuple):
    start: float
    low: float
    high: float

    def times(self, factor: float) -> "Rates":
        return Rates(*(rate * factor for rate in self))


@dataclass(frozen=True)
class Recipe:
    """A method's rates for training from scratch, and the optimiser that they are meant for."""

    start: float = 0.03
    low: float = 0.003
    high: float = 0.3
    momentum: float = 0.0
    adam: bool = False
    pretrained: bool = False  # the rates are for a pretrained backbone instead
    sgd_factor: float = 1.0  # multiplies the rates below, for a loss of unusual scale. Adam ignores the scale
    mlp_factor: float = 1.0  # multiplies its own rates on `mlp`, which has no batch norm


# SGD's rates are for no momentum. docs/study-file.md says what they rest on.
SCRATCH = {"sgd": Rates(0.03, 0.003, 0.3), "adam": Rates(1e-3, 1e-4, 1e-2)}
FROZEN = {"sgd": Rates(0.01, 0.001, 0.5), "adam": Rates(3e-3, 3e-4, 0.05)}
FINE_TUNED = {"sgd": Rates(1e-3, 1e-4, 0.03), "adam": Rates(1e-4, 1e-5, 1e-3)}
# Batch norm lets a ResNet take steps that would wreck a transformer.
FINE_TUNED_RESNET = {"sgd": Rates(0.03, 0.001, 0.3), "adam": Rates(5e-4, 2e-5, 5e-3)}
RESNET_NAME = re.compile(r"(hf-hub:.*/)?(wide_|se)?resne(t|xt)\d")


def suited_rates(recipe: Recipe, model: ModelConfig, train: TrainConfig) -> Rates:
    is_sgd = train.optimizer == "sgd"
    family = "sgd" if is_sgd else "adam"
    # Momentum m lengthens a steady step by 1 / (1 − m).
    share = 1 - train.momentum if is_sgd else 1
    factor = share * recipe.sgd_factor if is_sgd else 1
    own = Rates(recipe.start, recipe.low, recipe.high).times(share / (1 - recipe.momentum))
    if recipe.pretrained and recipe.adam != is_sgd:
        rates = own
    elif model.frozen or (model.timm_name and not train.backbone_lr_scale):
        rates = FROZEN[family].times(factor)
    elif model.timm_name:
        table = FINE_TUNED_RESNET if RESNET_NAME.match(model.timm_name) else FINE_TUNED
        backbone = table[family].times(1 / train.backbone_lr_scale)
        # Where the backbone takes only a share of the rate, the head sets the limit.
        limit = map(max, table[family], FROZEN[family])
        rates = Rates(*map(min, backbone, limit)).times(factor)
    elif recipe.adam == is_sgd:
        rates = SCRATCH[family].times(factor)
    else:
        rates = own.times(recipe.mlp_factor if model.name == "mlp" else 1)
    return Rates(*map(rounded, rates))


def rounded(value: float) -> float:
    return float(f"{value:.3g}")
