"""Trains every point of a problem's grid. It carries on where it was stopped."""

import itertools
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from benchmarks.search.problems import CIFAR, PROBLEMS
from benchmarks.search.recording import FOLDER, FOLDS, SEEDS, Recording, read
from lode_tune.acceleration.devices import CPU
from lode_tune.config.documents import read_document
from lode_tune.config.space import Dimension
from lode_tune.config.validation import validate_study
from lode_tune.data.dataset import Rows
from lode_tune.data.stream import search_stream
from lode_tune.errors import DivergedError
from lode_tune.methods import find_method
from lode_tune.training.features import embed_here, embedded
from lode_tune.training.inputs import load_inputs
from lode_tune.training.loop.learner import Learner
from lode_tune.training.settling import fitted_space, settled
from lode_tune.training.setup import Setup
from lode_tune.training.step_options import settle_step_options


class Trainer:
    """Trains a problem's sequence, and scores it on the training images that were held out."""

    def __init__(self, name: str, cifar: Path) -> None:
        setup, self.dimensions = _prepared(name, cifar)
        self._held = held = setup.stream.scored
        # Only the last scores are kept, so those after each task may rest on one image a class.
        self.setup = setup.on(replace(setup.stream, scored=held.take(_place_in_class(held) == 0)))

    def fold_scores(self, values: dict[str, Any], seed: int) -> list[float]:
        learner = Learner(self.setup.with_values(values), seed)
        try:
            while not learner.finished:
                learner.learn_task()
        except DivergedError:
            return [0.0] * FOLDS
        return _fold_scores(learner, self._held)


def record(name: str, cifar: Path) -> None:
    axes, file, trainer = PROBLEMS[name].axes, FOLDER / f"{name}.json", Trainer(name, cifar)
    start = {each.path: trainer.setup.config.value_at(each.path) for each in trainer.dimensions}
    steps = sum(trainer.setup.batches_by_task())
    empty = Recording(dimensions=trainer.dimensions, start=start, axes=axes, steps=steps)
    recording = read(name) if file.exists() else empty
    runs = list(itertools.product(itertools.product(*axes.values()), range(SEEDS)))
    for point, seed in runs[len(recording.scores) :]:
        recording.scores.append(trainer.fold_scores(dict(zip(axes, point, strict=True)), 100 + seed))
        if seed == SEEDS - 1:
            file.with_suffix(".part").write_text(recording.model_dump_json() + "\n")
            file.with_suffix(".part").replace(file)


def _prepared(name: str, cifar: Path) -> tuple[Setup, list[Dimension]]:
    study = PROBLEMS[name].study
    on_cifar = study["data"]["source"] == CIFAR
    document = read_document(study, {"data.source": str(cifar)} if on_cifar else {})
    checked = validate_study(document, lambda method: find_method(method, {}))
    run = checked.config.run_config()
    _, dataset = load_inputs(run)
    used = _place_in_class(dataset.train) % (2 if on_cifar else 1) == 0
    no_test_images = dataset.test.take(np.zeros(len(dataset.test), bool))
    dataset = replace(dataset, train=dataset.train.take(used), test=no_test_images)
    setup = settled(Setup.of(run, search_stream(dataset, run.data)))
    setup = setup.with_values(settle_step_options(setup, CPU))
    dimensions = fitted_space(checked.dimensions, run, setup)
    if dataset.pretrained:
        embed = embed_here(dataset.pretrained, setup.config.train, CPU)
        setup = setup.on(search_stream(embedded(dataset, setup.config.train, CPU, embed), run.data))
    return setup, dimensions


def _place_in_class(rows: Rows) -> np.ndarray:
    places = np.zeros(len(rows), int)
    for label in np.unique(rows.labels):
        places[rows.labels == label] = np.arange((rows.labels == label).sum())
    return places


def _fold_scores(learner: Learner, held: Rows) -> list[float]:
    """The mean of the tasks' accuracies, as a study's default objective is."""
    hits = learner.scores(held.images).argmax(dim=1).numpy() == held.labels
    folds, owners = _place_in_class(held) % FOLDS, learner.stream.owners(held)
    by_task = [
        [hits[(folds == fold) & (owners == task)].mean() for task in set(owners)] for fold in range(FOLDS)
    ]
    return [round(100 * float(np.mean(accuracies)), 1) for accuracies in by_task]
