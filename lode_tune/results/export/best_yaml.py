"""Builds `best.yaml` from a finished study, and checks one."""

import math
import os
from collections import Counter
from collections.abc import Mapping
from importlib import metadata
from pathlib import Path
from typing import Any

from lode_tune.config.documents import Overrides, is_as_exported, read_document, with_absolute_paths
from lode_tune.config.evidence import Evidence, Export, ProtocolRecord, Winner, digest_of, to_yaml
from lode_tune.config.messages import validated
from lode_tune.config.parsing import parse_file
from lode_tune.config.places import moved
from lode_tune.config.run import LodeConfig
from lode_tune.data.task_order import shuffled
from lode_tune.errors import InputError, StudyError
from lode_tune.migrations import FORMAT, without_retired
from lode_tune.plugins import is_reference
from lode_tune.results.backup import Backup
from lode_tune.results.folder import StudyFolder
from lode_tune.results.records import Manifest, Selection
from lode_tune.results.snapshot import StudySnapshot
from lode_tune.results.statistics import comparisons, mean_and_std

DRIVER_LIBRARIES = ("ray", "optuna", "mlflow", "numpy")


def build_export(snapshot: StudySnapshot, run_ids: Mapping[str, str]) -> dict[str, Any]:
    manifest, selection, best = snapshot.manifest, snapshot.selection, snapshot.best
    assert selection is not None and best is not None
    search, transfer = manifest.config.search, manifest.config.search.protocol.transfer
    environments = [run.environment for run in snapshot.arm_runs()["tuned"] if run and run.environment]
    arms = {
        name: arm.model_copy(
            update={"mlflow_runs": [run_ids.get(selection.arms[name].key(seed)) for seed in arm.seeds]}
        )
        for name, arm in snapshot.arms().items()
    }
    tuning_data = None
    if transfer is not None:
        tuning_data = transfer.model_dump(exclude={"root"})
        tuning_data |= {"source": Path(transfer.source).name, "fingerprint": manifest.tuning_fingerprint}
    # A study that was resumed on another platform may have recorded other names before.
    versions = {
        name: _distinct(each.versions.get(name, "unknown") for each in environments)
        for name in dict.fromkeys(name for each in environments for name in each.versions)
    }
    libraries = [*DRIVER_LIBRARIES, *(["timm"] if manifest.pretrained else [])]
    evidence = Evidence(
        winner=Winner(
            trial=selection.winner,
            params=best.values,
            validation_accuracy=[
                score for score in snapshot.validation_scores(selection.winner) if score is not None
            ],
        ),
        replay=arms,
        comparisons=comparisons(arms),
        protocol=ProtocolRecord(
            tuning=search.protocol.label,
            tuning_data=tuning_data,
            trials=dict(Counter(str(run.state) for run in snapshot.trials)),
            sampler=search.sampler,
            sampler_seed=search.seed,
            prune=search.prune,
            lag=None if search.lag == "auto" else search.lag,
            space=search.model_copy(update={"space": snapshot.space})
            .model_dump(exclude_defaults=True)
            .get("space", {}),
            when=search.when,
            space_changes=snapshot.space_changes,
            start_from=manifest.start_from,
            training_seed=search.training_seed,
            confirmation_seeds=search.confirmation_seeds if len(selection.finalists) > 1 else [],
            finalists=selection.finalists,
            test_consultations=snapshot.test_consultations,
        ),
        data=manifest.data,
        pretrained=manifest.pretrained,
        orders=_orders(manifest, selection.seeds),
        numerics=manifest.numerics,
        release=manifest.release,
        code=manifest.code,
        versions=versions | {name: metadata.version(name) for name in libraries},
        device=_distinct(each.device for each in environments),
        card=manifest.card,
        mlflow_parent_run=run_ids.get("parent"),
        digest="",
        source=manifest.source,
    )
    # The device that the scores came from, so that `train` doesn't pick another by itself.
    resources = {"gpu": 1.0 if evidence.device.startswith("cuda") else 0.0}
    values = snapshot.config_of(best.values).model_dump(mode="json")
    values |= {"format": FORMAT, "resources": resources, "evidence": evidence.model_dump(mode="json")}
    values["evidence"]["digest"] = digest_of(values)
    # So that the export names no folder of this machine, and moves together with its project.
    return dict(moved(values, lambda place: os.path.relpath(place, snapshot.folder.path)))


def _orders(manifest: Manifest, seeds: list[int]) -> list[list[str]]:
    names, per_seed = manifest.data.names, manifest.config.data.class_order == "per_seed"
    return [[names[position] for position in shuffled(len(names), seed)] for seed in seeds if per_seed]


def _distinct(texts: Any) -> str:
    return ", ".join(dict.fromkeys(texts))


def verify_export(path: str | os.PathLike[str], overrides: Overrides = ()) -> Export:
    """Check schema, digest and evidence. No `file.py` is imported, and no data is read."""
    document = read_document(path, overrides)
    if "evidence" not in document.values:
        raise InputError(f"{path} has no evidence section. Give the best.yaml that a study exported.")
    export = validated(Export, document.values, document)
    faults = _faults(export)
    if not is_as_exported(document):
        faults.insert(0, "the digest differs, so a setting or a score has been edited")
    if faults:
        raise StudyError(f"{path} fails its check: {'; '.join(faults)}. Running its study again restores it.")
    if not is_reference(export.method.name):
        from lode_tune.config.validation import validate_run
        from lode_tune.methods import find_method

        validate_run(document, find_method)
    return export


def finished_export(folder: str | os.PathLike[str]) -> tuple[Path, Export]:
    study = StudyFolder(folder)
    manifest = study.read_manifest()
    if manifest.outcome != "finished":
        raise InputError(f"{manifest.config.name} has no finished export. Run the study to its end first.")
    try:
        export = verify_export(study.export_file)
    except InputError as error:
        raise InputError(f"{error}\nRunning the study again restores {study.export_file}.") from None
    if _is_superseded(export.evidence, Backup.read(study.backup_file).history.selections):
        raise StudyError(f"{study.export_file} is an older copy. Running its study again restores it.")
    return study.export_file, export


def _is_superseded(evidence: Evidence, selections: list[Selection]) -> bool:
    protocol, replay = evidence.protocol, evidence.replay
    exported = sum(protocol.trials.values()), evidence.winner.trial, replay["tuned"].seeds, set(replay)
    fits = [exported == (each.trials, each.winner, each.seeds, set(each.arms)) for each in selections]
    return any(fits) and not fits[-1]


def with_whole_paths(path: Path) -> tuple[str, dict[str, Any]]:
    """An export's text and values for printing. Its relative paths would be wrong wherever that is saved."""
    values = with_absolute_paths(path)
    is_as_stored = values == parse_file(path).values
    if values.get("lode"):
        values["lode"] = {LodeConfig.field_named(key) or key: value for key, value in values["lode"].items()}
    return path.read_text("utf-8") if is_as_stored else to_yaml(values), values


def _faults(export: Export) -> list[str]:
    evidence, faults = export.evidence, []
    protocol, tuned = evidence.protocol, evidence.replay.get("tuned")
    if tuned is None or tuned.mean is None:
        return ["the tuned arm has no scores"]
    for name, arm in evidence.replay.items():
        if arm.seeds != tuned.seeds or not len(arm.accuracy) == len(arm.scores) == len(arm.seeds):
            return [f"{name} doesn't have one score for each of the tuned arm's seeds"]
        if not all(score is None or 0 <= score <= 100 for score in (*arm.accuracy, *arm.scores)):
            faults.append(f"a score of {name} is no percentage")
        if not _close((arm.mean, arm.std), mean_and_std(arm.scores)):
            return [*faults, f"the mean or deviation of {name} is not that of its scores"]
    recorded, expected = (
        [tuple(each.model_dump(exclude={"kind"}).values()) for each in found]
        for found in (evidence.comparisons, comparisons(evidence.replay))
    )
    if not _close(sorted(recorded), sorted(expected)):
        faults.append("the comparisons don't follow from the scores")
    if {protocol.training_seed, *protocol.confirmation_seeds} & set(tuned.seeds):
        faults.append("a replay seed was used in the search")
    settings = export.meaning()
    for path, value in without_retired(evidence.winner.params, export.method.name).items():
        section, _, field = path.partition(".")
        if (settings.get(section) or {}).get(field) != value:
            faults.append(f"{path} is not the winner's {value}")
    return faults


def _close(left: Any, right: Any) -> bool:
    if isinstance(left, list | tuple) and isinstance(right, list | tuple):
        return len(left) == len(right) and all(map(_close, left, right))
    if isinstance(left, float) and isinstance(right, float):
        return math.isclose(left, right, rel_tol=1e-6, abs_tol=1e-6)
    return bool(left == right)
