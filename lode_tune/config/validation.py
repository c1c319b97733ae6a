"""From a document to a checked config. Methods live a layer above, so the caller says how to find one."""

import copy
import logging
import math
from collections import Counter, defaultdict
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from functools import partial
from typing import TYPE_CHECKING, Any

from lode_tune.config.cells import require_its_setting
from lode_tune.config.data_fields import READING_FIELDS
from lode_tune.config.default_space import around_the_start, rate_range, starting_rates
from lode_tune.config.default_values import drop_auto_rate, is_auto, optimiser_defaults
from lode_tune.config.messages import validated
from lode_tune.config.parsing import Document, Refusal
from lode_tune.config.run import RunConfig
from lode_tune.config.section import fold_key
from lode_tune.config.space import (
    SPACE,
    VARY,
    VERBS,
    Dimension,
    check_corners,
    check_varied,
    distinct_configs,
    flatten_conditions,
    flatten_space,
    read_dimensions,
    read_varied,
)
from lode_tune.config.study_file import StudyConfig
from lode_tune.errors import InputError

if TYPE_CHECKING:
    from lode_tune.methods.common.base import Method

log = logging.getLogger(__name__)

LODE_SPACE = {
    "lode.rho": {"low": 0.005, "high": 2.0, "log": True},
    "lode.C": {"low": 0.25, "high": 8.0, "log": True},
}
NEEDS = {"domain": "needs new classes", "blurry": "needs task boundaries"}  # by the scenario that lacks them
NO_LODE = {
    "domain": "LODE weighs new classes against old ones, and in the domain scenario no class is new.",
    "blurry": "LODE weighs a task's new classes against old ones, and a blurry stream gives no boundaries.",
}


FindMethod = Callable[[str], tuple[str, "type[Method]"]]


class ScenarioError(InputError):
    """The method, or LODE, can't run in this scenario, whatever its fields."""

    def __init__(self, document: Document, path: str, scenario: str, reason: str, fix: str = "") -> None:
        super().__init__(f"{document.refuse(path, reason)} {fix}".rstrip())
        self.need, self.reason = NEEDS[scenario], reason


@dataclass(frozen=True)
class CheckedStudy:
    config: StudyConfig
    dimensions: list[Dimension]


@dataclass(frozen=True)
class _Read:
    study: StudyConfig  # its space lacks the fields of `auto_ranges`
    method: "type[Method]"
    auto_ranges: list[str]
    rate_is_default: bool


def validate_run(document: Document, find_method: FindMethod) -> RunConfig:
    return _validate(document, find_method).study.run_config()


def validate_study(document: Document, find_method: FindMethod) -> CheckedStudy:
    read = _validate(document, find_method)
    method, dimensions = read.method, _dimensions(read, document)
    varied = {each.path: each.ends for each in read_varied(read.study, method.Settings, document)}
    repeats = _repeats(read.study, dimensions, document)
    study = read.study.with_values(space_of(dimensions) | {VARY: varied, "search.repeats": repeats})
    for where, paths in ((SPACE, study.search.space), (VARY, varied)):
        if any(path.startswith("lode.") for path in paths):
            _require_lode(study, method, document, where)
    require_its_setting(document, study)
    check_corners(study.run_config(), dimensions, lambda run: check_run(run, method), document)
    check_varied(study.run_config(), varied, dimensions, partial(check_run, method=method), document)
    _check_stages(study, dimensions, document)
    _check_protocol(study, method, document)
    return CheckedStudy(study, dimensions)


def validate_cells(
    documents: Mapping[str | None, Document], find_method: FindMethod
) -> dict[str | None, CheckedStudy]:
    """Without those that their setting's scenario refuses, which the others' placements then name."""
    checked, refusals = {}, defaultdict[str | None, list[Refusal]](list)
    sizes = Counter(each.placement.setting for each in documents.values() if each.placement)
    for key, document in documents.items():
        try:
            checked[key] = validate_study(document, find_method)
        except ScenarioError as error:
            place = document.placement
            if not place or place.setting is None or len(refusals[place.setting]) + 1 == sizes[place.setting]:
                raise
            refusals[place.setting].append(Refusal(place.label, error.need, error.reason))
            log.warning("In %s, %s is refused: %s", place.setting, place.label, error.reason)
    for document in documents.values():
        if place := document.placement:
            document.placement = replace(place, refusals=tuple(refusals[place.setting]))
    return checked


def _repeats(study: StudyConfig, dimensions: list[Dimension], document: Document) -> int | str:
    """1 or per_seed. Where there is nothing to choose among, every search would find the same."""
    asked, seeds = study.search.repeats, len(study.replay.seeds)
    if isinstance(asked, int) and asked not in (1, seeds):
        raise document.refuse(
            "search.repeats",
            f"each search's winner is tested on a seed of its own, and replay.seeds has {seeds}. "
            f"Give 1 or per_seed, or list {asked} seeds.",
        )
    is_wanted = document.is_compared if asked == "auto" else asked != 1
    return "per_seed" if is_wanted and distinct_configs(dimensions) > 1 else 1


def _require_lode(study: StudyConfig, method: "type[Method]", document: Document, where: str) -> None:
    if (scenario := study.data.scenario) in NO_LODE:
        raise ScenarioError(document, f"{where}.lode", scenario, NO_LODE[scenario])
    if method.no_lode:
        raise document.refuse(f"{where}.lode", f"LODE can't join {study.method.name}: {method.no_lode}")
    if document.values.get("lode", {}) is None:
        problem = f"lode is null, but its fields are {VERBS[where][1]}. Set {where}.lode to null as well."
        raise document.refuse("lode", problem)
    is_searched = any(path.startswith("lode.") for path in study.search.space)
    if study.lode is None and not is_searched:
        raise document.refuse(f"{where}.lode", "this study doesn't use LODE. Add a lode section.")


def space_of(dimensions: list[Dimension]) -> dict[str, Any]:
    return {
        "search.space": {dimension.path: dimension.domain for dimension in dimensions},
        "search.when": {dimension.path: dimension.when for dimension in dimensions if dimension.when},
    }


def _dimensions(read: _Read, document: Document) -> list[Dimension]:
    study, method, run = read.study, read.method, read.study.run_config()
    usual: dict[str, Any] = {"train.lr": "auto", **method.search_space, **LODE_SPACE}
    if "space" in (document.values.get("search") or {}):
        names = {fold_key(path): path for path in usual}
        if unknown := next((path for path in read.auto_ranges if fold_key(path) not in names), None):
            raise document.refuse(
                f"search.space.{unknown}", "it has no default range. Give a list or a range."
            )
        paths = [names[fold_key(path)] for path in read.auto_ranges]
    else:
        paths = [*method.search_space, *(LODE_SPACE if study.lode else ())]
    supplied = {path: usual[path] for path in paths}
    ours = {path for path, domain in supplied.items() if is_auto(domain) or _is_bundled(path, domain, method)}
    if needs_range := is_auto(supplied.get("train.lr")):
        supplied["train.lr"] = rate_range(method.recipe, run, [])

    def dimensions_with(domains: dict[str, Any]) -> list[Dimension]:
        whole = study.with_values({"search.space": study.search.space | supplied | domains})
        return read_dimensions(whole, method.Settings, document)

    dimensions = dimensions_with({})
    searched = {each.path: each.ends for each in dimensions}
    if needs_range:
        dimensions = dimensions_with({"train.lr": rate_range(method.recipe, run, dimensions)})
    elif read.rate_is_default and "train.lr" not in searched:
        # No one rate suits both SGD and Adam, so a search over the two must try a rate for each.
        rates = starting_rates(method.recipe, run, searched.get("train.optimizer", []))
        dimensions = dimensions_with({"train.lr": rates}) if len(rates) > 1 else dimensions
    check = partial(check_run, method=method)
    return [
        around_the_start(replace(each, is_default=True), run, check) if each.path in ours else each
        for each in dimensions
    ]


def _is_bundled(path: str, domain: Any, method: "type[Method]") -> bool:
    """A user's class may have copied our ranges into its `search_space`, beside its own."""
    bundled = (each for each in method.__mro__ if each.__module__.startswith("lode_tune."))
    spaces = [LODE_SPACE, *(vars(each).get("search_space", {}) for each in bundled)]
    return any(space.get(path) is domain for space in spaces)


def _validate(document: Document, find_method: FindMethod) -> _Read:
    values = copy.deepcopy(document.values)
    values.pop("evidence", None)
    for section in (
        "data",
        "method",
        "model",
        "train",
        "search",
        "replay",
        "report",
        "resources",
        "tracking",
    ):
        if values.get(section) is None:
            values[section] = {}
    drop_auto_rate(train := values["train"])
    first_task = train.get("first_task") if isinstance(train, dict) else None
    open_paths = {"train.first_task.lr"} if drop_auto_rate(first_task) else set()
    auto_ranges = []
    if isinstance(search := values["search"], dict):
        search["space"] = space = flatten_space(search.get("space") or {}, document)
        if isinstance(space, dict):
            auto_ranges = [path for path, domain in space.items() if is_auto(domain)]
            search["space"] = {path: domain for path, domain in space.items() if path not in auto_ranges}
        search["when"] = flatten_conditions(search.get("when") or {})
        _inherit_transfer_fields(search.get("protocol"), values["data"])
    if isinstance(replay := values["replay"], dict):
        replay["vary"] = flatten_space(replay.get("vary") or {}, document, VARY)
    study = validated(StudyConfig, values, document)
    try:
        name, method = find_method(study.method.name)
    except InputError as error:
        raise document.refuse("method.name", str(error)) from None
    settings = validated(method.Settings, study.method.settings, document, ("method",))
    written = {
        f"{section}.{field}"
        for section in ("train", "model")
        for field in getattr(study, section).model_fields_set
    }
    written |= {f"method.{field}" for field in settings.model_fields_set}
    usual = {**method.defaults, **({"train.epochs": 1} if study.data.blurry else {})}
    defaults = {path: value for path, value in usual.items() if path not in written}
    study = study.with_values({**defaults, "method": {"name": name, **settings.model_dump(mode="json")}})
    open_paths |= {"train.momentum", "train.lr"} - written - ({"train.lr"} & method.defaults.keys())
    if method.takes_steps:
        study = study.with_values(optimiser_defaults(study, method.recipe, open_paths))
    suited = method.suited_values(study)
    study = study.with_values({path: value for path, value in suited.items() if path not in written})
    if study.lode is not None and method.no_lode:
        raise document.refuse("lode", f"LODE can't join {name}: {method.no_lode} Remove the lode section.")
    _require_its_scenario(study, method, document)
    try:
        check_run(study, method)
    except ValueError as error:
        raise document.refuse("method", str(error)) from None
    return _Read(study, method, auto_ranges, "train.lr" in open_paths)


def _require_its_scenario(study: StudyConfig, method: "type[Method]", document: Document) -> None:
    name, scenario = study.method.name.rpartition(":")[2], study.data.scenario
    if scenario == "domain" and method.no_domains:
        reason = f"{name} needs new classes in every task: {method.no_domains}"
        raise ScenarioError(document, "data.scenario", scenario, reason)
    if scenario == "blurry" and not method.task_free:
        reason = f"{name} needs task boundaries, and a blurry stream gives none."
        is_own = "method.name" in study.references()
        fix = "If it uses neither them nor a task's classes, give its class task_free = True." * is_own
        raise ScenarioError(document, "data.scenario", scenario, reason, fix)
    if scenario in NO_LODE and study.lode is not None:
        raise ScenarioError(document, "lode", scenario, NO_LODE[scenario], "Remove the lode section.")


def check_run(run: RunConfig, method: "type[Method]") -> None:
    if run.data.blurry and run.train.first_task:
        raise ValueError(
            "train.first_task needs a task's boundary, and a blurry stream gives none. Remove it."
        )
    if run.data.blurry and run.train.future_classes == "ignore":
        raise ValueError(
            "train.future_classes: ignore would tell a blurry task's classes in advance. Remove it."
        )
    if run.train.optimizer != "sgd" and run.train.momentum:
        raise ValueError("train.momentum is SGD's; with Adam or AdamW, set it to 0.")
    method.Settings.model_validate(run.method.settings)
    method.check(run)
    if run.train.first_task:
        try:
            check_run(run.model_copy(update={"train": run.train.for_task(0)}), method)
        except ValueError as error:
            raise ValueError(f"in train.first_task, {error}") from None


def _inherit_transfer_fields(protocol: Any, data: Any) -> None:
    if isinstance(protocol, dict) and isinstance(protocol.get("transfer"), dict) and isinstance(data, dict):
        transfer = protocol["transfer"]
        own = ["classes", *["class_order"] * isinstance(data.get("class_order"), list)]
        if transfer.get("source", data.get("source")) != data.get("source"):
            own += ["domains", *READING_FIELDS]
        protocol["transfer"] = {key: value for key, value in data.items() if key not in own} | transfer


def _check_stages(study: StudyConfig, dimensions: list[Dimension], document: Document) -> None:
    search = study.search
    searches = [study.of_search(each).search for each in (None, *study.searches)]
    trained = {seed for each in searches for seed in (each.training_seed, *each.confirmation_seeds)}
    used = sorted(trained & set(study.replay.seeds))
    if used:
        problem = f"the search trains with {used}. Replay on other seeds, or move search.training_seed."
        raise document.refuse("replay.seeds", problem)
    if study.replay.top > max(search.finalists, len(study.searches)):
        raise document.refuse("replay.top", f"it can't exceed search.finalists, which is {search.finalists}.")
    for dimension in dimensions:
        if search.sampler == "grid" and math.isinf(dimension.size):
            raise document.refuse(
                f"search.space.{dimension.path}", "a grid needs a list, or a range with a step."
            )


def _check_protocol(study: StudyConfig, method: "type[Method]", document: Document) -> None:
    search, tasks = study.search, study.data.tasks
    if isinstance(tasks, int) and (search.protocol.first_tasks or 0) > tasks:
        raise document.refuse("search.protocol.first_tasks", f"there are only {tasks} tasks.")
    if search.objective == "anytime_accuracy" and not study.train.evaluate_every:
        raise document.refuse("search.objective", "anytime accuracy needs train.evaluate_every.")
    if search.objective == "average_incremental_accuracy" and method.all_at_once:
        problem = f"{study.method.name} learns all tasks at once, so it has no score after each of them."
        raise document.refuse("search.objective", problem)
    if "anytime_accuracy" in study.report.columns and not study.train.evaluate_every:
        raise document.refuse("report.columns", "anytime accuracy needs train.evaluate_every.")
    acts_from = {f"train.{name}": 2 for name in study.train.first_task}
    acts_from |= {f"method.{name}": 2 for name in method.second_task_fields}
    acts_from |= {f"method.{name}": task for name, task in method.first_scored_in.items()}
    for path in search.space:
        task = acts_from.get(path, 2 if path.startswith("lode.") else 1)
        if task > (search.protocol.first_tasks or task):
            problem = f"{path} is searched, but it acts only from task {task}. Tune on more tasks, or fix it."
            raise document.refuse("search.protocol.first_tasks", problem)
