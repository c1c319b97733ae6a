"""The paper's accuracy for a setting, where the setting is the paper's."""

import csv
from typing import Any

from lode_tune.config.run import RunConfig
from lode_tune.files import bundled

# Image folders and arrays are never matched: nothing says that they hold the official data.
OFFLINE = {"model.name": "resnet18", "train.batch_size": 32}
ONLINE = {"model.name": "reduced-resnet18", "train.batch_size": 10, "train.epochs": 1}
ALWAYS = {
    "data.augment": "crop_flip",
    "data.class_order": "natural",
    "data.classes": None,
    "data.image_size": None,
}


def paper_figure(config: RunConfig) -> str | None:
    """Tuned fields, such as the rate, ρ and C, may differ from the paper's: that is what a study is for."""
    online = config.train.epochs == 1
    required: dict[str, Any] = ALWAYS | (ONLINE if online else OFFLINE)
    if config.value_at("method.replay_batch") is not None:
        required["method.replay_batch"] = required["train.batch_size"]
    if config.method.name == "er":
        required["method.joint_forward"] = config.lode is None
    epochs = (1, 50, 100) if config.data.source == "tiny-imagenet" else (1, 50)
    extra_updates = not online and config.train.updates_per_batch > 1
    if (
        config.train.epochs not in epochs
        or extra_updates
        or any(config.value_at(path) != value for path, value in required.items())
    ):
        return None
    setting = {
        "data": config.data.source,
        "tasks": str(config.data.tasks),
        "mode": "online" if online else "offline",
        "memory": str(config.value_at("method.memory_size") or ""),
        "method": config.method.name,
        "loss": config.lode.weights if config.lode else "coupled",
    }
    with (bundled("dashboards") / "paper.csv").open(encoding="utf-8") as file:
        for row in csv.DictReader(file):
            if setting.items() <= row.items():
                return f"{row['mean']} ± {row['std']} (table {row['table']})"
    return None
