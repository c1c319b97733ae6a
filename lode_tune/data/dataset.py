"""A decoded data set, which has the same form whatever it was read from."""

import hashlib
import json
import logging
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import psutil
from numpy.typing import NDArray

from lode_tune.config.data_fields import DataConfig
from lode_tune.config.evidence import PretrainedRecord
from lode_tune.data.class_names import labels_in_use
from lode_tune.data.kinds import Kind
from lode_tune.data.mapped import Images, MappedImages, pieces
from lode_tune.data.model_input import Normalisation, Pretrained
from lode_tune.data.splitting import digests_of, joined, require_sampled, stratified_sample
from lode_tune.errors import InputError

log = logging.getLogger(__name__)

Pixels = NDArray[np.uint8]  # N × H × W × C
Indices = NDArray[np.int64]
Mask = NDArray[np.bool_]

TEST_SHARE = 0.25
# The set itself, a split's copy of it, and that copy in Ray's object store.
COPIES_IN_MEMORY = 3


@dataclass(frozen=True)
class Rows:
    """Images or vectors, with their labels and, in the domain scenario, their domains."""

    images: Images
    labels: Indices
    domains: Indices | None = None  # a test set that all domains share has none
    # Rows with the same number stay on one side of a split: identical images, and those that a list groups.
    # It stays when they are scaled, or replaced by their features.
    groups: Indices | None = None
    digests: Indices | None = None  # the same for identical images alone; None where `groups` says no more
    kind: Kind = Kind.IMAGES
    tasks: Indices | None = None  # of a blurry stream's training rows, which no label or domain gives
    mislabelled: Mask | None = None  # under label noise; the true labels themselves are kept nowhere

    def __len__(self) -> int:
        return len(self.labels)

    def take(self, chosen: Mask | Indices) -> "Rows":
        if chosen.dtype == bool and chosen.all():
            return self
        images = self.images.subset(chosen) if isinstance(self.images, MappedImages) else self.images[chosen]
        columns: dict[str, Any] = {
            name: values[chosen]
            for name, values in vars(self).items()
            if name != "images" and isinstance(values, np.ndarray)
        }
        return replace(self, images=images, **columns)

    def with_vectors(self, vectors: NDArray[np.float32]) -> "Rows":
        return replace(self, images=vectors, kind=Kind.VECTORS)

    def known_groups(self) -> Indices:
        """`groups`, which rows have from `assemble` on. Without them, this reads the images."""
        return digests_of(self.images) if self.groups is None else self.groups

    def known_digests(self) -> Indices:
        return self.known_groups() if self.digests is None else self.digests

    def of_classes(self, labels: list[int]) -> "Rows":
        return self.take(np.isin(self.labels, labels))

    def strata(self, classes: int) -> Indices:
        """Each example's stratum, which is its class in its domain."""
        return self.labels if self.domains is None else self.domains * classes + self.labels


@dataclass(frozen=True)
class Dataset:
    train: Rows
    test: Rows
    classes: tuple[str, ...]
    normalisation: Normalisation | None = None  # the LODE paper's, for the data sets that it uses
    domains: tuple[str, ...] = ()
    pretrained: Pretrained | None = None  # the model that the images are for
    known_as: str | None = None  # which of the published data sets of one name it is
    has_archives_split: bool = False  # from the lists that lie beside its images
    tested_in_trained_groups: int = 0  # rows of a given test split whose named group is in training too

    @property
    def pretrained_record(self) -> PretrainedRecord | None:
        return self.pretrained.record if self.pretrained else None

    def require_set_aside(self, among: Mask, held: Mask, split: str) -> None:
        """`held` marks some of the training rows `among`. They must cover each class, or each domain."""
        rows = self.train
        # A domain may have one image of a class, or none.
        parts, names = (rows.labels, self.classes) if rows.domains is None else (rows.domains, self.domains)
        what = "class" if rows.domains is None else "domain"
        groups, digests = rows.known_groups()[among], rows.known_digests()[among]
        require_sampled(parts[among], groups, digests, held, what, names, split)

    @cached_property
    def fingerprint(self) -> str:
        """A digest of the pixels, labels, groups and class names, wherever the files are."""
        header = [self.classes, self.train.images.shape, self.test.images.shape, self.normalisation]
        digest = hashlib.sha256(json.dumps(header).encode())
        for rows in (self.train, self.test):
            for piece in pieces(rows.images):
                digest.update(np.ascontiguousarray(piece).data)
            digest.update(rows.labels.astype("<i8").tobytes())
            if rows.domains is not None:
                digest.update(json.dumps(self.domains).encode() + rows.domains.astype("<i8").tobytes())
            if rows.digests is not None:
                digest.update(rows.known_groups().astype("<i8").tobytes())
        return "sha256:" + digest.hexdigest()


def assemble(
    source: object,
    train: Rows,
    test: Rows | None,
    classes: tuple[str, ...],
    config: DataConfig,
    domains: tuple[str, ...] = (),
) -> Dataset:
    """Check the splits. Where there is no test split, hold out a fixed quarter of each class as one.

    The `groups` of these rows, if they have any, are those that the source names.
    """
    if len(classes) < 2:
        raise InputError(f"{source} has {len(classes)} class(es); at least 2 are needed.")
    if train.domains is not None:
        _require_domains(
            source, train.domains[np.isin(train.labels, labels_in_use(classes, config))], domains
        )
    shared = 0
    if test is not None and test.groups is not None and train.groups is not None:
        shared = int(np.isin(test.groups, train.groups).sum())
    train = _with_digests(train)
    if test is None:
        log.info("%s: a fixed quarter of each class is held out as the test split.", source)
        train, test = _with_a_quarter_held_out(Dataset(train, train, classes, domains=domains), config)
    else:
        test = _with_digests(test)
    trained, tested = (rows.kind.described(rows.images.shape[1:]) for rows in (train, test))
    if trained != tested:
        raise InputError(
            f"{source}: the training split has {trained}, but the test split has {tested}. Make them alike."
        )
    return Dataset(train, test, classes, domains=domains, tested_in_trained_groups=shared)


def _require_domains(source: object, trained: Indices, names: tuple[str, ...]) -> None:
    if len(names) < 2:
        raise InputError(f"{source} has {len(names)} domain(s); at least 2 are needed.")
    for index in np.setdiff1d(range(len(names)), trained):
        raise InputError(
            f"{source}: the domain {names[index]} has no training image of a class in use. To leave it out, "
            "list the others in data.domains."
        )


def _with_digests(rows: Rows) -> Rows:
    digests = digests_of(rows.images)
    groups = digests if rows.groups is None else joined(digests, rows.groups)
    return replace(rows, groups=groups, digests=None if np.array_equal(groups, digests) else digests)


def _with_a_quarter_held_out(whole: Dataset, config: DataConfig) -> tuple[Rows, Rows]:
    """Classes that are not in use have no say in the split of the others, and can't make it fail."""
    rows, classes = whole.train, whole.classes
    strata, groups = rows.strata(len(classes)), rows.known_groups()
    used, held = np.isin(rows.labels, labels_in_use(classes, config)), np.zeros(len(rows), bool)
    held[used] = stratified_sample(strata[used], groups[used], TEST_SHARE, seed=None)
    whole.require_set_aside(used, held[used], "test")
    held[~used] = stratified_sample(strata[~used], np.flatnonzero(~used), TEST_SHARE, seed=None)
    return rows.take(~held & (used | (np.bincount(strata)[strata] > 1))), rows.take(held)


def require_memory(source: object, size: int) -> None:
    """Refuse `size` bytes of decoded images if the machine could not hold them."""
    limit = _machine_memory() // COPIES_IN_MEMORY
    if size > limit:
        raise InputError(
            f"{source} would take {size / 2**30:,.1f} GiB decoded; the limit is {limit / 2**30:.1f} GiB, a "
            "third of this machine's memory. An image folder has no such limit, if its cache can be written."
        )


def _machine_memory() -> int:
    total = psutil.virtual_memory().total
    try:
        return min(total, int(Path("/sys/fs/cgroup/memory.max").read_text()))
    except (OSError, ValueError):
        return total
