"""Lists a folder with one subfolder for each domain."""

import logging
from collections.abc import Iterable
from pathlib import Path

import numpy as np

from lode_tune.config.data_fields import DataConfig
from lode_tune.data.class_names import abridged, composed, natural_order
from lode_tune.data.readers.folder_names import names_a_test_split, split_name
from lode_tune.data.readers.layouts import best_test_split, files_of_test_split, list_folder
from lode_tune.data.readers.listing import Files, Listing, subfolders
from lode_tune.errors import InputError

log = logging.getLogger(__name__)

LAYOUT = (
    "With data.scenario: domain, the layout is <domain>/<class>/ or <domain>/{train,test}/<class>/, and a "
    "test/<class>/ may stand beside the domains."
)


def list_domains(source: Path, config: DataConfig) -> tuple[Listing, dict[Path, str]]:
    """All the domains' files by class, and each file's domain. The files of a shared test set have none."""
    shared = _named_for_all(source, config)
    folders, splits = _domains_and_splits(source, shared, config)
    choose = (
        bool(splits) and config.test_folder == "auto" and _best_name(splits) <= _best_name(_inside(folders))
    )
    within = config.model_copy(update={"test_folder": "none"}) if shared or choose else config
    listings = {composed(folder.name): list_folder(folder, within) for folder in folders}
    train = _merged(listing.train for listing in listings.values())
    classes = tuple(natural_order(train))
    shared = best_test_split(splits, classes) if choose else shared
    if unused := [f"{folder.name}/" for folder in splits if not (shared and _holds(folder, shared))]:
        log.info("%s: not using %s.", source, abridged(unused))
    domain_of = {
        file: domain
        for domain, listing in listings.items()
        for files in (*listing.train.values(), *(listing.test or {}).values())
        for file in files
    }
    test = _shared_files(shared, classes) if shared else _own_test_files(source, listings)
    return Listing(classes, train, test), domain_of


def _named_for_all(source: Path, config: DataConfig) -> Path | None:
    """The folder that `data.test_folder` names, unless each domain has its own of that name."""
    if config.test_folder in ("auto", "none"):
        return None
    name = Path(config.test_folder).expanduser()
    domains = [
        each for each in subfolders(source) if not names_a_test_split(each.name) and each != source / name
    ]
    own = {(folder / name).resolve() for folder in domains}
    if len(own) > 1 and all(map(Path.is_dir, own)):
        return None
    # A path such as ../held leads from every domain to the same folder.
    return next(filter(Path.is_dir, [*(own if len(own) == 1 else ()), source / name]), None)


def _domains_and_splits(
    source: Path, shared: Path | None, config: DataConfig
) -> tuple[list[Path], list[Path]]:
    folders = [each for each in subfolders(source) if not (shared and _holds(shared, each))]
    splits = [each for each in folders if names_a_test_split(each.name)]
    domains = [each for each in folders if each not in splits]
    for folder in domains:
        meaning = split_name(folder.name)
        if not subfolders(folder):
            raise InputError(f"{folder} has no class folders. {LAYOUT}")
        if meaning and meaning.is_training:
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


def _own_test_files(source: Path, listings: dict[str, Listing]) -> Files | None:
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
