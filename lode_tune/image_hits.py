"""Each scored image's hits, weighed as each objective weighs them, so that runs can be paired by image."""

import base64
import zlib
from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

# By objective, a packed number for each image. The objective's score is proportional to their sum.
Hits = dict[str, str]


def pack(values: NDArray[Any]) -> str:
    return base64.b64encode(zlib.compress(values.astype("<f4").tobytes())).decode()


def unpack(text: str) -> NDArray[np.float64]:
    return np.frombuffer(zlib.decompress(base64.b64decode(text)), "<f4").astype(np.float64)


def after_task(
    before: Mapping[str, str],
    hits: NDArray[np.bool_],
    task_aware_hits: NDArray[np.bool_],
    weights: NDArray[np.float64],
    groups: NDArray[np.int64],
    within: NDArray[np.float64],
) -> Hits:
    """`within` sums each image's part in the scorings within this task. Unscored images have no weight."""
    images = np.count_nonzero(weights)
    last = {
        "accuracy": hits * weights,
        "task_aware_accuracy": task_aware_hits * weights,
        "pooled_accuracy": hits / images,
    }
    added = {"average_incremental_accuracy": hits / images, "anytime_accuracy": within}
    # Copies of an image are one piece of evidence, so the first of them gets all their hits.
    _, firsts, group = np.unique(groups, return_index=True, return_inverse=True)
    merged: dict[str, NDArray[Any]] = {
        name: np.bincount(firsts[group], values, len(hits)) for name, values in (last | added).items()
    }
    for name in added.keys() & before.keys():
        merged[name] = merged[name] + unpack(before[name])
    return {name: pack(values) for name, values in merged.items()}
