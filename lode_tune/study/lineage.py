"""The earlier studies whose values a study takes over: their effort, and the data that they saw."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from pydantic import ValidationError

from lode_tune.config.data_fields import DataConfig
from lode_tune.config.evidence import EarlierStudy, Evidence, effort
from lode_tune.config.parsing import Document
from lode_tune.config.run import RunConfig
from lode_tune.config.study_file import StudyConfig
from lode_tune.data.class_names import labels_in_use, labels_of
from lode_tune.data.dataset import Dataset
from lode_tune.errors import InputError
from lode_tune.results.export.best_yaml import verify_export
from lode_tune.results.snapshot import StudySnapshot


def source_name(place: str | Path) -> str:
    """It names no folder of this machine. A study's folder and its best.yaml have one name."""
    path = Path(place)
    return path.parent.name if path.name == "best.yaml" else path.name


def read_earlier(place: Path) -> tuple[RunConfig, EarlierStudy]:
    """The best config of a study's folder or of an export, and its record. None of its code is run."""
    if not place.is_dir():
        export = verify_export(place)
        return export, _of_export(place, export.evidence, export.data.model_dump())
    study = StudySnapshot.read(place)
    if study.best is None:
        raise InputError("none of its trials has finished.")
    manifest = study.manifest
    data = (manifest.config.search.protocol.transfer or manifest.config.data).model_dump()
    record = _record(place, len(study.trials), data, manifest.tuning_fingerprint, manifest.earlier_studies)
    return study.config_of(study.best.values), record


def inherited_values(config: StudyConfig, document: Document) -> EarlierStudy | None:
    """The export that a study extends, with the tuned values that it takes from there as they are."""
    if (exported := document.exported) is None:
        return None
    try:
        evidence = Evidence.model_validate(exported.evidence)
    except ValidationError:
        problem = f"the evidence in {exported.path} is damaged. `lode-tune verify` says where."
        raise document.refuse("extends", problem) from None

    def same(values: dict[str, Any]) -> dict[str, Any]:
        return {path: value for path, value in values.items() if config.value_at(path) == value}

    older = evidence.protocol.inherited
    own, handed_on = same(evidence.winner.params), same(older.values if older else {})
    study = _of_export(Path(exported.path), evidence, exported.data) if own else older
    # A value that is searched again is not kept, but it is tried first, so its study still counts.
    kept = {path: value for path, value in (handed_on | own).items() if path not in config.search.space}
    return study.model_copy(update={"values": kept}) if study and (own or handed_on) else None


def held_against(study: EarlierStudy, dataset: Dataset, data: DataConfig) -> EarlierStudy:
    """With `shares_data` set for a new study that is tested on this data."""
    earlier = [held_against(each, dataset, data) for each in study.earlier]
    return study.model_copy(update={"earlier": earlier, "shares_data": _may_share(study, dataset, data)})


def _may_share(study: EarlierStudy, dataset: Dataset, data: DataConfig) -> bool:
    """Another size, split or choice of classes changes the fingerprint, so the source's name counts too."""
    if study.data != dataset.fingerprint and study.data_name != Path(data.source).name:
        return False
    if study.classes is None:
        return True
    try:
        tuned = labels_of(study.classes, dataset.classes, "data.classes")
    except InputError:  # some of its classes are gone from the source, and the others may remain
        return True
    return not set(tuned).isdisjoint(labels_in_use(dataset.classes, data))


def _of_export(place: Path, evidence: Evidence, own_data: Mapping[str, Any]) -> EarlierStudy:
    protocol, data = evidence.protocol, evidence.protocol.tuning_data or own_data
    earlier = [*protocol.start_from, *filter(None, [protocol.inherited])]
    fingerprint = data.get("fingerprint", evidence.data.fingerprint)
    return _record(place, sum(protocol.trials.values()), data, fingerprint, earlier)


def _record(
    place: Path, trials: int, data: Mapping[str, Any], fingerprint: str, earlier: Sequence[EarlierStudy]
) -> EarlierStudy:
    return EarlierStudy(
        source=source_name(place),
        values={},
        trials=trials + effort(earlier),
        data=fingerprint,
        data_name=Path(data.get("source", "")).name,
        classes=data.get("classes"),
        earlier=list(earlier),
    )
