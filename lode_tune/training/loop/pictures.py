"""Measures what the LODE paper's pictures show, and leaves the training as it would have been."""

import logging
import math
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager

import numpy as np
import torch
from torch import Tensor

from lode_tune.acceleration.arithmetic import arithmetic
from lode_tune.data.batches import to_device
from lode_tune.data.dataset import Indices
from lode_tune.methods.common.base import Method
from lode_tune.methods.common.vit_method import VitMethod
from lode_tune.models.backbones import Backbone
from lode_tune.picture_data import FeaturePoints, Histogram, LossHistograms
from lode_tune.training.loop.learner import Learner
from lode_tune.training.loop.scoring import undisturbed

log = logging.getLogger(__name__)

BINS = 40
# A task is sampled where a pass over it would be more than this share of the images that it trains on.
SHARE_OF_TRAINING, FEWEST_SAMPLED = 0.1, 500
MOST_POINTS = 1000
COMPONENTS = 30  # t-SNE is given the features' leading principal components


def loss_histograms(learner: Learner) -> LossHistograms | None:
    """Call it once a task has started. None where LODE has no two terms to weigh."""
    method, task = learner.method, learner.method.task
    if method.no_lode or task.classes.start == 0 or learner.stream.is_blurry:
        return None
    train = learner.config.train.for_task(task.index)
    affordable = math.ceil(SHARE_OF_TRAINING * len(task.examples) * train.epochs * train.updates_per_batch)
    order = _class_by_class(learner.stream.train.labels[task.examples])
    rows = to_device(task.examples[np.sort(order[: max(FEWEST_SAMPLED, affordable)])], learner.device)
    with _dispensable("the loss terms"), undisturbed(method):
        batches = (method.data.batch(part, augment=False) for part in rows.split(method.inference_batch))
        terms = torch.cat([torch.stack(method.new_task_terms(batch)) for batch in batches], dim=1)
        if terms.isfinite().all():  # or the run is about to be reported as diverged
            values = terms.clamp(min=0).cpu().double().numpy()
            edges = np.linspace(0, values.max() or 1, BINS + 1)
            within_new, new_old = (
                Histogram(counts=np.histogram(each, edges)[0].tolist(), mean=each.mean()) for each in values
            )
            return LossHistograms(
                task=task.index + 1,
                task_images=len(task.examples),
                bin_width=edges[1],
                within_new=within_new,
                new_old=new_old,
            )
    return None


def feature_points(learner: Learner) -> FeaturePoints | None:
    """Call it after the last task. Any first part of the points is a sample with every class in turn."""
    method, stream = learner.method, learner.stream
    chosen, size = _class_by_class(stream.scored.labels)[:MOST_POINTS], method.inference_batch
    is_new = stream.scored_by(len(stream.tasks) - 1) | (len(learner.tasks) == 1)
    with (
        _dispensable("the features"),
        arithmetic(learner.config.train, learner.device, seed=0),
        undisturbed(method),
    ):
        parts = (stream.scored.images[chosen[start : start + size]] for start in range(0, len(chosen), size))
        features = torch.cat([_features(method, to_device(part, learner.device)) for part in parts])
        centred = features - features.mean(dim=0)
        left, lengths, _ = torch.svd_lowrank(centred, min(COMPONENTS, *centred.shape))
        components = left * lengths / (lengths[0] or 1)
        return FeaturePoints(
            points=components.double().numpy().round(5).tolist(),
            labels=stream.scored.labels[chosen].tolist(),
            is_new=is_new[chosen].tolist(),
            classes=list(stream.classes),
            test_images=len(stream.scored),
        )
    return None


def _features(method: Method, stored: Tensor) -> Tensor:
    """From whichever backbones predict, such as a moving average's."""
    if isinstance(method, VitMethod):  # it may pass an image through its one backbone several times
        return method.features(method.data.unaugmented(stored)).float().cpu()
    found: dict[torch.nn.Module, Tensor] = {}
    with ExitStack() as hooks:
        for module in method.modules():
            if isinstance(module, Backbone):
                hooks.enter_context(
                    module.register_forward_hook(lambda own, _, out: found.update({own: out[0]}))
                )
        method.predict(method.data.unaugmented(stored))
    if not found or any(len(features) != len(stored) for features in found.values()):
        raise ValueError("predict doesn't pass each image through a backbone once")
    return torch.cat(list(found.values()), dim=1).float().cpu()


def _class_by_class(labels: Indices) -> Indices:
    """The positions in a fixed random order, in which each class keeps its share of any first part."""
    shuffled, places = np.random.default_rng(0).permutation(len(labels)), np.zeros(len(labels))
    for label in np.unique(labels):
        members = shuffled[labels[shuffled] == label]
        places[members] = np.arange(len(members)) / len(members)
    return shuffled[np.argsort(places[shuffled], kind="stable")]


@contextmanager
def _dispensable(subject: str) -> Iterator[None]:
    """A user's method may use its network in a way of its own, and its scores must not be lost for that."""
    try:
        yield
    except torch.AcceleratorError:
        raise
    except Exception as error:
        log.warning("The report has no picture of %s: %s: %s", subject, type(error).__name__, error)
