"""Checks that a study file still describes the stored study that it is about to resume or extend."""

from pathlib import Path
from typing import Any

from lode_tune.config.data_fields import DATA_SETS
from lode_tune.config.run import flattened
from lode_tune.config.study_file import StudyConfig
from lode_tune.errors import InputError
from lode_tune.passwords import without_password
from lode_tune.plugins import is_reference, split_reference
from lode_tune.study.preparation import Prepared, storable
from lode_tune.study.store.records import Manifest
from lode_tune.study.stored_code import how_to_start_afresh, require_same_code

# These may change between runs of one study. So may resources, replay and tracking.uri.
FREE_FIELDS = ("search.trials", "search.finalists")
TRANSFER = "search.protocol.transfer"
# Where the file says `auto`, these keep what they were given when the study was created.
SETTLED_ONCE = ("train.compile", "train.fused_norm", "train.precision", "search.lag", "data.padding")


def continued(study: Prepared, stored: Manifest, folder: Path, label: str | None = None) -> Manifest:
    """The stored manifest with the file's free fields. Any change to what a score means is refused."""
    began = storable(stored.config)
    settled = {} if study.own_threads else {"train.threads": began.train.threads}
    for path in SETTLED_ONCE:
        wish, kept = study.config.value_at(path), began.value_at(path)
        # `true` was stored as false where the machine couldn't do it.
        if wish == "auto" or (wish is True and kept is False):
            settled[path] = kept
    config = storable(study.config.with_values(settled))
    before = identity(began) | _contents(began, stored.data.fingerprint, stored.tuning_fingerprint)
    after = identity(config) | _contents(config, study.dataset.fingerprint, study.tuning_dataset.fingerprint)
    for fields, record in ((before, stored.pretrained), (after, study.pretrained_record)):
        fields |= flattened(record.model_dump(), "the model's ") if record else {}
    if changes := described_changes(before, after):
        raise InputError(
            f"the study in {folder} began with other settings, so its scores would not be comparable:\n"
            f"{changes}\nPut them back, or {how_to_start_afresh(label)}."
        )
    require_same_code(stored, config, study.sources, folder, label)
    return stored.model_copy(update={"config": config})


def described_changes(before: dict[str, Any], after: dict[str, Any]) -> str:
    """A line for each."""
    return "\n".join(
        f"  {path}: {before.get(path, 'not set')} -> {after.get(path, 'not set')}"
        for path in before | after
        if before.get(path) != after.get(path)
    )


def _contents(config: StudyConfig, fingerprint: str, tuning_fingerprint: str) -> dict[str, str]:
    transfer = {"content of the transfer data": tuning_fingerprint[:19]}
    return {"content of the data": fingerprint[:19]} | (transfer if config.search.protocol.transfer else {})


def identity(config: StudyConfig, with_budget: bool = False) -> dict[str, Any]:
    """The fields that decide a score, by path. Data, weights and code count by content, so they may move."""
    fields = flattened({**config.meaning(), "search": config.search.model_dump(exclude={"space"})})
    fields |= {f"search.space.{path}": domain for path, domain in config.search.model_dump()["space"].items()}
    fields["tracking.optuna"] = without_password(config.tracking.optuna)
    free = () if with_budget else FREE_FIELDS
    fields |= flattened(config.replay.model_dump(), "replay.") if with_budget else {}
    for path, value in list(fields.items()):
        owner, _, name = path.rpartition(".")
        is_a_place = name in ("root", "train_folder", "test_folder") or (
            name == "source" and value not in DATA_SETS
        )
        if path in (*free, "model.weights", f"{TRANSFER}.padding") or (
            owner in ("data", TRANSFER) and is_a_place
        ):
            del fields[path]
        elif path in ("method.name", "model.name") and is_reference(str(value)):
            fields[path] = split_reference(value)[1]
    return fields
