"""One study as an entry of a comparison, and the terms on which it ran."""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from lode_tune.config.evidence import effort
from lode_tune.config.numerics import CORE
from lode_tune.config.parsing import Refusal
from lode_tune.config.run import RunConfig
from lode_tune.report.advice import result_warnings
from lode_tune.report.sentences import best_config, data_title
from lode_tune.report.tables.reported_metrics import cost_text
from lode_tune.results.phrases import listed, spelled_out
from lode_tune.results.records import Run
from lode_tune.results.snapshot import StudySnapshot

BUFFER_SIZE, TOTAL_BYTES = "method.memory_size", "method.total_bytes"
# Entries that differ in one of these can still be paired, but the reader is told.
TERMS = (
    "data.augment", "model.name", "train.epochs", "train.batch_size", "train.updates_per_batch",
    "train.precision", BUFFER_SIZE, "method.replay_batch", "search.trials",
    "method.memory_per_class", "method.memory_policy", "train.first_task", "data.train_on_validation",
    "model.frozen", "model.arguments", "model.crop", "model.interpolation", "data.normalise", "data.padding",
    "search.sampler", "search.prune", "search.finalists", "search.training_seed", TOTAL_BYTES,
    "data.crop_area",
)  # fmt: skip


def _numerics(study: StudySnapshot) -> object:
    """Different methods have different numbers, so a method's counts only where it isn't today's."""
    from lode_tune.methods import METHODS, find_method

    name, stored = study.manifest.config.method.name, study.manifest.numerics
    is_outdated = stored.core == CORE and name in METHODS and stored.method != find_method(name)[1].numerics
    return stored.core, is_outdated and (name, stored.method)


def _stream(study: StudySnapshot) -> object:
    data = study.manifest.config.data
    return data.is_drawn and (data.blurry, data.long_tail, data.shots, data.label_noise, data.stream_seed)


# Entries are paired only if they agree in all of these.
PAIRING: dict[str, Callable[[StudySnapshot], Any]] = {
    "numerics": _numerics,
    "data": lambda study: (
        study.manifest.data.fingerprint,
        None if study.manifest.pretrained else study.manifest.config.data.image_size,
    ),
    "classes": lambda study: study.manifest.config.data.classes,
    "split into tasks": lambda study: study.manifest.config.data.tasks,
    "class order": lambda study: study.manifest.config.data.class_order,
    "stream": _stream,
    "validation split": lambda study: (
        (data := study.manifest.config.data).model_dump(include={"validation", "split_seed"}),
        bool(data.label_noise) and data.clean_validation,
    ),
    "objective": lambda study: (
        study.objective,
        study.objective == "anytime_accuracy" and study.manifest.config.train.evaluate_every,
    ),
    "replay seeds": lambda study: sorted(study.manifest.config.replay.seeds),
}


@dataclass(frozen=True, eq=False)
class Entry:
    label: str
    study: StudySnapshot
    setting: str | None = None  # its label under `across`

    @property
    def name(self) -> str:
        """Within its setting."""
        placement = self.study.manifest.placement
        return placement.label if placement and self.setting is not None else self.label

    def is_called(self, label: str | None) -> bool:
        placement = self.study.manifest.placement
        return label == (placement.label if placement else self.label)

    @property
    def entries(self) -> list["Entry"]:
        return [self]

    @property
    def seeds(self) -> list[int]:
        return [run.seed for run in self.runs]

    @property
    def has_one_search(self) -> bool:
        """Then its scores leave out the noise of the search."""
        is_searched_once = not self.study.is_repeated and len(self.study.trials) > 1
        # Every search gets the same luck from an earlier study.
        return is_searched_once or bool(self.study.manifest.earlier_studies)

    @cached_property
    def config(self) -> RunConfig:
        return best_config(self.study)

    @cached_property
    def runs(self) -> list[Run]:
        """The table's test runs in the order of their seeds. Only a search that succeeded has any."""
        has_result = self.study.state == "finished" and not self.study.search_failure
        runs = self.study.arm_runs().get(self.study.table_arm, []) if has_result else []
        return sorted(filter(None, runs), key=lambda run: run.seed)

    @cached_property
    def scores(self) -> tuple[float, ...]:
        return tuple(run.score for run in self.runs if run.score is not None)

    @cached_property
    def mean(self) -> float:
        return sum(self.scores) / len(self.scores)

    @property
    def lack(self) -> str:
        """Why it has no result, if it has none."""
        return "search failed" if self.study.search_failure else self.study.state

    @cached_property
    def warnings(self) -> list[str]:
        if error := self.study.manifest.error:
            return [f"The study stopped: {error}"]
        return result_warnings(self.study) if self.study.state == "finished" else []

    @cached_property
    def pairing(self) -> dict[str, Any]:
        return {name: read(self.study) for name, read in PAIRING.items()}

    def won_on(self, seed: int) -> dict[str, Any]:
        """The searched values with which that seed was tested."""
        best = self.study.winners().get(seed, self.study.best)
        config = self.study.config_of(best.values if best else {})
        return {path: config.value_at(path) for path in self.study.space}

    @property
    def trials_a_search(self) -> int:
        return max(len(self.study.trials_of(each)) for each in self.study.manifest.config.searches)

    def term(self, path: str) -> Any:
        config = self.study.manifest.config
        return "searched" if path in config.search.space else config.value_at(path)


def entries_of(studies: Sequence[StudySnapshot], labels: Sequence[str] | None) -> list[Entry]:
    """They keep their settings only if each has a cell of its own in one table."""
    places = [study.manifest.placement for study in studies]
    settings = [place.setting if place else None for place in places]
    if None in settings or len({(place.label, place.setting) for place in filter(None, places)}) < len(
        places
    ):
        settings = [None] * len(studies)
    return [Entry(*each) for each in zip(labels or distinct_labels(studies), studies, settings, strict=True)]


def refusals_among(entries: Sequence[Entry]) -> dict[tuple[str, str], Refusal]:
    """The cells beside these that can't run, by setting and label."""
    taken = {(entry.setting, entry.name) for entry in entries}
    return {
        (entry.setting, refusal.label): refusal
        for entry in entries
        if entry.setting is not None and (placement := entry.study.manifest.placement)
        for refusal in placement.refusals
        if (entry.setting, refusal.label) not in taken
    }


def distinct_labels(studies: Sequence[StudySnapshot]) -> list[str]:
    """The studies' names. Those that coincide gain their workspace's name or, failing that, a number."""
    labels = [study.name for study in studies]
    for hints in ([study.folder.path.parent.name for study in studies], range(1, len(studies) + 1)):
        uses = Counter(labels)
        labels = [
            label if uses[label] == 1 else f"{study.name} ({hint})"
            for label, study, hint in zip(labels, studies, hints, strict=True)
        ]
    return labels


def settings_of(entries: Sequence[Entry]) -> dict[Entry, str]:
    """The title of each entry's column in a table for a paper: its data, tasks and replay buffer size."""
    mixed = len({entry.pairing["numerics"] for entry in entries}) > 1
    several_metrics = len({entry.study.objective for entry in entries}) > 1

    def scored_on(entry: Entry) -> str:
        objective, manifest = entry.study.objective, entry.study.manifest
        details = [spelled_out(objective)] if several_metrics else []
        if mixed and entry.pairing["numerics"] != (CORE, False):
            details.append(f"lode-tune {manifest.release}")
        return ", ".join([data_title(entry.config), *details])

    def size(entry: Entry) -> Any:
        return entry.term(TOTAL_BYTES) or entry.term(BUFFER_SIZE) or entry.term("method.memory_per_class")

    def title(entry: Entry) -> str:
        if type(total := entry.term(TOTAL_BYTES)) is int:
            return f"{scored_on(entry)}, {cost_text('stored_bytes', total)} in all"
        return f"{scored_on(entry)}, memory {size(entry)}{'' if entry.term(BUFFER_SIZE) else ' a class'}"

    # In a user's method, a field of this name may mean anything, so it opens no column of its own.
    sized = {
        title(entry): scored_on(entry)
        for entry in entries
        if type(size(entry)) is int and "method.name" not in entry.config.references()
    }
    settings = {}
    for entry in entries:
        data = scored_on(entry)
        if size(entry) is None:  # a method without a buffer joins the first column on its data
            settings[entry] = next((column for column in sized if sized[column] == data), data)
        else:
            settings[entry] = title(entry) if title(entry) in sized else data
    return settings


def unequal_terms(entries: Sequence[Entry]) -> Iterator[str]:
    found: dict[str, dict[str, list[str]]] = {}
    cut_short = any(entry.trials_a_search != entry.term("search.trials") for entry in entries)  # by a grid
    for entry in entries:
        terms = {path: entry.term(path) for path in TERMS}
        terms["the trials run"] = entry.trials_a_search if cut_short else None
        terms["the pretrained weights"] = (record := entry.study.manifest.pretrained) and record.weights[:19]
        terms["the input's size"] = record and " × ".join(map(str, record.input_size))
        if (earlier := entry.study.manifest.earlier_studies) or entry.study.space:
            terms["the earlier trials that the search began from"] = effort(earlier)
        if entry.study.space:
            terms["search.repeats"] = "per_seed" if entry.study.is_repeated else 1
            terms |= {path: entry.term(path) for path in ("search.lag", "search.seed")}
            widened = any(each.automatic for each in entry.study.space_changes)
            terms["whether lode-tune widened a range"] = "yes" if widened else "no"
        terms["search.protocol"] = entry.study.manifest.tuning
        for path, value in terms.items():
            if value is not None:
                shown = str(value).rpartition(":")[2] if path in entry.config.references() else str(value)
                found.setdefault(path, {}).setdefault(shown, []).append(entry.name)
    for path, labels in found.items():
        if len(labels) > 1:
            commonest = max(labels, key=lambda value: len(labels[value]))
            others = "; ".join(
                f"{value} for {listed(labels[value])}" for value in labels if value != commonest
            )
            yield f"Settings differ in {path}: {', '.join(sorted(labels))}. It is {others}."
