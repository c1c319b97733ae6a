"""One queue for all the studies of a command, so that no worker waits while any study has work."""

import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from statistics import fmean

from lode_tune.errors import StudyError
from lode_tune.results.progress import Listener, StudyProgress, Update
from lode_tune.results.records import Run
from lode_tune.study.search.jobs import Job, Outcome
from lode_tune.study.search.stages import Stages
from lode_tune.study.search.workload import RemainingWork

# Studies take their turns in order, but a replay goes after the next study's search. Nothing waits for a
# replay, so it is left over to fill the workers while that search waits for its last trials.
REPLAY_PLACES_LATER = 1.5

OnEnd = Callable[[str, Exception | None], None]  # a study's name, and what stopped it if it failed


class JobQueue:
    def __init__(
        self,
        studies: Mapping[str, Stages],
        listener: Listener,
        on_end: OnEnd,
        clock: Callable[[], float] = time.monotonic,
    ) -> None:
        """`studies` is by name. One that fails is dropped, and the others go on."""
        self._studies, self._listener, self._on_end, self._clock = studies, listener, on_end, clock
        self.open = list(studies)
        self.workers = 1
        self._work = {name: RemainingWork(stages) for name, stages in studies.items()}
        self._task_started: dict[tuple[str, str], float] = {}

    def start(self) -> None:
        """End the studies that have nothing left to train."""
        for name in self._studies:
            with self._guarded(name):
                self._advance(name, None)

    def next_job(self, pool: list[str]) -> Job | None:
        """The most urgent job of the studies in `pool`, if there is one."""
        turns = sorted((name for name in self.open if name in pool), key=self._place)
        for take in (Stages.next_job, Stages.spare_job):
            for name in turns:
                with self._guarded(name):
                    if name in self.open and (job := take(self._studies[name])):
                        self._task_started[name, job.key] = self._clock()
                        self._tell(name, self._studies[name].ledger.runs[job.key], None)
                        return job
        return None

    def report(self, job: Job, outcome: Outcome) -> bool:
        """Record a task's result. Returns whether the job should go on to its next task."""
        name, now = job.study, self._clock()
        seconds, self._task_started[name, job.key] = now - self._task_started[name, job.key], now
        with self._guarded(name):
            if name in self.open:
                if outcome.fatal is not None:
                    raise StudyError(outcome.fatal)
                run = self._studies[name].report(job.key, outcome)
                if run.state != "failed":
                    # A job's first report also covers the start of its worker, which later ones won't need.
                    is_first = len(outcome.history) == job.tasks_done + 1
                    self._work[name].note_task(
                        run, outcome.history[-1].train_seconds if is_first else seconds
                    )
                self._advance(name, run, seconds)
                return run.state == "running"
        return False

    def report_death(self, job: Job, cause: str) -> None:
        with self._guarded(job.study):
            if job.study in self.open:
                self._advance(job.study, self._studies[job.study].report_death(job.key, cause))

    def progress(self, name: str) -> StudyProgress:
        agenda = self._studies[name].agenda
        return StudyProgress(agenda.stage, *agenda.counts(), self._seconds_left())

    def _place(self, name: str) -> float:
        return self.open.index(name) + REPLAY_PLACES_LATER * (self._studies[name].agenda.stage == "replay")

    def _advance(self, name: str, run: Run | None, seconds: float | None = None) -> None:
        if run is not None:
            self._work[name].recount()
            self._tell(name, run, seconds)
        if run is None or run.state != "running":
            self._studies[name].advance()
            self._work[name].recount()
            if self._studies[name].agenda.finished:
                self._end(name, None)

    def _tell(self, name: str, run: Run, seconds: float | None) -> None:
        work = self._work.values()
        self._listener(
            Update(
                study=name,
                run=run,
                tasks=self._studies[name].manifest.tasks_in(run.stage),
                task_seconds=seconds,
                progress=self.progress(name),
                ended=sum(each.ended for each in work),
                sequences=sum(each.sequences for each in work),
            )
        )

    def _seconds_left(self) -> float | None:
        """A study that hasn't started is taken to be as fast as the mean of the others."""
        paces = [pace for work in self._work.values() if (pace := work.pace()) is not None]
        if not paces:
            return None
        left = [self._work[name].seconds(fmean(paces)) for name in self.open]
        return max([sum(whole for whole, _ in left) / self.workers, *(longest for _, longest in left)])

    def _end(self, name: str, error: Exception | None) -> None:
        self.open.remove(name)
        self._on_end(name, error)

    @contextmanager
    def _guarded(self, name: str) -> Iterator[None]:
        try:
            yield
        except StudyError as error:
            self._end(name, error)
