"""Embeds each image once with a frozen pretrained backbone, and caches the features in pieces."""

import hashlib
import json
import logging
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from importlib.metadata import version
from pathlib import Path

import numpy as np
import torch
from numpy.typing import NDArray

from lode_tune.config.run import RunConfig, TrainConfig
from lode_tune.data.batches import network_input, to_device
from lode_tune.data.cache_files import SUFFIX, read_arrays, write_arrays
from lode_tune.data.dataset import Dataset, Pixels, Rows
from lode_tune.data.mapped import Images
from lode_tune.data.model_input import Pretrained
from lode_tune.data.progress_bar import image_progress
from lode_tune.data.stream import Stream
from lode_tune.errors import InputError
from lode_tune.files import cache_folder
from lode_tune.learning.methods import find_method
from lode_tune.learning.networks.network import Network
from lode_tune.learning.networks.outside_backbones import TimmBackbone
from lode_tune.learning.numerics import numerics
from lode_tune.plugins import Sources

log = logging.getLogger(__name__)

CACHE_FORMAT = 2  # raise it whenever the same weights, preprocessing and images would give other features
IMAGES_A_PIECE = 256
CPU_BATCH, GPU_BATCH = 16, 64

Features = NDArray[np.float32]  # N × 1 × 1 × D, in the images' place
# Given a function that reads each piece, it yields each piece's position and its features, in any order.
EmbedPieces = Callable[[list[Callable[[], Pixels]]], Iterable[tuple[int, Features]]]


def trains_on_features(config: RunConfig, sources: Sources) -> bool:
    """`config` has its augmentation settled."""
    _, method = find_method(config.method.name, sources)
    unaugmented = config.data.augment == "none" or not method.augments
    return bool(config.model.timm_name) and config.model.frozen and unaugmented and method.takes_features


class Embedder:
    """On a CPU a piece has one thread, so that its features don't depend on how the work is spread."""

    def __init__(self, pretrained: Pretrained, train: TrainConfig, device: torch.device) -> None:
        self._pretrained, self._device = pretrained, device
        self._train = train.model_copy(update={"threads": 1})
        backbone = TimmBackbone(pretrained).freeze()
        self._network = Network(backbone, torch.nn.Identity(), train.precision == "bf16").to(device)
        self._normalisation = [torch.tensor(values, device=device) for values in pretrained.normalisation]

    def __call__(self, pixels: Pixels) -> Features:
        with numerics(self._train, self._device, seed=0):
            return self._embed(pixels)

    def in_threads(self, reads: list[Callable[[], Pixels]], threads: int) -> Iterator[tuple[int, Features]]:
        with numerics(self._train, self._device, seed=0):
            pool = ThreadPoolExecutor(threads, initializer=torch.set_num_threads, initargs=(1,))
            try:
                yield from enumerate(pool.map(lambda read: self._embed(read()), reads))
            finally:
                pool.shutdown(cancel_futures=True)

    @torch.no_grad()
    def _embed(self, pixels: Pixels) -> Features:
        batches = to_device(pixels, self._device).split(
            CPU_BATCH if self._device.type == "cpu" else GPU_BATCH
        )
        inputs = (network_input(batch, self._pretrained, *self._normalisation) for batch in batches)
        return torch.cat([self._network(images) for images in inputs]).cpu().numpy()[:, None, None]


def embed_here(pretrained: Pretrained, train: TrainConfig, device: torch.device) -> EmbedPieces:
    threads = train.threads if device.type == "cpu" and train.threads != "auto" else 1
    return lambda reads: Embedder(pretrained, train, device).in_threads(reads, threads)


@dataclass(frozen=True)
class _Piece:
    images: Images
    part: slice
    file: Path

    def read(self) -> Pixels:
        return self.images[self.part]


def images_to_embed(dataset: Dataset, train: TrainConfig, device: torch.device) -> int:
    pieces = (
        piece for rows in (dataset.train, dataset.test) for piece in _pieces(dataset, rows, train, device)
    )
    return sum(len(piece.read()) for piece in pieces if not piece.file.exists())


def embedded(dataset: Dataset, train: TrainConfig, device: torch.device, embed: EmbedPieces) -> Dataset:
    """The data set with features in place of its images. `embed` gets only the pieces that aren't cached."""
    pretrained = dataset.pretrained
    assert pretrained is not None
    splits, missing = [], []
    for rows in (dataset.train, dataset.test):
        features = np.empty((len(rows), 1, 1, pretrained.width), np.float32)
        places = ((piece, features[piece.part]) for piece in _pieces(dataset, rows, train, device))
        missing += [(piece, place) for piece, place in places if not _load(piece.file, place)]
        splits.append(replace(rows, images=features))
    if missing:
        _fill(missing, embed, pretrained)
    return replace(dataset, train=splits[0], test=splits[1], pretrained=pretrained.with_weights({}))


def with_random_features(stream: Stream) -> Stream:
    """A stream that costs as much to train on as the real features would, for timing."""
    assert stream.pretrained is not None
    generator, width = np.random.default_rng(0), stream.pretrained.width
    train, scored = (
        generator.random((len(rows), 1, 1, width), np.float32) for rows in (stream.train, stream.scored)
    )
    return replace(stream.with_images(train, scored), pretrained=stream.pretrained.with_weights({}))


def _pieces(dataset: Dataset, rows: Rows, train: TrainConfig, device: torch.device) -> Iterator[_Piece]:
    """A piece's folder stands for the weights and the preprocessing, and its name for the images."""
    assert dataset.pretrained is not None
    kernels = [device.type, train.precision, device.type == "cuda" and train.deterministic]
    recipe = [
        CACHE_FORMAT,
        dataset.pretrained.description(),
        kernels,
        str(torch.__version__),
        version("timm"),
    ]
    folder = cache_folder() / "features" / _name(json.dumps(recipe, sort_keys=True).encode())
    for start in range(0, len(rows), IMAGES_A_PIECE):
        pixels = rows.images[part := slice(start, start + IMAGES_A_PIECE)]
        yield _Piece(
            rows.images, part, folder / f"{_name(repr(pixels.shape).encode() + pixels.tobytes())}{SUFFIX}"
        )


def _name(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()[:32]


def _load(file: Path, place: Features) -> bool:
    if stored := read_arrays(file):
        place[:] = stored["features"]
    return bool(stored)


def _fill(missing: list[tuple[_Piece, Features]], embed: EmbedPieces, pretrained: Pretrained) -> None:
    can_write = True
    with image_progress("Embedding", sum(len(place) for _, place in missing)) as advance:
        for index, features in embed([piece.read for piece, _ in missing]):
            if not np.isfinite(features).all():
                raise InputError(f"model.name: {pretrained.architecture} gives features that are not finite.")
            piece, place = missing[index]
            place[:] = features
            can_write = can_write and _save(piece.file, features)
            advance(len(features))


def _save(file: Path, features: Features) -> bool:
    try:
        write_arrays(file, features=features)
    except OSError as error:
        log.warning("Can't cache the features in %s: %s.", file.parent, error.strerror)
        return False
    return True
