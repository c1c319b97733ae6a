"""The harder streams, each a function from examples to examples. They come after the validation split."""

import math
from collections.abc import Sequence
from dataclasses import replace
from enum import IntEnum

import numpy as np
from numpy.random import RandomState

from lode_tune.config.stream_fields import Blurry
from lode_tune.data.dataset import Indices, Mask, Rows
from lode_tune.errors import InputError

ROUNDING = 1e-9  # so that a product such as 0.29 × 100 is not floored to 28
NEGLIGIBLE_SHARE = 0.05


class Draw(IntEnum):
    """Each has its own random numbers, so that no draw depends on another."""

    KEPT = 1
    NOISE = 2
    VALIDATION_NOISE = 3
    BLUR = 4
    ORDER = 5

    def on(self, seed: int) -> RandomState:
        # RandomState's stream is frozen, so a seed's examples survive an upgrade of NumPy.
        return RandomState([seed, self])


def long_tailed(rows: Rows, ranks: Indices, most: float, ratio: float, seed: int) -> Rows:
    """`ranks` is by label. The class of rank 0 keeps `most` examples, and every class at least one."""
    counts = np.floor(most * ratio ** (ranks / (len(ranks) - 1)) + ROUNDING).clip(min=1)
    return rows.take(_places_in_class(rows.labels, Draw.KEPT.on(seed)) < counts[rows.labels])


def few_shot(rows: Rows, classes: Sequence[str], base_classes: int, shots: int, seed: int) -> Rows:
    sizes = np.bincount(rows.labels, minlength=len(classes))
    # The base classes count too, so that no seed's class order is refused halfway through a study.
    if sizes.min() < shots:
        raise InputError(
            f"data.shots is {shots}, but class '{classes[int(sizes.argmin())]}' has only {sizes.min()} "
            "training image(s), beside any held out for validation. Lower it, or leave the class out."
        )
    is_shot = _places_in_class(rows.labels, Draw.KEPT.on(seed)) < shots
    return rows.take((rows.labels < base_classes) | is_shot)


def with_wrong_labels(rows: Rows, classes: Sequence[str], rate: float, generator: RandomState) -> Rows:
    """In each class, the nearest whole number to `rate` of the examples get one of the other labels."""
    sizes = np.bincount(rows.labels, minlength=len(classes))
    counts = np.rint(rate * sizes)
    if len(lost := np.flatnonzero((counts == sizes) & (sizes > 0))):
        raise InputError(
            f"data.label_noise: at {rate:g}, class '{classes[lost[0]]}' would lose all of its "
            f"{sizes[lost[0]]} training image(s) to other labels. Lower it, or give the class more."
        )
    rows = _in_no_telling_order(rows)
    wrong = _places_in_class(rows.labels, generator) < counts[rows.labels]
    return _relabelled(rows, wrong, len(classes), generator)


def with_wrong_validation_labels(rows: Rows, classes: int, rate: float, generator: RandomState) -> Rows:
    """The rate holds over all of them, as a class's own few could round to none. Each keeps a true label."""
    rows = _in_no_telling_order(rows)
    places, sizes = _places_in_class(rows.labels, generator), np.bincount(rows.labels)[rows.labels]
    in_turn = np.argsort(places - rate * sizes, kind="stable")
    wanted = round(rate * len(rows))
    chosen = in_turn[(places < sizes - 1)[in_turn]][:wanted]
    if len(chosen) < wanted:
        raise InputError(
            f"data.label_noise: at {rate:g}, a class would lose all of its validation images to other "
            "labels. Lower it, raise data.validation, or set data.clean_validation to true."
        )
    return _relabelled(rows, np.isin(np.arange(len(rows)), chosen), classes, generator)


def _in_no_telling_order(rows: Rows) -> Rows:
    # A folder's examples are sorted by class, so their positions would give the true labels away.
    # The order is the same on every seed, so that the seeds can share one copy of the images.
    return rows.take(Draw.ORDER.on(0).permutation(len(rows)))


def _relabelled(rows: Rows, wrong: Mask, classes: int, generator: RandomState) -> Rows:
    others = (rows.labels + generator.randint(1, classes, len(rows))) % classes
    return replace(rows, labels=np.where(wrong, others, rows.labels), mislabelled=wrong)


def blurred(rows: Rows, classes: int, tasks: int, blurry: Blurry, seed: int) -> Rows:
    """Si-Blurry: Moon et al., ICCV 2023. The classes with the lowest labels are the disjoint ones."""
    generator, disjoint = Draw.BLUR.on(seed), math.floor(classes * blurry.disjoint + ROUNDING)
    # Elsewhere the authors' rounding would leave classes out, or give quite another share than was asked for.
    if classes % tasks == 0 and disjoint % tasks < NEGLIGIBLE_SHARE * classes:
        disjoint -= disjoint % tasks
    sizes = [_cut(count, tasks, generator) for count in (disjoint, classes - disjoint)]
    owners = np.concatenate([np.repeat(np.arange(tasks), each) for each in sizes])[rows.labels]
    movable = generator.permutation(np.flatnonzero(rows.labels >= disjoint))
    shares = _cut(math.floor(len(movable) * blurry.moved + ROUNDING), tasks, generator)
    pool = np.concatenate([movable[owners[movable] == task][:share] for task, share in enumerate(shares)])
    owners[generator.permutation(pool)] = np.repeat(np.arange(tasks), shares)[: len(pool)]
    # Nothing could be scored after an empty first task, so the first one with an example takes its place.
    owners[owners == owners.min()] = 0
    return replace(rows, tasks=owners)


def _cut(total: int, parts: int, generator: RandomState) -> Indices:
    """Random sizes that add up to `total`. Any but the last may be zero."""
    points = np.sort(generator.randint(max(total, 1), size=parts - 1))
    return np.diff(points, prepend=0, append=total)


def _places_in_class(labels: Indices, generator: RandomState) -> Indices:
    """Each example's place in a random order of its class. The classes' numbers have no say in it."""
    order = np.lexsort((generator.permutation(len(labels)), labels))
    places = np.empty_like(order)
    places[order] = np.arange(len(order)) - np.searchsorted(labels[order], labels[order])
    return places
