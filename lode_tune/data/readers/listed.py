"""Makes a data set of a listing: it checks the classes in use, and loads their examples."""

import logging
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

import numpy as np

from lode_tune.config.data_fields import DataConfig
from lode_tune.data.class_names import abridged, labels_in_use, natural_order
from lode_tune.data.dataset import Dataset, Indices, Rows, assemble
from lode_tune.data.kinds import Kind
from lode_tune.data.mapped import Images
from lode_tune.data.model_input import Pretrained
from lode_tune.data.readers.cache import content_of
from lode_tune.data.readers.decoding import Decoder, decoded_once
from lode_tune.data.readers.known_splits import known_as
from lode_tune.data.readers.listing import EXTENSIONS, Item, Listing
from lode_tune.errors import InputError, did_you_mean

log = logging.getLogger(__name__)


def read_files(
    source: Path, listing: Listing[Path], config: DataConfig, pretrained: Pretrained | None
) -> Dataset:
    def load(files: list[Path], train_size: int) -> Images:
        return decoded_once(
            source,
            content_of(files),
            train_size,
            config,
            pretrained,
            lambda file: Decoder(source, files, train_size, config, pretrained).decode(file),
            files.__getitem__,
        )

    return dataset_of(source, listing, config, load, Kind.IMAGES)


def dataset_of(
    source: Path,
    listing: Listing[Item],
    config: DataConfig,
    load: Callable[[list[Item], int], Images],
    kind: Kind,
) -> Dataset:
    """`load` is given the items in use, and how many of them, from the first on, are for training."""
    used = labels_in_use(listing.classes, config)
    _check_classes(source, listing, used, config)
    kept = set(used)
    entries = [(item, label) for item, label in listing.files() if label in kept]
    size = sum(len(listing.train[listing.classes[label]]) for label in kept)
    items = [item for item, _ in entries]
    labels = np.array([label for _, label in entries], dtype=np.int64)
    names, domains = _numbered(items, listing.domain_of)
    _, groups = _numbered(items, listing.group_of)
    groups = np.where(groups < 0, -1 - np.arange(len(items)), groups)  # an example without one stands alone
    rows = Rows(
        load(items, size), labels, domains if names else None, groups if listing.group_of else None, kind=kind
    )
    for_training = np.arange(len(items)) < size
    train, test = rows.take(for_training), rows.take(~for_training)
    del rows
    if (domains < 0).any():
        test = replace(test, domains=None)
    dataset = assemble(source, train, None if listing.test is None else test, listing.classes, config, names)
    return replace(dataset, known_as=known_as(listing, used))


def _numbered(items: list[Item], name_of: dict[Item, str]) -> tuple[tuple[str, ...], Indices]:
    """The names in order, and each item's position among them, or -1."""
    names = tuple(natural_order(set(name_of.values())))
    position = {name: index for index, name in enumerate(names)}
    return names, np.array([position[name_of[item]] if item in name_of else -1 for item in items], np.int64)


def _check_classes(source: Path, listing: Listing[Item], used: list[int], config: DataConfig) -> None:
    for name in (listing.classes[label] for label in used):
        if not listing.train[name]:
            raise InputError(
                f"{source}: the training folder {name}/ holds no images ({', '.join(sorted(EXTENSIONS))}). "
                "Fill it, remove it, or list the classes to use in data.classes."
            )
    test = listing.test or {}
    unknown = sorted(name for name, files in test.items() if files and name not in listing.train)
    if unknown and config.classes is None:
        raise InputError(
            f"{source}: the test class '{unknown[0]}' is not among the training classes. "
            f"{did_you_mean(unknown[0], listing.classes)} To leave it out, list the classes to use in "
            "data.classes."
        )
    if unknown:
        log.info(
            "%s: not using the test classes %s, which have no training images.", source, abridged(unknown)
        )
    if listing.test is not None and not any(test.get(listing.classes[label]) for label in used):
        raise InputError(
            f"{source}: the test folder has no image of a class in use. Check the names of its folders, or "
            "set data.test_folder to none, which holds out a quarter of the training images."
        )
