"""A study's records as pandas frames."""

import pandas as pd

from lode_tune.report.tables.reported_metrics import METRICS, final_metrics
from lode_tune.report.tables.table import inert
from lode_tune.results.records import Run
from lode_tune.results.snapshot import StudySnapshot

# Programs may rely on these columns' places, so any other metric goes last.
FIRST_METRICS = ["task_aware_accuracy", "forgetting", "backward_transfer"]
LATER_METRICS = [metric.name for metric in METRICS if metric.name not in ("accuracy", *FIRST_METRICS)]


def training_seconds(run: Run) -> float:
    """A task that was taken over from another run cost this one nothing."""
    return sum(result.train_seconds for result in run.history if not result.shared)


def trials_frame(snapshot: StudySnapshot) -> pd.DataFrame:
    rows = [
        {
            **final_metrics(run),
            **run.values,
            "number": run.trial,
            "state": run.state,
            "validation_accuracy": run.score,
            "tasks_done": len(run.history),
            "steps": run.steps_run,
            "train_seconds": training_seconds(run),
            "reason": run.reason,
            "search": run.search,
        }
        for run in snapshot.trials
    ]
    searched = list(snapshot.space)
    costs = ["tasks_done", "steps", "train_seconds", "reason"]
    return pd.DataFrame(
        rows,
        columns=[
            "number",
            "state",
            "validation_accuracy",
            *searched,
            *FIRST_METRICS,
            *costs,
            "accuracy",
            *LATER_METRICS,
            *(["search"] if snapshot.is_repeated else []),
        ],
    )


def replay_frame(snapshot: StudySnapshot) -> pd.DataFrame:
    rows = [
        {**final_metrics(run), "arm": arm, "seed": run.seed, "state": run.state}
        for arm, runs in snapshot.arm_runs().items()
        for run in runs
        if run is not None
    ]
    return pd.DataFrame(rows, columns=["arm", "seed", "state", "accuracy", *FIRST_METRICS, *LATER_METRICS])


def accuracies_frame(snapshot: StudySnapshot) -> pd.DataFrame:
    """One row for each entry of each accuracy matrix. Tasks are numbered from 1."""
    labelled = [(run, None) for run in snapshot.runs.values() if run.stage != "replay"]
    replayed = [(run, arm) for arm, runs in snapshot.arm_runs().items() for run in runs if run is not None]
    rows = [
        (run.stage, run.trial, arm, run.seed, len(result.accuracies), task, accuracy, result.pooled)
        for run, arm in [*labelled, *replayed]
        for result in run.history
        for task, accuracy in enumerate(result.accuracies, 1)
    ]
    columns = ["stage", "trial", "arm", "seed", "after_task", "task", "accuracy", "pooled_accuracy"]
    frame = pd.DataFrame(rows, columns=columns)
    return frame.astype({"trial": "Int64", "arm": "string", "pooled_accuracy": float})


def to_csv(frame: pd.DataFrame) -> str:
    return str(frame.astype(object).map(inert).rename(columns=inert).to_csv(index=False))
