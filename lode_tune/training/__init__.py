"""Trains one task sequence in this process, and scores it on the test set. It needs no Ray or MLflow."""

import logging
import os
from collections.abc import Mapping
from contextlib import nullcontext
from dataclasses import asdict
from pathlib import Path
from typing import Any

from lode_tune.config.documents import Overrides
from lode_tune.config.run import RunConfig
from lode_tune.data.progress_bar import progress
from lode_tune.data.stream import final_stream, require_test_rows
from lode_tune.data.summary import copied_test_images
from lode_tune.errors import InputError
from lode_tune.learning.acceleration.devices import choose_device
from lode_tune.learning.learner import Learner
from lode_tune.learning.methods.base import batches_by_task
from lode_tune.learning.preflight import review, settle_for_data, settle_method
from lode_tune.learning.step_options import settle_step_options
from lode_tune.training.features import embed_here, embedded, trains_on_features
from lode_tune.training.inputs import load_config, load_inputs, read_sources
from lode_tune.training.output_folder import OutputFolder
from lode_tune.training.result import TrainResult, result_of
from lode_tune.training.trained_model import TrainedModel

__all__ = ["TrainResult", "load_config", "read_sources", "train"]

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
    require_test_rows(dataset, data)
    stream = final_stream(dataset, data)
    run = settle_method(settle_for_data(config.run_config(), stream.image_shape), stream, sources)
    review(run, [stream], sources)
    run = run.with_values(settle_step_options(run, stream, device, sources))
    trained_on = stream
    if dataset.pretrained and trains_on_features(run, sources):
        embed = embed_here(dataset.pretrained, run.train, device)
        trained_on = final_stream(embedded(dataset, run.train, device, embed), data)
    learner = Learner(run, trained_on, seed, device, sources)
    folder = (
        None if output is None else OutputFolder(Path(output), learner, stream, dataset.fingerprint, sources)
    )
    with folder.resumed() if folder else nullcontext():
        _learn_remaining_tasks(learner, folder)
        model = TrainedModel.after(learner, stream, sources, folder.origin if folder else None)
        result = result_of(learner, copied_test_images(dataset, data), model)
        if folder:
            folder.save_result(asdict(result))
    return result


def _learn_remaining_tasks(learner: Learner, folder: OutputFolder | None) -> None:
    batches = batches_by_task(learner.config, learner.stream, type(learner.method))
    updates = [learner.config.train.for_task(index).updates_per_batch for index in range(len(batches))]
    steps = [count * each for count, each in zip(batches, updates, strict=True)]
    with progress("Training", sum(steps), sum(steps[: len(learner.history)])) as advance:
        while not learner.finished:
            learner.learn_task(lambda: advance(updates[len(learner.history)]))
            if folder:
                folder.save_checkpoint()
            log.info(
                "task %d/%d: accuracy %.2f", len(learner.history), len(steps), learner.history[-1].accuracy
            )
