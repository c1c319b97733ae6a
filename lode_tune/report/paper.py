"""The accuracy that a paper reports for a config, if the config has that paper's setting."""

import csv
from typing import Any

from lode_tune.config.data_fields import DataConfig
from lode_tune.config.evidence import PretrainedRecord
from lode_tune.config.run import RunConfig
from lode_tune.files import bundled

# Image folders and arrays are never matched, because nothing says that they hold the official data.
PAPERS_DATA: dict[str, list[Any]] = {
    "data.augment": ["crop_flip"],
    "data.normalise": ["auto"],
    "model.frozen": [False],
    "data.scenario": ["class"],
    "data.long_tail": [None],
    "data.shots": [None],
    "data.label_noise": [0],
    "data.class_order": ["natural"],
    "data.classes": [None],
    "data.image_size": [None],
    "data.train_on_validation": [True],
    "train.first_task": [{}],
    "method.memory_per_class": [None],
}
# ViT-B/16's, by the digest of their values: one name has meant several, and a user's file may hold any.
CHECKPOINTS = {
    "augreg_in21k": "sha256:28de2631685717ecdd339162ff02550b68054afbb18116063c0da49e3849b804",
    "augreg_in21k_ft_in1k": "sha256:1ece119a218036ffacbd3b576e1eb00a483915c88b21d81980c5e4e4a52e66e9",
}
# These don't reach a tested run, or are compared as part of the model's input.
_NOT_OF_THE_PROTOCOL = {
    "root", "validation", "split_seed", "normalise", "image_size", "padding", "augment", "crop_area",
    "stream_seed", "clean_validation",
}  # fmt: skip


def paper_figure(config: RunConfig, pretrained: PretrainedRecord | None = None) -> str | None:
    """Fields that a study tunes, such as the learning rate, ρ and C, may differ from the paper's."""
    if pretrained is None:
        return _lode_papers_figure(config)
    rows = (row for row in _rows("pretrained_papers.csv") if _is_the_setting(row, config, pretrained))
    return next((f"{row['accuracy']} ({row['source']})" for row in rows), None)


def _rows(name: str) -> list[dict[str, str]]:
    with (bundled("dashboards") / name).open(encoding="utf-8") as file:
        return list(csv.DictReader(file))


def _is_the_setting(row: dict[str, str], config: RunConfig, pretrained: PretrainedRecord) -> bool:
    """A row has no `crop_area` where its method never augments."""
    order = int(row["order"]) if row["order"].isdigit() else row["order"]
    data = DataConfig.model_validate(
        {"source": row["data"], "tasks": int(row["tasks"]), "class_order": order}
    )
    theirs = PretrainedRecord(
        weights=CHECKPOINTS[row["checkpoint"]], input_size=[224, 224], crop=float(row["crop"]),
        crop_mode="center", interpolation=row["interpolation"], mean=[0] * 3, std=[1] * 3,
    )  # fmt: skip
    augmentation = config.data.augment, str(config.value_at("data.crop_area"))
    return (
        (config.method.name, config.lode, config.model.arguments) == (row["method"], None, {})
        and pretrained == theirs
        and config.data.model_dump(exclude=_NOT_OF_THE_PROTOCOL)
        == data.model_dump(exclude=_NOT_OF_THE_PROTOCOL)
        and (not row["crop_area"] or augmentation == ("resized_crop", row["crop_area"]))
    )


def _lode_papers_figure(config: RunConfig) -> str | None:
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
    for row in _rows("paper.csv"):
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
