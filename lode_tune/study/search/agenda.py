"""Decides which task sequences a study needs next: its trials, then confirmations, then the replay."""

import logging
from collections import Counter
from collections.abc import Callable, Sequence

from lode_tune.config.space import Dimension
from lode_tune.config.study_file import SearchId
from lode_tune.errors import StudyError
from lode_tune.results.folder import StudyFolder
from lode_tune.results.ledger import Ledger
from lode_tune.results.records import Manifest, Run, Stage, now_ms
from lode_tune.results.snapshot import StudySnapshot
from lode_tune.study.search.finalists import distinct
from lode_tune.study.search.searches import Check, Search, next_in_turn
from lode_tune.study.search.selection import confirmation_runs, replay_runs, select_winner, start_runs

log = logging.getLogger(__name__)

# With no trial complete, a study stops after this many failures. A wide range may well diverge at first.
HOPELESS_ERRORS = 3
HOPELESS_FAILURES = 10

CanStart = Callable[[Run], bool]


class Agenda:
    """Everything here follows from the ledger, so resuming and extending need no code of their own."""

    def __init__(
        self,
        folder: StudyFolder,
        manifest: Manifest,
        ledger: Ledger,
        dimensions: Sequence[Dimension],
        check: Check,
        retry: bool,
    ) -> None:
        """With `retry`, a confirmation or replay that failed by an error gets another chance."""
        self._folder, self._manifest, self._ledger, self._retry = folder, manifest, ledger, retry
        self._dimensions = dimensions
        self._searches = [Search(each, self.snapshot, dimensions, check) for each in manifest.config.searches]
        self._finalists: dict[SearchId, list[Run]] = {}
        self._winners: dict[int, Run] = {}  # of several searches
        self.stage: Stage = "search"
        self.finished = False
        self.planned: dict[Stage, list[Run]] = {}  # the later stages, once their runs are known
        # Also those of a search that is no longer asked for, so that none stays open.
        trials = self.snapshot.stored_trials
        self._waiting = [run for run in trials if run.state == "running"]
        self._ended_before = {run.key for run in trials if run.state != "running"}
        self._handed_out: set[str] = set()
        self._spare = [run for run in start_runs(manifest.config) if self._needs_training(run)]

    @property
    def snapshot(self) -> StudySnapshot:
        ledger = self._ledger
        return StudySnapshot(self._folder, self._manifest, ledger.runs, ledger.selections, driven=True)

    def counts(self) -> tuple[int, int]:
        """How many of the current stage's sequences have ended, and how many it has."""
        if self.stage == "search":
            trials = {search: self.snapshot.trials_of(search.id) for search in self._searches}
            total = sum(max(search.proposer.budget_after(own), len(own)) for search, own in trials.items())
            return sum(run.state != "running" for own in trials.values() for run in own), total
        planned = self.planned[self.stage]
        return sum(not self._is_open(run) for run in planned), len(planned)

    def advance(self) -> None:
        """Move past every stage that has nothing left to do. This may record the winner."""
        if self.stage == "search" and self._search_is_over():
            self._confirm_finalists()
        if self._has_ended("confirm") and None not in self._finalists:
            self._compare_winners()
        if self._has_ended("confirm"):
            self._begin("replay", self._select())
        if self._has_ended("replay"):
            if (table := self.snapshot.table_scores()) and (failure := table.failure):
                raise StudyError(f"the winner failed in its replay, so there is no mean to export: {failure}")
            self.finished = True

    @property
    def winners_to_compare(self) -> int:
        """At most so many will be confirmed on the common split, beyond what is planned."""
        return 0 if None in self._finalists or len(self._searches) == 1 else len(self._searches)

    def next_run(self, can_start: CanStart, most_waiting: int) -> Run | None:
        """A run that is due and that `can_start`. No trial is proposed while `most_waiting` wait."""
        while (run := self._take(self._waiting, can_start)) is None:
            if self.stage != "search" or len(self._waiting) >= most_waiting or not self._propose():
                break
        return run

    def spare_run(self, can_start: CanStart) -> Run | None:
        """Work for an idle worker: the replay of the file's own values, which needs no winner."""
        useful = self._spare and self.stage != "replay" and self.snapshot.ranked_trials()
        return self._take(self._spare, can_start) if useful else None

    def put_back(self, run: Run) -> None:
        """Make a run whose worker died the next to start."""
        self._waiting.insert(0, run)

    def _take(self, runs: list[Run], can_start: CanStart) -> Run | None:
        run = next(filter(can_start, runs), None)
        if run is None:
            return None
        runs.remove(run)
        self._handed_out.add(run.key)
        stored = self._ledger.runs.get(run.key)
        if stored is None or stored.state != "running":
            self._ledger.record(run.model_copy(update={"started_ms": now_ms()}))
        return self._ledger.runs[run.key]

    def _has_ended(self, stage: Stage) -> bool:
        return self.stage == stage and not any(map(self._is_open, self.planned[stage]))

    def _propose(self) -> bool:
        search = self._next_search()
        if search is None or search.proposer.must_wait(self.snapshot.trials_of(search.id)):
            return False
        run, distributions = search.propose(self.snapshot)
        self._ledger.add_trial(run, distributions)
        self._waiting.append(run)
        return True

    def _next_search(self) -> Search | None:
        snapshot = self.snapshot
        is_hopeless = any(self._is_hopeless(snapshot.trials_of(search.id)) for search in self._searches)
        return None if is_hopeless else next_in_turn(self._searches, snapshot)

    def _search_is_over(self) -> bool:
        is_busy = any(run.state == "running" for run in self.snapshot.stored_trials)
        return not is_busy and self._next_search() is None

    def _is_hopeless(self, trials: Sequence[Run]) -> bool:
        failed = [run for run in trials if run.state == "failed" and run.key not in self._ended_before]
        many = sum(not run.diverged for run in failed) >= HOPELESS_ERRORS or len(failed) >= HOPELESS_FAILURES
        return many and not any(run.state == "complete" for run in trials)

    def _confirm_finalists(self) -> None:
        snapshot, runs = self.snapshot, []
        for search in (None, *(each.id for each in self._searches)):
            _require_a_complete_trial(
                snapshot.trials if search is None else snapshot.trials_of(search), search
            )
        for each in self._searches:
            self._finalists[each.id] = finalists = each.finalists(snapshot.trials_of(each.id))
            runs += confirmation_runs(self._manifest.config, finalists, each.id)
        self._begin("confirm", runs)

    def _compare_winners(self) -> None:
        """Each search has its own split, so their winners' scores so far can't be compared."""
        self._winners = {seed: self._best_finalist(seed) for seed in self._finalists if seed is not None}
        self._finalists[None] = finalists = distinct(self._winners.values())
        self._begin("confirm", confirmation_runs(self._manifest.config, finalists, None))

    def _best_finalist(self, search: SearchId) -> Run:
        snapshot, finalists = self.snapshot, self._finalists[search]
        if confirmed := snapshot.confirmed(finalists, search):
            return confirmed[0]
        reasons = (run.reason for run in snapshot.confirmations(finalists[0], search) if run and run.reason)
        cause = next(reasons, "it ended before its first scoring, so lower train.evaluate_every")
        raise StudyError(
            f"every finalist{_of(search)} failed on a confirmation seed ({cause}). Raise search.finalists."
        )

    def _select(self) -> list[Run]:
        self._best_finalist(None)
        selection = select_winner(self.snapshot, self._finalists[None], self._winners, self._dimensions)
        if selection != self.snapshot.selection:
            self._ledger.select(selection.model_copy(update={"timestamp_ms": now_ms()}))
            log.info("The winner of %s is trial %d.", self._manifest.config.name, selection.winner)
        return replay_runs(selection)

    def _begin(self, stage: Stage, runs: list[Run]) -> None:
        # A run that was left half done under an earlier plan is finished too, so that none stays open.
        begun = [run for run in self._ledger.runs.values() if run.stage == stage and run.state == "running"]
        planned = {run.key: run for run in [*self.planned.get(stage, []), *runs, *begun]}
        self.stage, self.planned[stage] = stage, list(planned.values())
        self._waiting += [
            run for run in planned.values() if run.key not in self._handed_out and self._needs_training(run)
        ]

    def _is_open(self, run: Run) -> bool:
        if run.key in self._handed_out:
            return self._ledger.runs[run.key].state == "running"
        return self._needs_training(run)

    def _needs_training(self, run: Run) -> bool:
        stored = self._ledger.runs.get(run.key)
        if stored is None or stored.state == "running":
            return True
        return self._retry and stored.state == "failed" and not stored.diverged  # divergence would recur


def _of(search: SearchId) -> str:
    return "" if search is None else f" of the search for seed {search}"


def _require_a_complete_trial(trials: Sequence[Run], search: SearchId) -> None:
    """A search without any trial was stopped by another's failures, which is the one to name."""
    if trials and not any(run.state == "complete" for run in trials):
        cause, _ = Counter(run.reason for run in trials if run.state == "failed").most_common(1)[0]
        raise StudyError(
            f"none of the {len(trials)} trials{_of(search)} finished. The commonest cause: {cause}"
        )
