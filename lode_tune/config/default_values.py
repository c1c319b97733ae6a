"""Fills in the fields that a file leaves open, so that they suit the fields that it gives."""

from collections.abc import Collection
from typing import Any

from lode_tune.config.rates import Recipe, suited_rates
from lode_tune.config.section import fold_name
from lode_tune.config.study_file import StudyConfig


def is_auto(value: Any) -> bool:
    return isinstance(value, str) and fold_name(value) == "auto"


def drop_auto_rate(fields: Any) -> bool:
    """Whether they had `lr: auto`. A config holds only the number that follows from it."""
    return isinstance(fields, dict) and is_auto(fields.get("lr")) and bool(fields.pop("lr"))


def optimiser_defaults(study: StudyConfig, recipe: Recipe, open_paths: Collection[str]) -> dict[str, Any]:
    """Values for those of train.momentum, train.lr and train.first_task.lr that are in `open_paths`."""
    train, first = study.train, dict(study.train.first_task)
    if "train.momentum" in open_paths and train.optimizer != "sgd":
        train = train.model_copy(update={"momentum": 0.0})
    if "train.momentum" in open_paths and train.momentum and first.get("optimizer", "sgd") != "sgd":
        first.setdefault("momentum", 0.0)
    if "train.lr" in open_paths:
        train = train.model_copy(update={"lr": suited_rates(recipe, study.model, train).start})
    first_rate = suited_rates(recipe, study.model, train.model_copy(update=first)).start
    stands_apart = first_rate != train.lr or (
        "optimizer" in first and "train.optimizer" in study.search.space
    )
    if "train.first_task.lr" in open_paths or ("train.lr" in open_paths and stands_apart):
        first.setdefault("lr", first_rate)
    return {"train.lr": train.lr, "train.momentum": train.momentum, "train.first_task": first}
