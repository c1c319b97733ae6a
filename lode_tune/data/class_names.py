"""Orders class names, and finds the classes that a study file names."""

import re
import unicodedata
from collections.abc import Iterable, Sequence

from lode_tune.config.data_fields import DataConfig
from lode_tune.errors import InputError, did_you_mean


def composed(name: str) -> str:
    """The name with each accent joined to its letter, because macOS stores the two apart."""
    return unicodedata.normalize("NFC", name)


def natural_order(names: Iterable[str]) -> list[str]:
    """Alphabetical order, or numerical order where every name is a number."""
    ordered = sorted(names)
    return sorted(ordered, key=int) if all(re.fullmatch(r"-?[0-9]+", name) for name in ordered) else ordered


def counting_order(names: Sequence[str]) -> list[int]:
    """The positions of names that are in `natural_order`, with their numbers read as such: s2 before s10."""
    if all(re.fullmatch(r"-?[0-9]+", name) for name in names):
        return list(range(len(names)))
    keys = [
        [int(part) if index % 2 else part for index, part in enumerate(re.split(r"([0-9]+)", name))]
        for name in names
    ]
    return sorted(range(len(names)), key=keys.__getitem__)


def labels_in_use(classes: Sequence[str], config: DataConfig) -> list[int]:
    """The labels of the classes that `data.classes` keeps, in ascending order."""
    if config.classes is None:
        return list(range(len(classes)))
    return sorted(labels_of(config.classes, classes, "data.classes"))


def domains_in_use(names: Iterable[str], config: DataConfig) -> list[str]:
    """Those that `data.domains` keeps."""
    known = list(names)
    wanted = known if config.domains is None else [composed(str(entry)) for entry in config.domains]
    for name in set(wanted) - set(known):
        raise InputError(f"data.domains: there is no domain '{name}'. {did_you_mean(name, known)}")
    return [name for name in known if name in wanted]


def labels_of(entries: list[int | str], classes: Sequence[str], field: str) -> list[int]:
    """Each entry is a class's name or, where no name is itself a number, its position."""
    # A study file's entries lose the spaces around them, which a folder's name may have.
    by_name = {composed(name).strip(): label for label, name in enumerate(classes)}
    by_name |= {composed(name): label for label, name in enumerate(classes)}
    if not any(name.isdigit() for name in classes):
        by_name |= {str(label): label for label in range(len(classes))}
    labels = []
    for entry in entries:
        name = composed(str(entry))
        if name not in by_name:
            raise InputError(f"{field}: there is no class '{entry}'. {did_you_mean(name, classes)}")
        if by_name[name] in labels:
            raise InputError(f"{field}: the class '{entry}' is listed twice.")
        labels.append(by_name[name])
    return labels


def abridged(items: Sequence[str], limit: int = 5) -> str:
    """A list for a message, cut short after `limit` items."""
    rest = f" and {len(items) - limit:,} more" if len(items) > limit else ""
    return ", ".join(items[:limit]) + rest
