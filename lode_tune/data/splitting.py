"""Sets a share of each class aside, so that identical images, and those of one group, stay on one side."""

import hashlib
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from lode_tune.data.mapped import Images
from lode_tune.errors import InputError

Indices = NDArray[np.int64]
SPARED = 1 / 3  # of a stratum, in one group


def digests_of(images: Images) -> Indices:
    """A number for each image, which follows from its pixels alone, so that copies have the same."""
    digests = (hashlib.sha256(image.tobytes()).digest()[:8] for image in images)
    return np.frombuffer(b"".join(digests), "<i8").astype(np.int64)


def joined(digests: Indices, groups: Indices) -> Indices:
    """For each row, the lowest digest among the rows that a chain of groups and copies ties it to."""
    from scipy.sparse import coo_array, csgraph

    image, group = (np.unique(each, return_inverse=True)[1] for each in (digests, groups))
    ties = coo_array((np.ones(len(image), bool), (image, len(image) + group)), (2 * len(image),) * 2)
    count, component = csgraph.connected_components(ties, directed=False)
    lowest = np.full(count, np.iinfo(np.int64).max)
    np.minimum.at(lowest, component[image], digests)
    by_row: Indices = lowest[component[image]]
    return by_row


def stratified_sample(strata: Indices, groups: Indices, share: float, seed: int | None) -> NDArray[np.bool_]:
    """Mark `share` of each stratum in whole groups, and never all of it. No seed gives the fixed test split.

    Each stratum's rows are shuffled, and the first are taken. Copies follow the first row of their group, so
    that having many doesn't make an image likelier, and the next rows in line make up the difference.
    """
    sample, queues, place = _Sample(strata, share), {}, np.zeros(len(strata), np.int64)
    for stratum in np.unique(strata):
        # RandomState's stream is frozen, so the split survives an upgrade of NumPy.
        generator = np.random.RandomState([stratum] if seed is None else [stratum, seed, 1])
        queues[stratum] = queue = generator.permutation(np.flatnonzero(strata == stratum))
        place[queue] = np.arange(len(queue))
    copies, is_single = _copies(groups)
    copies.sort(key=lambda rows: place[rows[0]] / sample.sizes[strata[rows[0]]])
    for rows in copies:
        if place[rows[0]] < sample.wanted[strata[rows[0]]]:
            sample.offer(rows)
    for stratum, queue in queues.items():
        sample.add(queue[is_single[queue]][: max(0, sample.wanted[stratum] - sample.counts[stratum])])
    for rows in copies:
        if (sample.counts[strata[rows]] < sample.wanted[strata[rows]]).any():
            sample.offer(rows)
    # A seed draws among the groups that can be spared, or every search would validate on the smallest.
    for rows in sorted(copies, key=len if seed is None else lambda rows: max(sample.share_of(rows), SPARED)):
        if not sample.counts[strata[rows]].all():
            sample.offer(rows, even_if_too_many=True)
    return sample.chosen


def require_sampled(
    parts: Indices,
    groups: Indices,
    digests: Indices,
    chosen: NDArray[np.bool_],
    what: str,
    names: Sequence[str],
    split: str,
) -> None:
    """Refuse a part, which is a class or a domain, of which nothing could be set aside."""
    for part in np.setdiff1d(parts, parts[chosen]):
        own = parts == part
        if own.sum() == 1:
            problem = "has one training image"
        elif len(np.unique(digests[own])) == 1:
            problem = f"has {own.sum():,} training images that are all copies of one once decoded"
        elif len(np.unique(groups[own])) == 1:
            problem = f"has {own.sum():,} training images that are all in one group"
        else:
            problem = (
                "has only images whose copies other classes need for training, or whose groups they need"
            )
        raise InputError(
            f"{what} '{names[part]}' {problem}, so none can be set aside for the {split} split. Add "
            f"different images, or leave the {what} out."
        )


def _copies(groups: Indices) -> tuple[list[Indices], NDArray[np.bool_]]:
    """The rows of each group that has several, in the order of the rows; and a mask of all other rows."""
    _, group, sizes = np.unique(groups, return_inverse=True, return_counts=True)
    is_single, members = sizes[group] == 1, dict[int, list[int]]()
    for row in np.flatnonzero(~is_single).tolist():
        members.setdefault(group[row], []).append(row)
    return [np.array(rows) for rows in members.values()], is_single


class _Sample:
    def __init__(self, strata: Indices, share: float) -> None:
        self.strata, self.sizes = strata, np.bincount(strata)
        self.wanted = np.minimum(np.maximum(1, np.rint(share * self.sizes).astype(np.int64)), self.sizes - 1)
        self.counts, self.chosen = np.zeros_like(self.sizes), np.zeros(len(strata), bool)

    def add(self, rows: Indices) -> None:
        self.chosen[rows] = True
        np.add.at(self.counts, self.strata[rows], 1)

    def share_of(self, group: Indices) -> float:
        """The most that it holds of any stratum."""
        touched, added = np.unique(self.strata[group], return_counts=True)
        return float((added / self.sizes[touched]).max())

    def offer(self, group: Indices, even_if_too_many: bool = False) -> None:
        """Add a group if that brings its strata nearer to their shares, and leaves each some rows."""
        touched, added = np.unique(self.strata[group], return_counts=True)
        missing = self.wanted[touched] - self.counts[touched]
        helps = even_if_too_many or np.abs(missing - added).sum() < np.abs(missing).sum()
        if helps and not self.chosen[group[0]] and (self.counts[touched] + added < self.sizes[touched]).all():
            self.add(group)
