"""Tells which of the data sets that papers call by one name a listing is."""

import hashlib
import re
from collections.abc import Collection, Iterable
from pathlib import Path
from typing import Any

import numpy as np

from lode_tune.data.readers.listing import Listing

# By the numbers of classes, of training images and of test images.
BY_COUNTS: dict[tuple[int, ...], str] = {
    (200, 5_994, 5_794): "CUB in its official split, to judge by its counts",
    (200, 9_430, 2_358): "CUB in LAMDA's 80/20 split, to judge by its counts",
    (101, 75_750, 25_250): "Food-101 in its official split, to judge by its counts",
    (345, 409_832, 176_743): "the cleaned DomainNet in its official split, to judge by its counts",
}
IMAGENET_R_COUNTS = 200, 24_000, 6_000
# Of the sorted lines WNID/file in the training and in the test split.
CODA_DIGESTS = (
    "250e65c32642c05f08da6a1121505df2d00a5ebcbd0fe48714ef7f2ad9f13be3",
    "524a3ebf6dac30228a30387443c2c30a21c483b6d0d3c57768f74edd60cfecc3",
)
# The test images of each ten classes, in the order that seed 1993 gives. They follow from LAMDA's logs.
LAMDA_TEST_COUNTS = [
    317, 372, 300, 332, 302, 304, 298, 273, 310, 177, 284, 376, 271, 298, 367, 362, 230, 248, 308, 271,
]  # fmt: skip
PYCIL_CLASSES_DIGEST = "bbfc1ad00af3270b8a99afd7d8542caf909c1d52820b6dbad6a50b9b20d7e340"
PODNET_FIRST_AND_LAST = "n01440764", "n01855672"


def known_as(listing: Listing[Any], used: list[int]) -> str | None:
    """A split is judged by all its classes, and a choice among ImageNet's classes by those in use."""
    train, test = listing.train, listing.test or {}
    counts = len(listing.classes), *(sum(map(len, split.values())) for split in (train, test))
    if counts == IMAGENET_R_COUNTS:
        return _imagenet_r(listing)
    names = {_folder_name(name, train[name]) for name in (listing.classes[label] for label in used)}
    return BY_COUNTS.get(counts) or _imagenet_100(names)


def _imagenet_r(listing: Listing[Any]) -> str | None:
    test = listing.test or {}
    paths = [
        [item for items in split.values() for item in items if isinstance(item, Path)]
        for split in (listing.train, test)
    ]
    if tuple(_digest(f"{path.parent.name}/{path.name}" for path in each) for each in paths) == CODA_DIGESTS:
        return "ImageNet-R in the split of CODA-Prompt and mammoth"
    names = {_folder_name(name, listing.train[name]): name for name in listing.classes}
    for order in (listing.classes, [names[folder] for folder in sorted(names)]):
        sizes = np.array([len(test.get(name, ())) for name in order])
        shuffled = sizes[np.random.RandomState(1993).permutation(len(sizes))]
        if np.add.reduceat(shuffled, range(0, len(sizes), 10)).tolist() == LAMDA_TEST_COUNTS:
            return "ImageNet-R in LAMDA's split, to judge by its counts"
    is_comparable = all(paths) and _are_wnids(names)
    return "ImageNet-R, perhaps, but in neither CODA-Prompt's nor LAMDA's split" if is_comparable else None


def _imagenet_100(names: Collection[str]) -> str | None:
    if len(names) != 100 or not _are_wnids(names):
        return None
    if _digest(names) == PYCIL_CLASSES_DIGEST:
        return "ImageNet-100 with the classes of PyCIL and FOSTER"
    if (min(names), max(names)) == PODNET_FIRST_AND_LAST:
        return "ImageNet-100 with the classes of PODNet and DER"
    return "100 of ImageNet's classes, but neither PyCIL's nor PODNet's"


def _folder_name(name: str, items: list[Any]) -> str:
    """A list may number the classes whose folders have ImageNet's names."""
    folder = items[0].parent.name if items and isinstance(items[0], Path) else name
    return folder if _are_wnids([folder]) else name


def _are_wnids(names: Iterable[str]) -> bool:
    return all(re.fullmatch(r"n[0-9]{8}", name) for name in names)


def _digest(lines: Iterable[str]) -> str:
    encoded = sorted(line.encode(errors="surrogateescape") for line in lines)
    return hashlib.sha256(b"".join(line + b"\n" for line in encoded)).hexdigest()
