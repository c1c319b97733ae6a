"""One study as a source of jobs: it hands out the agenda's runs, and takes their results back."""

import shutil
from collections.abc import Sequence

from lode_tune.config.space import Dimension
from lode_tune.results.folder import StudyFolder
from lode_tune.results.ledger import Ledger
from lode_tune.results.records import Manifest, Run
from lode_tune.study.search.agenda import Agenda
from lode_tune.study.search.first_tasks import FirstTasks
from lode_tune.study.search.jobs import Job, Outcome
from lode_tune.study.search.recording import Recorder
from lode_tune.study.search.searches import Check

# Trials that wait for another's first task are proposed only in the hope that a later one needn't wait.
MOST_WAITING_TRIALS = 8


class Stages:
    def __init__(
        self,
        folder: StudyFolder,
        manifest: Manifest,
        ledger: Ledger,
        dimensions: Sequence[Dimension],
        check: Check,
        retry: bool = False,
    ) -> None:
        self.folder, self.manifest, self.ledger = folder, manifest, ledger
        self.dimensions = dimensions
        self.agenda = Agenda(folder, manifest, ledger, dimensions, check, retry)
        self.first_tasks = FirstTasks(manifest, dimensions)
        self._recorder = Recorder(folder, manifest, ledger)

    def advance(self) -> None:
        """Call it at the start, and whenever a run has ended. It raises if the study can't go on."""
        self.agenda.advance()
        if self.agenda.finished:
            shutil.rmtree(self.folder.checkpoints, ignore_errors=True)

    def next_job(self) -> Job | None:
        """None while running jobs must get further first, and when the study is finished."""
        most_waiting = int(min(MOST_WAITING_TRIALS, self.first_tasks.distinct)) * len(
            self.manifest.config.searches
        )
        return self._job(self.agenda.next_run(self.first_tasks.can_start, most_waiting))

    def spare_job(self) -> Job | None:
        """A job of a later stage that can be done already."""
        return self._job(self.agenda.spare_run(self.first_tasks.can_start))

    def report(self, key: str, outcome: Outcome) -> Run:
        run = self._recorder.record(key, outcome)
        self.first_tasks.release(run)
        return run

    def report_death(self, key: str, cause: str) -> Run:
        run = self._recorder.record_death(key, cause)
        self.first_tasks.release(run)
        if run.state == "running":
            self.agenda.put_back(run)
        return run

    def _job(self, run: Run | None) -> Job | None:
        if run is None:
            return None
        config, final = self.manifest.config.of_search(run.search), run.stage == "replay"
        data = config.data if final else config.search.protocol.transfer or config.data
        first_task = self.first_tasks.shared_key(run, self.agenda.planned.get("replay"))
        self.first_tasks.claim(run, first_task)
        return Job(
            study=config.name,
            key=run.key,
            config=config.run_config().with_values(run.values),
            seed=run.seed,
            final=final,
            search=run.search,
            order=run.seed if data.per_seed_fields else None,
            tasks_done=len(run.history),
            first_task=first_task,
            keep_predictor=final and run.seed == config.replay.seeds[0],
        )
