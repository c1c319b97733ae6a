"""Runs a method on the tiny ViT as its authors' code was run, and compares the numbers of the two.

A trace holds its `source`, the `changes` to our defaults that match that run, each task's `losses`, and the
`scores` of the seen classes after each task. An epoch is one batch of the whole task, so order plays no part.
"""

import json
from pathlib import Path

import numpy as np
import pytest
import torch

from lode_tune.config.parsing import Document
from lode_tune.config.validation import validate_run
from lode_tune.data.dataset import Rows
from lode_tune.data.stream import Stream
from lode_tune.methods import find_method
from lode_tune.methods.common.optimiser import Optimiser
from lode_tune.training.loop.learner import Learner
from lode_tune.training.setup import Setup
from tests import tiny_vit
from tests.tiny_vit import SIDE, seeded

FOLDER = Path(__file__).with_name("traces") / "vit"
TASKS = (range(2), range(2, 4), range(4, 6))
TOLERANCE = 1e-4


def examples(part, each, classes=TASKS[-1].stop):
    """Noisy copies of one image a class, as N × H × W × C bytes, and their labels."""
    labels = np.repeat(np.arange(classes), each)
    centres = seeded("centres", classes, SIDE, SIDE, 3, scale=50)
    images = 128 + centres[labels] + seeded(part, len(labels), SIDE, SIDE, 3, scale=30)
    return images.clip(0, 255).astype(np.uint8), labels


def stream(each=5):
    train, scored = Rows(*examples("train", each)), Rows(*examples("scored", 1))
    names = tuple(map(str, range(TASKS[-1].stop)))
    return tiny_vit.given_to(Stream(train, scored, TASKS, names, ((), ())))


def fill(parameter, name, scale=1.0):
    parameter.data.copy_(torch.from_numpy(seeded(name, *parameter.shape, scale=scale)))


def run(name, changes, start=None, each=5):
    """`start(method, task)` follows each `grow`, and gives new parameters the values of the authors' run."""
    values = {
        "data": {"source": "digits", "augment": "none"},
        "model": {"name": f"timm:{tiny_vit.ARCHITECTURE}"},
        "train": {"batch_size": 2 * each, "compile": False},
        "method": {"name": name},
    }
    config = validate_run(Document(values, "trace"), find_method).with_values(changes)
    return recorded(Learner(Setup.of(config, stream(each)), seed=0), start)


def recorded(learner, start=None):
    """Learn every task. Gives each one's losses, and the seen classes' scores after it."""
    losses, scores = [], []
    start_task, descend = learner.method.start_task, Optimiser.descend

    def starting():
        if start:
            start(learner.method, learner.method.task)
        start_task()

    def recording(optimiser, loss, *rest):
        losses[-1].append(loss.item())
        descend(optimiser, loss, *rest)

    learner.method.start_task = starting
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(Optimiser, "descend", recording)
        for classes in learner.stream.tasks:
            losses.append([])
            learner.learn_task()
            scores.append(learner.scores(learner.stream.scored.images)[:, : classes.stop].numpy())
    return losses, scores


def assert_matches(name, start=None, trace=None):
    """`trace` names the file, where it isn't the method's."""
    theirs = json.loads((FOLDER / f"{trace or name}.json").read_text())
    assert_agree(run(name, theirs["changes"], start, theirs.get("examples a class", 5)), theirs)


def assert_agree(ours, theirs):
    for kind, found in zip(("losses", "scores"), ours, strict=True):
        for task, (mine, expected) in enumerate(zip(found, theirs[kind], strict=True), 1):
            np.testing.assert_allclose(
                mine, expected, rtol=0, atol=TOLERANCE, err_msg=f"{kind} of task {task}"
            )


def in_the_traces_order(rows):
    """Takes the place of a method's `shuffled`, where the order bears on the result."""
    return rows[torch.from_numpy(np.argsort(seeded(f"order {len(rows)}", len(rows))))]
