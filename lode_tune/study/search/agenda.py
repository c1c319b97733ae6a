"""Decides which task sequences a study needs next: its trials, then confirmations, then the replay."""

import logging
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import replace

from lode_tune.config.evidence import SpaceChange
from lode_tune.config.run import RunConfig
from lode_tune.config.space import Dimension
from lode_tune.errors import StudyError
from lode_tune.results.folder import StudyFolder
from lode_tune.results.ledger import Ledger
from lode_tune.results.optuna_storage import parameter_name
from lode_tune.results.records import Manifest, Run, Stage, new_run, now_ms, trial_key
from lode_tune.results.snapshot import StudySnapshot
from lode_tune.study.search.finalists import choose_finalists
from lode_tune.study.search.sampling import Proposer
from lode_tune.study.search.selection import confirmation_runs, replay_runs, select_winner, start_runs
from lode_tune.study.search.widening import widened

log = logging.getLogger(__name__)

# With no trial complete, a study stops after this many failures. A wide range may well diverge at first.
HOPELESS_ERRORS = 3
HOPELESS_FAILURES = 10

CanStart = Callable[[Run], bool]
Check = Callable[[RunConfig], object]  # raises ValueError for a config that the method refuses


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
        self._check, space = check, self.snapshot.space
        self.proposer = self._proposer([replace(each, domain=space[each.path]) for each in dimensions])
        self._finalists: list[Run] = []
        self.stage: Stage = "search"
        self.finished = False
        self.planned: dict[Stage, list[Run]] = {}  # the later stages, once their runs are known
        trials = self.snapshot.trials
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
            trials = self.snapshot.trials
            budget = self.proposer.budget_after(trials)
            return sum(run.state != "running" for run in trials), max(budget, len(trials))
        planned = self.planned[self.stage]
        return sum(not self._is_open(run) for run in planned), len(planned)

    def advance(self) -> None:
        """Move past every stage that has nothing left to do. This may record the winner."""
        if self.stage == "search" and self._search_is_over():
            self._require_a_complete_trial()
            count = self._manifest.config.search.finalists
            trials = self.proposer.as_run(self.snapshot.trials)
            self._finalists = choose_finalists(trials, self.proposer.dimensions, count)
            self._begin("confirm", confirmation_runs(self.snapshot, self._finalists))
        if self.stage == "confirm" and not any(map(self._is_open, self.planned["confirm"])):
            self._require_a_confirmed_finalist()
            self._begin("replay", self._select())
        if self.stage == "replay" and not any(map(self._is_open, self.planned["replay"])):
            if failure := self.snapshot.arms()["tuned"].failure:
                raise StudyError(f"the winner failed in its replay, so there is no mean to export: {failure}")
            self.finished = True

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

    def _propose(self) -> bool:
        trials = self.snapshot.trials
        if (
            len(trials) >= self.proposer.budget_after(trials)
            or self._is_hopeless(trials)
            or self.proposer.must_wait(trials)
        ):
            return False
        number, seed = len(trials), self._manifest.config.search.training_seed
        changes = self._widen(self.proposer.as_run(trials))
        run = new_run(
            trial_key(number), "search", f"trial {number}", number, seed, self.proposer.propose(trials)
        )
        run = run.model_copy(update={"space_changes": changes})
        all_changes = [*self.snapshot.space_changes, *changes]
        self._ledger.add_trial(
            run, {parameter_name(path, all_changes): self.proposer.distributions[path] for path in run.values}
        )
        self._waiting.append(run)
        return True

    def _proposer(self, dimensions: Sequence[Dimension]) -> Proposer:
        return Proposer(self._manifest, dimensions, [each.values for each in self._manifest.start_from])

    def _widen(self, trials: Sequence[Run]) -> list[SpaceChange]:
        before = {each.path: each for each in self.proposer.dimensions}
        wider = {
            each.path: each
            for each in widened(list(before.values()), trials, self._manifest.config, self._check)
        }
        if wider:
            self.proposer = self._proposer(list((before | wider).values()))
        return [
            SpaceChange(
                trial=len(trials), path=path, before=before[path].domain, after=each.domain, automatic=True
            )
            for path, each in wider.items()
        ]

    def _search_is_over(self) -> bool:
        trials = self.snapshot.trials
        no_more = len(trials) >= self.proposer.budget_after(trials) or self._is_hopeless(trials)
        return no_more and all(run.state != "running" for run in trials)

    def _is_hopeless(self, trials: Sequence[Run]) -> bool:
        failed = [run for run in trials if run.state == "failed" and run.key not in self._ended_before]
        many = sum(not run.diverged for run in failed) >= HOPELESS_ERRORS or len(failed) >= HOPELESS_FAILURES
        return many and not any(run.state == "complete" for run in trials)

    def _require_a_complete_trial(self) -> None:
        trials = self.snapshot.trials
        if not any(run.state == "complete" for run in trials):
            cause, _ = Counter(run.reason for run in trials if run.state == "failed").most_common(1)[0]
            raise StudyError(f"none of the {len(trials)} trials finished. The commonest cause: {cause}")

    def _require_a_confirmed_finalist(self) -> None:
        if not self.snapshot.confirmed(self._finalists):
            cause = next(filter(None, (self._ledger.runs[run.key].reason for run in self.planned["confirm"])))
            raise StudyError(
                f"every finalist failed on a confirmation seed ({cause}). Raise search.finalists."
            )

    def _select(self) -> list[Run]:
        selection = select_winner(self.snapshot, self._finalists)
        if selection != self.snapshot.selection:
            self._ledger.select(selection.model_copy(update={"timestamp_ms": now_ms()}))
            log.info("The winner of %s is trial %d.", self._manifest.config.name, selection.winner)
        return replay_runs(selection.arms, selection.seeds)

    def _begin(self, stage: Stage, runs: list[Run]) -> None:
        # A run that was left half done under an earlier plan is finished too, so that none stays open.
        begun = [run for run in self._ledger.runs.values() if run.stage == stage and run.state == "running"]
        self.stage, self.planned[stage] = stage, list({run.key: run for run in [*runs, *begun]}.values())
        self._waiting += [
            run
            for run in self.planned[stage]
            if run.key not in self._handed_out and self._needs_training(run)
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
