"""Finds the lists that CUB's, Food-101's and DomainNet's archives bring."""

import logging
from pathlib import Path

from lode_tune.config.data_fields import DataConfig
from lode_tune.data.class_names import abridged, domains_in_use, natural_order
from lode_tune.data.readers.layouts import unwrapped
from lode_tune.data.readers.list_files import folder_of, records_in, text_of
from lode_tune.data.readers.listing import Listing, subfolders
from lode_tune.data.readers.lists import as_split, list_records
from lode_tune.data.readers.records import Record
from lode_tune.errors import InputError

log = logging.getLogger(__name__)

IMAGES = "images"
CUB_SPLIT, CUB_PATHS = "train_test_split.txt", "images.txt"
SPLITS = ("train", "test")
DOMAINNET = ("clipart", "infograph", "painting", "quickdraw", "real", "sketch")


def list_official(source: Path, config: DataConfig) -> Listing[Path] | None:
    """None where there are no such lists, or where the user has chosen the test split."""
    named = source if config.train_folder == "auto" else source / config.train_folder
    if config.test_folder != "auto" or not named.is_dir():
        return None
    folder = unwrapped(named)
    root = folder.parent if folder.name == IMAGES else folder
    if (root / IMAGES).is_dir() and (records := _cub(root) or _food(root)):
        return _listed(source, root / IMAGES, records, config)
    if _has_lists(folder):
        return _domainnet(source, [folder], config)
    present = [name for name in DOMAINNET if (folder / name).is_dir()]
    if sum(_has_lists(folder / name) for name in present) < 2:  # other data sets have a sketch too
        return None
    if unused := [f"{each.name}/" for each in subfolders(folder) if each.name not in present]:
        log.info("%s: not using %s.", folder, abridged(unused))
    domains = [folder / name for name in domains_in_use(present, config)]
    if lacking := [each.name for each in domains if not _has_lists(each)]:
        raise InputError(
            f"{folder} has lists for some domains, but not {lacking[0]}_train.txt and {lacking[0]}_test.txt. "
            "Add them, or set data.test_folder to none, which holds out a quarter of every domain."
        )
    return _domainnet(source, domains, config)


def _listed(source: Path, root: Path, records: list[Record], config: DataConfig) -> Listing[Path]:
    """The classes are named after their folders, and ordered by the lists' labels where there are any."""
    files = abridged(list(dict.fromkeys(str(record.file) for record in records)), 2)
    log.info("%s: the split is the archive's own, from %s.", source, files)
    folders = {record.label: folder_of(record.item) for record in records}
    records = [record._replace(label=folder_of(record.item)) for record in records]
    return list_records(source, root, records, config, [folders[label] for label in natural_order(folders)])


def _cub(root: Path) -> list[Record]:
    if not ((root / CUB_SPLIT).is_file() and (root / CUB_PATHS).is_file()):
        return []
    flags = dict(line.partition(" ")[::2] for _, line in _lines(root / CUB_SPLIT))
    records = []
    for number, line in _lines(root / CUB_PATHS):
        image, _, path = line.partition(" ")
        if (split := {"1": "train", "0": "test"}.get(flags.get(image, ""))) is None:
            raise InputError(f"{root / CUB_SPLIT} gives no 0 or 1 for line {number} of {CUB_PATHS}.")
        records.append(Record(root / CUB_PATHS, "line", number, path, folder_of(path), split))
    if len(records) < len(flags):
        raise InputError(f"{root / CUB_PATHS} has fewer images than {CUB_SPLIT}. Unpack the archive again.")
    return records


def _food(root: Path) -> list[Record]:
    """Its lines are CLASS/NUMBER, without the files' suffix."""
    files = {split: root / "meta" / f"{split}.txt" for split in SPLITS}
    if not all(map(Path.is_file, [*files.values(), root / "meta" / "classes.txt"])):
        return []
    return [
        Record(file, "line", number, f"{line}.jpg", folder_of(line), split)
        for split, file in files.items()
        for number, line in _lines(file)
    ]


def _domainnet(source: Path, domains: list[Path], config: DataConfig) -> Listing[Path]:
    records = [
        record._replace(domain=domain.name)
        for domain in domains
        for split in SPLITS
        for record in as_split(records_in(_list_of(domain, split)), split)
    ]
    return _listed(source, domains[0].parent, records, config)


def _list_of(domain: Path, split: str) -> Path:
    return domain.parent / f"{domain.name}_{split}.txt"


def _has_lists(domain: Path) -> bool:
    return domain.name in DOMAINNET and all(_list_of(domain, split).is_file() for split in SPLITS)


def _lines(file: Path) -> list[tuple[int, str]]:
    return [
        (number, line.strip()) for number, line in enumerate(text_of(file).split("\n"), 1) if line.strip()
    ]
