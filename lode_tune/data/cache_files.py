"""Files of arrays that begin with a digest of the rest, so that a damaged one is never used.

A zip's own checksums are not enough: they skip its headers, and an array that a damaged shape cuts short.
"""

import hashlib
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from lode_tune.files import replacing

SUFFIX = ".arrays"
DIGEST_BYTES = 32


def write_arrays(path: Path, **arrays: Any) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    with replacing(path) as scratch, scratch.open("w+b") as file:
        file.seek(DIGEST_BYTES)
        np.savez(file, **arrays)
        file.seek(DIGEST_BYTES)
        digest = hashlib.file_digest(file, "sha256").digest()
        file.seek(0)
        file.write(digest)


def read_arrays(path: Path) -> dict[str, NDArray[Any]] | None:
    """None if the file is missing, unreadable or not as it was written."""
    try:
        with path.open("rb") as file:
            if file.read(DIGEST_BYTES) != hashlib.file_digest(file, "sha256").digest():
                return None
            file.seek(DIGEST_BYTES)
            with np.load(file, allow_pickle=False) as stored:
                return dict(stored)
    except OSError:
        return None
