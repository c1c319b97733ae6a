"""Builds `best.yaml` from a finished study, and checks one."""

import os
from collections import Counter
from collections.abc import Mapping
from importlib import metadata
from pathlib import Path
from typing import Any

from lode_tune.config.documents import Overrides, is_as_exported, read_document, with_absolute_paths
from lode_tune.config.evidence import (
    ArmScores,
    Evidence,
    Export,
    ProtocolRecord,
    SearchRecord,
    Winner,
    digest_of,
    to_yaml,
)
from lode_tune.config.messages import validated
from lode_tune.config.parsing import parse_file
from lode_tune.config.places import moved
from lode_tune.config.run import LodeConfig, ResourcesConfig
from lode_tune.data.task_order import shuffled
from lode_tune.errors import InputError, StudyError
from lode_tune.migrations import FORMAT
from lode_tune.plugins import is_reference
from lode_tune.results.backup import Backup
from lode_tune.results.export.faults import faults_of
from lode_tune.results.folder import StudyFolder
from lode_tune.results.records import WINNERS, Manifest, Run, Selection
from lode_tune.results.snapshot import StudySnapshot, differences
from lode_tune.results.statistics import comparisons

DRIVER_LIBRARIES = ("ray", "optuna", "mlflow", "numpy")


def build_export(snapshot: StudySnapshot, run_ids: Mapping[str, str]) -> dict[str, Any]:
    manifest, selection, best = snapshot.manifest, snapshot.selection, snapshot.best
    assert selection is not None and best is not None
    search, transfer = manifest.config.search, manifest.config.search.protocol.transfer
    tested = [run for arm in ("tuned", snapshot.table_arm) for run in snapshot.arm_runs()[arm]]
    environments = [run.environment for run in tested if run and run.environment]

    def with_ids(name: str, arm: ArmScores) -> ArmScores:
        return arm.model_copy(update={"mlflow_runs": list(map(run_ids.get, selection.keys_by_arm()[name]))})

    arms = {name: with_ids(name, arm) for name, arm in snapshot.arms().items()}
    table = snapshot.table_scores() if snapshot.is_repeated else None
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
    device = _distinct(each.device for each in environments)
    evidence = Evidence(
        winner=_winner(best, snapshot.validation_scores(selection.winner)),
        replay=arms,
        comparisons=comparisons(arms),
        searches=[_search(snapshot, selection, seed) for seed in selection.seeds if table],
        table=table and with_ids(WINNERS, table),
        protocol=ProtocolRecord(
            tuning=manifest.tuning,
            tuning_data=tuning_data,
            validation=snapshot.validation_knowledge,
            trials=_states(snapshot.trials),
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
            inherited=manifest.inherited,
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
        device=device,
        card=manifest.card,
        resources=_resources(manifest, device),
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


def _winner(trial: Run, scores: list[float | None]) -> Winner:
    known = [score for score in scores if score is not None]
    return Winner(trial=trial.trial or 0, params=trial.values, validation_accuracy=known)


def _states(trials: list[Run]) -> dict[str, int]:
    return dict(Counter(str(run.state) for run in trials))


def _search(snapshot: StudySnapshot, selection: Selection, seed: int) -> SearchRecord:
    own, winner = snapshot.manifest.config.of_search(seed), snapshot.winners()[seed]
    configs = (snapshot.config_of(arm.values) for arm in (selection.winners[seed], selection.arms["tuned"]))
    return SearchRecord(
        seed=seed,
        sampler_seed=own.search.seed,
        training_seed=own.search.training_seed,
        split_seed=(own.search.protocol.transfer or own.data).split_seed,
        trials=_states(snapshot.trials_of(seed)),
        winner=_winner(winner, snapshot.scores_on(winner, seed)),
        common_validation=snapshot.common_scores(seed),
        changes=differences(*configs),
    )


def _resources(manifest: Manifest, device: str) -> ResourcesConfig:
    """A study that ran on a CPU passes that on, since `auto` might find a GPU next time."""
    resources = manifest.trained_with or manifest.config.resources
    return resources.model_copy(update={} if device.startswith("cuda") else {"gpu": 0.0})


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
    faults = faults_of(export)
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
