"""Keeps decoded pixels, so that images are decoded only once. Large sets stay in a file that is mapped."""

import errno
import hashlib
import json
import logging
import math
import os
import shutil
import zlib
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from filelock import FileLock

from lode_tune.cores import usable_cores
from lode_tune.data.cache_files import SUFFIX, read_arrays, write_arrays
from lode_tune.data.cache_size import hold, limit_bytes, mark_used, shrink_to
from lode_tune.data.dataset import Pixels, require_memory
from lode_tune.data.mapped import Images, MappedImages, pieces
from lode_tune.data.progress_bar import progress
from lode_tune.files import PARTIAL, cache_folder, replacing

log = logging.getLogger(__name__)

CACHE_FORMAT = 5  # raise it whenever the same files and options would decode to other pixels or notes
MOST_BYTES_IN_MEMORY = 1 << 28
IMAGES_A_JOB = 64

# A log level, a message, and the position of a file to give as an example. The cache keeps notes, and
# so they hold no path.
Note = tuple[int, str, int | None]


@dataclass(frozen=True)
class Decoded:
    pixels: Images
    notes: list[Note]


def content_of(files: list[Path]) -> bytes:
    """A digest of the files' bytes, since times and sizes can lie."""
    digests = [b""] * len(files)

    def read(index: int) -> None:
        try:
            digests[index] = hashlib.sha256(files[index].read_bytes()).digest()
        except OSError:
            digests[index] = bytes(32)  # decoding reports the file

    on_all_cores("Reading", len(files), read)
    return hashlib.sha256(b"".join(digests)).digest()


def cached(key: object, decode: Callable[[Path], Decoded]) -> Decoded:
    """What `decode` gives. It is told which file to hand to `filled`."""
    name = hashlib.sha256(repr((CACHE_FORMAT, key)).encode()).hexdigest()[:32]
    path = cache_folder() / "decoded" / f"{name}{SUFFIX}"
    if decoded := _load(path):
        mark_used(path)
        return decoded
    limit = limit_bytes()
    decoded = decode(path.with_suffix(".pixels"))
    try:
        _save(path, decoded)
    except OSError as error:
        log.warning("Can't cache the decoded images in %s: %s.", path.parent, error.strerror)
    shrink_to(limit, spared=[path])
    return decoded


def filled(what: str, shape: tuple[int, ...], image_at: Callable[[int], Pixels], file: Path) -> Images:
    """The images that `image_at` gives, in memory if they are few, and otherwise in `file`."""
    if (size := math.prod(shape)) > MOST_BYTES_IN_MEMORY:
        try:
            _fill_file(file, shape, image_at)
            return MappedImages(file, shape[1:], np.arange(shape[0]))
        except OSError as error:
            problem = (
                f"can't be kept in {file.parent} ({error.strerror}; LODE_TUNE_CACHE sets another folder)"
            )
            require_memory(f"{what} {problem}, and", size)
            log.warning("%s %s, and so is held in memory.", what, problem)
    pixels = np.empty(shape, np.uint8)
    on_all_cores("Decoding", shape[0], lambda index: pixels.__setitem__(index, image_at(index)))
    return pixels


def _fill_file(file: Path, shape: tuple[int, ...], image_at: Callable[[int], Pixels]) -> None:
    file.parent.mkdir(parents=True, exist_ok=True)
    hold(file)
    with FileLock(file.with_suffix(".lock")):
        for left_by_a_kill in file.parent.glob(f".{file.name}.*{PARTIAL}"):
            left_by_a_kill.unlink()
        if shutil.disk_usage(file.parent).free < math.prod(shape):
            raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))
        # Not through a map, where a full disk would kill the process.
        with replacing(file) as scratch, scratch.open("wb") as stream:

            def write(index: int) -> None:
                content = image_at(index).tobytes()
                if os.pwrite(stream.fileno(), content, index * len(content)) < len(content):
                    raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

            on_all_cores("Decoding", shape[0], write)


def on_all_cores(action: str, images: int, work: Callable[[int], None]) -> None:
    """Threads will do, because Pillow and hashlib release the interpreter's lock."""
    jobs = [range(start, min(start + IMAGES_A_JOB, images)) for start in range(0, images, IMAGES_A_JOB)]

    def do(job: range) -> int:
        for index in job:
            work(index)
        return len(job)

    log.info("%s %s images.", action, f"{images:,}")
    with progress(action, images) as advance:
        pool = ThreadPoolExecutor(usable_cores())
        try:
            for done in pool.map(do, jobs):
                advance(done)
        finally:
            pool.shutdown(cancel_futures=True)


def _save(path: Path, decoded: Decoded) -> None:
    pixels, notes = decoded.pixels, json.dumps(decoded.notes)
    if isinstance(pixels, MappedImages):
        write_arrays(path, shape=pixels.shape, checksum=_checksum(pixels), notes=notes)
    else:
        write_arrays(path, pixels=pixels, notes=notes)


def _load(path: Path) -> Decoded | None:
    if (stored := read_arrays(path)) is None:
        return None
    notes = json.loads(stored["notes"].item())
    if "pixels" in stored:
        return Decoded(stored["pixels"], notes)
    count, *image_shape = stored["shape"].tolist()
    images = MappedImages(path.with_suffix(".pixels"), tuple(image_shape), np.arange(count))
    try:
        hold(images.path)
        mark_used(images.path)
        is_whole = images.path.stat().st_size == images.nbytes and _checksum(images) == stored["checksum"]
    except OSError:
        return None
    return Decoded(images, notes) if is_whole else None


def _checksum(images: MappedImages) -> int:
    checksum = 0
    for piece in pieces(images):
        checksum = zlib.crc32(piece.data, checksum)
    return checksum
