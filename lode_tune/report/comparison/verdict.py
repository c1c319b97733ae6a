"""Which entries of a comparison differ by more than the noise of their seeds and of the test images."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import combinations

from lode_tune.config.evidence import Verdict
from lode_tune.report.comparison.entries import Entry, distinct_labels, unequal_terms
from lode_tune.report.tables.table import Mark
from lode_tune.results.image_noise import p_over_images
from lode_tune.results.phrases import counted, describe_interval, listed, spelled_out
from lode_tune.results.snapshot import StudySnapshot
from lode_tune.results.statistics import LEVEL, PairedTest, holm, paired_test

MOST_NAMED = 4  # in one sentence


@dataclass(frozen=True)
class Pair:
    """`a` minus `b`, where `a` has the higher mean."""

    a: Entry
    b: Entry
    test: PairedTest
    p_adjusted: float | None

    @property
    def verdict(self) -> Verdict:
        return self.test.verdict(self.p_adjusted)


class Ranking:
    """Tests every two entries that can be paired, and corrects for the number of all those tests."""

    def __init__(
        self,
        studies: Sequence[StudySnapshot],
        labels: Sequence[str] | None = None,
        unstarted: Sequence[str] = (),
    ) -> None:
        self.unstarted = unstarted  # the labels of entries that have no study yet
        self.labelled = labels is not None
        self.entries = [
            Entry(*each) for each in zip(labels or distinct_labels(studies), studies, strict=True)
        ]
        self.unscored = [entry for entry in self.entries if not entry.scores]
        self.groups = _pairable_groups([entry for entry in self.entries if entry.scores])
        tests = {
            (a, b): replace(
                paired_test(a.scores, b.scores),
                p_images=p_over_images(a.runs, b.runs, a.study.manifest.data.test_rows),
            )
            for group in self.groups
            for a, b in combinations(group, 2)
        }
        p_values = {key: test.larger_p for key, test in tests.items() if test.larger_p is not None}
        adjusted = dict(zip(p_values, holm(list(p_values.values())), strict=True))
        self.pairs = {key: Pair(*key, test, adjusted.get(key)) for key, test in tests.items()}
        # Holm's procedure holds the next of the undecided pairs to this level.
        self.level = LEVEL / max(1, sum(p >= LEVEL for p in adjusted.values()))

    @property
    def score_title(self) -> str:
        objectives = {entry.study.objective for entry in self.entries}
        return spelled_out(objectives.pop()) if len(objectives) == 1 else "score (each study's own objective)"

    def marks(self, among: Sequence[Entry] | None = None) -> dict[Entry, Mark]:
        """The best entry of each group, and those that can't be told from it."""
        marks: dict[Entry, Mark] = {}
        for group in self.groups:
            members = [entry for entry in group if among is None or entry in among]
            if len(members) > 1:
                best, *others = members
                marks[best] = "best"
                marks |= {other: "tied" for other in others if self.pairs[best, other].verdict != "better"}
        return marks

    def sentence(self) -> str:
        sentences = [self._verdict_of(group) for group in self.groups if len(group) > 1]
        failed = [entry for entry in self.unscored if entry.study.search_failure]
        failures = [f"The search has failed for {_named(failed)}."] if failed else []
        if not sentences:
            cause = (
                "no two entries can be paired"
                if len(self.groups) > 1
                else "fewer than two entries have a result"
            )
            sentences = [f"There is no verdict, because {cause}."]
        missing = [*(entry.label for entry in self.unscored if entry not in failed), *self.unstarted]
        if missing and self.groups:
            sentences.append(f"There is no result for {_first_few(missing)}.")
        return " ".join([*sentences, *failures])

    def _verdict_of(self, group: list[Entry]) -> str:
        best, *others = group
        name = best.label if len(self.groups) == 1 else f"Among {_named(group)}, {best.label}"
        lead = self.pairs[best, others[0]].test
        tied = [other for other in others if self.pairs[best, other].verdict != "better"]
        if lead.seeds == 1:
            return f"{name} scores highest, but one seed can't show whether its lead is real."
        if not tied:
            gap = f"{lead.difference:.2f} points {describe_interval(lead.interval)}"
            return f"{name} is best, and its lead is real: it beats {others[0].label} by {gap}."
        beaten = [other for other in others if other not in tied]
        beats = f"; it does beat {_named(beaten)}" if beaten else ""
        if all(self.pairs[best, other].test.identical for other in tied):
            return f"{name} scores exactly the same as {_named(tied)} on every seed{beats}."
        by_images = [self.pairs[best, other].test.is_limited_by_images(self.level) for other in tied]
        limits = [f"{lead.seeds} seeds"] * (not all(by_images))
        limits += [counted(best.study.manifest.data.test_rows, "test image")] * any(by_images)
        return f"{name} has the highest mean, but {listed(limits)} can't tell it from {_named(tied)}{beats}."

    def notes(self) -> list[str]:
        """Why some entries are not paired, and where paired ones ran on unequal terms."""
        return [*self._unpaired(), *(note for group in self.groups for note in unequal_terms(group))]

    def _unpaired(self) -> Iterator[str]:
        for first, second in combinations(self.groups, 2):
            ours, theirs = first[0].pairing, second[0].pairing
            causes = listed(name for name in ours if ours[name] != theirs[name])
            yield f"{_named(second)} can't be paired with {_named(first)}: they differ in their {causes}."

    def correction_note(self) -> str:
        tested = sum(pair.p_adjusted is not None for pair in self.pairs.values())
        correction = f", with Holm's correction for {counted(tested, 'pair')}" if tested > 1 else ""
        metric = "" if self.score_title == "accuracy" else f" of the {self.score_title},"
        note = (
            f"Verdicts come from the larger p of a t-test{metric} paired by seed and a sign test paired by "
            f"test image, at the 5% level{correction}. The intervals cover the seeds alone."
        )
        if any(run.hits is None for pair in self.pairs for entry in pair for run in entry.runs):
            note += " Where no hits were stored, the test over images takes the best case for the lead."
        return note


def _pairable_groups(entries: Sequence[Entry]) -> list[list[Entry]]:
    """Each group is sorted with the highest mean first."""
    groups: list[list[Entry]] = []
    for entry in entries:
        if group := next((group for group in groups if group[0].pairing == entry.pairing), None):
            group.append(entry)
        else:
            groups.append([entry])
    return [sorted(group, key=lambda entry: -entry.mean) for group in groups]


def _named(entries: Sequence[Entry]) -> str:
    return _first_few([entry.label for entry in entries])


def _first_few(labels: list[str]) -> str:
    if len(labels) <= MOST_NAMED:
        return listed(labels)
    return listed([*labels[: MOST_NAMED - 1], f"{len(labels) - MOST_NAMED + 1} others"])
