"""Reads the official CIFAR archives through torchvision, which verifies a file before unpickling it."""

import logging
import socket
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
from filelock import FileLock

from lode_tune.config.data_fields import DataConfig
from lode_tune.data.dataset import Dataset, Rows, assemble
from lode_tune.errors import InputError

log = logging.getLogger(__name__)

NORMALISATION = ((0.4914, 0.4822, 0.4465), (0.2470, 0.2435, 0.2615))
DOWNLOAD_TIMEOUT_SECONDS = 20


def read_cifar(name: str, root: Path, config: DataConfig) -> Dataset:
    from torchvision import datasets

    reader = datasets.CIFAR10 if name == "cifar10" else datasets.CIFAR100
    try:
        train, test = reader(root, train=True), reader(root, train=False)
    except RuntimeError:
        root.mkdir(parents=True, exist_ok=True)
        with FileLock(root / f".{name}.lock"):
            _unpack(reader, root)
        train, test = reader(root, train=True), reader(root, train=False)
    rows = [
        Rows(np.ascontiguousarray(split.data), np.array(split.targets, np.int64)) for split in (train, test)
    ]
    return replace(
        assemble(name, rows[0], rows[1], tuple(train.classes), config), normalisation=NORMALISATION
    )


def _unpack(reader: Any, root: Path) -> None:
    from torchvision.datasets import utils

    archive = root / reader.filename
    if not archive.exists():
        _download(reader, archive)
    if not utils.check_integrity(archive, reader.tgz_md5):
        raise InputError(
            f"{archive} is not the official archive: its checksum differs. Delete it, or replace it with "
            f"{reader.url}."
        )
    utils.extract_archive(archive, root)


def _download(reader: Any, archive: Path) -> None:
    from torchvision.datasets import utils

    log.info("Downloading %s", reader.url)
    partial = archive.with_name(archive.name + ".download")
    previous = socket.getdefaulttimeout()
    socket.setdefaulttimeout(DOWNLOAD_TIMEOUT_SECONDS)
    try:
        utils.download_url(reader.url, archive.parent, partial.name, reader.tgz_md5)
        partial.replace(archive)
    except (OSError, RuntimeError) as error:
        raise InputError(
            f"{archive.name} is not in {archive.parent}, and the download failed ({error}). Get {reader.url} "
            "on another machine and put it in that folder, or set data.root to the folder that holds it."
        ) from None
    finally:
        socket.setdefaulttimeout(previous)
        partial.unlink(missing_ok=True)
