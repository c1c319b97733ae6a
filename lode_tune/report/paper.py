"""The accuracy that the LODE paper reports for a config, if the config has the paper's setting."""

import csv
from typing import Any

from lode_tune.config.run import RunConfig
from lode_tune.files import bundled

# Image folders and arrays are never matched, because nothing says that they hold the official data.
PAPERS_DATA: dict[str, list[Any]] = {
    "data.augment": ["crop_flip"],
    "data.normalise": ["auto"],
    "model.frozen": [False],
    "data.class_order": ["natural"],
    "data.classes": [None],
    "data.image_size": [None],
    "data.train_on_validation": [True],
    "train.first_task": [{}],
    "method.memory_per_class": [None],
}


def paper_figure(config: RunConfig) -> str | None:
    """Fields that a study tunes, such as the learning rate, ρ and C, may differ from the paper's."""
    if any(config.value_at(path) not in values for path, values in _papers_values(config).items()):
        return None
    setting = {
        "data": config.data.source,
        "tasks": str(config.data.tasks),
        "mode": "online" if config.train.epochs == 1 else "offline",
        "memory": str(config.value_at("method.memory_size") or ""),
        "method": config.method.name,
        "loss": config.lode.weights if config.lode else "coupled",
    }
    with (bundled("dashboards") / "paper.csv").open(encoding="utf-8") as file:
        for row in csv.DictReader(file):
            if setting.items() <= row.items():
                return f"{row['mean']} ± {row['std']} (table {row['table']})"
    return None


def _papers_values(config: RunConfig) -> dict[str, list[Any]]:
    """For each field that defines the paper's setting, the values that count as the paper's."""
    method, values = config.method.name, dict(PAPERS_DATA)
    values["data.padding"] = [4] if config.data.source == "tiny-imagenet" else [4, "auto"]
    if config.train.epochs == 1:
        values |= {"model.name": ["reduced-resnet18"], "train.batch_size": [10]}
    else:
        values |= {
            "model.name": ["resnet18"],
            "train.batch_size": [32],
            "train.epochs": [50, 100] if config.data.source == "tiny-imagenet" else [50],
            "train.updates_per_batch": [1],
        }
    if method == "pass":
        # The paper doesn't say how it trained PASS, so the schedule of PASS's authors counts too.
        values |= {"train.batch_size": [32, 64], "train.epochs": [50, 100, 101]}
    if method == "er":
        values["method.joint_forward"] = [config.lode is None]
    # The paper's SS-IL mixes exemplars into the task's examples, so it has no replay batch to match.
    if config.value_at("method.replay_batch") is not None and method != "ssil":
        values["method.replay_batch"] = [config.train.batch_size]
        values["method.memory_policy"] = ["reservoir"]
    return values
