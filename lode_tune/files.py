"""Finds bundled files, and replaces or sets aside stored ones without losing anything."""

import itertools
import os
import unicodedata
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from urllib.parse import quote

from platformdirs import user_cache_path

PARTIAL = ".partial"
SAME_FOLDER = "letter case or Unicode form, so on some disks the two would share a folder"


def bundled(folder: str) -> Path:
    """A folder such as `search_spaces`. It is inside an installed package, and beside a checked-out one."""
    package = Path(__file__).resolve().parent
    installed = package / "_bundled"
    return (installed if installed.is_dir() else package.parent) / folder


def cache_folder() -> Path:
    return Path(os.environ.get("LODE_TUNE_CACHE") or user_cache_path("lode-tune")).expanduser().absolute()


def folder_key(name: str) -> str:
    """Equal for two names that macOS or Windows takes for one."""
    return unicodedata.normalize("NFD", unicodedata.normalize("NFD", name).casefold()).rstrip(". ")


def sqlite_url(path: Path) -> str:
    """The path is escaped, because a `?` or `%41` in it would otherwise name another file."""
    return f"sqlite:///{quote(str(path))}"


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Yield a scratch path, which takes the place of `path` only if the block succeeds."""
    scratch = path.with_name(f".{path.name}.{uuid.uuid4().hex[:8]}{PARTIAL}")
    try:
        yield scratch
        with scratch.open("rb+") as written:
            os.fsync(written.fileno())
        scratch.replace(path)
    except OSError as error:
        error.filename = str(path)
        raise
    finally:
        scratch.unlink(missing_ok=True)


def write_atomically(path: Path, content: str | bytes) -> None:
    with replacing(path) as scratch:
        scratch.write_bytes(content.encode() if isinstance(content, str) else content)


def set_aside(path: Path) -> Path:
    """Rename a damaged file, without replacing one that was set aside before. Returns its new path."""
    names = (f"{path.name}.damaged{f'-{number}' if number > 1 else ''}" for number in itertools.count(1))
    return path.rename(next(target for target in map(path.with_name, names) if not target.exists()))
