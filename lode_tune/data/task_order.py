"""Which classes each task has, and the order in which the classes or the domains arrive."""

import itertools

import numpy as np

from lode_tune.config.data_fields import DataConfig, FirstThen, Tasks
from lode_tune.data.class_names import counting_order, labels_in_use, labels_of
from lode_tune.data.dataset import Dataset, Indices
from lode_tune.errors import InputError


def task_classes(dataset: Dataset, config: DataConfig) -> tuple[range, ...]:
    classes = len(labels_in_use(dataset.classes, config))
    if not dataset.domains:
        return divide(classes, config.tasks)
    if config.tasks not in ("auto", len(dataset.domains)):
        raise InputError(
            f"data.tasks: each of the {len(dataset.domains)} domains is one task. Remove the field."
        )
    return (range(classes),) * len(dataset.domains)


def divide(classes: int, tasks: Tasks) -> tuple[range, ...]:
    """Each task's labels. Where their number doesn't divide the classes, the first take one more."""
    assert tasks != "auto"
    if isinstance(tasks, int):
        if tasks > classes:
            raise InputError(f"data.tasks is {tasks}, but there are only {classes} classes. Lower it.")
        size, larger = divmod(classes, tasks)
        sizes = [size + (task < larger) for task in range(tasks)]
    elif isinstance(tasks, FirstThen):
        later, rest = divmod(classes - tasks.first, tasks.then)
        if rest or later < 0:
            raise InputError(
                f"data.tasks: {classes} classes can't be divided into a task of {tasks.first} and then "
                f"tasks of {tasks.then}. Change those, or list every task's number of classes."
            )
        sizes = [tasks.first] + [tasks.then] * later
    elif sum(sizes := tasks) != classes:
        raise InputError(
            f"data.tasks lists {sum(sizes)} classes in all, but there are {classes}. To use fewer classes, "
            "set data.classes."
        )
    return ranges_of(sizes)


def ranges_of(sizes: list[int]) -> tuple[range, ...]:
    return tuple(itertools.starmap(range, itertools.pairwise(itertools.accumulate(sizes, initial=0))))


def class_order(dataset: Dataset, config: DataConfig) -> list[int]:
    """The labels of the classes in use, in the order in which they arrive."""
    labels = labels_in_use(dataset.classes, config)
    if dataset.domains:
        return labels
    return _ordered(
        labels, dataset.classes, config, "classes in use", "To use fewer classes, set data.classes."
    )


def tail_ranks(dataset: Dataset, config: DataConfig) -> Indices:
    """Of the classes as they arrive. In a shuffled long tail, a class has the rank of its natural place."""
    order = class_order(dataset, config)
    is_shuffled = config.long_tail and config.long_tail.order == "shuffled"
    ranked = labels_in_use(dataset.classes, config) if is_shuffled else order
    ranks = {label: rank for rank, label in enumerate(ranked)}
    return np.array([ranks[label] for label in order])


def domain_order(dataset: Dataset, config: DataConfig) -> list[int]:
    """In the domain scenario, `class_order` orders the domains."""
    if config.class_order == "natural":
        return counting_order(dataset.domains)
    domains = list(range(len(dataset.domains)))
    return domains and _ordered(domains, dataset.domains, config, "domains", "Here it orders the domains.")


def shuffled(count: int, seed: int) -> list[int]:
    # RandomState's stream is frozen, so an order survives an upgrade of NumPy.
    return [int(position) for position in np.random.RandomState(seed).permutation(count)]


def _ordered(items: list[int], names: tuple[str, ...], config: DataConfig, what: str, hint: str) -> list[int]:
    assert config.class_order != "per_seed", "call for_seed first"
    if config.class_order == "natural":
        return items
    if isinstance(config.class_order, int):
        return [items[position] for position in shuffled(len(items), config.class_order)]
    order = labels_of(config.class_order, names, "data.class_order")
    if odd := sorted(set(order) ^ set(items)):
        raise InputError(
            f"data.class_order must list exactly the {what}, and differs at '{names[odd[0]]}'. {hint}"
        )
    return order
