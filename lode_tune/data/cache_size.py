"""Keeps the cache within its limit. Only decoded images and features count, since they can be made again."""

import fcntl
import os
import re
from collections.abc import Collection
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import BinaryIO

from lode_tune.errors import InputError
from lode_tune.files import cache_folder

GIB = 1 << 30
DEFAULT_LIMIT_GIB = "20"

# The cache may be a folder that holds the user's files too. A write that was killed leaves a .partial.
_OUR_FILE = re.compile(r"\.?[0-9a-f]{32}(-[0-9a-f]{32})?\.(arrays|pixels)(\.[0-9a-f]{8}\.partial)?")
_holds: dict[Path, BinaryIO] = {}


def limit_bytes() -> int:
    limit = os.environ.get("LODE_TUNE_CACHE_GIB") or DEFAULT_LIMIT_GIB
    if not re.fullmatch(r"[0-9]{1,9}(\.[0-9]+)?", limit):
        raise InputError(f"LODE_TUNE_CACHE_GIB is '{limit}'. Give a number of GiB, such as 50 or 0.5.")
    return int(float(limit) * GIB)


def cached_files() -> dict[Path, int]:
    """Each file's size, beginning with the one that is longest unused."""
    found = {}
    for file in (*cache_folder().glob("decoded/*"), *cache_folder().glob("features/*")):
        if _OUR_FILE.fullmatch(file.name):
            with suppress(OSError):  # another command may just have dropped it
                found[file] = file.stat()
    return {file: found[file].st_size for file in sorted(found, key=lambda file: found[file].st_mtime_ns)}


def mark_used(file: Path) -> None:
    with suppress(OSError):  # a cache that can only be read still serves
        os.utime(file)


def hold(file: Path) -> None:
    """No command drops the file while this process lives, since its workers open it by path."""
    lock = os.fdopen(os.open(_lock_of(file), os.O_RDONLY | os.O_CREAT, 0o666), "rb")
    fcntl.flock(lock, fcntl.LOCK_SH)
    _holds[file] = lock


def shrink_to(limit: int, spared: Collection[Path] = ()) -> None:
    files = cached_files()
    excess = sum(files.values()) - limit
    for file, size in files.items():
        if excess > 0 and file not in spared and _dropped(file):
            excess -= size


def _dropped(file: Path) -> bool:
    try:
        with ExitStack() as stack:
            if (lock := _lock_of(file)).exists():
                fcntl.flock(stack.enter_context(lock.open("rb+")), fcntl.LOCK_EX | fcntl.LOCK_NB)
            file.unlink(missing_ok=True)
    except OSError:  # it is held, or is another user's
        return False
    return True


def _lock_of(file: Path) -> Path:
    """One for all of an entry's files. It is never deleted, or two commands could lock different ones."""
    return file.with_name(file.name.lstrip(".").partition(".")[0] + ".held")
