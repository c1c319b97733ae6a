"""How much training a study needs, and how long the rest of it will take."""

from collections import defaultdict, deque
from collections.abc import Collection, Sequence
from statistics import median
from typing import NamedTuple

from lode_tune.config.space import Dimension
from lode_tune.config.study_file import CONFIRMATION_SEEDS, StudyConfig
from lode_tune.results.records import Run, Stage
from lode_tune.study.search.first_tasks import MAX_FIRST_TASKS, distinct_first_tasks
from lode_tune.study.search.stages import Stages

# The pace of each task is the median of its latest timings.
TIMINGS_KEPT = 25


class Workload(NamedTuple):
    sequences: int
    first_tasks: int  # that are trained; the other sequences share these


def expected_workload(
    config: StudyConfig, dimensions: Sequence[Dimension], trials: int, later: Collection[str]
) -> dict[Stage, Workload]:
    """For each stage, supposing that no trial fails and that the winner isn't the file's own values."""
    search, replay, distinct = config.search, config.replay, distinct_first_tasks(config, dimensions, later)
    finalists = min(search.finalists, trials)
    confirmed, top = finalists * (finalists > 1), min(replay.top, finalists)
    has_lode = config.lode is not None or any(path.startswith("lode.") for path in search.space)
    own_settings = top + ("start" in replay.against and trials > 1)
    arms = own_settings + ("coupled" in replay.against and has_lode)

    def first_tasks(configs: int) -> int:
        return int(min(configs, distinct)) if distinct <= MAX_FIRST_TASKS else configs

    return {
        "search": Workload(trials, first_tasks(trials)),
        "confirm": Workload(CONFIRMATION_SEEDS * confirmed, CONFIRMATION_SEEDS * first_tasks(confirmed)),
        "replay": Workload(len(replay.seeds) * arms, len(replay.seeds) * first_tasks(own_settings)),
    }


class RemainingWork:
    """Counts a study's untrained tasks, and times the trained ones. It supposes that no trial is pruned."""

    def __init__(self, stages: Stages) -> None:
        self._stages = stages
        manifest, proposer = stages.manifest, stages.agenda.proposer
        self._expected = expected_workload(
            manifest.config, proposer.dimensions, proposer.budget, manifest.second_task_fields
        )
        self._timings: dict[int, deque[float]] = defaultdict(lambda: deque(maxlen=TIMINGS_KEPT))
        self.recount()

    def note_task(self, run: Run, seconds: float) -> None:
        """A shared first task takes no time, so it says nothing of the pace."""
        if run.history and not run.history[-1].shared:
            self._timings[len(run.history) - 1].append(seconds)

    def recount(self) -> None:
        self.sequences = self.ended = 0
        self._tasks_left: dict[int, int] = defaultdict(int)  # by their place in the sequence
        self._longest_rest = range(0)
        for stage in self._expected:
            workload, stored = self._workload(stage)
            ended = sum(run.state != "running" for run in stored)
            done = [len(run.history) for run in stored if run.state == "running"]
            done += [0] * max(0, workload.sequences - len(stored))
            self.sequences, self.ended = self.sequences + ended + len(done), self.ended + ended
            tasks = self._stages.manifest.tasks_in(stage)
            trained = sum(not run.history[0].shared for run in stored if run.history)
            firsts = min(done.count(0), max(0, workload.first_tasks - trained)) if tasks > 1 else len(done)
            self._tasks_left[0] += firsts
            for task in range(1, tasks):
                self._tasks_left[task] += sum(count <= task for count in done)
            rest = range(max(min(done, default=tasks), firsts == 0), tasks)
            self._longest_rest = max(self._longest_rest, rest, key=len)

    def pace(self) -> float | None:
        """The seconds that a typical task takes. None until one has been timed."""
        return median(map(median, self._timings.values())) if self._timings else None

    def seconds(self, usual_pace: float) -> tuple[float, float]:
        """The work left on one worker, and in the longest sequence, which more workers can't shorten."""
        pace = self.pace() or usual_pace
        each = {task: median(self._timings.get(task) or [pace]) for task in self._tasks_left}
        whole = sum(count * each[task] for task, count in self._tasks_left.items())
        return whole, sum(each[task] for task in self._longest_rest)

    def _workload(self, stage: Stage) -> tuple[Workload, list[Run]]:
        """The stage's size, and those of its runs that the ledger has."""
        stages, runs = self._stages, self._stages.ledger.runs
        if (planned := stages.agenda.planned.get(stage)) is not None:
            workload = Workload(len(planned), len(set(map(stages.first_tasks.key, planned))))
            return workload, [runs[run.key] for run in planned if run.key in runs]
        # Of an earlier winner's confirmations and replay, only the file's own values are sure to count.
        counted = [
            run for run in runs.values() if run.stage == stage and (stage == "search" or not run.values)
        ]
        return self._expected[stage], counted
