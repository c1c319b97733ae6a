"""What `train` returns."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, ClassVar

from lode_tune import metrics
from lode_tune.acceleration.platforms import describe
from lode_tune.training.loop.learner import Learner
from lode_tune.training.trained_model import TrainedModel


@dataclass(frozen=True)
class TrainResult:
    """Accuracies are percentages. Row t of `matrix` holds tasks 0 to t after task t.

    It also has `model`, the trained model. That is no field, so that `asdict` gives plain values.
    """

    accuracy: float
    task_aware_accuracy: float
    forgetting: float | None
    backward_transfer: float | None
    matrix: list[list[float]]
    seed: int
    steps: int
    train_seconds: float
    warmup_seconds: float
    device: str
    copied_test_images: int  # that are equal to a training image
    pooled_accuracy: float
    average_incremental_accuracy: float | None  # joint training has none
    anytime_accuracy: float | None  # this and the curve need train.evaluate_every
    anytime_curve: list[tuple[int, float]]  # the batches so far, and the pooled accuracy then
    numerics: dict[str, int]  # of the core and of the method that trained it
    parameters: int | None  # a run that an older release stored has none of these four
    trained_parameters: int | None
    stored_bytes: int | None
    train_flops: int | None
    pooled_by_task: list[float | None]  # after each task
    base_accuracy: float | None  # these four need data.shots
    novel_accuracy: float | None
    harmonic_mean: float | None
    performance_drop: float | None
    buffer_purity: float | None  # it needs data.label_noise and a replay buffer
    data_known_as: str | None  # which of the published data sets of one name it is

    if TYPE_CHECKING:
        model: ClassVar[TrainedModel]


def result_of(
    learner: Learner, copied_test_images: int, data_known_as: str | None, model: TrainedModel
) -> TrainResult:
    history, summary = learner.history, metrics.summarise(learner.history)
    of_the_stream: dict[str, Any] = {name: summary.get(name) for name in metrics.STREAM_METRIC_NAMES}
    result = TrainResult(
        accuracy=summary["accuracy"],
        task_aware_accuracy=summary["task_aware_accuracy"],
        forgetting=summary.get("forgetting"),
        backward_transfer=summary.get("backward_transfer"),
        matrix=metrics.matrix(history),
        seed=learner.seed,
        steps=sum(result.steps for result in history),
        train_seconds=sum(result.train_seconds for result in history),
        warmup_seconds=sum(result.warmup_seconds for result in history),
        device=describe(learner.device),
        copied_test_images=copied_test_images,
        pooled_accuracy=summary["pooled_accuracy"],
        average_incremental_accuracy=summary.get("average_incremental_accuracy"),
        anytime_accuracy=summary.get("anytime_accuracy"),
        anytime_curve=metrics.anytime_curve(history),
        numerics=model.numerics.model_dump(),
        **{name: int(summary[name]) if name in summary else None for name in metrics.COST_NAMES},
        pooled_by_task=[result.pooled for result in history],
        **of_the_stream,
        data_known_as=data_known_as,
    )
    object.__setattr__(result, "model", model)
    return result
