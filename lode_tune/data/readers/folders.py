"""Reads a folder of images: it lists the files, checks the classes in use, and decodes the images."""

import logging
from dataclasses import replace
from pathlib import Path

import numpy as np

from lode_tune.config.data_fields import DataConfig
from lode_tune.data.class_names import abridged, labels_in_use, natural_order
from lode_tune.data.dataset import Dataset, Rows, assemble
from lode_tune.data.domains import list_domains
from lode_tune.data.model_input import Pretrained
from lode_tune.data.readers.cache import cached, content_of
from lode_tune.data.readers.decoding import Decoder
from lode_tune.data.readers.layouts import list_folder
from lode_tune.data.readers.listing import EXTENSIONS, Listing
from lode_tune.errors import InputError, did_you_mean

log = logging.getLogger(__name__)


def read_folder(source: Path, config: DataConfig, pretrained: Pretrained | None) -> Dataset:
    domain_of: dict[Path, str] = {}
    if config.scenario == "domain":
        listing, domain_of = list_domains(source, config)
    else:
        listing = list_folder(source, config)
    used = labels_in_use(listing.classes, config)
    _check_classes(source, listing, used, config)
    kept = set(used)
    entries = [(file, label) for file, label in listing.files() if label in kept]
    size = sum(len(listing.train[listing.classes[label]]) for label in kept)
    files = [file for file, _ in entries]
    labels = np.array([label for _, label in entries], dtype=np.int64)
    options = (
        size,
        config.image_size,
        pretrained and (pretrained.record.model_dump(exclude={"weights"}), pretrained.rounds_sides),
        config.pixel_range,
        config.background,
    )
    decoded = cached(
        (content_of(files), options),
        lambda file: Decoder(source, files, size, config, pretrained).decode(file),
    )
    for level, text, example in decoded.notes:
        log.log(
            level, "%s: %s%s", source, text, "" if example is None else f" The first is {files[example]}."
        )
    names = tuple(natural_order(set(domain_of.values())))
    position = {name: index for index, name in enumerate(names)}
    domains = np.array([position[domain_of[file]] if file in domain_of else -1 for file in files], np.int64)
    rows = Rows(decoded.pixels, labels, domains if names else None)
    for_training = np.arange(len(files)) < size
    train, test = rows.take(for_training), rows.take(~for_training)
    if (domains < 0).any():
        test = replace(test, domains=None)
    return assemble(source, train, None if listing.test is None else test, listing.classes, config, names)


def _check_classes(source: Path, listing: Listing, used: list[int], config: DataConfig) -> None:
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
