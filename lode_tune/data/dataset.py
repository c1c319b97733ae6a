"""A decoded data set, which has the same form whatever it was read from."""

import hashlib
import json
import logging
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

import numpy as np
import psutil
from numpy.typing import NDArray

from lode_tune.config.data_fields import DataConfig
from lode_tune.config.evidence import PretrainedRecord
from lode_tune.data.class_names import labels_in_use
from lode_tune.data.mapped import Images, MappedImages, pieces
from lode_tune.data.model_input import Normalisation, Pretrained
from lode_tune.data.splitting import groups_of, require_sampled, stratified_sample
from lode_tune.errors import InputError

log = logging.getLogger(__name__)

Pixels = NDArray[np.uint8]  # N × H × W × C
Indices = NDArray[np.int64]

TEST_SHARE = 0.25
# The set itself, a split's copy of it, and that copy in Ray's object store.
COPIES_IN_MEMORY = 3


@dataclass(frozen=True)
class Rows:
    """Images with their labels and, in the domain scenario, their domains."""

    images: Images
    labels: Indices
    domains: Indices | None = None  # a test set that all domains share has none
    # Identical images have the same number. It stays when they are scaled, or replaced by their features.
    groups: Indices | None = None

    def __len__(self) -> int:
        return len(self.labels)

    def take(self, chosen: NDArray[np.bool_]) -> "Rows":
        if chosen.all():
            return self
        images = self.images.subset(chosen) if isinstance(self.images, MappedImages) else self.images[chosen]
        domains, groups = (None if each is None else each[chosen] for each in (self.domains, self.groups))
        return Rows(images, self.labels[chosen], domains, groups)

    def known_groups(self) -> Indices:
        """`groups`, which rows have from `assemble` on. Without them, this reads the images."""
        return groups_of(self.images) if self.groups is None else self.groups

    def of_classes(self, labels: list[int]) -> "Rows":
        return self.take(np.isin(self.labels, labels))

    def strata(self, classes: tuple[str, ...], domains: tuple[str, ...]) -> tuple[Indices, tuple[str, ...]]:
        """Each example's stratum, which is its class in its domain, and the strata's names."""
        if self.domains is None:
            return self.labels, classes
        names = tuple(f"{domain}/{name}" for domain in domains for name in classes)
        return self.domains * len(classes) + self.labels, names


@dataclass(frozen=True)
class Dataset:
    train: Rows
    test: Rows
    classes: tuple[str, ...]
    normalisation: Normalisation | None = None  # the LODE paper's, for the data sets that it uses
    domains: tuple[str, ...] = ()
    pretrained: Pretrained | None = None  # the model that the images are for

    @property
    def pretrained_record(self) -> PretrainedRecord | None:
        return self.pretrained.record if self.pretrained else None

    @cached_property
    def fingerprint(self) -> str:
        """A digest of the pixels, labels and class names. It doesn't depend on where the files are."""
        header = [self.classes, self.train.images.shape, self.test.images.shape, self.normalisation]
        digest = hashlib.sha256(json.dumps(header).encode())
        for rows in (self.train, self.test):
            for piece in pieces(rows.images):
                digest.update(np.ascontiguousarray(piece).data)
            digest.update(rows.labels.astype("<i8").tobytes())
            if rows.domains is not None:
                digest.update(json.dumps(self.domains).encode() + rows.domains.astype("<i8").tobytes())
        return "sha256:" + digest.hexdigest()


def assemble(
    source: object,
    train: Rows,
    test: Rows | None,
    classes: tuple[str, ...],
    config: DataConfig,
    domains: tuple[str, ...] = (),
) -> Dataset:
    """Check the splits. Where there is no test split, hold out a fixed quarter of each class as one."""
    if len(classes) < 2:
        raise InputError(f"{source} has {len(classes)} class(es); at least 2 are needed.")
    train = replace(train, groups=groups_of(train.images))
    if test is None:
        log.info("%s: a fixed quarter of each class is held out as the test split.", source)
        train, test = _with_a_quarter_held_out(train, classes, domains, config)
    else:
        test = replace(test, groups=groups_of(test.images))
    if train.images.shape[1:] != test.images.shape[1:]:
        raise InputError(
            f"{source}: training images are {train.images.shape[1:]} but test images are "
            f"{test.images.shape[1:]} (height, width, channels). Make them the same."
        )
    return Dataset(train, test, classes, domains=domains)


def _with_a_quarter_held_out(
    rows: Rows, classes: tuple[str, ...], domains: tuple[str, ...], config: DataConfig
) -> tuple[Rows, Rows]:
    """Classes that are not in use have no say in the split of the others, and can't make it fail."""
    (strata, names), groups = rows.strata(classes, domains), rows.known_groups()
    used, held = np.isin(rows.labels, labels_in_use(classes, config)), np.zeros(len(rows), bool)
    held[used] = stratified_sample(strata[used], groups[used], TEST_SHARE, seed=None)
    require_sampled(strata[used], groups[used], held[used], names, "test")
    held[~used] = stratified_sample(strata[~used], np.flatnonzero(~used), TEST_SHARE, seed=None)
    return rows.take(~held & (np.bincount(strata)[strata] > 1)), rows.take(held)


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
