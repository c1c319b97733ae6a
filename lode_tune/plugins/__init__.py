"""Loads `file.py:Name`, the only way in which a config runs Python."""

import functools
from collections.abc import Mapping
from pathlib import Path
from typing import Any, TypeVar

from lode_tune.errors import InputError, did_you_mean
from lode_tune.plugins.importer import Importer, refusing_exit
from lode_tune.plugins.trust import foreign_files, note_as_own
from lode_tune.plugins.user_code import Code, read_text

__all__ = [
    "Code",
    "Sources",
    "is_reference",
    "load_class",
    "read_code",
    "refusing_exit",
    "require_own_code",
    "split_reference",
]

T = TypeVar("T")

# The code of each `file.py:Name`. The driver reads it once, so that every worker runs the same text.
Sources = Mapping[str, Code]

_read: dict[str, Importer] = {}  # the latest reading of each file


def is_reference(name: str) -> bool:
    return ".py:" in name


def split_reference(reference: str) -> tuple[str, str]:
    path, _, name = reference.rpartition(":")
    return path, name


def read_code(reference: str) -> Code:
    """The file and its helpers as they are on disk. The file is run, because it may extend `sys.path`."""
    path, _ = split_reference(reference)
    text, earlier = read_text(path), _read.get(path)
    if earlier is None or earlier.code.main != text or earlier.is_outdated():
        _read[path] = Importer.from_disk(path, text)
        note_as_own(_read[path].code)
    return _read[path].code


def require_own_code(stored: Sources, holder: object) -> None:
    """Refuse stored code that this user neither has as files nor has run from files before."""
    foreign = dict.fromkeys(
        name
        for reference, code in stored.items()
        for name in foreign_files(code, Path(split_reference(reference)[0]))
    )
    if foreign:
        raise InputError(
            f"{holder} holds Python that isn't yours: {', '.join(map(repr, foreign))}. It could do anything "
            "that you can, so none of it was run. Read it there, and if you trust it, add --trust-code (in "
            "Python, trust_code=True)."
        )


def load_class(reference: str, base: type[T], sources: Sources | None = None) -> type[T]:
    path, name = split_reference(reference)
    code = (sources or {}).get(reference) or read_code(reference)
    is_as_read = path in _read and _read[path].code == code
    namespace = _read[path].namespace if is_as_read else _run(path, code.model_dump_json())
    if name not in namespace:
        classes = [key for key, value in namespace.items() if isinstance(value, type)]
        raise InputError(f"{path} defines no '{name}'. {did_you_mean(name, classes)}")
    found = namespace[name]
    if not (isinstance(found, type) and issubclass(found, base)):
        raise InputError(f"{reference} must be a subclass of {base.__name__}.")
    return found


@functools.lru_cache(maxsize=32)
def _run(path: str, code: str) -> dict[str, Any]:
    return Importer.from_code(path, Code.model_validate_json(code)).namespace
