"""Scores a method on the validation or test images of the tasks so far."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any, NamedTuple

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from lode_tune.data.batches import to_device
from lode_tune.data.dataset import Mask
from lode_tune.data.mapped import Images
from lode_tune.data.stream import Stream, Task
from lode_tune.errors import DivergedError
from lode_tune.methods.common.base import Method
from lode_tune.methods.common.buffers import Memory


class Scores(NamedTuple):
    accuracies: list[float]  # on each task
    task_aware: list[float]
    pooled: float
    hits: Mask  # for each of the stream's scored images; false where its task hasn't arrived
    task_aware_hits: Mask
    weights: NDArray[np.float64]  # of each of them in the mean of `accuracies`


@torch.no_grad()
def class_scores(method: Method, images: Images) -> Tensor:
    """Each class's score for N × H × W × C images, as they are stored."""
    method.eval()
    size, device = method.inference_batch, method.generator.device
    parts = (to_device(images[start : start + size], device) for start in range(0, max(1, len(images)), size))
    return torch.cat([method.predict(method.data.unaugmented(part)) for part in parts]).cpu()


def score(method: Method, stream: Stream, task: Task) -> Scores:
    """Only the classes seen so far are ranked, whatever the method makes of the others."""
    masks, ranges, ranked = _what_is_scored(method, stream, task)
    hits, hits_within = np.zeros((2, len(stream.scored)), bool)
    done = np.zeros(len(stream.scored), bool)  # domains may share their images
    for mask, classes in zip(masks, ranges, strict=False):
        if (new := mask & ~done).any():
            rows = stream.scored.take(new)
            scores = _checked(class_scores(method, rows.images), len(rows), ranked, task)
            hits[new] = scores.argmax(axis=1) == rows.labels
            hits_within[new] = (
                scores[:, classes.start : classes.stop].argmax(axis=1) + classes.start == rows.labels
            )
            done |= new
    accuracies, task_aware = ([_percent(each[mask]) for mask in masks] for each in (hits, hits_within))
    weights = (masks / masks.sum(axis=1, keepdims=True)).mean(axis=0)
    return Scores(accuracies, task_aware, _percent(hits[done]), hits, hits_within, weights)


def _what_is_scored(method: Method, stream: Stream, task: Task) -> tuple[Mask, Sequence[range], Mask]:
    """Each task's images, each task's classes, and the classes that are ranked."""
    if not stream.is_blurry:
        masks = np.stack([stream.scored_by(index) for index in range(task.learned)])
        return masks, stream.tasks, np.arange(len(stream.classes)) < task.classes.stop
    # A blurry task has no classes of its own, so each is scored on all the classes that have arrived.
    arrived = method.seen.numpy(force=True)
    return np.tile(arrived[stream.scored.labels], (task.learned, 1)), [task.seen], arrived


def _checked(scores: Tensor, images: int, ranked: Mask, task: Task) -> NDArray[np.float64]:
    if scores.shape != (images, len(ranked)):
        raise ValueError(f"predict must give a score for every class, not the shape {tuple(scores.shape)}")
    values = scores.double().numpy(force=True)
    if not np.isfinite(values[:, ranked]).all():
        raise DivergedError(f"diverged: the predictions are not finite after task {task.index + 1}")
    return np.where(ranked, values, -np.inf)


def _percent(hits: Mask) -> float:
    return 100 * int(hits.sum()) / len(hits)


def hits_by_class(scores: Scores, stream: Stream) -> list[tuple[int, int]]:
    """The hits and the images of each class that was scored."""
    labels, hits = stream.scored.labels[scores.weights > 0], scores.hits[scores.weights > 0]
    return [(int(hits[labels == label].sum()), int((labels == label).sum())) for label in np.unique(labels)]


def of_the_stream(scores: Scores, stream: Stream, task: Task, buffers: Sequence[Memory]) -> dict[str, Any]:
    """What only the harder streams measure, by the fields of `TaskResult`."""
    measured: dict[str, Any] = {}
    if stream.is_blurry:
        measured["class_accuracies"] = [100 * hits / images for hits, images in hits_by_class(scores, stream)]
    if stream.is_few_shot and task.learned > 1:
        is_novel = (scores.weights > 0) & ~stream.scored_by(0)
        measured["novel_accuracy"] = _percent(scores.hits[is_novel])
    if stream.train.mislabelled is not None and any(map(len, buffers)):
        stored = torch.cat([memory.rows for memory in buffers]).numpy(force=True)
        measured["buffer_purity"] = _percent(~stream.train.mislabelled[stored])
    return measured


def score_within_task(method: Method, stream: Stream, task: Task) -> Scores:
    with undisturbed(method):
        method.before_scoring()
        return score(method, stream, task)


@contextmanager
def undisturbed(method: Method) -> Iterator[None]:
    """Evaluation mode. The modes and the random streams are put back, so training is not changed."""
    device, modes = method.generator.device, {module: module.training for module in method.modules()}
    state = method.generator.get_state()
    try:
        with torch.no_grad(), torch.random.fork_rng([device] if device.type == "cuda" else []):
            method.eval()
            yield
    finally:
        method.generator.set_state(state)
        for module, training in modes.items():
            module.training = training
