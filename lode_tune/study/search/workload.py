"""How much training a study needs, and how long the rest of it will take."""

from collections import Counter, defaultdict, deque
from collections.abc import Collection, Sequence
from dataclasses import replace
from statistics import median
from typing import NamedTuple

from lode_tune.config.space import Dimension, distinct_configs
from lode_tune.config.study_file import CONFIRMATION_SEEDS, StudyConfig
from lode_tune.results.records import Run, Stage
from lode_tune.study.search.first_tasks import MAX_FIRST_TASKS, acts_first, distinct_first_tasks
from lode_tune.study.search.sampling import trial_budget
from lode_tune.study.search.stages import Stages

# The pace of each task is the median of its latest timings.
TIMINGS_KEPT = 25

TrialTask = tuple[int | None, int]  # a trial's number, if it is known yet, and a place in the sequence


class Workload(NamedTuple):
    sequences: int
    first_tasks: int  # that are trained; the other sequences share these


def expected_workload(
    config: StudyConfig, dimensions: Sequence[Dimension], later: Collection[str]
) -> dict[Stage, Workload]:
    """For each stage, supposing that no trial fails, and that no two winners or arms have equal values."""
    search, replay, distinct = config.search, config.replay, distinct_first_tasks(config, dimensions, later)
    trials, searches, seeds = trial_budget(config, dimensions), len(config.searches), len(replay.seeds)
    finalists = min(search.finalists, trials)
    winners = int(min(searches, distinct_configs(dimensions)))
    confirmed, compared = finalists * (finalists > 1), winners * (winners > 1)
    has_lode = config.lode is not None or any(path.startswith("lode.") for path in search.space)
    own_settings = min(replay.top, winners if config.is_repeated else finalists)
    own_settings += "start" in replay.against and trials > 1
    others = searches - 1  # the other searches' winners, each on one seed
    arms = own_settings + ("coupled" in replay.against and has_lode) + sum(map(len, replay.vary.values()))
    varied = sum(len(values) for path, values in replay.vary.items() if acts_first(path, config, later))

    def first_tasks(configs: int) -> int:
        return int(min(configs, distinct)) if distinct <= MAX_FIRST_TASKS else configs

    return {
        "search": Workload(searches * trials, searches * first_tasks(trials)),
        "confirm": Workload(
            CONFIRMATION_SEEDS * (searches * confirmed + compared),
            CONFIRMATION_SEEDS * (searches * first_tasks(confirmed) + first_tasks(compared)),
        ),
        "replay": Workload(
            seeds * arms + others, seeds * (first_tasks(own_settings) + varied) + others * (distinct > 1)
        ),
    }


class RemainingWork:
    """Counts a study's untrained tasks, and times the trained ones. It supposes that no trial is pruned."""

    def __init__(self, stages: Stages) -> None:
        self._stages = stages
        manifest, space = stages.manifest, stages.agenda.snapshot.space
        dimensions = [replace(each, domain=space[each.path]) for each in stages.dimensions]
        self._expected = expected_workload(manifest.config, dimensions, manifest.second_task_fields)
        self._timings: dict[int, deque[float]] = defaultdict(lambda: deque(maxlen=TIMINGS_KEPT))
        self._trial_timings: dict[TrialTask, float] = {}
        self.recount()

    def note_task(self, run: Run, seconds: float) -> None:
        """A shared first task takes no time, so it says nothing of the pace."""
        if run.history and not run.history[-1].shared:
            self._timings[len(run.history) - 1].append(seconds)
            self._trial_timings[self._nearest_trial(run), len(run.history) - 1] = seconds

    def recount(self) -> None:
        self.sequences = self.ended = 0
        self._tasks_left: Counter[TrialTask] = Counter()
        self._rests: set[tuple[int | None, range]] = set()
        for stage in self._expected:
            workload, known = self._workload(stage)
            ended = sum(run.state != "running" for run in known)
            left: list[TrialTask] = [
                (self._nearest_trial(run), len(run.history)) for run in known if run.state == "running"
            ]
            left += [(None, 0)] * max(0, workload.sequences - len(known))
            self.sequences, self.ended = self.sequences + ended + len(left), self.ended + ended
            tasks = self._stages.manifest.tasks_in(stage)
            trained = sum(not run.history[0].shared for run in known if run.history)
            firsts = [(trial, 0) for trial, done in left if not done]
            if tasks > 1:
                del firsts[max(0, workload.first_tasks - trained) :]
            self._tasks_left.update(firsts)
            self._tasks_left.update((trial, task) for trial, done in left for task in range(done or 1, tasks))
            self._rests |= {(trial, range(max(done, not firsts), tasks)) for trial, done in left}

    def pace(self) -> float | None:
        """The seconds that a typical task takes. None until one has been timed."""
        return median(map(median, self._timings.values())) if self._timings else None

    def seconds(self, usual_pace: float) -> tuple[float, float]:
        """The work left on one worker, and in the longest sequence, which more workers can't shorten."""
        pace = self.pace() or usual_pace
        usual = {task: median(timings) for task, timings in self._timings.items()}

        def expected(trial: int | None, task: int) -> float:
            return self._trial_timings.get((trial, task), usual.get(task, pace))

        whole = sum(count * expected(*which) for which, count in self._tasks_left.items())
        rests = (sum(expected(trial, task) for task in tasks) for trial, tasks in self._rests)
        return whole, max(rests, default=0.0)

    def _nearest_trial(self, run: Run) -> int:
        """Searched values can multiply a task's cost, so a run is timed by the trial that it is most like."""
        if run.trial is not None:
            return run.trial
        selections = self._stages.ledger.selections
        # An arm without a trial is the winner with a change, or the file's own values, which are tried first.
        return selections[-1].winner if selections and run.values else 0

    def _workload(self, stage: Stage) -> tuple[Workload, list[Run]]:
        """The stage's size, and those of its runs that are known, begun or not."""
        stages, runs = self._stages, self._stages.ledger.runs
        if (planned := stages.agenda.planned.get(stage)) is not None:
            more = CONFIRMATION_SEEDS * stages.agenda.winners_to_compare * (stage == "confirm")
            workload = Workload(len(planned) + more, len(set(map(stages.first_tasks.key, planned))) + more)
            return workload, [runs.get(run.key, run) for run in planned]
        if stage == "search":
            return self._expected[stage], stages.agenda.snapshot.trials
        # Of an earlier winner's confirmations and replay, only the file's own values are sure to count.
        return self._expected[stage], [run for run in runs.values() if run.stage == stage and not run.values]
