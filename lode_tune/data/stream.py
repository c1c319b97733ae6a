"""A data set as a sequence of tasks: the images to train on, and the images to be scored on."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property, lru_cache
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from lode_tune.config.data_fields import DataConfig
from lode_tune.data.dataset import Dataset, Indices, Rows
from lode_tune.data.kinds import Kind
from lode_tune.data.mapped import Images, MappedImages, pieces
from lode_tune.data.model_input import COLOURS, Normalisation, Pretrained, chosen_normalisation
from lode_tune.data.splitting import stratified_sample
from lode_tune.data.stream_draws import (
    Draw,
    blurred,
    few_shot,
    long_tailed,
    with_wrong_labels,
    with_wrong_validation_labels,
)
from lode_tune.data.task_order import class_order, divide, domain_order, ranges_of, tail_ranks, task_classes
from lode_tune.errors import InputError


@dataclass(frozen=True)
class Task:
    """What is learned in one stretch of training. Joint training makes one task of a stream's several."""

    index: int
    classes: range  # the new ones, so `classes.start` counts the old classes, and `classes.stop` all so far
    examples: Indices = field(default_factory=lambda: np.zeros(0, np.int64), compare=False, repr=False)
    learned: int = 0  # how many of the stream's tasks have been learned at its end

    @property
    def seen(self) -> range:
        """The classes so far. In a blurry stream, the task's examples may be of any of them."""
        return range(self.classes.stop)


@dataclass(frozen=True)
class Stream:
    """Labels and domains count up in the order of their arrival.

    In the class scenario, a task owns the examples of its classes. In the domain scenario, every task has all
    the classes, and owns the examples of its domain. In the blurry scenario, each training example names its
    task, and a task's classes are those that it is the first to show, which may be none.
    """

    train: Rows
    scored: Rows
    tasks: tuple[range, ...]  # each one's classes
    classes: tuple[str, ...]
    normalisation: Normalisation
    later_tasks: tuple[range, ...] = ()  # those that a search on the first tasks leaves out
    pretrained: Pretrained | None = None
    is_few_shot: bool = False

    @property
    def is_blurry(self) -> bool:
        return self.train.tasks is not None

    @property
    def goes_by_label(self) -> bool:
        """Whether an example's label gives its task."""
        return self.train.domains is None and not self.is_blurry

    @property
    def image_shape(self) -> tuple[int, int, int]:
        _, height, width, channels = self.train.images.shape
        return channels, height, width

    @property
    def kind(self) -> Kind:
        return self.train.kind

    @property
    def holds_features(self) -> bool:
        """Whether the pretrained model's features have taken the images' place."""
        return self.pretrained is not None and self.kind is Kind.VECTORS

    @property
    def input_shape(self) -> tuple[int, int, int]:
        """Of one example as the network is given it."""
        if self.pretrained is None or self.holds_features:
            return self.image_shape
        height, width = self.pretrained.record.input_size
        return COLOURS, height, width

    def with_images(self, train: Images, scored: Images) -> "Stream":
        return replace(
            self, train=replace(self.train, images=train), scored=replace(self.scored, images=scored)
        )

    def with_later_tasks(self) -> "Stream":
        """They have their classes, but no examples."""
        return replace(self, tasks=self.tasks + self.later_tasks, later_tasks=())

    def as_a_method_sees_it(self) -> "Stream":
        return replace(self, train=replace(self.train, mislabelled=None))

    def with_even_tasks(self) -> "Stream":
        """For timing, which a blurry stream's empty or tiny tasks would spoil. It has the same examples."""
        if not self.is_blurry:
            return self
        tasks = divide(classes := self.tasks[-1].stop, min(classes, len(self.tasks)))
        return replace(self, train=replace(self.train, tasks=None), tasks=tasks)

    def owners(self, rows: Rows) -> Indices:
        """The index of each example's task. For the scored examples, which may be shared, see `scored_by`."""
        if rows.tasks is not None:
            return rows.tasks
        if rows.domains is not None:
            return rows.domains
        return np.searchsorted([classes.stop for classes in self.tasks], rows.labels, side="right")

    def scored_by(self, task_index: int) -> NDArray[np.bool_]:
        """Marks the scored images that give a task's accuracy. Domains and blurry tasks may share them."""
        if self.is_blurry:
            return self.scored.labels < self.tasks[task_index].stop
        if self.train.domains is not None and self.scored.domains is None:
            return np.ones(len(self.scored), bool)
        return np.equal(self.owners(self.scored), task_index)

    @cached_property
    def single_tasks(self) -> tuple[Task, ...]:
        return self.grouped(self.tasks)

    def grouped(self, groups: Sequence[range]) -> tuple[Task, ...]:
        """The tasks of a method that trains on these groups of classes in turn."""
        owners, labels, tasks = self.owners(self.train), self.train.labels, []
        by_owner = not self.goes_by_label and len(groups) > 1
        if by_owner and len(groups) != len(self.tasks):
            raise InputError("in this scenario, a method must learn the tasks one by one or all at once.")
        for index, classes in enumerate(groups):
            owned = owners == index if by_owner else (labels >= classes.start) & (labels < classes.stop)
            learned = index + 1 if by_owner else sum(each.stop <= classes.stop for each in self.tasks)
            tasks.append(Task(index, classes, np.flatnonzero(owned), learned))
        return tuple(tasks)

    def rows_in(self, classes: range) -> int:
        """The number of training examples of these classes."""
        return int(((self.train.labels >= classes.start) & (self.train.labels < classes.stop)).sum())


def search_stream(dataset: Dataset, config: DataConfig, first_tasks: int | None = None) -> Stream:
    """The stream that scores trials on validation images. It has no test image and no later task."""
    whole = _arranged(dataset, config, dataset.train, dataset.train.take(np.zeros(len(dataset.train), bool)))
    if (first_tasks or 0) > len(whole.tasks):
        raise InputError(f"search.protocol.first_tasks: there are only {len(whole.tasks)} tasks.")
    count = first_tasks or len(whole.tasks)
    # A draw may take an example to another task, so it needs the split of them all.
    held = _validation_images(dataset, config, (whole.owners(whole.train) < count) | config.is_drawn)
    scored = whole.train.take(held)
    if config.label_noise and not config.clean_validation:
        # Not by the run's seed: a finalist's several runs would then average the noise out.
        generator = Draw.VALIDATION_NOISE.on(config.split_seed)
        scored = with_wrong_validation_labels(scored, len(whole.classes), config.label_noise, generator)
    stream = _drawn(replace(whole, scored=replace(scored, mislabelled=None)), ~held, dataset, config)
    train, scored = (rows.take(stream.owners(rows) < count) for rows in (stream.train, stream.scored))
    first = replace(
        stream,
        train=train,
        scored=scored,
        tasks=stream.tasks[:count],
        later_tasks=whole.tasks[count:],
    )
    return _normalised(first, dataset, config)


def final_stream(dataset: Dataset, config: DataConfig) -> Stream:
    """The stream that is scored on the test set."""
    whole = _arranged(dataset, config, dataset.train, dataset.test)
    kept = np.ones(len(whole.train), bool)
    if not config.train_on_validation:
        kept = ~_validation_images(dataset, config, kept)
    return _normalised(_drawn(whole, kept, dataset, config), dataset, config)


def require_test_rows(dataset: Dataset, config: DataConfig) -> None:
    """Refuse a task without test images before the search begins, since it would have no accuracy."""
    nothing = dataset.train.take(np.zeros(len(dataset.train), bool))
    stream = _arranged(dataset, config, nothing, dataset.test)
    if config.blurry and len(untested := np.setdiff1d(range(len(stream.classes)), stream.scored.labels)):
        raise InputError(
            f"class '{stream.classes[untested[0]]}' has no test images, and a blurry stream is scored class "
            "by class. Add some, or leave it out."
        )
    for index in range(len(stream.tasks)):
        if stream.scored_by(index).any():
            continue
        names = [stream.classes[label] for label in stream.tasks[index]]
        if dataset.domains:
            names = [dataset.domains[domain_order(dataset, config)[index]]]
        raise InputError(
            f"task {index + 1} ({', '.join(names)}) has no test images. Add some, or leave it out."
        )


def _arranged(dataset: Dataset, config: DataConfig, train: Rows, scored: Rows) -> Stream:
    """The examples of the classes in use, numbered in the order of arrival. It has no normalisation yet."""
    order = class_order(dataset, config)
    position = np.zeros(len(dataset.classes), dtype=np.int64)
    position[order] = np.arange(len(order))
    arrival = np.argsort(domain_order(dataset, config))

    def renumbered(rows: Rows) -> Rows:
        rows = rows.of_classes(order)
        domains = None if rows.domains is None else arrival[rows.domains]
        return replace(rows, labels=position[rows.labels], domains=domains)

    names = tuple(dataset.classes[label] for label in order)
    return Stream(renumbered(train), renumbered(scored), task_classes(dataset, config), names, ((), ()))


def _drawn(whole: Stream, kept: NDArray[np.bool_], dataset: Dataset, config: DataConfig) -> Stream:
    """With the training examples that are `kept`, after the draws that `config` asks for."""
    rows, classes, seed = whole.train.take(kept), whole.classes, config.stream_seed
    if not config.is_drawn:
        return replace(whole, train=rows)
    assert seed != "per_seed", "call for_seed first"
    if config.long_tail:
        # From all the examples, so that a search has the tail that its winner will meet.
        most = len(whole.train) / len(classes)
        rows = long_tailed(rows, tail_ranks(dataset, config), most, config.long_tail.ratio, seed)
    if config.shots:
        if len(whole.tasks) == 1:
            raise InputError(
                "data.shots acts after the first task, but there is only one. Change data.tasks."
            )
        rows = few_shot(rows, classes, len(whole.tasks[0]), config.shots, seed)
    if config.label_noise:
        rows = with_wrong_labels(rows, classes, config.label_noise, Draw.NOISE.on(seed))
    stream = replace(whole, train=rows, is_few_shot=bool(config.shots))
    if config.blurry:
        rows = blurred(rows, len(classes), len(whole.tasks), config.blurry, seed)
        return _in_order_of_arrival(replace(stream, train=rows))
    return stream


def _in_order_of_arrival(stream: Stream) -> Stream:
    """Numbers a blurry stream's classes by the task that first shows them."""
    firsts = np.full(len(stream.classes), len(stream.tasks) - 1)
    np.minimum.at(firsts, stream.train.labels, stream.owners(stream.train))
    order = np.argsort(firsts, kind="stable")
    position = np.argsort(order)
    train, scored = (replace(rows, labels=position[rows.labels]) for rows in (stream.train, stream.scored))
    tasks = ranges_of(np.bincount(firsts, minlength=len(stream.tasks)).tolist())
    classes = tuple(stream.classes[label] for label in order)
    return replace(stream, train=train, scored=scored, tasks=tasks, classes=classes)


def _validation_images(dataset: Dataset, config: DataConfig, among: NDArray[np.bool_]) -> NDArray[np.bool_]:
    """Marks them among the training examples of the classes in use.

    Neither the order of the tasks nor `among` has a say in which they are.
    """
    used = np.isin(dataset.train.labels, class_order(dataset, config))
    strata, groups = dataset.train.strata(len(dataset.classes))[used], dataset.train.known_groups()[used]
    held = stratified_sample(strata, groups, config.validation, config.split_seed)
    used[used] = among
    dataset.require_set_aside(used, held[among], "validation")
    return held & among


def _normalised(stream: Stream, dataset: Dataset, config: DataConfig) -> Stream:
    if dataset.pretrained:
        return replace(stream, normalisation=dataset.pretrained.normalisation, pretrained=dataset.pretrained)
    if stream.kind is Kind.VECTORS:
        return stream
    known = chosen_normalisation(config, stream.image_shape[0]) or dataset.normalisation
    return replace(stream, normalisation=known or channel_statistics(stream.train.images))


def channel_statistics(images: Images) -> Normalisation:
    """Each channel's mean and deviation. A histogram makes them exact on any machine, and needs no floats."""
    if isinstance(images, MappedImages):
        return _statistics_of_file(images.path, images.image_shape, images.positions.tobytes())
    return _statistics(images)


@lru_cache(maxsize=16)
def _statistics_of_file(path: Path, image_shape: tuple[int, ...], positions: bytes) -> Normalisation:
    """A command asks for the same stream many times, and each pass would read the whole file."""
    return _statistics(MappedImages(path, image_shape, np.frombuffer(positions, np.int64)))


def _statistics(images: Images) -> Normalisation:
    histograms = np.zeros((images.shape[3], 256), np.int64)
    for piece in pieces(images):
        for channel, counts in enumerate(histograms):
            counts += np.bincount(piece[..., channel].ravel(), minlength=256)
    means, deviations = [], []
    for counts in histograms:
        count, total, squares = (int((counts * np.arange(256) ** power).sum()) for power in range(3))
        means.append(total / count / 255)
        deviations.append((squares * count - total**2) ** 0.5 / count / 255 or 1.0)
    return tuple(means), tuple(deviations)
