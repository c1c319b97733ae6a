"""Small data, configs and learners for the tests."""

import os
import shutil

import numpy as np
import pytest
import torch

from lode_tune.config.data_fields import DataConfig
from lode_tune.config.parsing import Document
from lode_tune.config.validation import validate_run
from lode_tune.data.batches import TrainingRows
from lode_tune.data.dataset import Rows
from lode_tune.data.stream import Stream
from lode_tune.data.task_order import divide
from lode_tune.methods import find_method
from lode_tune.training.loop.learner import Learner
from lode_tune.training.settling import fitted_space, settled
from lode_tune.training.setup import Setup
from tests import tiny_vit

# By method, where its defaults don't suit the tiny ViT or a quick test.
SMALL_SETTINGS = {
    "coda_prompt": {"pool_size": 6},
    "inflora": {"rank": 3},
    "aper": {"bottleneck": 4},
    "ease": {"bottleneck": 4},
    "ranpac_full": {"bottleneck": 4, "projection_width": 24, "penalty": "auto"},
    "slca": {"alignment_epochs": 1},
    "foster": {"boosting_beta": 0.96, "compression_beta": 0.97},
    "gdumb": {"buffer_epochs": 3},
}


def need(program, path=None):
    """The program's path. Without it the test is skipped, except in CI."""
    found = shutil.which(program, path=path)
    if found is None:
        (pytest.fail if os.environ.get("LODE_TUNE_TESTS_NEED_PROGRAMS") else pytest.skip)(f"needs {program}")
    return found


def patterns(classes=6, rows=24, side=8, channels=1, noise=40, seed=0):
    """Noisy copies of one random image a class."""
    centres = np.random.default_rng(0).integers(40, 216, (classes, side, side, channels))
    labels = np.repeat(np.arange(classes), rows)
    images = centres[labels] + np.random.default_rng(seed + 1).normal(0, noise, centres[labels].shape)
    return images.clip(0, 255).astype(np.uint8), labels


def small_stream(classes=6, tasks=3, **options):
    train, scored = (Rows(*patterns(classes, seed=seed, **options)) for seed in (0, 1))
    channels = train.images.shape[3]
    names = tuple(map(str, range(classes)))
    return Stream(train, scored, divide(classes, tasks), names, ((0.5,) * channels, (0.25,) * channels))


def training_rows(stream, augment="none", **fields):
    return TrainingRows(
        stream, DataConfig(source="digits", augment=augment, **fields), torch.Generator().manual_seed(0)
    )


def small_config(method, changes=None):
    """A short run, with the method's own defaults wherever they suit so small a one."""
    fields = find_method(method)[1].Settings.model_fields
    small = {"memory_size": 18, "replay_batch": 6, "candidates": 12, "ema_update_rate": 1, "alpha": 0.8}
    small |= {"projection_width": 200, "penalty": 10}
    values = {
        "data": {"source": "digits", "augment": "none"},
        "model": {"name": "mlp"},
        "train": {"epochs": 2, "batch_size": 10, "compile": False},
        "method": {"name": method, **{key: value for key, value in small.items() if key in fields}},
    }
    if find_method(method)[1].vit_blocks:
        values["model"]["name"] = f"timm:{tiny_vit.ARCHITECTURE}"
    values["method"] |= SMALL_SETTINGS.get(method, {})
    return validate_run(Document(values, "test"), find_method).with_values(changes or {})


def settled_study(checked, stream):
    """A checked study's setup on this stream, and its space."""
    setup = settled(Setup.of(checked.config.run_config(), stream))
    return setup, fitted_space(checked.dimensions, checked.config, setup)


def small_setup(config, stream, sources=None):
    """A config that names a ViT, on a stream that has none, gets the tiny one."""
    if config.model.timm_name and not stream.pretrained:
        stream = tiny_vit.given_to(stream)
    return Setup.of(config, stream, sources)


def small_learner(method, changes=None, stream=None, tasks_done=0, seed=1):
    learner = Learner(small_setup(small_config(method, changes), stream or small_stream()), seed)
    for _ in range(tasks_done):
        learner.learn_task()
    return learner


def another_value(value):
    """For a method's field. A share that is halved stays within its bounds."""
    return not value if type(value) is bool else value / 2 if type(value) is float else value * 2


def finish(learner):
    while not learner.finished:
        learner.learn_task()
    return learner


def snapshot(module):
    return {name: value.clone() for name, value in module.state_dict().items()}


def same_state(left, right):
    return left.keys() == right.keys() and all(torch.equal(left[name], right[name]) for name in left)
