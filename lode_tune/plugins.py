"""Loads `file.py:Name`, the only way in which a config runs Python."""

import functools
import hashlib
import sys
import tokenize
import types
from collections.abc import Mapping
from typing import Any, TypeVar

from lode_tune.errors import InputError, did_you_mean

T = TypeVar("T")

# The text of each `file.py:Name`, read once on the driver, so that workers need no copy of the file.
Sources = Mapping[str, str]


def is_reference(name: str) -> bool:
    return ".py:" in name


def split_reference(reference: str) -> tuple[str, str]:
    path, _, name = reference.rpartition(":")
    return path, name


def read_source(reference: str) -> str:
    path, _ = split_reference(reference)
    try:
        with tokenize.open(path) as file:
            return file.read()
    except (OSError, SyntaxError, UnicodeError) as error:
        raise InputError(f"can't read {path}: {getattr(error, 'strerror', error)}.") from None


def source_digest(source: str) -> str:
    return "sha256:" + hashlib.sha256(source.encode()).hexdigest()


def load_class(reference: str, base: type[T], sources: Sources | None = None) -> type[T]:
    path, name = split_reference(reference)
    source = (sources or {}).get(reference) or read_source(reference)
    namespace = _execute(path, source)
    if name not in namespace:
        classes = [key for key, value in namespace.items() if isinstance(value, type)]
        raise InputError(f"{path} defines no '{name}'. {did_you_mean(name, classes)}")
    found = namespace[name]
    if not (isinstance(found, type) and issubclass(found, base)):
        raise InputError(f"{reference} must be a subclass of {base.__name__}.")
    return found


@functools.lru_cache(maxsize=32)
def _execute(path: str, source: str) -> dict[str, Any]:
    module = types.ModuleType(f"lode_tune_plugin_{source_digest(source)[-12:]}")
    module.__file__ = path
    # Registered while it runs, for dataclasses and pydantic; gone afterwards, so it pickles by value.
    sys.modules[module.__name__] = module
    try:
        exec(compile(source, path, "exec"), module.__dict__)
    except Exception as error:
        raise InputError(f"{path} failed as it was imported: {type(error).__name__}: {error}") from error
    finally:
        del sys.modules[module.__name__]
    return module.__dict__
