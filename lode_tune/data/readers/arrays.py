"""Reads a `.npz`, in the layouts that people save."""

import logging
import math
import re
import zipfile
import zlib
from pathlib import Path
from typing import Any

import numpy as np
from numpy.lib.format import MAGIC_PREFIX
from numpy.typing import NDArray

from lode_tune.config.data_fields import DataConfig
from lode_tune.data.class_names import domains_in_use, labels_in_use, natural_order
from lode_tune.data.dataset import Dataset, Indices, Pixels, Rows, assemble, require_memory
from lode_tune.data.kinds import Kind, as_vectors
from lode_tune.data.readers.folder_names import names_a_test_split
from lode_tune.data.readers.pixel_range import PixelRange, choose_range, compare_peaks
from lode_tune.errors import InputError

log = logging.getLogger(__name__)

_ROLES = dict.fromkeys(("x", "images", "features", "embeddings", "vectors"), "x")
_ROLES |= {"y": "y", "labels": "y", "domain": "domain", "domains": "domain"}
_SPLITS = {
    "train": "train",
    "training": "train",
    "test": "test",
    "testing": "test",
    "val": "val",
    "valid": "val",
    "validation": "val",
    "eval": "eval",
    "dev": "dev",
}
_TEST_SPLITS = ("test", "val", "eval", "dev")  # the first that is present is used

Array = NDArray[Any]


def read_npz(path: Path, config: DataConfig) -> Dataset:
    try:
        arrays = _load(path)
        roles = ("x", "y", "domain") if config.scenario == "domain" else ("x", "y")
        splits = _splits(path, arrays, roles)
        labels = {split: _labels(f"y_{split}", arrays[f"y_{split}"]) for split in splits}
        if config.domains is not None:
            _leave_out_domains(arrays, labels, config)
        values, classes = _classes(labels["train"], arrays.get("classes"))
        kind = Kind.VECTORS if arrays["x_train"].ndim == 2 else Kind.IMAGES
        images, indices = {}, {}
        for split in splits:
            given = (_vectors if kind is Kind.VECTORS else _channels_last)(f"x_{split}", arrays[f"x_{split}"])
            images[split], indices[split] = _examples(split, given, labels[split], values, config)
        domains, names = _domains(arrays, labels, values) if "domain" in roles else ({}, ())
        used = labels_in_use(classes, config)
        in_use = {split: np.isin(indices[split], used) for split in splits}
        if kind is Kind.IMAGES:
            scale = _scale(path, images, in_use, config)
            images = {split: _pixels(images[split], scale) for split in splits}
    except ValueError as error:
        raise InputError(f"{path}: {error}") from None
    rows = [Rows(images[split], indices[split], domains.get(split), kind=kind) for split in splits]
    return assemble(path, rows[0], rows[1] if len(rows) > 1 else None, classes, config, names)


def _splits(path: Path, arrays: dict[str, Array], roles: tuple[str, ...]) -> list[str]:
    """The training split's name and, if the file has one, the test split's."""
    present = [split for split in _TEST_SPLITS if f"x_{split}" in arrays or f"y_{split}" in arrays]
    # Test images without labels give way to a later split that has them.
    labelled = [split for split in present if f"y_{split}" in arrays]
    splits = ["train", *(labelled or present)[:1]]
    wanted = [f"{role}_{split}" for split in splits for role in roles]
    optional = [f"domain_{split}" for split in splits[1:]]  # without it, all domains share the test set
    if missing := [name for name in wanted if name not in arrays and name not in optional]:
        raise ValueError(f"it has no {' or '.join(missing)}; its arrays are {', '.join(arrays) or 'none'}.")
    if unused := sorted(set(arrays) - {*wanted, "classes"}):
        log.warning("%s: not using the array(s) %s.", path, ", ".join(unused))
    if len(splits) > 1:
        log.info("%s: x_train is the training split, and x_%s is the test split.", path, splits[1])
    return splits


def _load(path: Path) -> dict[str, Array]:
    arrays = {}
    try:
        with zipfile.ZipFile(path) as archive:
            members = [
                name for name in archive.namelist() if name.endswith(".npy") and "__MACOSX" not in name
            ]
            require_memory(path, sum(_declared_size(archive, member) for member in members))
            for member in members:
                name = _canonical(Path(member).stem)
                if name in arrays:
                    raise ValueError(f"two of its arrays could be {name}. Keep one.")
                with archive.open(member) as file:
                    arrays[name] = np.lib.format.read_array(file, allow_pickle=False)
    except (NotImplementedError, RuntimeError) as error:
        raise ValueError(f"its zip format isn't supported ({error}). Save it with numpy.savez.") from None
    except (OSError, EOFError, zipfile.BadZipFile, zlib.error) as error:
        with path.open("rb") as file:
            if file.read(len(MAGIC_PREFIX)) == MAGIC_PREFIX:
                raise ValueError(
                    "it is one array, from numpy.save. Save x_train and y_train with numpy.savez."
                ) from None
        raise ValueError(f"it is not a whole .npz file ({error}). Save it again with numpy.savez.") from None
    return arrays


def _declared_size(archive: zipfile.ZipFile, member: str) -> int:
    with archive.open(member) as file:
        old = np.lib.format.read_magic(file) == (1, 0)
        read_header = np.lib.format.read_array_header_1_0 if old else np.lib.format.read_array_header_2_0
        shape, _, dtype = read_header(file)
    if dtype.hasobject:
        raise ValueError(
            f"{Path(member).stem} holds Python objects, which are never unpickled. "
            "Save it as numbers, or with .astype(str)."
        )
    return math.prod(shape) * dtype.itemsize


def _canonical(name: str) -> str:
    """`X_train`, `train_x` and `train_images` all mean x_train."""
    words = re.split(r"[_\s-]", name.lower())
    roles = [_ROLES[word] for word in words if word in _ROLES]
    splits = [_SPLITS[word] for word in words if word in _SPLITS]
    return f"{roles[0]}_{splits[0]}" if len(words) == 2 and roles and splits else name.lower()


def _labels(name: str, array: Array) -> Array:
    if array.ndim == 2 and 1 in array.shape:
        array = array.reshape(-1)
    elif array.ndim == 2 and np.isin(array, (0, 1)).all() and (array.sum(axis=1) == 1).all():
        array = array.argmax(axis=1)
    if array.ndim != 1:
        raise ValueError(f"{name} has the shape {array.shape}; it needs one label for each image.")
    if array.dtype.kind in "SU":
        return np.array(_texts(array))
    if array.dtype.kind not in "biuf" or not (np.isfinite(array) & (array == np.round(array * 1.0))).all():
        raise ValueError(f"{name} must hold whole numbers or names, with none missing.")
    return array.astype(np.int64)


def _texts(array: Array) -> list[str]:
    items = array.reshape(-1).tolist()
    return [item.decode(errors="replace") if isinstance(item, bytes) else str(item) for item in items]


def _classes(labels: Array, given: Array | None) -> tuple[list[Any], tuple[str, ...]]:
    """The label values in their natural order, and each one's name."""
    values = np.unique(labels).tolist()
    names = None if given is None else _texts(given)
    if names is not None and len(set(names)) < len(names):
        raise ValueError("classes holds a name twice.")
    if labels.dtype.kind == "U":
        if names is not None and not set(values) <= set(names):
            raise ValueError(f"y_train holds '{min(set(values) - set(names))}', which classes doesn't list.")
        values = natural_order(values) if names is None else [name for name in names if name in values]
        return values, tuple(values)
    if names is None:
        return values, tuple(map(str, values))
    if len(names) == len(values):
        return values, tuple(names)
    if values and values[0] >= 0 and values[-1] < len(names):
        return values, tuple(names[value] for value in values)
    raise ValueError(f"classes has {len(names)} names, but y_train has {len(values)} different labels.")


def _examples(
    split: str, images: Array, labels: Array, values: list[Any], config: DataConfig
) -> tuple[Array, Indices]:
    """A split's examples of known classes, and each one's position among the label values."""
    if len(images) != len(labels):
        raise ValueError(f"x_{split} has {len(images)} images but y_{split} has {len(labels)} labels.")
    position = {value: index for index, value in enumerate(values)}
    indices = np.array([position.get(label, -1) for label in labels.tolist()], dtype=np.int64)
    known = indices >= 0
    if known.all():
        return images, indices
    unknown = f"y_{split} holds the label {min(labels[~known].tolist())!r}, which y_train lacks."
    if config.classes is None or not known.any():
        raise ValueError(f"{unknown} Correct it, or list the classes to use in data.classes.")
    log.info("%s It is not in data.classes, so its images are skipped.", unknown)
    return images[known], indices[known]


def _leave_out_domains(arrays: dict[str, Array], labels: dict[str, Array], config: DataConfig) -> None:
    """Drop their rows from `arrays` and `labels`. Arrays of the wrong length are refused later."""
    names = set(_texts(_labels("domain_train", arrays["domain_train"])))
    left_out = list(names - set(domains_in_use(names, config)))
    for split in [split for split in labels if f"domain_{split}" in arrays]:
        keys = f"x_{split}", f"domain_{split}"
        domains = _labels(keys[1], arrays[keys[1]])
        kept = ~np.isin(_texts(domains), left_out)
        if not kept.any():
            raise ValueError(f"x_{split} has no example of the domains in data.domains.")
        if arrays[keys[0]].shape[:1] == labels[split].shape == kept.shape:
            arrays[keys[0]], arrays[keys[1]], labels[split] = (
                arrays[keys[0]][kept],
                domains[kept],
                labels[split][kept],
            )


def _domains(
    arrays: dict[str, Array], labels: dict[str, Array], known_labels: list[Any]
) -> tuple[dict[str, Indices], tuple[str, ...]]:
    """By split, the domain of each image that `_examples` keeps; and the domains' names.

    A test split that has none of the training domains is the test set of them all, and is left out.
    """
    keys = {split: key for split in labels if (key := f"domain_{split}") in arrays}
    given = {split: _labels(key, arrays[key]) for split, key in keys.items()}
    values, names = _classes(given["train"], None)
    if len(values) < 2:
        raise ValueError("domain_train holds one domain; at least 2 are needed.")
    if held_out := next(filter(names_a_test_split, names), None):
        raise ValueError(
            f"domain_train holds the domain '{held_out}', which would be trained on. Save its images as "
            "x_test and y_test, or rename it."
        )
    position, indices = {value: index for index, value in enumerate(values)}, {}
    for split, domains in given.items():
        if len(domains) != len(labels[split]):
            raise ValueError(
                f"domain_{split} has {len(domains)} entries but y_{split} has {len(labels[split])}."
            )
        if set(_texts(domains)).isdisjoint(names):
            continue
        if unknown := set(domains.tolist()) - set(values):
            raise ValueError(f"domain_{split} holds the domain {min(unknown)!r}, which domain_train lacks.")
        kept = domains[np.isin(labels[split], known_labels)]
        indices[split] = np.array([position[value] for value in kept.tolist()], dtype=np.int64)
    return indices, names


def _vectors(name: str, values: Array) -> Array:
    if values.ndim != 2 or not values.size:
        raise ValueError(f"{name} has the shape {values.shape}. Vectors are N × D, in every split.")
    if values.dtype.kind != "f":
        raise ValueError(
            f"{name} has the shape {values.shape} and the type {values.dtype}. If it holds flattened images, "
            "reshape them to N × H × W. If it holds vectors, save them as floats."
        )
    return as_vectors(values, name)


def _channels_last(name: str, images: Array) -> Array:
    if images.ndim == 3:
        images = images[..., None]
    if images.ndim == 4 and images.shape[3] not in (1, 3) and images.shape[1] in (1, 3):
        images = images.transpose(0, 2, 3, 1)
    if images.ndim != 4 or images.shape[3] not in (1, 3) or not images.size:
        raise ValueError(
            f"{name} has the shape {images.shape}. Images are N × H × W, N × H × W × C or N × C × H × W, "
            "with 1 or 3 channels. Vectors are N × D, in every split."
        )
    if images.dtype.kind not in "biuf":
        raise ValueError(f"{name} must hold numbers.")
    return images


def _scale(path: Path, images: dict[str, Array], in_use: dict[str, Array], config: DataConfig) -> PixelRange:
    """One range for both splits, which the training images alone decide."""
    train = images["train"]
    extremes = {
        split: _extremes(f"x_{split}", array, in_use[split])
        for split, array in images.items()
        if in_use[split].any()
    }
    low, high = extremes["train"]
    if config.pixel_range != "auto":
        scale = PixelRange(*config.pixel_range)
    else:
        whole = train.dtype.kind in "iu" or (high > 1 and all(map(_is_whole, train)))
        scale = choose_range(max(low, 0), high, whole)
    log.info("%s: %s.", path, scale.described(low, high))
    if config.pixel_range != "auto":
        return scale
    for split, (lowest, highest) in extremes.items():
        if lowest <= -0.5 * scale.step:
            raise ValueError(
                f"x_{split} runs from {lowest:g} to {highest:g}. Save the images before normalising them, "
                "or give the values of black and white in data.pixel_range."
            )
        problem = compare_peaks(scale, high, highest, f"x_{split}")
        if problem:
            log.warning("%s: %s", path, problem)
    return scale


def _extremes(name: str, images: Array, chosen: Array) -> tuple[float, float]:
    low, high = images.min(axis=(1, 2, 3))[chosen].min(), images.max(axis=(1, 2, 3))[chosen].max()
    if not np.isfinite([low, high]).all():
        raise ValueError(f"{name} runs from {low:g} to {high:g}. Every pixel must be a finite number.")
    return float(low), float(high)


def _is_whole(image: Array) -> bool:
    return bool(np.array_equal(image, np.rint(image), equal_nan=True))


def _pixels(images: Array, scale: PixelRange) -> Pixels:
    unchanged = images.dtype == np.uint8 and scale == PixelRange(0, 255)
    return np.ascontiguousarray(images if unchanged else scale.to_bytes(images))
