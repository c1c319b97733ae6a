"""Loads the data set that `data.source` names."""

import logging
from dataclasses import replace
from pathlib import Path

import numpy as np

from lode_tune.config.data_fields import DATA_SETS, READING_FIELDS, DataConfig
from lode_tune.data.class_names import labels_in_use
from lode_tune.data.dataset import Dataset, Rows, assemble
from lode_tune.data.kinds import Kind
from lode_tune.data.model_input import Pretrained
from lode_tune.data.readers.arrays import read_npz
from lode_tune.data.readers.cifar import read_cifar
from lode_tune.data.readers.decoding import resized
from lode_tune.data.readers.folders import read_folder
from lode_tune.data.readers.layouts import CLASS_ORDER_FILE
from lode_tune.data.readers.list_files import LIST_SUFFIXES
from lode_tune.data.readers.listed import read_files
from lode_tune.data.readers.listing import ANNOTATIONS, parquet_files
from lode_tune.data.readers.lists import list_from_file
from lode_tune.data.summary import log_summary, refuse_constant_images
from lode_tune.errors import InputError, did_you_mean
from lode_tune.files import cache_folder

log = logging.getLogger(__name__)

DECODING_FIELDS = ("pixel_range", "background")
TINY_IMAGENET_NORMALISATION = ((0.4802, 0.4480, 0.3975), (0.2770, 0.2691, 0.2821))


def load_dataset(config: DataConfig, pretrained: Pretrained | None = None) -> Dataset:
    """Read and check the data, and log how it was understood."""
    if pretrained:  # the size is then that of its input, which is made on the device
        config = config.model_copy(update={"image_size": None})
    try:
        dataset = _resized(_selected(_read(config, pretrained), config), config)
    except MemoryError as error:
        # The machine has the memory, but this process may not take it, as under ulimit -v.
        raise InputError(
            f"{config.source} doesn't fit in this process's memory ({error}). Use fewer or smaller images "
            "(see data.image_size)."
        ) from None
    except OSError as error:
        raise InputError(f"can't read {error.filename or config.source}: {error.strerror}.") from None
    if pretrained and dataset.train.kind is Kind.VECTORS:
        raise InputError(
            f"model.name: a timm model needs images, but {config.source} holds vectors. Use none or mlp."
        )
    refuse_constant_images(dataset, config)
    log_summary(dataset, config)
    return replace(dataset, pretrained=pretrained)


def _read(config: DataConfig, pretrained: Pretrained | None) -> Dataset:
    root = Path(config.root) if config.root else cache_folder()
    if config.source in DATA_SETS and config.scenario == "domain":
        raise InputError(
            f"data.scenario is domain, but {config.source} has no domains. Give data of your own."
        )
    if config.source == "tiny-imagenet":
        return _tiny_imagenet(root, config, pretrained)
    if config.source in DATA_SETS:
        _refuse_fields_but(config, (), f"the source is {config.source}. Remove it")
        return _digits(config) if config.source == "digits" else read_cifar(config.source, root, config)
    path = Path(config.source)
    if not (config.train_list and path.is_dir()) and (shards := parquet_files(path)):
        from lode_tune.data.readers.parquet import read_parquet  # pyarrow is slow to load

        _refuse_fields_but(config, DECODING_FIELDS, "the source is parquet. Remove it")
        return read_parquet(path, shards, config, pretrained)
    if path.is_dir():
        return read_folder(path, config, pretrained)
    if not path.exists():
        hint = "Check the path." if path.suffix else did_you_mean(path.name, DATA_SETS)
        raise InputError(f"data.source: there is no {path}, and no data set of that name. {hint}")
    if path.suffix.lower() in LIST_SUFFIXES:
        _refuse_fields_but(config, DECODING_FIELDS, "the source is a list. Remove it")
        return read_files(path, list_from_file(path, config), config, pretrained)
    if path.suffix.lower() != ".npz":
        raise InputError(
            f"data.source: {path} is neither a folder, a .npz, a .parquet nor a list "
            f"({', '.join(LIST_SUFFIXES)}). Save it as one of these or, if it is an archive, unpack it."
        )
    _refuse_fields_but(config, ("pixel_range",), "the source is a .npz. Remove it")
    return read_npz(path, config)


def _refuse_fields_but(config: DataConfig, allowed: tuple[str, ...], reason: str) -> None:
    for name in READING_FIELDS:
        if name not in allowed and getattr(config, name) not in ("auto", None):
            raise InputError(f"data.{name} would have no effect, because {reason}.")


def _selected(dataset: Dataset, config: DataConfig) -> Dataset:
    used = labels_in_use(dataset.classes, config)
    return replace(dataset, train=dataset.train.of_classes(used), test=dataset.test.of_classes(used))


def _resized(dataset: Dataset, config: DataConfig) -> Dataset:
    if dataset.train.kind is Kind.VECTORS:
        for name, unset in (("image_size", None), ("pixel_range", "auto"), ("background", "auto")):
            if getattr(config, name) != unset:
                raise InputError(f"data.{name} is for images, but {config.source} holds vectors. Remove it.")
    if (side := config.image_size) is None:
        return dataset
    what = f"data.image_size: the data, at {side} × {side} pixels an image,"
    train, test = (
        replace(rows, images=resized(rows.images, side, what)) for rows in (dataset.train, dataset.test)
    )
    return replace(dataset, train=train, test=test)


def _digits(config: DataConfig) -> Dataset:
    from sklearn.datasets import load_digits

    digits = load_digits()
    images = np.rint(digits.images * (255 / 16)).astype(np.uint8)[..., None]
    return assemble("digits", Rows(images, digits.target.astype(np.int64)), None, tuple("0123456789"), config)


def _tiny_imagenet(root: Path, config: DataConfig, pretrained: Pretrained | None) -> Dataset:
    unpacked = root / "tiny-imagenet-200"
    # Sorting the validation images into folders often removes their annotations.
    found = [folder for folder in (unpacked, root) if (folder / "val" / ANNOTATIONS).is_file()]
    found += [folder for folder in (unpacked, root) if (folder / CLASS_ORDER_FILE).is_file()]
    found += [unpacked] if (unpacked / "val").is_dir() else []
    if not found:
        raise InputError(
            f"TinyImageNet is not in {root}. Unpack tiny-imagenet-200.zip (from Stanford's CS231n course) "
            "there, or set data.root to the folder that holds tiny-imagenet-200."
        )
    if not (found[0] / CLASS_ORDER_FILE).is_file():
        log.warning(
            "%s has no %s, so the classes are in alphabetical order and the tasks differ from the paper's.",
            found[0], CLASS_ORDER_FILE,
        )  # fmt: skip
    return replace(read_folder(found[0], config, pretrained), normalisation=TINY_IMAGENET_NORMALISATION)
