"""Reads the official CIFAR archives through torchvision, which verifies a file before unpickling it."""

from dataclasses import replace
from http.client import HTTPException
from pathlib import Path

import numpy as np
from filelock import FileLock

from lode_tune.config.data_fields import DataConfig
from lode_tune.data.dataset import Dataset, Rows, assemble
from lode_tune.errors import InputError

NORMALISATION = ((0.4914, 0.4822, 0.4465), (0.2470, 0.2435, 0.2615))


def read_cifar(name: str, root: Path, config: DataConfig) -> Dataset:
    from torchvision import datasets

    reader = datasets.CIFAR10 if name == "cifar10" else datasets.CIFAR100
    try:
        train = reader(root)  # without the lock, so that a folder that can only be read will do
    except RuntimeError:
        root.mkdir(parents=True, exist_ok=True)
        with FileLock(root / f".{name}.lock"):
            try:
                train = reader(root, download=True)
            except (OSError, RuntimeError, HTTPException) as error:
                raise InputError(
                    f"can't download and unpack {reader.filename} in {root} ({error}). Get {reader.url} on "
                    "another machine and put it in that folder, or set data.root to the folder that holds it."
                ) from None
    test = reader(root, train=False)
    rows = [
        Rows(np.ascontiguousarray(split.data), np.array(split.targets, np.int64)) for split in (train, test)
    ]
    return replace(
        assemble(name, rows[0], rows[1], tuple(train.classes), config), normalisation=NORMALISATION
    )
