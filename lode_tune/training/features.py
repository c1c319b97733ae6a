"""Embeds each image once with a frozen pretrained backbone, and caches its features under its digest."""

import hashlib
import json
import logging
import math
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import replace
from functools import partial
from importlib.metadata import version
from pathlib import Path

import numpy as np
import torch
from numpy.typing import NDArray

from lode_tune.acceleration.arithmetic import arithmetic
from lode_tune.config.run import TrainConfig
from lode_tune.data.batches import network_input, to_device
from lode_tune.data.cache_files import SUFFIX, read_arrays, write_arrays
from lode_tune.data.cache_size import limit_bytes, mark_used, shrink_to
from lode_tune.data.dataset import Dataset, Pixels
from lode_tune.data.model_input import Pretrained
from lode_tune.data.progress_bar import progress
from lode_tune.data.stream import Stream
from lode_tune.errors import InputError
from lode_tune.files import cache_folder
from lode_tune.models.network import Network
from lode_tune.models.outside_backbones import TimmBackbone

log = logging.getLogger(__name__)

CACHE_FORMAT = 4  # raise it whenever the same weights, preprocessing and images would give other features
IMAGES_A_PIECE = 256
GPU_BATCH = 64  # it is halved while the card has no room
CPU_BATCH_PIXELS = 16 * 64 * 64  # a larger batch gains little, and a lone image would pay for all of it

Features = NDArray[np.float32]  # N × 1 × 1 × D, in the images' place
# Given a function that reads each piece, it yields each piece's position and its features, in any order.
EmbedPieces = Callable[[list[Callable[[], Pixels]]], Iterable[tuple[int, Features]]]


class Embedder:
    """An image's features must not depend on how the work is spread, yet a batch's size changes the rounding.

    So the batches are all filled to one size, and a CPU takes each on one thread.
    """

    def __init__(self, pretrained: Pretrained, train: TrainConfig, device: torch.device) -> None:
        self._pretrained, self._device = pretrained, device
        self._train = train.model_copy(update={"threads": 1})
        backbone = TimmBackbone(pretrained).freeze()
        self._network = Network(backbone, torch.nn.Identity(), train.precision == "bf16").to(device)
        self._normalisation = [torch.tensor(values, device=device) for values in pretrained.normalisation]
        self._batch_size: int | None = None

    def __call__(self, pixels: Pixels) -> Features:
        with arithmetic(self._train, self._device, seed=0):
            return self._embed(pixels)

    def in_threads(self, reads: list[Callable[[], Pixels]], threads: int) -> Iterator[tuple[int, Features]]:
        with arithmetic(self._train, self._device, seed=0):
            pool = ThreadPoolExecutor(threads, initializer=torch.set_num_threads, initargs=(1,))
            try:
                yield from enumerate(pool.map(lambda read: self._embed(read()), reads))
            finally:
                pool.shutdown(cancel_futures=True)

    def _embed(self, pixels: Pixels) -> Features:
        self._batch_size = self._batch_size or self._safe_batch_size(pixels.shape[1:])
        while True:
            # The next try comes after the block, once the error has let go of this one's tensors.
            with suppress(torch.OutOfMemoryError):
                return self._in_batches(pixels, self._batch_size)
            if self._batch_size == 1:
                raise InputError(
                    f"the GPU has no room to embed even one image with {self._pretrained.architecture}. "
                    "Lower data.image_size, or choose a smaller model."
                )
            self._batch_size //= 2
            log.warning("The GPU ran out of memory, so it embeds %d at a time.", self._batch_size)

    def _safe_batch_size(self, shape: tuple[int, ...]) -> int:
        if self._device.type != "cpu":
            return GPU_BATCH
        if (size := CPU_BATCH_PIXELS // math.prod(self._pretrained.record.input_size)) <= 1:
            return 1
        # Nothing promises that a kernel rounds each row of a batch alike.
        noise = np.random.default_rng(0).integers(256, size=(1, *shape), dtype=np.uint8)
        features = self._in_batches(noise.repeat(size, axis=0), size)
        return size if (features == features[0]).all() else 1

    @torch.no_grad()
    def _in_batches(self, pixels: Pixels, size: int) -> Features:
        filled = np.pad(pixels, [(0, -len(pixels) % size), (0, 0), (0, 0), (0, 0)])
        batches = to_device(filled, self._device).split(size)
        inputs = (network_input(batch, self._pretrained, *self._normalisation) for batch in batches)
        # A transformer's features are a view of all its tokens, which would stay on the card.
        features = torch.cat([self._network(images).cpu() for images in inputs])
        return features[: len(pixels)].numpy()[:, None, None]


def embed_here(pretrained: Pretrained, train: TrainConfig, device: torch.device) -> EmbedPieces:
    threads = train.threads if device.type == "cpu" and train.threads != "auto" else 1
    return lambda reads: Embedder(pretrained, train, device).in_threads(reads, threads)


def images_to_embed(dataset: Dataset, train: TrainConfig, device: torch.device) -> int:
    return len(_FeatureCache(dataset, train, device).missing())


def embedded(dataset: Dataset, train: TrainConfig, device: torch.device, embed: EmbedPieces) -> Dataset:
    """The data set with features in place of its images. `embed` gets only the images that aren't cached."""
    cache = _FeatureCache(dataset, train, device)
    if cache.missing():
        cache.fill(embed)
    return cache.dataset_of_features()


def with_random_features(stream: Stream) -> Stream:
    """A stream that costs as much to train on as the real features would, for timing."""
    assert stream.pretrained is not None
    generator, width = np.random.default_rng(0), stream.pretrained.width
    train, scored = (
        generator.random((len(rows), 1, 1, width), np.float32) for rows in (stream.train, stream.scored)
    )
    return replace(
        stream,
        train=stream.train.with_vectors(train),
        scored=stream.scored.with_vectors(scored),
        pretrained=stream.pretrained.with_weights({}),
    )


class _FeatureCache:
    """A file holds some images' digests and features. Its name begins with a digest of the recipe."""

    def __init__(self, dataset: Dataset, train: TrainConfig, device: torch.device) -> None:
        assert dataset.pretrained is not None
        self._dataset, self._pretrained = dataset, dataset.pretrained
        kernels = [device.type, train.precision, device.type == "cuda" and train.deterministic]
        kernels += ["fused attention"] if device.type == "cuda" else []
        recipe = [CACHE_FORMAT, self._pretrained.description(), kernels, torch.__version__, version("timm")]
        self._recipe = _digest(json.dumps([recipe, dataset.train.images.shape[1:]], sort_keys=True).encode())
        self._folder = cache_folder() / "features"
        images = [*dataset.train.images, *dataset.test.images]  # views, so nothing is copied
        self._digests = [_digest(image.tobytes()) for image in images]
        self._images = dict(zip(self._digests, images, strict=True))
        self._features: dict[str, Features] = {}
        self._files: set[Path] = set()
        for file in self._folder.glob(f"{self._recipe}-*{SUFFIX}"):
            if stored := read_arrays(file):
                self._take(file, stored["digests"].tolist(), stored["features"])

    def missing(self) -> list[str]:
        return [digest for digest in self._images if digest not in self._features]

    def fill(self, embed: EmbedPieces) -> None:
        missing, limit, can_write = self.missing(), limit_bytes(), True
        pieces = [missing[start : start + IMAGES_A_PIECE] for start in range(0, len(missing), IMAGES_A_PIECE)]
        log.info("Embedding %s images.", f"{len(missing):,}")
        with progress("Embedding", len(missing)) as advance:
            for index, features in embed([partial(self._pixels, piece) for piece in pieces]):
                if not np.isfinite(features).all():
                    name = self._pretrained.architecture
                    raise InputError(f"model.name: {name} gives features that are not finite.")
                digests = pieces[index]
                file = self._folder / f"{self._recipe}-{_digest(''.join(digests).encode())}{SUFFIX}"
                can_write = can_write and _save(file, digests, features)
                self._take(file, digests, features)
                advance(len(digests))
        shrink_to(limit, spared=self._files)

    def dataset_of_features(self) -> Dataset:
        features = np.stack([self._features[digest] for digest in self._digests])
        train, test = self._dataset.train, self._dataset.test
        return replace(
            self._dataset,
            train=train.with_vectors(features[: len(train)]),
            test=test.with_vectors(features[len(train) :]),
            pretrained=self._pretrained.with_weights({}),
        )

    def _pixels(self, digests: list[str]) -> Pixels:
        return np.stack([self._images[digest] for digest in digests])

    def _take(self, file: Path, digests: list[str], features: Features) -> None:
        pairs = zip(digests, features, strict=True)
        if wanted := {digest: row for digest, row in pairs if digest in self._images}:
            self._features |= wanted
            self._files.add(file)
            mark_used(file)


def _digest(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()[:32]


def _save(file: Path, digests: list[str], features: Features) -> bool:
    try:
        write_arrays(file, digests=digests, features=features)
    except OSError as error:
        log.warning("Can't cache the features in %s: %s.", file.parent, error.strerror)
        return False
    return True
