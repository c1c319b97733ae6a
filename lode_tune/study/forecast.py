"""What a study will cost on this machine, from a short probe."""

import math
import time
from collections.abc import Mapping
from dataclasses import dataclass, replace

import numpy as np
import psutil
import torch

from lode_tune.acceleration.devices import choose_device
from lode_tune.config.card_record import CardRecord
from lode_tune.config.run import RunConfig
from lode_tune.config.study_file import CONFIRMATION_SEEDS
from lode_tune.cores import usable_cores
from lode_tune.data.mapped import MappedImages
from lode_tune.errors import InputError
from lode_tune.results.records import Stage
from lode_tune.study.execution.resources import Allocation, allocate
from lode_tune.study.preparation import Prepared
from lode_tune.study.search.workload import Workload
from lode_tune.training.features import Embedder, images_to_embed
from lode_tune.training.setup import Setup
from lode_tune.training.timing.card import measure_card
from lode_tune.training.timing.probe import Probe, probe

# The time to start Ray and the workers and to write the export, and the overhead of each sequence.
FIXED_SECONDS = 25
SEQUENCE_SECONDS = 0.3
PLATFORM_BYTES = 3 << 29
# Two copies of the report, with Plotly in it, and each sequence's rows in MLflow and Optuna.
FIXED_BYTES = 12 << 20
SEQUENCE_BYTES = 30_000
TIMED_IMAGES = 64  # a whole batch on a GPU, which would fill up a smaller one
MLFLOW_COPIES = 2  # of the winner's model


@dataclass(frozen=True)
class Forecast:
    name: str
    allocation: Allocation
    card: CardRecord | None  # None on the CPU
    stages: dict[str, tuple[int, float]]  # sequences, and seconds
    single_search_seconds: float  # of the whole study, if it had one search
    memory_bytes: int
    disk_bytes: int
    embedding: tuple[int, float] = (0, 0.0)  # the images whose features aren't cached yet, and seconds

    @property
    def seconds(self) -> float:
        return _total(self.stages)


def _total(stages: Mapping[str, tuple[int, float]]) -> float:
    return FIXED_SECONDS + sum(seconds for _, seconds in stages.values())


def forecast(prepared: Prepared) -> Forecast:
    """It supposes that every trial costs what the file's own values do, and that none is pruned."""
    config, cards = prepared.config, torch.cuda.device_count()
    node = {"CPU": float(usable_cores()), "GPU": float(cards)}
    wanted = config.resources.gpu
    allocation = allocate(config.resources, 0.0 if wanted == "auto" else wanted, [node], can_grow=False)
    device, card, slowdown = choose_device(config), None, 1.0
    if device.type == "cuda":
        card = _timed_card(prepared, node["CPU"] / cards)
        allocation = allocate(config.resources, card.share, [node], can_grow=False)
        # Ray fills one card before it starts on the next.
        sharing = min(allocation.concurrent, math.floor(1 / card.share))
        slowdown = sharing / card.gain_from_sharing(sharing)
    options = card.values if card else prepared.step_options(device)
    search, replay = (prepared.timing_setup(final).with_values(options) for final in (False, True))
    measured, workers = probe(search, device), allocation.concurrent
    seconds = {
        stage: _sequence_seconds(setup, measured) for stage, setup in (("search", search), ("replay", replay))
    }

    def timed(workload: Mapping[Stage, Workload]) -> dict[str, tuple[int, float]]:
        stages = {}
        for stage, (sequences, first_tasks) in workload.items():
            first, rest = seconds["replay" if stage == "replay" else "search"]
            firsts = math.ceil(first_tasks / workers) * first * slowdown
            rests = math.ceil(sequences / workers) * (rest * slowdown + SEQUENCE_SECONDS)
            stages[str(stage)] = sequences, firsts + rests
        return stages

    workload = prepared.workload()
    single = replace(prepared, config=config.with_values({"search.repeats": 1})).workload()
    splits = len({None, *config.searches})  # each has its own copy of the images
    by_seed = config.data.leaves_images_out and config.data.per_seed_fields  # and then so has each seed
    streams = [search.stream] * splits * (1 + CONFIRMATION_SEEDS if by_seed else 1)
    streams += [replay.stream] * (len(config.replay.seeds) if by_seed else 1)
    held = [rows.images for stream in streams for rows in (stream.train, stream.scored)]
    data_bytes = sum(images.nbytes for images in held if not isinstance(images, MappedImages))
    # Each running sequence has a checkpoint, and so has each shared first task and each arm's predictor.
    checkpoints = workers + workload["replay"].sequences // len(config.replay.seeds)
    checkpoints += sum(each.first_tasks for each in workload.values() if each.first_tasks < each.sequences)
    return Forecast(
        config.name,
        allocation,
        card,
        timed(workload),
        _total(timed(single)),
        # This process has just done a worker's job, so it is as large as one.
        PLATFORM_BYTES + data_bytes + (workers + 1) * psutil.Process().memory_info().rss,
        FIXED_BYTES
        + SEQUENCE_BYTES * prepared.sequences()
        + checkpoints * measured.checkpoint_bytes
        + MLFLOW_COPIES * measured.model_bytes,
        _embedding(prepared, search.config, device, allocation) if search.on_features else (0, 0.0),
    )


def _embedding(
    prepared: Prepared, run: RunConfig, device: torch.device, allocation: Allocation
) -> tuple[int, float]:
    datasets = {id(each): each for each in (prepared.dataset, prepared.tuning_dataset)}.values()
    images = sum(images_to_embed(each, run.train, device) for each in datasets)
    if not images or prepared.dataset.pretrained is None:
        return 0, 0.0
    embed, sample = (
        Embedder(prepared.dataset.pretrained, run.train, device),
        prepared.dataset.train.images[:TIMED_IMAGES],
    )
    embed(sample)  # the first pass plans its kernels
    started = time.perf_counter()
    embed(sample)
    return images, (time.perf_counter() - started) * images / len(sample) / allocation.embedders


def _timed_card(prepared: Prepared, cores: float) -> CardRecord:
    most_trials = max(1, int(cores / prepared.config.resources.cpu))
    card = measure_card(prepared.heaviest(), most_trials)
    if isinstance(card, str):
        raise InputError(f"the step can't be timed on the GPU, because {card}")
    return card


def _sequence_seconds(setup: Setup, measured: Probe) -> tuple[float, float]:
    """The seconds of the first task, which may be shared, and of all the other tasks."""
    scored, seconds = np.zeros(len(setup.stream.scored), bool), []
    for task in setup.tasks:
        scored |= np.any([setup.stream.scored_by(index) for index in range(task.learned)], axis=0)
        seconds.append(measured.task_seconds(setup, task, int(scored.sum())))
    return (seconds[0], sum(seconds[1:])) if seconds[1:] else (0.0, seconds[0])
