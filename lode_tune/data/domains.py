"""Lists a folder with one subfolder for each domain."""

import logging
from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path

import numpy as np

from lode_tune.config.data_fields import DataConfig
from lode_tune.data.class_names import abridged, composed, domains_in_use
from lode_tune.data.readers.folder_names import names_a_test_split, split_name
from lode_tune.data.readers.layouts import (
    CLASS_ORDER_FILE,
    best_test_split,
    files_of_test_split,
    find_test_split,
    list_folder,
    ordered_classes,
    training_split,
    unwrapped,
)
from lode_tune.data.readers.listing import Files, Listing, loose_images, subfolders
from lode_tune.errors import InputError

log = logging.getLogger(__name__)

LAYOUT = (
    "With data.scenario: domain, the layout is <domain>/<class>/, <domain>/{train,test}/<class>/ or "
    "{train,test}/<domain>/<class>/, and a test/<class>/ may stand beside the domains."
)
LEAVE_OUT = "To leave it out, list the others in data.domains."


def list_domains(source: Path, config: DataConfig) -> Listing[Path]:
    """All the domains' files by class, and each file's domain."""
    root = unwrapped(source)
    if (split := _split_of_domains(source, config)) is not None:
        return _list_splits_of_domains(source, split, config)
    shared = _named_for_all(source, root, config)
    folders, splits = _domains_and_splits(root, shared, config)
    choose = (
        bool(splits) and config.test_folder == "auto" and _best_name(splits) <= _best_name(_inside(folders))
    )
    within = config.model_copy(update={"test_folder": "none"}) if shared or choose else config
    listings = {composed(folder.name): list_folder(folder, within) for folder in folders}
    classes = _classes(listings, [root, *folders])
    shared = best_test_split(splits, classes) if choose else shared
    if unused := [f"{folder.name}/" for folder in splits if not (shared and _holds(folder, shared))]:
        log.info("%s: not using %s.", root, abridged(unused))
    return _joined(root, listings, classes, shared)


def _split_of_domains(source: Path, config: DataConfig) -> Path | None:
    """The training split, if it holds the domains and is not held by each of them."""
    if config.train_folder == "auto":
        split = training_split(unwrapped(source))
        return split if split and _inside([unwrapped(split)]) else None
    named = source / Path(config.train_folder).expanduser()
    in_each = any((each / config.train_folder).is_dir() for each in subfolders(unwrapped(source)))
    return named if named.is_dir() and not in_each else None


def _list_splits_of_domains(source: Path, split: Path, config: DataConfig) -> Listing[Path]:
    folders, splits = _domains_and_splits(unwrapped(split), None, config)
    if splits:
        raise InputError(f"{splits[0]} is a test split within the training split. {LAYOUT}")
    within = config.model_copy(update={"train_folder": "auto", "test_folder": "none"})
    listings = {composed(folder.name): list_folder(folder, within) for folder in folders}
    classes = _classes(listings, [split.parent])
    test = find_test_split(source, split, (*classes, *listings), config)
    inner = (
        {} if test is None else {composed(each.name): each for each in subfolders(unwrapped(test, listings))}
    )
    if inner.keys().isdisjoint(listings):
        return _joined(source, listings, classes, test)
    for name in inner.keys() - {composed(each.name) for each in subfolders(unwrapped(split))}:
        raise InputError(f"{inner[name]} is no training domain, unlike the folders beside it. {LAYOUT}")
    for name in inner.keys() & listings.keys():
        listings[name] = replace(listings[name], test=files_of_test_split(inner[name], classes))
    return _joined(source, listings, classes, None)


def _classes(listings: dict[str, Listing[Path]], places: list[Path]) -> tuple[str, ...]:
    files = [place / CLASS_ORDER_FILE for place in places]
    names = {name for listing in listings.values() for name in listing.classes}
    return ordered_classes(names, next(filter(Path.is_file, files), files[0]))


def _joined(
    source: Path, listings: dict[str, Listing[Path]], classes: tuple[str, ...], shared: Path | None
) -> Listing[Path]:
    domain_of = {
        file: domain
        for domain, listing in listings.items()
        for files in (*listing.train.values(), *(listing.test or {}).values())
        for file in files
    }
    for domain in listings.keys() - domain_of.values():
        raise InputError(f"{source}: the domain {domain} has no images. {LEAVE_OUT}")
    test = _shared_files(shared, classes) if shared else _own_test_files(source, listings)
    return Listing(classes, _merged(listing.train for listing in listings.values()), test, domain_of)


def _named_for_all(source: Path, root: Path, config: DataConfig) -> Path | None:
    """The folder that `data.test_folder` names, unless each domain has its own of that name."""
    if config.test_folder in ("auto", "none"):
        return None
    name = Path(config.test_folder).expanduser()
    domains = [
        each
        for each in subfolders(root)
        if not names_a_test_split(each.name) and each not in (source / name, root / name)
    ]
    own = {(folder / name).resolve() for folder in domains}
    if len(own) > 1 and all(map(Path.is_dir, own)):
        return None
    # A path such as ../held leads from every domain to the same folder.
    return next(filter(Path.is_dir, [*(own if len(own) == 1 else ()), source / name, root / name]), None)


def _domains_and_splits(
    source: Path, shared: Path | None, config: DataConfig
) -> tuple[list[Path], list[Path]]:
    folders = [each for each in subfolders(source) if not (shared and _holds(shared, each))]
    splits = [each for each in folders if names_a_test_split(each.name)]
    by_name = {composed(each.name): each for each in folders if each not in splits}
    domains = [by_name[name] for name in domains_in_use(by_name, config)]
    # Such as a folder of lists. One that is empty may be a domain whose copy failed.
    if others := [
        each for each in domains if any(each.iterdir()) and not subfolders(each) + loose_images(each)
    ]:
        log.info(
            "%s: not using %s, where there are no images.", source, abridged([each.name for each in others])
        )
        domains = [each for each in domains if each not in others]
    for folder in domains:
        meaning = split_name(folder.name)
        if not subfolders(folder):
            raise InputError(f"{folder} has no class folders. {LAYOUT} {LEAVE_OUT}")
        if meaning and meaning.is_training and not meaning.rest:
            raise InputError(f"{source}: its folders are splits, not domains. {LAYOUT}")
        if shared and _holds(folder, shared):
            raise InputError(f"data.test_folder: {shared} lies in the domain {folder.name}. {LAYOUT}")
        if meaning and config.train_folder == "auto" and not any(map(_is_training, subfolders(folder))):
            raise InputError(
                f"{source}: {folder.name}/ could be a domain or a test split. If it is the test set of all "
                f"domains, set data.test_folder to '{folder.name}'. If it is a domain, set data.train_folder "
                "to '.'."
            )
    if len(domains) < 2:
        raise InputError(f"{source} has {len(domains)} domain(s); at least 2 are needed. {LAYOUT}")
    return domains, splits


def _is_training(folder: Path) -> bool:
    meaning = split_name(folder.name)
    return meaning is not None and meaning.is_training


def _holds(folder: Path, inner: Path) -> bool:
    return inner.resolve().is_relative_to(folder.resolve())


def _inside(domains: list[Path]) -> list[Path]:
    return [folder for domain in domains for folder in subfolders(domain) if subfolders(folder)]


def _best_name(folders: list[Path]) -> float:
    """The lower, the more surely one of the folders is meant for testing: test beats val."""
    meanings = filter(None, (split_name(folder.name) for folder in folders))
    return min((each.preference for each in meanings if not each.is_training), default=np.inf)


def _own_test_files(source: Path, listings: dict[str, Listing[Path]]) -> Files | None:
    untested = [name for name, listing in listings.items() if listing.test is None]
    if 0 < len(untested) < len(listings):
        raise InputError(
            f"{source}: the domain {untested[0]} has no test folder, but others have. Add one, or set "
            "data.test_folder to none, which holds out a quarter of every domain."
        )
    return None if untested else _merged(listing.test or {} for listing in listings.values())


def _shared_files(folder: Path, classes: tuple[str, ...]) -> Files:
    """The folder holds the classes, or held-out domains that each hold them."""
    log.info("The test images of all domains are in %s.", folder)
    inner = subfolders(folder)
    has_domains = inner and all(composed(each.name) not in classes and subfolders(each) for each in inner)
    return _merged(files_of_test_split(each, classes) for each in (inner if has_domains else [folder]))


def _merged(splits: Iterable[Files]) -> Files:
    merged: Files = {}
    for split in splits:
        for name, files in split.items():
            merged.setdefault(name, []).extend(files)
    return merged
