"""Tells the reports that lode-tune wrote from all other files.

A page carries its own mark. A table can't, so each folder has a record of the tables written into it.
"""

import hashlib
import os
from collections.abc import Iterable
from pathlib import Path
from urllib.parse import quote

from lode_tune.errors import InputError
from lode_tune.files import write_atomically
from lode_tune.report.pages.cards import is_page
from lode_tune.report.pages.unrecorded_tables import is_unrecorded_table

RECORD = ".lode-tune-tables"  # a line for each table that was written: its name and its digest
TABLE_SUFFIXES = (".csv", ".md", ".tex")
PAGE_SUFFIXES = (".html", ".htm", "")


def refuse_to_overwrite(paths: Iterable[Path], remedy: str) -> None:
    for path in paths:
        if path.exists() and not _is_ours(path):
            raise InputError(
                f"{path} exists and is not a report as lode-tune wrote it, so it was left as it is. {remedy}"
            )


def write_table(path: Path, text: str, remedy: str) -> None:
    """The record comes first and keeps its earlier lines, so it covers whichever file a crash leaves."""
    content = text.encode()
    digest = hashlib.sha256(content).hexdigest()
    if not path.is_file() or _digest(path) != digest:
        refuse_to_overwrite([path], remedy)
    path.parent.mkdir(parents=True, exist_ok=True)
    # A table that is ours without a line would stop being so once its name has one.
    digests, recorded = [_digest(path), digest] if path.exists() else [digest], _recorded(path)
    if missing := [each for each in dict.fromkeys(digests) if each not in recorded]:
        with path.with_name(RECORD).open("a", encoding="ascii") as record:
            # The line break is in front, in case a full disk has cut the last line short.
            record.write("".join(f"\n{_name(path)} {each}" for each in missing))
            record.flush()
            os.fsync(record.fileno())
    write_atomically(path, content)


def _is_ours(path: Path) -> bool:
    if not path.is_file():
        return False
    if path.stat().st_size == 0:
        return True
    if path.suffix.lower() not in TABLE_SUFFIXES:
        return is_page(path)
    recorded = _recorded(path)
    return _digest(path) in recorded if recorded else is_unrecorded_table(path)


def _recorded(path: Path) -> set[str]:
    record = path.with_name(RECORD)
    lines = record.read_text("ascii", errors="replace").splitlines() if record.exists() else []
    entries = (line.partition(" ") for line in lines)
    return {digest for name, _, digest in entries if name == _name(path) and len(digest) == 64}


def _name(path: Path) -> str:
    return quote(os.fsencode(path.name))


def _digest(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()
