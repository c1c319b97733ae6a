"""The phrases that the terminal, MLflow and the report share."""

from collections.abc import Mapping
from typing import Any

from lode_tune.config.export import ArmScores, Comparison
from lode_tune.study.records import Run


def describe_values(values: Mapping[str, Any]) -> str:
    return ", ".join(f"{path.rpartition('.')[2]}={value}" for path, value in values.items())


def describe_run(run: Run) -> str:
    split = "test" if run.stage == "replay" else "validation"
    if run.state == "failed":
        result = f"failed: {run.reason}"
    elif run.state == "complete":
        result = f"{split} accuracy {run.score:.2f}"
    else:
        result = f"{run.state} after task {len(run.history)}, at {run.history[-1].accuracy:.2f}"
    values = f" ({describe_values(run.values)})" if run.stage == "search" and run.values else ""
    return f"{run.name}{values}: {result}"


def mean_and_deviation(arm: ArmScores) -> str:
    if arm.mean is None:
        return "failed" if arm.failure else "running"
    return f"{arm.mean:.2f}" + ("" if arm.std is None else f" ± {arm.std:.2f}")


def difference_and_interval(comparison: Comparison) -> str:
    interval = "one seed" if comparison.interval is None else "{:+.2f}, {:+.2f}".format(*comparison.interval)
    return f"{comparison.difference:+.2f} [{interval}]"


def arm_label(name: str) -> str:
    return "coupled (ablation)" if name == "coupled" else name
