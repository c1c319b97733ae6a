"""Reads the text of a list: a table of paths and labels, or YAML as for ImageNet-R's split."""

import csv
import io
import itertools
import logging
import posixpath
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

import yaml

from lode_tune.data.readers.listing import EXTENSIONS
from lode_tune.data.readers.records import (
    COLUMNS,
    Record,
    cell,
    columns_by_role,
    split_meaning,
    warn_of_unused_columns,
)
from lode_tune.errors import InputError

log = logging.getLogger(__name__)

YAML_SUFFIXES = (".yaml", ".yml")
LIST_SUFFIXES = (".csv", ".tsv", ".txt", *YAML_SUFFIXES)
MOST_BYTES = 1 << 29
DELIMITERS = "\t,;| "
LINES_BEFORE_THE_TABLE = 50
_PATH_NAMES = ("path", "file", "filename", "filepath", "image", "imagepath", "imagename", "img", "imgpath")
_ROLES = {"path": _PATH_NAMES, **COLUMNS}
_HEADER = "a header such as path,label,split,domain,group"

Row = tuple[int, list[str]]  # a line's number, and its cells


def text_of(file: Path) -> str:
    if not file.is_file():
        raise InputError(f"there is no list file {file}.")
    if file.stat().st_size > MOST_BYTES:
        raise InputError(f"{file} is larger than {MOST_BYTES >> 20} MiB, the limit for a list.")
    try:
        text = file.read_text("utf-8-sig")
    except UnicodeDecodeError as error:
        line = error.object[: error.start].count(b"\n") + 1
        raise InputError(f"{file}, line {line}: this is not UTF-8 text. Save it as UTF-8.") from None
    if (place := text.find("\0")) >= 0:
        line = text.count("\n", 0, place) + 1
        raise InputError(f"{file}, line {line}: it holds a zero byte. Save it as UTF-8 text.")
    return text


def records_in(file: Path) -> list[Record]:
    """Each record's item is its path as the list gives it, with forward slashes."""
    text = text_of(file)
    records = _from_yaml(file, text) if file.suffix.lower() in YAML_SUFFIXES else _from_table(file, text)
    if not records:
        raise InputError(f"{file} names no images.")
    return records


def _from_table(file: Path, text: str) -> list[Record]:
    delimiter, start, has_header = _layout(file, text)
    (first, names), *rows = _rows(file, text, delimiter, start)
    rows = [row for row in rows if not _is_comment(row[1])]
    if has_header:
        columns = columns_by_role(names, _ROLES, f"{file}, line {first}")
        warn_of_unused_columns(file, names, columns.values())
    else:
        rows.insert(0, (first, names))
        columns = _columns_by_content(file, rows)
    records = []
    for line, cells in rows:
        if len(cells) > len(names):
            raise InputError(
                f"{file}, line {line}: it has {len(cells)} values, but line {first} has {len(names)}. Put a "
                f"value that holds {delimiter!r} in double quotes."
            )
        given = {role: cells[index] if index < len(cells) else "" for role, index in columns.items()}
        if not (path := _path(given.pop("path"))):
            raise InputError(f"{file}, line {line}: it has no path.")
        given.setdefault("label", folder_of(path))
        records.append(Record(file, "line", line, path, **{role: cell(given[role]) for role in given}))
    return records


def _layout(file: Path, text: str) -> tuple[str, int, bool]:
    """The delimiter, the table's first line, and whether that is a header. A title may precede a header."""
    title = None
    for number, line in enumerate(itertools.islice(io.StringIO(text), LINES_BEFORE_THE_TABLE), 1):
        if not line.strip(DELIMITERS + '"\n'):
            continue
        tries = {each: _cells(line, each) for each in DELIMITERS}
        for delimiter, cells in tries.items():
            if not any(map(_is_image, cells)) and _is_header(cells, delimiter, f"{file}, line {number}"):
                return delimiter, number, True
        if with_image := [each for each, cells in tries.items() if any(map(_is_image, cells))]:
            if title:
                break
            # To a delimiter that it lacks, the whole of `cat,1.jpg` looks like one path.
            return next((each for each in with_image if len(tries[each]) > 1), with_image[0]), number, False
        title = title or (None if line.startswith("#") else number)
    raise InputError(f"{file}, line {title or 1}: expected {_HEADER}, or a line such as cats/1.jpg,cat.")


def _is_header(cells: list[str], delimiter: str, place: str) -> bool:
    roles = columns_by_role(cells, _ROLES, place).keys()
    # Between spaces, "image" and "label" may be words of a title.
    return roles >= {"path", "label"} and (delimiter != " " or len(roles) == len(cells))


def _cells(line: str, delimiter: str) -> list[str]:
    try:
        return _tidied(next(_reader([line], delimiter)), delimiter)
    except csv.Error:
        return []


def _reader(lines: Iterable[str], delimiter: str) -> Any:
    return csv.reader(lines, delimiter=delimiter, skipinitialspace=True, strict=True)


def _rows(file: Path, text: str, delimiter: str, start: int) -> Iterator[Row]:
    """Those from line `start` on that aren't empty."""
    reader, line = _reader(itertools.islice(io.StringIO(text), start - 1, None), delimiter), start
    try:
        for cells in reader:
            # Between two stray quotes, whole lines would vanish into one value.
            if any(map(_is_image, _inner_words(cells))):
                raise csv.Error("a quoted value runs over the next lines")
            if cells := _tidied(cells, delimiter):
                yield line, cells
            line = start + reader.line_num
    except csv.Error as error:
        raise InputError(f"{file}, line {line}: {error}. Check its double quotes.") from None


def _inner_words(cells: list[str]) -> Iterator[str]:
    """The words of each value that has several lines."""
    for text in cells:
        if "\n" in text:
            yield from text.translate(dict.fromkeys(map(ord, DELIMITERS), " ")).split()


def _tidied(cells: list[str], delimiter: str) -> list[str]:
    """Without empty cells at the end. Between spaces, a path that leads the line may have spaces itself."""
    while cells and not cells[-1].strip():
        cells.pop()
    if delimiter == " " and cells and not _is_image(cells[0]):
        end = next((index for index, text in enumerate(cells[:-1], 1) if _is_image(text)), 1)
        return [" ".join(cells[:end]), *cells[end:]]
    return cells


def _columns_by_content(file: Path, rows: list[Row]) -> dict[str, int]:
    """Without a header, the path, the split and one more column can be told apart."""
    line, cells = rows[0]
    paths = [index for index, text in enumerate(cells) if _is_image(text)]
    columns, others = {"path": paths[0]}, [index for index in range(len(cells)) if index not in paths]
    for index in others:
        if all(map(split_meaning, {row[index] for _, row in rows if index < len(row)})):
            columns["split"] = index
    others = [index for index in others if index != columns.get("split")]
    if len(paths) > 1 or len(others) > 1:
        raise InputError(f"{file}, line {line}: it is not clear which value is which. Add {_HEADER}.")
    if not others:
        log.info("%s has no labels, so each image's class is its folder.", file)
    return columns | dict(zip(["label"], others, strict=False))


def _from_yaml(file: Path, text: str) -> list[Record]:
    """From its events, since only one shape is wanted, and a tree would take long to build."""
    lists: dict[str, list[Any]] = {}
    key, depth = "", 0
    try:
        for event in yaml.parse(text, getattr(yaml, "CBaseLoader", yaml.BaseLoader)):
            depth += isinstance(event, yaml.CollectionStartEvent) - isinstance(event, yaml.CollectionEndEvent)
            if depth > 2 or isinstance(event, yaml.AliasEvent):
                lists.clear()
                break
            if isinstance(event, yaml.ScalarEvent) and depth == 1:
                key = event.value
            elif isinstance(event, yaml.ScalarEvent):
                lists.setdefault(key, []).append(event)
    except (yaml.YAMLError, ValueError) as error:
        raise InputError(f"{file} is not valid YAML: {' '.join(str(error).split())}") from None
    paths, labels = lists.get("data", []), lists.get("targets", [])
    if not paths or len(paths) != len(labels):
        raise InputError(
            f"{file} must have a plain list of paths under data, and as many labels under targets. It has "
            f"{len(paths):,} and {len(labels):,}."
        )
    return [
        Record(file, "line", path.start_mark.line + 1, _path(path.value), cell(label.value))
        for path, label in zip(paths, labels, strict=True)
    ]


def folder_of(path: str) -> str:
    return posixpath.basename(posixpath.dirname(path))


def _path(text: str) -> str:
    text = text.strip().replace("\\", "/")
    return text and posixpath.normpath(text)


def _is_image(text: str) -> bool:
    return text[text.rfind(".") :].rstrip().lower() in EXTENSIONS


def _is_comment(cells: list[str]) -> bool:
    return cells[0].startswith("#") and not any(map(_is_image, cells))
