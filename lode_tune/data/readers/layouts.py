"""Works out which of a folder's subfolders are the training split, the test split and the classes."""

import logging
from collections.abc import Collection
from pathlib import Path

from lode_tune.config.data_fields import DataConfig
from lode_tune.data.class_names import abridged, composed, labels_in_use, natural_order
from lode_tune.data.readers.folder_names import doubt_about_classes, split_name
from lode_tune.data.readers.listing import (
    ANNOTATIONS,
    Files,
    Listing,
    by_annotation,
    by_class,
    files_below,
    is_image,
    loose_images,
    subfolders,
)
from lode_tune.errors import InputError, did_you_mean

log = logging.getLogger(__name__)

CLASS_ORDER_FILE = "wnids.txt"  # TinyImageNet's
_HOLD_OUT = "set data.test_folder to none, which holds out a quarter of the training images"


def list_folder(source: Path, config: DataConfig) -> Listing[Path]:
    """In the domain scenario, `source` is one domain, which may have only some of the classes."""
    is_domain = config.scenario == "domain"
    named_test = None
    if config.test_folder not in ("auto", "none"):
        named_test = _named(source, config.test_folder, "data.test_folder")
    if config.train_folder == "auto":
        root = unwrapped(source)
        split = training_split(root, fewest_classes=1 if is_domain else 2)
        train_folder = root if split is None else unwrapped(split)
    else:
        train_folder = unwrapped(_named(source, config.train_folder, "data.train_folder"))
        split = _split_around(train_folder, source)
        root = train_folder if split is None else split.parent
    if named_test is not None and train_folder.resolve().is_relative_to(named_test.resolve()):
        raise InputError(f"data.test_folder: {named_test} holds the training images. Name another folder.")

    class_folders = [each for each in subfolders(train_folder) if not _leads_to(each, named_test)]
    train = by_class(train_folder, class_folders)
    classes = ordered_classes(train, root / CLASS_ORDER_FILE)
    test_split = named_test if split is None else find_test_split(source, split, classes, config)
    if config.train_folder == "auto":
        in_use = {name: train[name] for name in _names_in_use(classes, config)}
        if doubt := doubt_about_classes(train_folder, in_use, source, is_split=split is not None):
            raise InputError(
                f"{doubt} If these folders really are your classes, set data.train_folder to "
                f"'{train_folder.relative_to(source)}'."
            )

    log.info("The training images are in %s.", train_folder)
    if test_split is not None:
        log.info("The test images are in %s.", test_split)
    if split is not None:
        unused = [each for each in subfolders(root) if each != split and not _leads_to(each, test_split)]
        if unused:
            log.info("%s: not using %s.", root, _listed(unused))
    return Listing(classes, train, None if test_split is None else files_of_test_split(test_split, classes))


def _names_in_use(classes: tuple[str, ...], config: DataConfig) -> list[str]:
    if config.scenario != "domain":
        return [classes[label] for label in labels_in_use(classes, config)]
    # A position in data.classes counts among the classes of all domains, which are not known yet.
    named = {composed(str(entry)) for entry in config.classes or ()}
    return [name for name in classes if name.strip() in named] or list(classes)


def _named(source: Path, name: str, field: str) -> Path:
    folder = source / Path(name).expanduser()
    if not folder.is_dir():
        names = [each.name for each in subfolders(source)]
        raise InputError(f"{field}: there is no folder {folder}. {did_you_mean(name, names)}")
    return folder


def _leads_to(folder: Path, target: Path | None) -> bool:
    return target is not None and target.resolve().is_relative_to(folder.resolve())


def _listed(folders: list[Path]) -> str:
    return abridged([f"{folder.name}/" for folder in folders])


def unwrapped(folder: Path, classes: Collection[str] = ()) -> Path:
    """Step through folders that hold nothing but one folder of folders, as unpacked archives often do."""
    inner = subfolders(folder)
    wraps = len(inner) == 1 and composed(inner[0].name) not in classes and not _leads_to(inner[0], folder)
    return unwrapped(inner[0], classes) if wraps and subfolders(inner[0]) else folder


def _split_around(train_folder: Path, source: Path) -> Path | None:
    """The split that a folder named by the user lies in, so that a test split can be sought beside it."""
    parents = [each for each in (train_folder, *train_folder.parents) if source in each.parents]
    splits = [each for each in parents if (name := split_name(each.name)) and name.is_training]
    return next(iter(splits + parents), None)


def training_split(root: Path, fewest_classes: int = 2) -> Path | None:
    """The folder that is named like a training split and has classes in it. A class named train has none."""
    found = {
        folder: name
        for folder in subfolders(root)
        if (name := split_name(folder.name)) and name.is_training
        if len(subfolders(unwrapped(folder))) >= fewest_classes
    }
    candidates = [folder for folder, name in found.items() if not name.rest] or list(found)
    if len(candidates) > 1:
        raise InputError(
            f"{root}: each of {_listed(candidates)} could be the training split. Name one in "
            "data.train_folder."
        )
    return next(iter(candidates), None)


def find_test_split(
    source: Path, train_split: Path, classes: tuple[str, ...], config: DataConfig
) -> Path | None:
    if config.test_folder != "auto":
        return (
            None if config.test_folder == "none" else _named(source, config.test_folder, "data.test_folder")
        )
    root = train_split.parent
    others = [folder for folder in subfolders(root) if folder != train_split]
    if best := best_test_split(others, classes, getattr(split_name(train_split.name), "rest", ())):
        return best
    if config.train_folder == "auto" and (
        strays := [folder for folder in others if any(map(is_image, files_below(folder)))]
    ):
        raise InputError(
            f"{root}: it is not clear what the images in {_listed(strays)} beside {train_split.name}/ are. "
            f"If they are the test split, set data.test_folder to '{strays[0].relative_to(source)}'. To "
            f"leave them out, {_HOLD_OUT}. If {train_split.name}/ is a class like the others, set "
            f"data.train_folder to '{root.relative_to(source)}'."
        )
    return None


def best_test_split(
    folders: list[Path], classes: Collection[str], own_words: tuple[str, ...] = ()
) -> Path | None:
    """The folder that is the test split by its name. `own_words` are the training folder's other words."""
    tests = {folder: name for folder in folders if (name := split_name(folder.name)) and not name.is_training}
    ranks = {
        folder: (not (folder / ANNOTATIONS).is_file(), name.rest not in ((), own_words), name.preference)
        for folder, name in tests.items()
        if _has_labels(folder, classes)
    }
    best = [folder for folder, rank in ranks.items() if rank == min(ranks.values())]
    if len(best) > 1:
        raise InputError(
            f"{best[0].parent}: each of {_listed(best)} could be the test split. Name one in "
            "data.test_folder."
        )
    if tests and not best:
        raise InputError(
            f"{next(iter(tests))} has no class folders, so its images have no labels. Sort them into one "
            f"folder for each class, or {_HOLD_OUT}."
        )
    return next(iter(best), None)


def _test_class_folders(split: Path, classes: Collection[str]) -> tuple[Path, list[Path]]:
    """The folder that holds a test split's classes, and those classes' folders."""
    folder = unwrapped(split, classes)
    # Scripts that sort TinyImageNet's val/images into class folders often leave it behind.
    return folder, [each for each in subfolders(folder) if each.name != "images" or "images" in classes]


def _has_labels(split: Path, classes: Collection[str]) -> bool:
    """One folder that is named after no class, such as test/unknown, gives no labels."""
    names = [composed(each.name) for each in _test_class_folders(split, classes)[1]]
    return (split / ANNOTATIONS).is_file() or len(names) > 1 or any(name in classes for name in names)


def files_of_test_split(split: Path, classes: Collection[str]) -> Files:
    folder, class_folders = _test_class_folders(split, classes)
    unsorted = loose_images(split / "images") if (split / "images").is_dir() else []
    if not (split / ANNOTATIONS).is_file() or (class_folders and not unsorted):
        return by_class(folder, class_folders)
    # Some of the images may have been moved into their classes' folders already.
    moved = {path.name: path for each in class_folders for path in files_below(each)}
    return {
        name: [path if path.exists() else moved.get(path.name, path) for path in paths]
        for name, paths in by_annotation(split / ANNOTATIONS).items()
    }


def ordered_classes(names: Collection[str], order_file: Path) -> tuple[str, ...]:
    if not order_file.is_file():
        return tuple(natural_order(names))
    order = dict.fromkeys(order_file.read_text("utf-8-sig", errors="replace").split())
    log.info("The classes are in the order of %s.", order_file)
    if unlisted := natural_order(name for name in names if name not in order):
        log.warning("%s doesn't list %s; unlisted classes come last.", order_file, abridged(unlisted))
    return (*(name for name in order if name in names), *unlisted)
