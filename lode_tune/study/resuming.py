"""Checks that a study file still describes the stored study that it is about to resume or extend."""

import shlex
from pathlib import Path

from lode_tune.config.evidence import SpaceChange
from lode_tune.config.space import Dimension
from lode_tune.config.study_file import Domain
from lode_tune.errors import InputError
from lode_tune.plugins import split_reference
from lode_tune.results.records import Manifest
from lode_tune.results.snapshot import StudySnapshot
from lode_tune.study.lineage import source_name
from lode_tune.study.preparation import Checked, Prepared, storable
from lode_tune.training.identity import BUDGET, changes, edited_files, identity

SOURCE_FOLDER = "source"
# Where the file says `auto`, these keep what they were given when the study was created.
SETTLED_ONCE = ("train.threads", "train.compile", "train.fused_norm", "train.precision", "search.lag")


class CodeChangedError(InputError):
    """Stops only the entries of a comparison that use the file."""


def continued(study: Prepared, stored: Manifest, folder: Path, label: str | None = None) -> Manifest:
    """The stored manifest with the file's budget and any wider space. Any other change is refused."""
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
    before["search.start_from"] = [each.source for each in stored.start_from]
    after["search.start_from"] = list(map(source_name, config.search.start_from))
    widenings, searched = [], 0
    if config.search.space != stored.config.search.space:
        so_far = StudySnapshot.read(folder)
        widenings = _widenings(study, so_far)
        searched = max(len(so_far.trials_of(search)) for search in config.searches)
        # A refusal must show a default range as it has grown since.
        grown = identity(stored.config.with_values({"search.space": so_far.space}))
        spaces = (path for path in before if path.startswith("search.space."))
        before |= {path: grown[path] for path in spaces if before[path] != after.get(path)}
    for each in widenings:
        # A new field may bring a condition of its own.
        own = (f"search.when.{each.path}.",) if each.before is None else ()
        after = {path: value for path, value in after.items() if not path.startswith(own)}
        before[f"search.space.{each.path}"] = after[f"search.space.{each.path}"]
    if changed := [f"  {line}\n" for line in changes(before, after) if not line.startswith(BUDGET)]:
        raise InputError(
            f"the study in {folder} began with other settings, so its scores would not be comparable:\n"
            f"{''.join(changed)}Put them back, or {how_to_start_afresh(label)}."
            + " A search space can only grow."
            * any(line.startswith("  search.space") for line in changed)
        )
    if widenings and searched >= config.search.trials:
        raise InputError(
            f"the study in {folder} has had its {searched} trials, so the wider space would not be searched. "
            "Raise search.trials too."
        )
    require_same_code(study, stored, folder, label)
    near_one = [each.path for each in study.dimensions if each.near_one]
    kept = {"config": config, "near_one": near_one, "placement": study.document.placement}
    return stored.model_copy(update=kept | {"space_changes": [*stored.space_changes, *widenings]})


def _widenings(study: Prepared, so_far: StudySnapshot) -> list[SpaceChange]:
    """The file's changes to the space under which every trial so far still counts."""
    declared, current = so_far.manifest.config.search.space, so_far.space
    return [
        SpaceChange(
            trial=len(so_far.stored_trials),
            path=each.path,
            before=current.get(each.path),
            after=each.domain,
            automatic=False,
        )
        for each in study.dimensions
        if each.domain != declared.get(each.path) and _covers(each, current.get(each.path, []))
    ]


def _covers(dimension: Dimension, earlier: Domain) -> bool:
    if isinstance(earlier, list):
        is_numeric = all(type(value) in (int, float) for value in earlier)
        return (is_numeric or isinstance(dimension.domain, list)) and all(map(dimension.holds, earlier))
    if isinstance(dimension.domain, list):
        return False
    step, earlier_step = dimension.domain.step, earlier.step or (1 if dimension.integer else None)
    is_as_fine = step is None or (earlier_step is not None and dimension.holds(earlier.low + earlier_step))
    return is_as_fine and dimension.holds(earlier.low) and dimension.holds(earlier.high)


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
