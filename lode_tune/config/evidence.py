"""The format of `best.yaml`: a run config, its evidence, and the digest over both."""

import hashlib
import json
import re
from collections.abc import Iterable
from contextlib import suppress
from pathlib import PurePath
from typing import Any, Literal

import yaml
from pydantic import BaseModel, ConfigDict

from lode_tune.config.card_record import CardRecord
from lode_tune.config.numerics import Numerics
from lode_tune.config.places import without_places
from lode_tune.config.run import ResourcesConfig, RunConfig
from lode_tune.config.section import fold_key
from lode_tune.config.study_file import Domain, Objective, SearchId
from lode_tune.plugins import Code, split_reference

Verdict = Literal["better", "worse", "within noise", "identical"]


class Record(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)


class Winner(Record):
    trial: int
    params: dict[str, Any]
    validation_accuracy: list[float]  # on the search's seed, then on the confirmation's


class ArmScores(Record):
    changes: dict[str, Any]  # from the exported config
    seeds: list[int]
    accuracy: list[float | None]  # None where that seed failed
    mean: float | None
    std: float | None
    failure: str | None = None
    mlflow_runs: list[str | None] = []
    objective: Objective = "accuracy"  # the metric of which `mean`, `std` and the comparisons are
    task_aware_accuracy: list[float | None] = []  # these four are empty where they weren't measured
    pooled_accuracy: list[float | None] = []
    average_incremental_accuracy: list[float | None] = []
    anytime_accuracy: list[float | None] = []
    costs: dict[str, list[int | None]] = {}  # by name, and then by seed
    stream_metrics: dict[str, list[float | None]] = {}  # likewise: the others that its stream's papers report
    varied: dict[str, Any] = {}  # of an arm of `replay.vary`: its one path and value
    p_images: float | None = None  # of its difference from the tuned arm, paired over the test images
    search_failure: str | None = None  # of the tuned arm: why it gets no verdict

    @property
    def scores(self) -> list[float | None]:
        """The objective, by seed."""
        scores: list[float | None] = getattr(self, self.objective)
        return scores or [None] * len(self.seeds)


class Comparison(Record):
    """`tuned` less another arm, seed by seed, with a paired t interval at 95%."""

    against: str
    kind: str
    difference: float
    interval: tuple[float, float] | None
    verdict: Verdict


class SpaceChange(Record):
    """From this trial on, a field's range was wider, or the field was searched at all."""

    trial: int
    path: str
    before: Domain | None
    after: Domain
    automatic: bool  # lode-tune widened a range of its own
    search: SearchId = None  # the one search to which it applies; None for all


class EarlierStudy(Record):
    """One of `search.start_from`, or the export that a study extends."""

    source: str
    values: dict[str, Any]  # as they were tried here
    trials: int  # that found them, with those of the studies that it started from
    data: str  # the fingerprint of the data that it searched on
    data_name: str = ""  # the last part of that data's source
    classes: list[int | str] | None = None  # its data.classes
    earlier: list["EarlierStudy"] = []  # those whose values it kept or started from
    shares_data: bool = False  # it may have been tuned on the data that is tested here


def with_ancestors(studies: Iterable[EarlierStudy]) -> list[EarlierStudy]:
    """Each once, though several ways may lead to it."""
    found = (each for study in studies for each in (study, *with_ancestors(study.earlier)))
    return list({(each.source, each.data, each.trials): each for each in found}.values())


def effort(studies: Iterable[EarlierStudy]) -> int:
    """The trials of these studies and of all those behind them."""
    return sum(each.trials - effort(each.earlier) for each in with_ancestors(studies))


class SearchRecord(Record):
    """One of several independent searches. Its winner's test scores are in the evidence's `table`."""

    seed: int  # on which its winner was tested
    sampler_seed: int
    training_seed: int
    split_seed: int
    trials: dict[str, int]
    winner: Winner  # with its scores on this search's own split
    common_validation: list[float | None]  # on the common split, from which the best config was chosen
    changes: dict[str, Any]  # from the exported config


class ProtocolRecord(Record):
    tuning: str
    tuning_data: dict[str, Any] | None
    validation: list[str] = []  # of a harder stream: what the validation images were allowed to know
    trials: dict[str, int]
    sampler: str
    sampler_seed: int
    prune: bool
    lag: int | None = None
    space: dict[str, Any]
    when: dict[str, Any] = {}
    space_changes: list[SpaceChange] = []  # `space` is as it stood after the last of them
    start_from: list[EarlierStudy] = []
    inherited: EarlierStudy | None = None  # the tuned values that were taken from an export as they are
    training_seed: int
    confirmation_seeds: list[int]
    finalists: list[int]
    test_consultations: int


class DataRecord(Record):
    fingerprint: str
    classes: int
    training_rows: int
    validation_rows: int
    test_rows: int
    names: list[str] = []  # with class_order: per_seed, what is shuffled: the classes in use, or the domains
    copied_test_images: int | None = None  # equal to a training image; None where they were not counted
    tested_in_trained_groups: int = 0  # test images whose group, such as a patient, is trained on too
    known_as: str | None = None  # which of the published data sets of one name it is


class PretrainedRecord(Record):
    """A pretrained model's weights, by their content, and what was done to the images that it saw."""

    weights: str
    input_size: list[int]
    crop: float
    crop_mode: str
    interpolation: str
    mean: list[float]
    std: list[float]


class Evidence(Record):
    winner: Winner
    replay: dict[str, ArmScores]
    comparisons: list[Comparison]
    searches: list[SearchRecord] = []  # empty after a single search
    table: ArmScores | None = None  # each of those searches' winners, on its own seed
    protocol: ProtocolRecord
    data: DataRecord
    pretrained: PretrainedRecord | None = None
    orders: list[list[str]] = []  # with class_order: per_seed, the order on each of the replay's seeds
    numerics: Numerics
    release: str  # that trained the study
    code: dict[str, str]  # the digest of each file.py, by field
    versions: dict[str, str]
    device: str
    card: CardRecord | None = None  # the timings from which a GPU's step options were chosen
    resources: ResourcesConfig | None = None  # the study's
    mlflow_parent_run: str | None
    digest: str
    source: dict[str, Code] = {}  # the text of each file.py and of its helpers, by field


class Export(RunConfig):
    evidence: Evidence

    def stored_code(self) -> list[tuple[str, str, Code]]:
        """The field, the `file.py:Name` and the export's copy of each user's file."""
        source = self.evidence.source
        return [(field, name, source[field]) for field, name in self.references().items() if field in source]

    def code_files(self) -> list[str]:
        copies = ((PurePath(split_reference(name)[0]).name, code) for _, name, code in self.stored_code())
        return list(dict.fromkeys(file for main, code in copies for file, _ in code.files(main)))


def study_terms(evidence: dict[str, Any]) -> dict[str, Any]:
    """What a file that extends an export inherits beside its config. Validation names any fault in it."""
    terms: dict[str, Any] = {}
    with suppress(KeyError, TypeError, AttributeError):
        tuned, protocol = evidence["replay"]["tuned"], evidence["protocol"]
        terms["replay"] = {"seeds": tuned["seeds"]}
        terms["search"] = {
            "seed": protocol["sampler_seed"],
            "training_seed": protocol["training_seed"],
            "objective": tuned.get("objective", "accuracy"),
        }
        terms["resources"] = dict(evidence.get("resources") or {})
    return terms


def digest_of(values: dict[str, Any]) -> str:
    """Over the values as written, so that new defaults don't disturb it."""
    content = without_places(_folded({key: value for key, value in values.items() if key != "evidence"}))
    content["evidence"] = {key: value for key, value in values["evidence"].items() if key != "digest"}
    return (
        "sha256:" + hashlib.sha256(json.dumps(_numbers_alike(content), sort_keys=True).encode()).hexdigest()
    )


def _folded(value: Any) -> Any:
    return {fold_key(key): _folded(item) for key, item in value.items()} if isinstance(value, dict) else value


def _numbers_alike(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _numbers_alike(item) for key, item in value.items()}
    if isinstance(value, list):
        return [_numbers_alike(item) for item in value]
    return int(value) if isinstance(value, float) and value.is_integer() else value


class _Dumper(yaml.SafeDumper):
    def ignore_aliases(self, data: Any) -> bool:
        return True


def _text(dumper: _Dumper, text: str) -> yaml.Node:
    # A run id such as 123e45 must not come back as a number.
    plain = (
        re.match(r"[^\W\d]|/", text) and text.isprintable() and text.lower() not in ("true", "false", "null")
    )
    is_block = "\n" in text and not re.search("[\x85\u2028\u2029]", text)  # only an escape keeps these
    style = None if plain else "|" if is_block else '"'
    return dumper.represent_scalar("tag:yaml.org,2002:str", text, style)


def _items(dumper: _Dumper, items: list[Any]) -> yaml.Node:
    short = not any(isinstance(item, dict) for item in items)
    return dumper.represent_sequence("tag:yaml.org,2002:seq", items, flow_style=short)


_Dumper.add_representer(str, _text)
_Dumper.add_representer(list, _items)


def to_yaml(values: Any) -> str:
    return yaml.dump(values, Dumper=_Dumper, sort_keys=False, allow_unicode=True, width=110)
