"""Reads parquet files in Hugging Face's layout: a column of images or of vectors, and one of labels."""

import hashlib
import json
import tempfile
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import IO, Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from lode_tune.config.data_fields import DataConfig
from lode_tune.data.dataset import Dataset, require_memory
from lode_tune.data.kinds import Kind, as_vectors
from lode_tune.data.mapped import Images
from lode_tune.data.model_input import Pretrained
from lode_tune.data.readers.cache import Decoded
from lode_tune.data.readers.decoding import Decoder, decoded_once
from lode_tune.data.readers.folder_names import split_name
from lode_tune.data.readers.image_files import Packed
from lode_tune.data.readers.listed import dataset_of
from lode_tune.data.readers.parquet_files import opened, splits_by_file
from lode_tune.data.readers.records import (
    COLUMNS,
    Record,
    cell,
    columns_by_role,
    folded,
    listing_of,
    warn_of_unused_columns,
)
from lode_tune.errors import InputError

ROWS_A_PART = {Kind.IMAGES: 64, Kind.VECTORS: 1024}
_INPUT_NAMES = ("image", "img", "embedding", "embeddings", "features", "vector", "vectors", "x")


@dataclass(frozen=True)
class _Shard:
    file: Path
    column: str  # of the images or the vectors
    kind: Kind
    start: int  # its first row's position among the rows of all shards


def read_parquet(source: Path, files: list[Path], config: DataConfig, model: Pretrained | None) -> Dataset:
    shards: list[_Shard] = []
    records: list[Record] = []
    order: list[str] = []
    splits = splits_by_file(source, files)
    is_one_split = len(set(splits.values())) == 1
    for file, split in splits.items():
        with opened(file) as reader:
            schema = reader.schema_arrow
            shard = _Shard(file, *_input_column(file, schema), len(records))
            roles = {role: schema.names[index] for role, index in _roles(shard, schema, not shards).items()}
            table = reader.read(list(roles.values()))
            cells = {role: _cells(file, table, name, _names(schema, name)) for role, name in roles.items()}
        if shards and shard.kind != shards[0].kind:
            raise InputError(f"{file} holds {shard.kind}, but {shards[0].file} holds {shards[0].kind}.")
        if split:
            cells["split"] = _split_cells(file, split, cells.get("split", [""] * len(table)), is_one_split)
        columns = (cells.get(role, [""] * len(table)) for role in COLUMNS)
        rows = enumerate(zip(*columns, strict=True))
        records += [Record(file, "row", row, shard.start + row, *values) for row, values in rows]
        order += _names(schema, roles["label"])
        shards.append(shard)

    def load(rows: list[int], train_size: int) -> Images:
        places = np.full(len(records), -1)
        places[rows] = np.arange(len(rows))
        if shards[0].kind is Kind.VECTORS:
            return _vectors(source, shards, places)

        def decode(file: Path) -> Decoded:
            with _scratch_file(source) as scratch:
                images = _unpacked(shards, places, scratch)
                return Decoder(source, images, train_size, config, model).decode(file)

        content = _content(shards, places)
        return decoded_once(
            source, content, train_size, config, model, decode, lambda n: records[rows[n]].place
        )

    return dataset_of(source, listing_of(source, records, config, order), config, load, shards[0].kind)


def _split_cells(file: Path, named: str, stated: list[str], is_one_split: bool) -> list[str]:
    """Hugging Face calls a whole table `train`, whatever its own column says, so there the column decides."""
    texts = [text for text in dict.fromkeys(stated) if text]
    if is_one_split and (texts[1:] or any(map(split_name, texts))):
        return stated
    meanings = {text: meaning for text in texts if (meaning := split_name(text))}
    is_mixed = len({meaning.preference for meaning in meanings.values()}) > 1
    own = split_name(named)
    for text, meaning in meanings.items():
        if own and (
            meaning.is_training != own.is_training or (is_mixed and meaning.preference != own.preference)
        ):
            raise InputError(
                f"{file}, row {stated.index(text)}: its split is '{text}', but the file's name says {named}. "
                "Move such rows, or remove the column."
            )
    return [named] * len(stated)


def _kind_of(column: pa.DataType) -> Kind | None:
    if pa.types.is_struct(column) and column.get_field_index("bytes") >= 0:
        column = column.field("bytes").type
    if pa.types.is_binary(column) or pa.types.is_large_binary(column):
        return Kind.IMAGES
    is_list = isinstance(column, pa.ListType | pa.LargeListType | pa.FixedSizeListType)
    return Kind.VECTORS if is_list and pa.types.is_floating(column.value_type) else None


def _input_column(file: Path, schema: pa.Schema) -> tuple[str, Kind]:
    usable = [(field.name, kind) for field in schema if (kind := _kind_of(field.type))]
    best = [each for each in usable if folded(each[0]) in _INPUT_NAMES] or usable
    if len(best) > 1:
        raise InputError(f"{file}: '{best[0][0]}' and '{best[1][0]}' could each be the input. Keep one.")
    if not best:
        columns = ", ".join(f"{field.name} ({field.type})" for field in list(schema)[:8])
        raise InputError(f"{file} has no column of image bytes or of lists of floats. It has {columns}.")
    return best[0]


def _roles(shard: _Shard, schema: pa.Schema, warn: bool) -> dict[str, int]:
    roles = columns_by_role(schema.names, COLUMNS, str(shard.file))
    named = [index for index, name in enumerate(schema.names) if _names(schema, name)]
    if "label" not in roles and len(others := set(named) - set(roles.values())) == 1:
        roles["label"] = others.pop()
    if "label" not in roles:
        raise InputError(f"{shard.file} has no column named label, only {', '.join(schema.names)}.")
    if warn:
        warn_of_unused_columns(shard.file, schema.names, [*roles.values(), schema.names.index(shard.column)])
    return roles


def _names(schema: pa.Schema, column: str) -> list[str]:
    """What the numbers in a column stand for, if Hugging Face's metadata says."""
    with suppress(KeyError, TypeError, ValueError):
        features = json.loads(schema.metadata[b"huggingface"])["info"]["features"]
        names = [str(name).strip() for name in features[column]["names"]]
        uses = Counter(names)  # ImageNet has two classes called crane
        return [name if uses[name] == 1 else f"{name} ({number})" for number, name in enumerate(names)]
    return []


def _cells(file: Path, table: pa.Table, column: str, names: list[str]) -> list[str]:
    if pa.types.is_nested(kind := table[column].type) or _kind_of(kind):
        raise InputError(f"{file}: the column '{column}' holds {kind}, and needs one number or name a row.")
    values = table[column].to_pylist()
    texts = {value: "" if value is None else cell(str(value)) for value in set(values)}
    if names and pa.types.is_integer(kind):
        for value in texts.keys() - {None}:
            if not -1 <= value < len(names):
                raise InputError(
                    f"{file}, row {values.index(value)}: its {column} is {value}, but the file's metadata "
                    f"has {len(names)} names."
                )
            texts[value] = "" if value == -1 else names[value]  # Hugging Face marks a hidden label as -1
    return [texts[value] for value in values]


def _parts(shards: list[_Shard], places: NDArray[np.int64]) -> Iterator[tuple[Path, Any, Any, pa.Array]]:
    """The wanted inputs a few at a time: their file, their rows in it, their places, and their values."""
    for shard, end in zip(shards, [*(each.start for each in shards[1:]), len(places)], strict=True):
        own, done = places[shard.start : end], 0
        if own.max(initial=-1) < 0:
            continue
        with opened(shard.file) as reader:
            for part in reader.iter_batches(ROWS_A_PART[shard.kind], columns=[shard.column]):
                wanted = np.flatnonzero(own[done : done + len(part)] >= 0)
                if len(wanted):
                    yield shard.file, done + wanted, own[done + wanted], part.column(0).take(wanted)
                done += len(part)
        if done != len(own):
            raise InputError(
                f"{shard.file} is damaged: it has {len(own):,} labels but {done:,} {shard.kind}."
            )


def _vectors(source: Path, shards: list[_Shard], places: NDArray[np.int64]) -> NDArray[np.float32]:
    vectors, count = None, int(places.max()) + 1
    for file, rows, own, values in _parts(shards, places):
        lengths = pc.list_value_length(values).fill_null(0).to_numpy()
        if vectors is None:
            require_memory(source, count * int(lengths[0]) * Kind.VECTORS.dtype.itemsize)
            vectors = np.empty((count, 1, 1, lengths[0]), np.float32)
        if (odd := (lengths != vectors.shape[3]) | (lengths == 0)).any():
            first = f", but the first has {vectors.shape[3]}" if vectors.shape[3] else ""
            raise InputError(f"{file}, row {rows[odd][0]}: its vector has {lengths[odd][0]} values{first}.")
        try:
            matrix = values.flatten().to_numpy(zero_copy_only=False).reshape(len(rows), -1)
            vectors[own] = as_vectors(matrix, str(file), rows)
        except ValueError as error:
            raise InputError(str(error)) from None
    assert vectors is not None
    return vectors


@contextmanager
def _scratch_file(source: Path) -> Iterator[IO[bytes]]:
    try:
        with tempfile.TemporaryFile() as scratch:
            yield scratch
    except OSError as error:
        raise InputError(
            f"can't unpack the images of {source} in {tempfile.gettempdir()}: {error.strerror}. TMPDIR sets "
            "another folder."
        ) from None


def _unpacked(shards: list[_Shard], places: NDArray[np.int64], scratch: IO[bytes]) -> list[Packed]:
    """Decoding takes the images in another order and several times, which parquet makes slow."""
    images = {}
    for file, rows, own, values in _parts(shards, places):
        contents = pc.struct_field(values, "bytes") if pa.types.is_struct(values.type) else values
        for row, place, content in zip(rows.tolist(), own.tolist(), contents.to_pylist(), strict=True):
            if not content:
                raise InputError(f"{file}, row {row}: it holds no image. Save the images' bytes in the file.")
            images[place] = Packed(f"{file}, row {row}", scratch.fileno(), scratch.tell(), len(content))
            scratch.write(content)
    scratch.flush()
    return [images[place] for place in range(len(images))]


def _content(shards: list[_Shard], places: NDArray[np.int64]) -> bytes:
    digest = hashlib.sha256(places.tobytes())
    for shard in shards:
        with shard.file.open("rb") as stream:
            digest.update(hashlib.file_digest(stream, "sha256").digest())
    return digest.digest()
