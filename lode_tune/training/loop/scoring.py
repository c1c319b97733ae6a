"""Scores a method on the validation or test images of the tasks so far."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import NamedTuple

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from lode_tune.data.batches import to_device
from lode_tune.data.mapped import Images
from lode_tune.data.stream import Stream, Task
from lode_tune.errors import DivergedError
from lode_tune.methods.common.base import Method


class Scores(NamedTuple):
    accuracies: list[float]  # on each task
    task_aware: list[float]
    pooled: float
    hits: NDArray[np.bool_]  # for each of the stream's scored images; false where its task hasn't arrived
    task_aware_hits: NDArray[np.bool_]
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
    masks = np.stack([stream.scored_by(index) for index in range(task.learned)])
    hits, hits_within = np.zeros((2, len(stream.scored)), bool)
    done = np.zeros(len(stream.scored), bool)  # domains may share their images
    for mask, classes in zip(masks, stream.tasks, strict=False):
        if (new := mask & ~done).any():
            rows = stream.scored.take(new)
            scores = _checked(class_scores(method, rows.images), len(rows), stream, task).numpy(force=True)
            hits[new] = scores.argmax(axis=1) == rows.labels
            hits_within[new] = (
                scores[:, classes.start : classes.stop].argmax(axis=1) + classes.start == rows.labels
            )
            done |= new
    accuracies, task_aware = ([_percent(each[mask]) for mask in masks] for each in (hits, hits_within))
    weights = (masks / masks.sum(axis=1, keepdims=True)).mean(axis=0)
    return Scores(accuracies, task_aware, _percent(hits[done]), hits, hits_within, weights)


def _checked(scores: Tensor, images: int, stream: Stream, task: Task) -> Tensor:
    if scores.shape != (images, len(stream.classes)):
        raise ValueError(f"predict must give a score for every class, not the shape {tuple(scores.shape)}")
    seen = scores[:, : task.classes.stop].double()
    if not seen.isfinite().all():
        raise DivergedError(f"diverged: the predictions are not finite after task {task.index + 1}")
    return seen


def _percent(hits: NDArray[np.bool_]) -> float:
    return 100 * int(hits.sum()) / len(hits)


def hits_by_class(scores: Scores, stream: Stream) -> list[tuple[int, int]]:
    """The hits and the images of each class that was scored."""
    labels, hits = stream.scored.labels[scores.weights > 0], scores.hits[scores.weights > 0]
    return [(int(hits[labels == label].sum()), int((labels == label).sum())) for label in np.unique(labels)]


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
