"""Finds the images that list files name."""

import logging
import os
from collections.abc import Sequence
from pathlib import Path

from lode_tune.config.data_fields import DataConfig
from lode_tune.data.class_names import composed, labels_in_use
from lode_tune.data.readers.layouts import unwrapped
from lode_tune.data.readers.list_files import records_in
from lode_tune.data.readers.listing import Listing
from lode_tune.data.readers.records import Record, listing_of, split_meaning
from lode_tune.errors import InputError

log = logging.getLogger(__name__)


def list_from_file(file: Path, config: DataConfig) -> Listing[Path]:
    return list_records(file, file.parent, records_in(file), config)


def list_from_fields(source: Path, config: DataConfig) -> Listing[Path]:
    """The split of the images under `source` that `data.train_list` and `data.test_list` give."""
    assert config.train_list is not None
    records = records_in(Path(config.train_list))
    if config.test_list is not None:
        records = as_split(records, "train") + as_split(records_in(Path(config.test_list)), "test")
    root, prefix = _root_and_prefix(source, records[0].item)
    if prefix:
        log.info("%s: %s stands for %s.", config.train_list, prefix, root)
        records = [record._replace(item=record.item.removeprefix(prefix)) for record in records]
    return list_records(source, root, records, config)


def as_split(records: list[Record], split: str) -> list[Record]:
    for record in {record.split: record for record in reversed(records) if record.split}.values():
        meaning = split_meaning(record.split)
        if meaning is None or meaning.is_training != (split == "train"):
            raise InputError(f"{record.place}: its split is '{record.split}', but this is the {split} list.")
    return [record._replace(split=record.split or split) for record in records]


def _root_and_prefix(source: Path, path: str) -> tuple[Path, str]:
    """A shared list's paths begin with its author's folders, such as data/imagenet-r/."""
    parts = path.split("/")
    for count in range(len(parts)):
        for root in (source, unwrapped(source)):
            if os.path.isfile(root / "/".join(parts[count:])):
                return root, "".join(f"{part}/" for part in parts[:count])
    return source, ""


def list_records(
    source: Path, root: Path, records: list[Record], config: DataConfig, order: Sequence[str] = ()
) -> Listing[Path]:
    """The records' paths are relative to `root`. As in a folder, each class's images are sorted by path."""
    by_path: dict[Path, Record] = {}
    for record in records:
        record = record._replace(item=root / record.item)
        if (first := by_path.setdefault(record.item, record)) is not record:
            raise InputError(f"{record.place}: {record.item} is in {first.place} too. List each image once.")
    listing = listing_of(source, list(by_path.values()), config, order)
    used = set(labels_in_use(listing.classes, config))
    missing = [by_path[path] for path, label in listing.files() if label in used and not os.path.isfile(path)]
    if missing:
        first = min(missing, key=lambda record: record.number)
        more = f", and {len(missing) - 1:,} more are missing" if len(missing) > 1 else ""
        raise InputError(f"{first.place}: there is no image {first.item}{more}. Paths start from {root}.")
    for paths in (*listing.train.values(), *(listing.test or {}).values()):
        paths.sort(key=lambda path: composed(str(path)))
    return listing
