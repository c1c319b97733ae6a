"""The accuracy matrix and what is derived from it. Accuracies are percentages."""

from collections.abc import Callable, Sequence
from itertools import zip_longest
from statistics import fmean, harmonic_mean

from pydantic import BaseModel, ConfigDict


class TaskResult(BaseModel):
    """What one task's training cost, and how the learner scored after it."""

    model_config = ConfigDict(frozen=True)

    accuracies: list[float]  # on each task so far
    task_aware: list[float]  # the same, with the arg max taken within the task
    within_new_loss: float | None  # LODE's two terms, unweighted, over the task's examples
    new_old_loss: float | None
    steps: int
    train_seconds: float
    warmup_seconds: float
    timestamp_ms: int
    shared: bool = False  # another run trained this task
    pooled: float | None = None  # over all the images of the tasks so far
    batches: int = 0
    anytime: list[
        tuple[int, float]
    ] = []  # the batches since the sequence began, and the pooled accuracy then
    boundary_seconds: float = 0.0  # the part of `train_seconds` before the first step and after the last
    class_hits: list[tuple[int, int]] = []  # each class's hits and images, where a search is judged by them
    hits: dict[str, str] = {}  # in the latest result only; see image_hits.py
    class_accuracies: list[float] = []  # in a blurry stream only: on each class so far
    novel_accuracy: float | None = None  # with data.shots only: pooled over the tasks after the first
    buffer_purity: float | None = None  # with data.label_noise only
    # Older releases measured none of these.
    parameters: int | None = None  # that predict after this task
    trained_parameters: int | None = None
    stored_bytes: int | None = None  # after this task
    train_flops: int | None = None  # of this task alone, even if it was shared

    @property
    def accuracy(self) -> float:
        return fmean(self.accuracies)

    @property
    def is_blurry(self) -> bool:
        """Then no task has images of its own to be scored on, and each of `accuracies` is the pooled one."""
        return bool(self.class_accuracies)


History = Sequence[TaskResult]
COST_NAMES = ("parameters", "trained_parameters", "stored_bytes", "train_flops")
STREAM_METRIC_NAMES = (
    "base_accuracy",
    "novel_accuracy",
    "harmonic_mean",
    "performance_drop",
    "buffer_purity",
)


def matrix(history: History) -> list[list[float]]:
    return [result.accuracies for result in history]


def forgetting(history: History) -> float | None:
    """Over the earlier tasks: the best accuracy before the last task, less the final one."""
    if history[-1].is_blurry:
        return _forgetting_by_class(history)
    *earlier, final = matrix(history)
    best = [max(row[task] for row in earlier[task:]) for task in range(len(earlier))]
    return fmean(high - final[task] for task, high in enumerate(best)) if earlier else None


def _forgetting_by_class(history: History) -> float | None:
    """Si-Blurry's F_last, which leaves out the classes that were never right before the last task."""
    *earlier, final = (result.class_accuracies for result in history)
    best = map(max, zip_longest(*earlier, fillvalue=0.0))
    drops = [high - now for high, now in zip(best, final, strict=False) if high]
    return fmean(drops) if drops else None


def backward_transfer(history: History) -> float | None:
    """Over the earlier tasks: the final accuracy, less that just after the task was learned."""
    *earlier, final = matrix(history)
    changes = [final[task] - row[task] for task, row in enumerate(earlier)]
    return fmean(changes) if changes and not history[-1].is_blurry else None


def average_incremental_accuracy(history: History) -> float | None:
    """It needs a score after every task, which joint training lacks."""
    pooled = [result.pooled for result in history if result.pooled is not None]
    return fmean(pooled) if len(pooled) == len(history[-1].accuracies) else None


def anytime_curve(history: History) -> list[tuple[int, float]]:
    return [point for result in history for point in result.anytime]


def _few_shot_metrics(history: History) -> dict[str, float | None]:
    """Joint training has no score after the first task, and so no drop."""
    first, last = history[0], history[-1]
    if last.novel_accuracy is None or last.pooled is None:
        return {}
    return {
        "base_accuracy": last.accuracies[0],
        "novel_accuracy": last.novel_accuracy,
        "harmonic_mean": float(harmonic_mean([last.accuracies[0], last.novel_accuracy])),
        "performance_drop": first.accuracies[0] - last.pooled if len(history) > 1 else None,
    }


def _over_tasks(combine: Callable[[list[int]], int], costs: list[int | None]) -> int | None:
    """A sequence that an older release began has no whole count."""
    known = [cost for cost in costs if cost is not None]
    return combine(known) if len(known) == len(costs) else None


def summarise(history: History) -> dict[str, float]:
    """The metrics and costs that are defined after the last task of `history`."""
    last, anytime = history[-1], [accuracy for _, accuracy in anytime_curve(history)]
    metrics = {
        "accuracy": last.accuracy,
        "task_aware_accuracy": fmean(last.task_aware),
        "forgetting": forgetting(history),
        "backward_transfer": backward_transfer(history),
        "pooled_accuracy": last.pooled,
        "average_incremental_accuracy": average_incremental_accuracy(history),
        "anytime_accuracy": fmean(anytime) if anytime else None,
        **_few_shot_metrics(history),
        "buffer_purity": last.buffer_purity,
        "within_new_loss": last.within_new_loss,
        "new_old_loss": last.new_old_loss,
        "parameters": last.parameters,
        "trained_parameters": _over_tasks(max, [result.trained_parameters for result in history]),
        "stored_bytes": last.stored_bytes,
        "train_flops": _over_tasks(sum, [result.train_flops for result in history]),
    }
    return {name: value for name, value in metrics.items() if value is not None}
