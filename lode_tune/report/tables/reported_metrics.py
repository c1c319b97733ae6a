"""The metrics that every table, frame and glossary shows. A new one needs one more entry here."""

from dataclasses import dataclass

from lode_tune.metrics import summarise
from lode_tune.results.records import Run


@dataclass(frozen=True)
class Metric:
    name: str  # its key in `metrics.summarise`, and its column in the frames
    title: str
    definition: str
    unit: str = ""  # of a cost; a number of parameters has none


ACCURACY = Metric(
    "accuracy",
    "accuracy",
    "After the last task, the accuracy on each task's images, averaged over the tasks. The network is not "
    "told which task an image belongs to. In a blurry stream, it is the pooled accuracy.",
)
SCORES = (
    ACCURACY,
    Metric(
        "task_aware_accuracy",
        "task-aware accuracy",
        "The same, but the network chooses only among the classes of the image's own task.",
    ),
    Metric(
        "forgetting",
        "forgetting",
        "A task's best accuracy before the last task minus its final accuracy, averaged over the earlier "
        "tasks. Lower is better. In a blurry stream, the classes take the tasks' place.",
    ),
    Metric(
        "backward_transfer",
        "backward transfer",
        "A task's final accuracy minus its accuracy just after it was learned, averaged over the earlier "
        "tasks. Higher is better.",
    ),
    Metric(
        "pooled_accuracy",
        "pooled accuracy",
        "After the last task, the accuracy over all the images at once, so that larger tasks weigh more.",
    ),
    Metric(
        "average_incremental_accuracy",
        "average incremental accuracy",
        "The pooled accuracy on the tasks so far after each task, the first included, averaged.",
    ),
    Metric(
        "anytime_accuracy",
        "anytime accuracy",
        "The pooled accuracy on the tasks so far at regular points during training, averaged.",
    ),
)
COSTS = (
    Metric("parameters", "parameters", "The weights that predict after the last task, frozen ones included."),
    Metric("trained_parameters", "trained parameters", "The most parameters that any one task trains."),
    Metric(
        "stored_bytes",
        "stored bytes",
        "All that the method would carry into a next task: networks, teachers, averages, statistics, and the "
        "replay buffer as images with their labels and notes.",
        "B",
    ),
    Metric(
        "train_flops",
        "training FLOPs",
        "The floating-point operations of the whole sequence, with teachers' passes, the work between tasks "
        "and a frozen backbone's passes, even if they were cached. Scoring is left out.",
        "FLOP",
    ),
)
OF_STREAMS = (
    Metric(
        "base_accuracy", "base accuracy", "With few shots, the final accuracy on the first task's classes."
    ),
    Metric(
        "novel_accuracy", "novel accuracy", "With few shots, the final pooled accuracy on the later classes."
    ),
    Metric("harmonic_mean", "harmonic mean", "Of the base and the novel accuracy."),
    Metric(
        "performance_drop",
        "performance drop",
        "With few shots, the accuracy after the first task minus the final pooled accuracy. Lower is better.",
    ),
    Metric(
        "buffer_purity",
        "buffer purity",
        "Under label noise, the percentage of the final replay buffer whose stored label is the true one.",
    ),
)
METRICS = (*SCORES, *COSTS, *OF_STREAMS)
PREFIXES = ("", "k", "M", "G", "T", "P", "E", "Z")
# A LaTeX table has no room for these columns, and gives them in its comments.
LONG_TITLES = {"pooled accuracy", "average incremental accuracy", "anytime accuracy"}


def other_metrics(objective: str) -> list[Metric]:
    return [metric for metric in (*SCORES, *OF_STREAMS) if metric.name != objective]


def cost_text(name: str, value: float) -> str:
    """A cost to three digits, such as 11.2 M, 45.1 MB or 3.40 TFLOP. Each prefix is a power of 1,000."""
    unit, rounded = next(cost.unit for cost in COSTS if cost.name == name), float(f"{value:.3g}")
    power = (len(str(int(rounded))) - 1) // 3
    digits = f"{rounded / 1000**power:#.3g}".rstrip(".") if power else f"{rounded:.0f}"
    return f"{digits} {PREFIXES[power]}{unit}".strip()


def final_metrics(run: Run | None) -> dict[str, float]:
    return summarise(run.history) if run is not None and run.state == "complete" else {}
