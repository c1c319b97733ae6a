"""Tells the user what a loaded data set holds, and what in it could make a result misleading."""

import logging

import numpy as np

from lode_tune.config.data_fields import DataConfig
from lode_tune.data.class_names import abridged, counting_order, labels_in_use
from lode_tune.data.dataset import Dataset, Indices, Pixels, Rows
from lode_tune.data.kinds import Kind
from lode_tune.errors import InputError

log = logging.getLogger(__name__)

MAX_LISTED_CLASSES = 200


def copied_test_images(dataset: Dataset, config: DataConfig) -> int:
    """How many test images equal a training image pixel for pixel, among the classes in use."""
    used = labels_in_use(dataset.classes, config)
    train, test = (rows.known_digests()[np.isin(rows.labels, used)] for rows in (dataset.train, dataset.test))
    return int(np.isin(test, train).sum())


def refuse_constant_images(dataset: Dataset, config: DataConfig) -> None:
    """Nothing can be learned or measured where the images of different classes are all the same."""
    used = labels_in_use(dataset.classes, config)
    for split, rows in (("training", dataset.train), ("test", dataset.test)):
        images = _images(rows, used)
        several_classes = np.isin(used, rows.labels).sum() > 1
        if several_classes and all(np.array_equal(image, images[0]) for image in images):
            if rows.kind is Kind.VECTORS:
                raise InputError(f"{config.source}: every {split} vector is the same. Check their encoder.")
            raise InputError(
                f"{config.source}: every {split} image comes out the same, with pixels from "
                f"{images[0].min()} to {images[0].max()} of 255. Check the files, and data.pixel_range and "
                "data.background if you set them."
            )


def log_summary(dataset: Dataset, config: DataConfig) -> None:
    used = labels_in_use(dataset.classes, config)
    names = [dataset.classes[label] for label in used]
    train, test = (
        np.bincount(rows.labels, minlength=len(dataset.classes))[used]
        for rows in (dataset.train, dataset.test)
    )
    of_all = f" of {len(dataset.classes):,}" if len(used) < len(dataset.classes) else ""
    kind = dataset.train.kind
    log.info(
        "%s: %s classes, with %s training and %s test %s.",
        config.source, f"{len(used):,}{of_all}", f"{train.sum():,}", f"{test.sum():,}",
        kind.described(dataset.train.images.shape[1:]),
    )  # fmt: skip
    if dataset.known_as:
        log.info("This is %s.", dataset.known_as)
    log.info("%s", _class_list(names, train, test, kind))
    if dataset.train.domains is not None:
        sizes = np.bincount(dataset.train.domains[np.isin(dataset.train.labels, used)])
        domains = [
            f"{dataset.domains[index]} ({sizes[index]:,})" for index in counting_order(dataset.domains)
        ]
        log.info("Domains (training %s): %s.", kind, abridged(domains, MAX_LISTED_CLASSES))
        for index, domain in enumerate(dataset.domains):
            lacking = np.setdiff1d(used, dataset.train.labels[dataset.train.domains == index])
            if absent := [dataset.classes[label] for label in lacking]:
                log.info("The domain %s has no training %s of %s.", domain, kind, abridged(absent))
        if dataset.test.domains is None:
            log.info("All domains are scored on the same test %s.", kind)
    if untested := [name for name, count in zip(names, test, strict=True) if not count]:
        log.warning(
            "These classes have no test %s, so no accuracy covers them: %s.", kind, abridged(untested)
        )
    if copies := copied_test_images(dataset, config):
        log.warning(
            "%s of the %s test %s are copies of training %s, so test accuracy may be too high.",
            f"{copies:,}", f"{test.sum():,}", kind, kind,
        )  # fmt: skip


def _class_list(names: list[str], train: Indices, test: Indices, kind: Kind) -> str:
    if train.min() == train.max() and test.min() == test.max():
        listed = abridged(names, MAX_LISTED_CLASSES)
        return f"Classes, each with {train[0]:,} training and {test[0]:,} test {kind}: {listed}."
    counted = [f"{name} ({a:,} + {b:,})" for name, a, b in zip(names, train, test, strict=True)]
    text = f"Classes (training + test {kind}): {abridged(counted, MAX_LISTED_CLASSES)}."
    if len(names) > MAX_LISTED_CLASSES:
        text += f" The smallest is {counted[train.argmin()]}, and the largest is {counted[train.argmax()]}."
    return text


def _images(rows: Rows, labels: list[int]) -> list[Pixels]:
    """The images of some classes, as views and not as a copy."""
    return [rows.images[index] for index in np.flatnonzero(np.isin(rows.labels, labels))]
