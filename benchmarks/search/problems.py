"""The problems: a study with its default space, and the grid of values on which it is recorded."""

from dataclasses import dataclass
from typing import Any

import numpy as np

CIFAR = "cifar10-small.npz"


@dataclass(frozen=True)
class Problem:
    study: dict[str, Any]
    axes: dict[str, list[Any]]
    kept_aside: bool = False  # no choice in the search may rest on it


def _spaced(low: float, high: float, count: int) -> list[float]:
    return [float(f"{value:.3g}") for value in np.geomspace(low, high, count)]


def _study(kind: str, method: str, lode: bool = False, **train: Any) -> dict[str, Any]:
    data, model, epochs, memory = {
        "digits": ({"source": "digits", "validation": 0.53}, {"name": "mlp"}, 3, 50),
        "pixels": ({"source": CIFAR, "validation": 0.6, "image_size": 8}, {"name": "mlp"}, 2, 200),
        "frozen": (
            {"source": CIFAR, "validation": 0.6, "image_size": 64},
            {"name": "timm:resnet18.a1_in1k", "frozen": True},
            2,
            100,
        ),
    }[kind]
    return {
        "data": data,
        "model": model,
        "train": {"epochs": epochs, **train},
        "method": {"name": method, "memory_size": memory},
        "lode": {} if lode else None,
    }


PROBLEMS = {
    "digits-lode-er": Problem(
        _study("digits", "er", lode=True),
        {"lode.C": _spaced(0.25, 8, 4), "lode.rho": _spaced(0.005, 2, 4), "train.lr": _spaced(0.003, 1.9, 8)},
    ),
    "pixels-er": Problem(_study("pixels", "er"), {"train.lr": _spaced(0.003, 1.9, 11)}),
    "digits-er-ace": Problem(
        _study("digits", "er-ace"),
        {"method.head": ["cosine", "linear"], "train.lr": _spaced(0.003, 1.9, 8)},
    ),
    "digits-ssil": Problem(
        _study("digits", "ssil"),
        {
            "method.distillation_weight": [0.25, 2.0],
            "method.replay_batch": [8, 22, 64],
            "train.lr": _spaced(0.003, 0.32, 5),
        },
    ),
    "frozen-lode-derpp": Problem(
        _study("frozen", "derpp", lode=True),
        {
            "lode.C": _spaced(0.25, 8, 3),
            "lode.rho": _spaced(0.005, 2, 3),
            "method.label_weight": [0.1, 2.0],
            "method.logit_weight": [0.05, 1.0],
            "train.lr": _spaced(0.001, 0.5, 5),
        },
    ),
    "frozen-lode-er": Problem(
        _study("frozen", "er", lode=True, optimizer="adam"),
        {"lode.C": _spaced(0.25, 8, 3), "lode.rho": _spaced(0.005, 2, 3), "train.lr": _spaced(3e-4, 0.14, 6)},
        kept_aside=True,
    ),
    "pixels-derpp": Problem(
        _study("pixels", "derpp"),
        {
            "method.label_weight": _spaced(0.1, 2, 3),
            "method.logit_weight": [0.05, 1.0],
            "train.lr": _spaced(0.003, 0.95, 6),
        },
        kept_aside=True,
    ),
}
