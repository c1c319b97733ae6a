"""The name, tags, params and metrics under which one task sequence appears in MLflow."""

from pathlib import Path
from typing import Any, NamedTuple

from lode_tune.config.run import RunConfig, flattened
from lode_tune.metrics import summarise
from lode_tune.results.phrases import describe_values
from lode_tune.results.records import WINNERS, Manifest, Run, Selection

NAME = "mlflow.runName"
MAX_NAME_LENGTH = 240


class Measurement(NamedTuple):
    name: str
    value: float
    timestamp_ms: int
    step: int


def role_tags(run: Run, selection: Selection | None) -> dict[str, str]:
    """The run's name, and its part in `selection`: whether a trial won, and which arms a replay serves."""
    if run.stage == "search":
        values = f": {describe_values(run.values)}" if run.values else ""
        mark = selection.standing_of(run) if selection else ""
        # The mark is in the name as well, because a saved view loses its columns on a reload.
        name = f"{run.name}{f' ({mark})' if mark else ''}{values}"
        return {NAME: name[:MAX_NAME_LENGTH], "won": str(bool(mark)).lower()}
    if run.stage == "confirm":
        return {NAME: f"confirm {run.name}"}
    arms = [run.arm or "tuned"]
    if selection is not None:
        arms = [name for name, keys in selection.keys_by_arm().items() if run.key in keys]
        arms.sort(key=WINNERS.__eq__)  # a run that both share must be found as `tuned`
    if not arms:
        # It loses its arm as well, so that a search for `tuned` can't mix in an earlier winner.
        name = f"superseded replay ({run.name})"
        return {NAME: name, "arm": "superseded", "arms": "superseded", "superseded": "true"}
    name = f"replay {' = '.join(arms)}, seed {run.seed}"
    return {NAME: name, "arm": arms[0], "arms": ", ".join(arms), "superseded": "false"}


def state_tags(run: Run) -> dict[str, str]:
    tags = {
        "stage": run.stage,
        "state": run.state,
        "trial": run.trial,
        "search": run.search,
        "reason": run.reason,
    }
    return {name: str(value) for name, value in tags.items() if value is not None}


def numerics_tags(manifest: Manifest) -> dict[str, str]:
    """Runs that differ in these were not trained and scored in the same way."""
    return {"numerics.core": str(manifest.numerics.core), "numerics.method": str(manifest.numerics.method)}


def params(config: RunConfig) -> dict[str, Any]:
    """Files go by their names alone, because a param can't change when a workspace moves."""
    values = {path: value for path, value in flattened(config.meaning()).items() if value is not None}
    files = values.keys() & {"data.source", "data.train_list", "data.test_list", *config.references()}
    values |= {path: Path(values[path]).name for path in files}
    values.pop("data.root", None)
    return {**values, "loss": "coupled" if config.lode is None else "lode"}


def measurements(run: Run, logged: int) -> list[Measurement]:
    """The metrics of the tasks after the first `logged`, with the number of tasks learned as the step.

    The timestamps are the ledger's, so MLflow merges a measurement that it is sent twice.
    """
    found = []
    for tasks in range(logged + 1, len(run.history) + 1):
        result = run.history[tasks - 1]
        values = summarise(run.history[:tasks])
        values |= {f"task_{task}_accuracy": accuracy for task, accuracy in enumerate(result.accuracies, 1)}
        if tasks == len(run.history) and run.score is not None:
            values["test_accuracy" if run.stage == "replay" else "validation_accuracy"] = run.score
        step = len(result.accuracies)
        found += [Measurement(name, value, result.timestamp_ms, step) for name, value in values.items()]
    return found
