"""`train`: one task sequence, scored on the test set."""

import itertools
import logging
import os
from collections.abc import Mapping
from contextlib import nullcontext
from dataclasses import asdict
from pathlib import Path
from typing import Any

from lode_tune.acceleration.devices import choose_device
from lode_tune.config.documents import Overrides
from lode_tune.config.run import RunConfig
from lode_tune.data.progress_bar import progress
from lode_tune.data.stream import final_stream
from lode_tune.data.summary import copied_test_images
from lode_tune.errors import InputError
from lode_tune.training.costs import with_backbone_cost
from lode_tune.training.features import embed_here, embedded
from lode_tune.training.inputs import load_config, load_inputs
from lode_tune.training.loop.learner import Learner
from lode_tune.training.output_folder import OutputFolder
from lode_tune.training.preflight import review
from lode_tune.training.result import TrainResult, result_of
from lode_tune.training.settling import resolve
from lode_tune.training.step_options import settle_step_options
from lode_tune.training.trained_model import TrainedModel

log = logging.getLogger(__name__)


def train(
    config: RunConfig | str | os.PathLike[str] | Mapping[str, Any],
    seed: int = 1,
    overrides: Overrides = (),
    *,
    output: str | os.PathLike[str] | None = None,
    trust_code: bool = False,
) -> TrainResult:
    """Train on the training set, and score on the test set.

    The folder `output` gets the result and the model. If a run in it was cut short, this one carries on.
    """
    if not isinstance(config, RunConfig):
        config = load_config(config, overrides, trust_code=trust_code)
    elif overrides:
        raise InputError("overrides apply to a file. Pass them to load_config instead.")
    if not 0 <= seed < 2**31:
        raise InputError(f"the seed must lie between 0 and 2³¹ − 1, not {seed}.")
    device, (sources, dataset), data = choose_device(config), load_inputs(config), config.data.for_seed(seed)
    setup = resolve(config, dataset, sources, [seed])
    review([setup])
    trained_on = setup = setup.with_values(settle_step_options(setup, device))
    if dataset.pretrained and setup.on_features:
        embed = embed_here(dataset.pretrained, setup.config.train, device)
        features = embedded(with_backbone_cost(dataset), setup.config.train, device, embed)
        trained_on = setup.on(final_stream(features, data))
    learner = Learner(trained_on, seed, device)
    folder = None if output is None else OutputFolder(Path(output), learner, setup, dataset.fingerprint)
    with folder.resumed() if folder else nullcontext():
        _learn_remaining_tasks(learner, folder)
        model = TrainedModel.after(learner, setup, folder.origin if folder else None)
        result = result_of(learner, copied_test_images(dataset, data), dataset.known_as, model)
        if folder:
            folder.save_result(asdict(result))
    return result


def _learn_remaining_tasks(learner: Learner, folder: OutputFolder | None) -> None:
    batches = [sum(learner.setup.batches_by_phase(task)) for task in learner.tasks]
    updates = [learner.config.train.for_task(index).updates_per_batch for index in range(len(batches))]
    steps = [count * each for count, each in zip(batches, updates, strict=True)]
    with progress("Training", sum(steps), sum(steps[: len(learner.history)])) as advance:
        while not learner.finished:
            # A phase that the method didn't announce must not take the bar into the next task.
            expected = itertools.repeat(updates[len(learner.history)], batches[len(learner.history)])
            learner.learn_task(lambda: advance(next(expected, 0)))  # noqa: B023
            if folder:
                folder.save_checkpoint()
            log.info(
                "task %d/%d: accuracy %.2f", len(learner.history), len(steps), learner.history[-1].accuracy
            )
