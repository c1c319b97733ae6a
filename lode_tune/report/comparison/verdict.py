"""A whole comparison's verdict: one for each setting, and one over all of them."""

from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import combinations

from lode_tune.config.cells import SUITE, labels_or_none
from lode_tune.config.study_file import Column
from lode_tune.report.comparison.contests import Contender, Contest, contests_of
from lode_tune.report.comparison.entries import Entry, entries_of, refusals_among, unequal_terms
from lode_tune.report.comparison.suite import Row, rows_of
from lode_tune.report.comparison.wording import first_few, named, outcome
from lode_tune.report.tables.table import Mark
from lode_tune.results.phrases import counted, listed, spelled_out
from lode_tune.results.snapshot import StudySnapshot

AVERAGED = ("numerics", "objective")  # the pairing terms that must agree over all settings too
OF_VALUES = (
    "These values rest on a single search. Another may find others, so this speaks of the values that were "
    "found, and is no verdict on the methods."
)


class Ranking:
    """Tests the entries that can be paired within each setting, and corrects for each setting's tests."""

    def __init__(
        self,
        studies: Sequence[StudySnapshot],
        labels: Sequence[str] | None = None,
        unstarted: Sequence[str] = (),
    ) -> None:
        self.unstarted = unstarted  # the labels of entries that have no study yet
        self.labelled = labels is not None
        self.entries = entries_of(studies, labels)
        self.unscored = [entry for entry in self.entries if not entry.scores]
        self.settings = list(dict.fromkeys(each.setting for each in self.entries if each.setting is not None))
        self.refusals = refusals_among(self.entries)
        wishes = [study.manifest.config.report for study in studies]
        references = {wish.reference for wish in wishes} - {None}
        self.reference = references.pop() if len(references) == 1 else None
        # Folders that are given by hand may lack the reference, or hold two studies of its label.
        owners = Counter(entry.setting for entry in self.entries if entry.is_called(self.reference))
        if not self.labelled and set(owners.values()) != {1}:
            self.reference = None
        self.columns: list[Column] = list(dict.fromkeys(name for wish in wishes for name in wish.columns))
        by_setting = {setting: self._pairable_groups(setting) for setting in labels_or_none(self.settings)}
        self.groups = [group for groups in by_setting.values() for group in groups]
        self.contests = [
            contest
            for setting, groups in by_setting.items()
            for contest in contests_of(groups, self.reference, setting)
        ]
        self.rows: list[Row] = []
        self._unlike: list[str] = []  # the terms that keep the settings' scores from being averaged
        if len(self.settings) > 1 and all(by_setting.values()) and not unstarted:
            largest = [max(groups, key=len) for groups in by_setting.values()]
            self._unlike = [name for name in AVERAGED if len({each[0].pairing[name] for each in largest}) > 1]
            self.rows = [] if self._unlike else rows_of(largest)
        self.suite = contests_of([self.rows], self.reference, SUITE)[0] if len(self.rows) > 1 else None
        self.pairs = {key: pair for contest in self.all_contests for key, pair in contest.pairs.items()}

    @property
    def all_contests(self) -> list[Contest]:
        return [*self.contests, *filter(None, [self.suite])]

    @property
    def score_title(self) -> str:
        objectives = {entry.study.objective for entry in self.entries}
        return spelled_out(objectives.pop()) if len(objectives) == 1 else "score (each study's own objective)"

    def marks(self, among: Sequence[Contender] | None = None) -> dict[Contender, Mark]:
        return {member: mark for each in self.all_contests for member, mark in each.marks(among).items()}

    def sentence(self) -> str:
        return " ".join(self.sentences())

    def sentences(self) -> list[str]:
        decided = [each for each in [*filter(None, [self.suite]), *self.contests] if each.pairs]
        sentences = [self._verdict_of(contest) for contest in decided] or [self._why_none()]
        failed = [entry.label for entry in self.unscored if entry.study.search_failure]
        missing = [*(entry.label for entry in self.unscored if entry.label not in failed), *self.unstarted]
        if missing and self.groups:
            sentences.append(f"There is no result for {first_few(missing)}.")
        return sentences + [f"The search has failed for {first_few(failed)}." for _ in failed[:1]]

    def _why_none(self) -> str:
        cause = "fewer than two entries have a result"
        if any(len(group) > 1 for group in self.groups):
            cause = f"none can be set against the reference, {self.reference}"
        elif len(self.groups) > max(1, len(self.settings)):
            cause = "no two entries can be paired"
        elif len(self.groups) > 1:
            cause = "no setting has two entries with a result"
        return f"There is no verdict, because {cause}."

    def _verdict_of(self, contest: Contest) -> str:
        places = []
        if contest is self.suite:
            places.append(f"over all {len(self.settings)} settings")
        elif contest.setting is not None:
            places.append(f"in {contest.setting}")
        is_partial = contest is self.suite and len(self.rows) < len({entry.name for entry in self.entries})
        if is_partial or sum(each.setting == contest.setting for each in self.contests) > 1:
            places.append(f"among {named(contest.members)}")
        sentence = ", ".join([*places, outcome(contest)])
        begins_with_a_label = not places and contest.is_of_methods
        return sentence if begins_with_a_label else sentence[0].upper() + sentence[1:]

    def notes(self) -> list[str]:
        """Why some entries are refused or not paired, and on what terms the paired ones ran."""
        unequal: dict[str, list[str | None]] = {}
        for group in self.groups:
            known = (note for entry in group for note in entry.study.validation_knowledge)
            for note in [*unequal_terms(group), *dict.fromkeys(known)]:
                unequal.setdefault(note, []).append(group[0].setting)
        notes = [
            f"In {listed(map(str, places))}: {note}" if len(places) < len(self.settings) else note
            for note, places in unequal.items()
        ]
        if self._unlike:
            notes.append(
                f"There is no verdict over all settings: they differ in their {listed(self._unlike)}."
            )
        refused = [
            f"In {setting}, {label} is refused: {refusal.reason}"
            for (setting, label), refusal in self.refusals.items()
        ]
        return [*refused, *self._unpaired(), *notes]

    def _unpaired(self) -> Iterator[str]:
        for first, second in combinations(self.groups, 2):
            if first[0].setting == second[0].setting:
                ours, theirs = first[0].pairing, second[0].pairing
                causes = listed(name for name in ours if ours[name] != theirs[name])
                these, those = (first_few([entry.label for entry in group]) for group in (second, first))
                yield f"{these} can't be paired with {those}: they differ in their {causes}."

    def correction_note(self) -> str:
        tested = sum(pair.p_adjusted is not None for pair in self.pairs.values())
        correction = f", with Holm's correction for {counted(tested, 'pair')}" if tested > 1 else ""
        if self.settings:
            correction = ", with Holm's correction for the pairs of each setting"
        metric = "" if self.score_title == "accuracy" else f" of the {self.score_title},"
        notes = [
            f"Verdicts come from the larger p of a t-test{metric} paired by seed and a sign test paired by "
            f"test image, at the 5% level{correction}."
        ]
        if self.reference is not None:
            notes.append(f"Only {self.reference} is tested against the others.")
        if self.suite is not None:
            seeds = counted(len(self.rows[0].seeds), "seed")
            notes.append(f"Over all settings, the scores are first averaged within each of {seeds}.")
        tested_entries = [entry for pair in self.pairs for member in pair for entry in member.entries]
        if any(entry.has_one_search for entry in tested_entries):
            notes += [OF_VALUES, "The intervals cover the seeds alone."]
        elif any(entry.study.is_repeated for entry in tested_entries):
            notes.append(
                "Each seed tests the winner of its own search, so the intervals cover the search too."
            )
        else:
            notes.append("Nothing was searched, and the intervals cover the seeds alone.")
        if any(run.hits is None for entry in tested_entries for run in entry.runs):
            notes.append("Where no hits were stored, the test over images takes the best case for the lead.")
        return " ".join(notes)

    def _pairable_groups(self, setting: str | None) -> list[list[Entry]]:
        """Each group is sorted with the highest mean first."""
        groups: list[list[Entry]] = []
        for entry in (each for each in self.entries if each.scores and each.setting == setting):
            if group := next((group for group in groups if group[0].pairing == entry.pairing), None):
                group.append(entry)
            else:
                groups.append([entry])
        return [sorted(group, key=lambda entry: -entry.mean) for group in groups]
