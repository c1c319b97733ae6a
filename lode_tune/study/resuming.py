"""Checks that a study file still describes the stored study that it is about to resume or extend."""

import shlex
from pathlib import Path

from lode_tune.errors import InputError
from lode_tune.plugins import split_reference
from lode_tune.results.records import Manifest
from lode_tune.study.preparation import Checked, Prepared, storable
from lode_tune.training.identity import BUDGET, changes, edited_files, identity

SOURCE_FOLDER = "source"
# Where the file says `auto`, these keep what they were given when the study was created.
SETTLED_ONCE = ("train.threads", "train.compile", "train.fused_norm", "train.precision", "search.lag")


class CodeChangedError(InputError):
    """Stops only the entries of a comparison that use the file."""


def continued(study: Prepared, stored: Manifest, folder: Path, label: str | None = None) -> Manifest:
    """The stored manifest with the file's budget. Any change to what a score means is refused."""
    settled = {}
    for path in SETTLED_ONCE:
        wish, kept = study.asked.value_at(path), stored.config.value_at(path)
        # `true` was stored as false where the machine couldn't do it.
        if wish == "auto" or (wish is True and kept is False):
            settled[path] = kept
    config = storable(study.config.with_values(settled))
    before = identity(stored.config, stored.data.fingerprint, stored.pretrained)
    after = identity(config, study.dataset.fingerprint, study.dataset.pretrained_record)
    if config.search.protocol.transfer:
        before["content of the transfer data"] = stored.tuning_fingerprint[:19]
        after["content of the transfer data"] = study.tuning_dataset.fingerprint[:19]
    if changed := [f"  {line}\n" for line in changes(before, after) if not line.startswith(BUDGET)]:
        raise InputError(
            f"the study in {folder} began with other settings, so its scores would not be comparable:\n"
            f"{''.join(changed)}Put them back, or {how_to_start_afresh(label)}."
        )
    require_same_code(study, stored, folder, label)
    return stored.model_copy(update={"config": config})


def how_to_start_afresh(label: str | None) -> str:
    if label is None:
        return "start a new study from the same file with --set name=NEW"
    return f"set this entry aside and tune it afresh with --redo {shlex.quote(label)}"


def require_same_code(study: Checked, stored: Manifest, folder: Path, label: str | None) -> None:
    if edited := edited_files(study.config, study.sources, {**stored.code, **stored.source}):
        original = f" The original is in {folder / SOURCE_FOLDER}." if stored.source else ""
        raise CodeChangedError(
            f"{', '.join(edited)} has changed since the study in {folder} began, so its scores would not be "
            f"comparable.{original} Undo the edit, or {how_to_start_afresh(label)}."
        )


def write_source(manifest: Manifest, folder: Path) -> None:
    """For people to read. The copy that counts is in study.json."""
    for field, reference in manifest.config.references().items():
        name = Path(split_reference(reference)[0]).name
        manifest.source[field].write(folder / SOURCE_FOLDER / field.partition(".")[0], name)
