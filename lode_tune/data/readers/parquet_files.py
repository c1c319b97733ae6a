"""Finds the parquet files of a source, tells their splits from their names, and opens them."""

import os
import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq

from lode_tune.data.readers.folder_names import split_name
from lode_tune.errors import InputError

MAGIC = b"PAR1"  # begins and ends a whole file
READ_BUFFER = 1 << 20
_SHARD = re.compile(r"[-_.]?(\d+-of-\d+.*|\d{5,}.*|\d+)$")
_SPLIT_WORDS = ("train", "test", "validation", "eval", "holdout", "dev")  # by `SplitName.preference`


def splits_by_file(source: Path, files: list[Path]) -> dict[Path, str]:
    """Each file's split, or '' for all where no name gives one."""
    if not source.is_dir():
        return {source: ""}
    series: dict[Path, list[Path]] = {}
    for file in files:
        series.setdefault(file.parent / _SHARD.sub("", file.stem), []).append(file)
    splits = {name: _split_of(name.relative_to(source)) for name in series}
    for name, shards in series.items():
        _require_all_shards(shards)
        first = next(other for other in series if splits[other] == splits[name])
        if any(splits.values()) and not splits[name]:
            raise InputError(f"{shards[0]}: its name gives no split, but the others' do. Rename or move it.")
        if first != name and (splits[name] or first.parent != name.parent):
            raise InputError(
                f"{source}: {series[first][0]} and {shards[0]} seem to belong to different data sets. Point "
                "data.source at a folder that holds one of them."
            )
    return {file: splits[name] for name, shards in series.items() for file in shards}


def _split_of(name: Path) -> str:
    meaning = next(filter(None, map(split_name, reversed(name.parts))), None)
    return _SPLIT_WORDS[meaning.preference] if meaning else ""


def _require_all_shards(shards: list[Path]) -> None:
    totals = {int(found[1]) for file in shards if (found := re.search(r"\d-of-(\d+)", file.stem))}
    if totals - {len(shards)}:
        raise InputError(
            f"{shards[0]} is one of {max(totals - {len(shards)})} shards, but there are {len(shards)}. "
            "Download the split again."
        )


@contextmanager
def opened(file: Path) -> Iterator[pq.ParquetFile]:
    """Whatever goes wrong in reading it becomes an error that names the file."""
    with file.open("rb") as stream:
        start = stream.read(64)
        stream.seek(max(0, stream.seek(0, os.SEEK_END) - len(MAGIC)))
        end = stream.read()
    if start.startswith(b"version https://git-lfs"):
        raise InputError(f"{file} is only Git LFS's pointer to the data. Fetch that with git lfs pull.")
    if not start.startswith(MAGIC):
        raise InputError(f"{file} is not a plain parquet file, as it doesn't begin with PAR1.")
    if end != MAGIC:
        raise InputError(f"{file} is cut off after {file.stat().st_size:,} bytes. Download or save it again.")
    try:
        # Otherwise a whole row group is read at once, which may be the whole file.
        with pq.ParquetFile(
            file, buffer_size=READ_BUFFER, pre_buffer=False, page_checksum_verification=True
        ) as reader:
            yield reader
    except pa.ArrowNotImplementedError as error:
        raise InputError(f"{file} uses a feature that this pyarrow lacks ({error}).") from None
    except MemoryError:
        raise
    except (pa.ArrowException, OSError, UnicodeDecodeError) as error:
        raise InputError(f"{file} is damaged ({str(error).strip()}). Download or save it again.") from None
