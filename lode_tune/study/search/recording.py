"""Writes what the workers report into the ledger, and ends a run that is complete, failed or pruned."""

import logging
from collections import Counter
from typing import Any

from lode_tune.results.checkpoints import checkpoint_file
from lode_tune.results.folder import StudyFolder
from lode_tune.results.ledger import Ledger
from lode_tune.results.records import Manifest, Run, now_ms
from lode_tune.study.search.jobs import Outcome
from lode_tune.study.search.pruning import should_prune

log = logging.getLogger(__name__)


class Recorder:
    def __init__(self, folder: StudyFolder, manifest: Manifest, ledger: Ledger) -> None:
        self._folder, self._manifest, self._ledger = folder, manifest, ledger
        self._deaths: Counter[str] = Counter()  # in each run's current task
        self._said: set[str] = set()

    def record(self, key: str, outcome: Outcome) -> Run:
        """Returns the run as it now stands."""
        run = self._ledger.runs[key]
        for note in outcome.notes:
            if note not in self._said:  # a warning about a method would otherwise come from every run
                self._said.add(note)
                log.warning("%s, %s: %s", self._manifest.config.name, run.name, note)
        if outcome.failure is not None:
            return self._end(run, state="failed", reason=outcome.failure, diverged=outcome.diverged)
        self._deaths.pop(key, None)
        if len(outcome.history) <= len(run.history):
            return run  # it is catching up after a lost checkpoint
        objective = self._manifest.config.search.objective
        is_whole = len(outcome.history) == self._manifest.tasks_in(run.stage)
        # Only verdicts need each image's hits.
        hits = outcome.history[-1].hits.get(objective) if is_whole and run.stage == "replay" else None
        run = run.model_copy(
            update={
                "history": [result.model_copy(update={"hits": {}}) for result in outcome.history],
                "hits": hits,
                "environment": outcome.environment,
                "objective": objective,
            }
        )
        if is_whole:
            return self._end(run, state="complete")
        if should_prune(run, self._ledger.runs.values(), self._manifest.config.search):
            return self._end(run, state="pruned")
        self._ledger.record(run)
        return run

    def record_death(self, key: str, cause: str) -> Run:
        """Returns the run, which is still `running` if it is to be tried again."""
        run, tries = self._ledger.runs[key], self._manifest.config.resources.tries
        self._deaths[key] += 1
        if self._deaths[key] >= tries:
            return self._end(
                run, state="failed", reason=f"its worker died {tries} time(s) in one task: {cause}"
            )
        name = f"{self._manifest.config.name}, {run.name}"
        log.warning("%s lost its worker, and carries on from its last finished task: %s", name, cause)
        return run

    def _end(self, run: Run, **ending: Any) -> Run:
        run = run.model_copy(update={**ending, "ended_ms": now_ms()})
        self._ledger.record(run)
        checkpoint_file(self._folder.checkpoints, run.key).unlink(missing_ok=True)
        return run
