"""The real queue and ledgers, with simulated workers on a simulated clock."""

import heapq
import itertools
from contextlib import ExitStack, closing
from dataclasses import dataclass, field

from lode_tune.results.folder import StudyFolder
from lode_tune.results.ledger import Ledger
from lode_tune.study.preparation import prepare
from lode_tune.study.search.job_queue import JobQueue
from lode_tune.study.search.jobs import Outcome
from lode_tune.study.search.stages import Stages
from tests.studies import manifest_for, outcome_with, task_result


@dataclass
class Simulation:
    now: float = 0
    busy: float = 0
    updates: list = field(default_factory=list)  # each with the time at which it came
    errors: dict = field(default_factory=dict)
    snapshots: dict = field(default_factory=dict)
    first_tasks: list = field(default_factory=list)  # the key of each one that was trained


def simulate(file, workspace, workers, rows_of, seconds_of=lambda job: 1, overrides=()):
    """`rows_of(job)` is a run's accuracy matrix, or None if it fails. Each task takes `seconds_of(job)`."""
    found, order, events = Simulation(), itertools.count(), []

    def start_task(job, history):
        shared = not history and (job.study, job.first_task) in stored
        seconds = 0 if shared else seconds_of(job)
        found.busy += seconds
        found.first_tasks += [job.first_task] * (not history and not shared)
        heapq.heappush(events, (found.now + seconds, next(order), job, history, shared))

    with ExitStack() as stack:
        studies, stored = {}, set()
        for prepared in prepare(file, overrides).values():
            folder = StudyFolder(workspace / prepared.name)
            stack.enter_context(folder.locked())
            manifest = manifest_for(prepared, folder)
            ledger = stack.enter_context(closing(Ledger(folder, manifest)))
            studies[prepared.name] = Stages(folder, manifest, ledger, prepared.dimensions, prepared.check)
        queue = JobQueue(
            studies,
            lambda update: found.updates.append((found.now, update)),
            found.errors.__setitem__,
            lambda: found.now,
        )
        queue.workers = workers
        queue.start()
        while queue.open:
            while len(events) < workers and (job := queue.next_job(list(studies))):
                start_task(job, [])
            found.now, _, job, history, shared = heapq.heappop(events)
            if (rows := rows_of(job)) is None:
                queue.report(job, Outcome(failure="diverged", diverged=True))
                continue
            history = [
                *history,
                task_result(rows[len(history)], shared).model_copy(update={"train_seconds": seconds_of(job)}),
            ]
            stored |= {(job.study, job.first_task)} if job.first_task else set()
            if queue.report(job, outcome_with(history)):
                start_task(job, history)
        found.snapshots = {name: stages.agenda.snapshot for name, stages in studies.items()}
    return found
