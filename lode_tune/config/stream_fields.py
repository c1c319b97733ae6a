"""The fields of `data` that make a stream harder: blurry tasks, a long tail, few shots and wrong labels."""

from typing import TYPE_CHECKING, Any, Literal

from pydantic import Field, field_validator

from lode_tune.config.section import Section, fold_name

if TYPE_CHECKING:
    from lode_tune.config.data_fields import DataConfig

SHUFFLED_TAIL_ORDER = 1993  # the seed of the class order in the long-tailed protocol's shuffled form


class Blurry(Section):
    disjoint: float = Field(0.5, ge=0, le=1, description="the share of the classes that stay in one task")
    moved: float = Field(
        0.1, ge=0, le=1, description="the share of the other classes' images that are dealt out among tasks"
    )


class LongTail(Section):
    ratio: float = Field(0.01, gt=0, description="the rarest class's images, as a share of the commonest's")
    order: Literal["ordered", "shuffled"] = Field(
        "ordered", description="the commonest classes come first, or the classes come in a shuffled order"
    )

    @field_validator("ratio")
    @classmethod
    def _not_the_inverse(cls, ratio: float) -> float:
        if ratio > 1:
            raise ValueError(f"it is the rarest class over the commonest. Did you mean {1 / ratio:g}?")
        return ratio


def with_stream_defaults(values: dict[str, Any]) -> dict[str, Any]:
    """The values of `data` as they were written, with the defaults that follow from their stream."""
    tail = values.get("long_tail")
    if fold_name(str(values.get("scenario"))) == "blurry":
        blurry = values.get("blurry")
        return {"class_order": "per_seed", **values, "blurry": {} if blurry is None else blurry}
    if isinstance(tail, dict) and fold_name(str(tail.get("order"))) == "shuffled":
        return {"class_order": SHUFFLED_TAIL_ORDER, **values}
    return values


def require_a_sound_stream(data: "DataConfig") -> None:
    """Raises ValueError for fields that can't go together."""
    order = data.long_tail and data.long_tail.order
    if data.blurry and data.scenario != "blurry":
        raise ValueError("blurry has no effect in this scenario. Set scenario to blurry, or remove it")
    if data.blurry and not isinstance(data.tasks, int):
        raise ValueError("a blurry stream draws each task's classes itself. Give tasks as a number")
    if data.blurry and order == "ordered":
        raise ValueError("a blurry stream's classes come in no fixed order. Set long_tail.order to shuffled")
    if order and data.scenario == "domain":
        raise ValueError("long_tail ranks the classes by their arrival, but every domain has them all")
    if order == "shuffled" and data.class_order == "natural":
        raise ValueError(
            "with the natural class_order, a shuffled long_tail would be the ordered one. Set class_order "
            f"to a seed, such as the usual {SHUFFLED_TAIL_ORDER}"
        )
    if data.shots and data.scenario != "class":
        raise ValueError(f"shots needs tasks that own their classes, unlike the {data.scenario} scenario's")
    if data.shots and (order or data.label_noise):
        other = "long_tail" if order else "label_noise"
        raise ValueError(f"{other} would change the number of images that shots fixes. Keep one of them")


def stream_title(data: "DataConfig") -> list[str]:
    """A few words for each field that is set."""
    blurry, tail = data.blurry, data.long_tail
    titles = [
        blurry and f"blurry ({100 * blurry.disjoint:g}% disjoint, {100 * blurry.moved:g}% moved)",
        tail and f"long-tailed ({tail.ratio:g}, {tail.order})",
        data.shots and f"{data.shots}-shot",
        data.label_noise and f"{100 * data.label_noise:g}% wrong labels",
    ]
    return [title for title in titles if isinstance(title, str)]


def stream_metrics(data: "DataConfig") -> list[str]:
    """What this stream's papers report, beside the final and the average incremental accuracy."""
    few_shot = ["pooled_accuracy", "base_accuracy", "novel_accuracy", "harmonic_mean", "performance_drop"]
    return [
        *(["anytime_accuracy", "forgetting"] if data.blurry else []),
        *(["pooled_accuracy"] if data.long_tail and not data.blurry else []),
        *(few_shot if data.shots else []),
        *(["buffer_purity"] if data.label_noise else []),
    ]


def validation_knowledge(data: "DataConfig") -> list[str]:
    """What the validation images of this stream were allowed to know."""
    sentences = {
        "The validation images are held out before the tasks are blurred, and are scored over the classes "
        "that have arrived.": data.blurry,
        "The validation images are held out before the tail is cut, so the search has labels of rare classes "
        "that the learner lacks.": data.long_tail,
        "The validation images of the later classes are not among their shots, so the search has labels "
        "that the learner lacks.": data.shots,
        "The validation labels are clean, so the search has true labels that the learner lacks.": (
            data.label_noise and data.clean_validation
        ),
        "The validation labels are as noisy as the training labels, so the search has no true ones.": (
            data.label_noise and not data.clean_validation
        ),
    }
    return [sentence for sentence, holds in sentences.items() if holds]
