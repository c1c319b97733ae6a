"""How far a running command has come: what its displays are told, and the lines for its log."""

import logging
from collections.abc import Callable
from dataclasses import dataclass

from lode_tune.results.phrases import describe_run, duration
from lode_tune.results.records import Run, Stage

log = logging.getLogger(__name__)

SLOW_TASK_SECONDS = 20  # such a task gets a line of its own


@dataclass(frozen=True)
class StudyProgress:
    stage: Stage  # the earliest that still has work
    done: int  # task sequences of that stage
    total: int
    seconds_left: float | None  # until the whole command ends; None until a task has been timed


@dataclass(frozen=True)
class Update:
    """A run has started, finished a task or ended."""

    study: str
    run: Run
    tasks: int  # in the run's whole sequence
    task_seconds: float | None  # of the task that it has just finished
    progress: StudyProgress
    ended: int  # sequences of all the command's studies
    sequences: int


Listener = Callable[[Update], None]


def log_update(update: Update, several_studies: bool) -> None:
    run, progress = update.run, update.progress
    slow = (update.task_seconds or 0) > SLOW_TASK_SECONDS and run.history
    if run.state == "running" and not slow:
        return
    if run.stage != progress.stage:
        # A test score must not reach the user while the search that it could influence is under way.
        text = f"{run.name}, ahead of the replay: {run.reason or run.state} after task {len(run.history)}"
    elif run.state == "running":
        text = describe_run(run)
    else:
        text = f"{run.stage} {progress.done}/{progress.total}: {describe_run(run)}"
    left = f" (about {duration(progress.seconds_left)} left)" if progress.seconds_left else ""
    log.info("%s%s%s", f"{update.study}: " * several_studies, text, left)
