"""Judges from their names whether folders are splits, domains or classes."""

import logging
import re
from collections import Counter
from dataclasses import dataclass
from pathlib import Path

from lode_tune.data.class_names import abridged, composed
from lode_tune.data.readers.listing import Files

log = logging.getLogger(__name__)

_ENDING = r"(set|data|images|imgs|split)?"
_TRAIN = re.compile(rf"train(ing|val)?{_ENDING}")
# Where several such folders have labels, the first kind listed here is the test split.
_TESTS = [
    re.compile(f"({kind}){_ENDING}")
    for kind in ("test(ing)?", "val(id(ation)?)?", "eval(uation)?", "h[eo]ldout", "dev")
]
_FILLERS = {"set", "data", "images", "imgs", "split"}
_IMAGE_FOLDER = re.compile(r"(jpeg|all|raw)?[\W_]?(images|imgs)", re.IGNORECASE)
_NUMBERED_PART = re.compile(r"(task|domain|fold|split|part|batch|session)[\W_]?\d+", re.IGNORECASE)


@dataclass(frozen=True)
class SplitName:
    is_training: bool
    preference: int  # among test splits; the lowest wins
    rest: tuple[str, ...]  # the name's other words, such as ("cars",) for cars_test


def split_name(name: str) -> SplitName | None:
    """What `train`, `Test Set`, `cars_train` or `val2017` says; None for the name of anything else."""
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name).lower()
    words = re.findall(r"[^\W\d_]+|\d+", re.sub(r"(h[eo]ld)[\W_]out", r"\1out", spaced))
    for preference, pattern in enumerate([_TRAIN, *_TESTS]):
        for word in filter(pattern.fullmatch, words):
            rest = tuple(other for other in words if other != word and other not in _FILLERS)
            return SplitName(pattern is _TRAIN, preference, rest)
    return None


def names_a_test_split(name: str) -> bool:
    """Whether the name says test, val or the like, and nothing else."""
    meaning = split_name(name)
    return meaning is not None and not meaning.is_training and not meaning.rest


def doubt_about_classes(folder: Path, files: Files, source: Path, is_split: bool) -> str | None:
    """Why the subfolders of `folder` may not be classes, if there is a reason.

    `files` holds the classes in use. `is_split` says that `folder` is known to be the training split.
    """
    inner = {name: _inner_folders(paths, len(folder.parts)) for name, paths in files.items()}
    relative = folder.relative_to(source)
    doubt = _splits(list(files), is_split) or _parts(list(files), relative) or _domains(inner)
    if doubt:
        return f"{folder}: {doubt}"
    if all(len(names) > 1 for names in inner.values()):
        first = next(iter(inner))
        log.warning(
            "%s: each class folder has subfolders, such as %s/%s, whose images are merged into one class.",
            folder, first, min(inner[first]),
        )  # fmt: skip
    return None


def _inner_folders(paths: list[Path], depth: int) -> set[str]:
    """The names of the subfolders that divide a class. One that holds all of its images divides nothing."""
    routes = [set(map(composed, route)) for route in {path.parts[depth + 1 : -1] for path in paths}]
    return set.union(*routes) - set.intersection(*routes) if routes else set()


def _splits(names: list[str], inside_a_split: bool) -> str | None:
    splits = {name: split for name in names if (split := split_name(name))}
    if "invalid" in map(str.lower, names):
        splits = {name: split for name, split in splits.items() if name.lower() != "valid"}
    # A class may be called train or test_tube. A bare test, or cars_test beside cars_train, is a split.
    training = {split.rest for split in splits.values() if split.is_training}
    suspect = any(not each.is_training and each.rest in {(), *training} for each in splits.values())
    doubtful = bool(suspect and training) if inside_a_split else suspect or len(splits) == len(names)
    if not doubtful:
        return None
    return (
        f"splits would be taken for classes, to judge by the name of {_listed(list(splits))}. A training "
        "and a test folder each need one folder for each class; if the labels are in a separate file, sort "
        "the images by it first. data.classes can leave a folder out."
    )


def _parts(names: list[str], relative: Path) -> str | None:
    if images := next(filter(_IMAGE_FOLDER.fullmatch, names), None):
        return (
            f"{images}/ looks like the folder of all the images, not a class. If it has one folder for each "
            f"class, set data.train_folder to '{relative / images}'."
        )
    if all(map(_NUMBERED_PART.fullmatch, names)):
        return f"{_listed(names)} look like parts of the data, not classes. Give each class one folder."
    return None


def _domains(inner: dict[str, set[str]]) -> str | None:
    counts = Counter(name for names in inner.values() for name in names)
    shared = sorted(name for name, count in counts.items() if count > 1)
    holders = [name for name, names in inner.items() if names.intersection(shared)]
    if len(shared) < 2 or 2 * len(holders) < len(inner):
        return None
    found = f"{_listed(holders)} have the same subfolders ({_listed(shared)})"
    if all(map(split_name, shared)):
        return (
            f"{found}, so each class seems to hold its own splits, which would be mixed. Arrange the images "
            "as train/<class> and test/<class>."
        )
    return (
        f"{found}, so they look like domains or splits that each hold the classes. Set data.scenario to "
        "domain, or point data.source at one "
        "of them, or name two in data.train_folder and data.test_folder."
    )


def _listed(names: list[str]) -> str:
    return abridged([f"{name}/" for name in names])
