"""A study's copy of the user's code, and the check that the files still say the same."""

import shlex
from pathlib import Path

from lode_tune.config.run import RunConfig
from lode_tune.errors import InputError
from lode_tune.plugins import Sources, split_reference
from lode_tune.study.store.records import Manifest

SOURCE_FOLDER = "source"


class CodeChangedError(InputError):
    """Stops only the entries of a comparison that use the file."""


def how_to_start_afresh(label: str | None) -> str:
    if label is None:
        return "start a new study from the same file with --set name=NEW"
    return f"set this entry aside and tune it afresh with --redo {shlex.quote(label)}"


def require_same_code(
    stored: Manifest, config: RunConfig, sources: Sources, folder: Path, label: str | None
) -> None:
    changed = []
    for field, reference in config.references().items():
        name, code = Path(split_reference(reference)[0]).name, sources[reference]
        if field in stored.source:
            changed += code.changed_files(stored.source[field], name)
        elif stored.code.get(field, code.digest) != code.digest:  # the first release kept only a digest
            changed.append(name)
    if changed:
        original = f" The original is in {folder / SOURCE_FOLDER}." if stored.source else ""
        raise CodeChangedError(
            f"{', '.join(dict.fromkeys(changed))} has changed since the study in {folder} began, so its "
            f"scores would not be comparable.{original} Undo the edit, or {how_to_start_afresh(label)}."
        )


def write_source(manifest: Manifest, folder: Path) -> None:
    """For people to read. The copy that counts is in study.json."""
    for field, reference in manifest.config.references().items():
        name = Path(split_reference(reference)[0]).name
        manifest.source[field].write(folder / SOURCE_FOLDER / field.partition(".")[0], name)
