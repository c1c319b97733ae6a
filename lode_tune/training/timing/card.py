"""Times a study's step on the user's GPU, to choose its options and how many trials share the card."""

import functools
import gc
import itertools
import math
from collections.abc import Callable, Iterator

import psutil
import torch

from lode_tune.acceleration import fused_norm
from lode_tune.acceleration.devices import GPU, gpu_obstacle
from lode_tune.config.card_record import CardRecord, StepTiming
from lode_tune.config.run import RunConfig
from lode_tune.data.batches import IMAGES_SHARE_OF_CARD
from lode_tune.models.backbones import RESNET_WIDTHS
from lode_tune.training.failures import explained_failures
from lode_tune.training.setup import Setup
from lode_tune.training.step_options import settle_step_options
from lode_tune.training.timing.side_by_side import SideBySide, Timed, TrialProcessError
from lode_tune.training.timing.steady_steps import FEWEST_BATCHES, SteadySteps, sample_of

TIMED_SECONDS = 1.0
# An alternative must be this much faster, so that noise seldom changes the choice.
CLEAR_GAIN = 1.05
MOST_TRIALS = 8
CUDA_CONTEXT_BYTES = 3 << 28
MEMORY_HEADROOM = 1.5

Values = dict[str, bool | str]


def measure_card(setup: Setup, most_trials: int, all_bytes: int = 0) -> CardRecord | str:
    """The fastest choices for the fields that are `auto`, or the reason why the GPU can't be used.

    The caller must have the first visible GPU to itself. `most_trials` is how many trials its cores allow.
    `all_bytes` is the size of the training images, if the stream is only their `card_sample`.
    """
    if obstacle := gpu_obstacle():
        return obstacle
    config, sample = setup.config, card_sample(setup)
    notes: list[str] = []
    if config.train.fused_norm is not False and config.model.name in RESNET_WIDTHS:
        notes += filter(None, [fused_norm.obstacle(GPU, config.train.precision == "bf16")])
    measured = []
    for values in _alternatives(config, settle_step_options(setup, GPU)):
        rate, peak_bytes, graph_failure = _time_alone(sample.with_values(values))
        if graph_failure is not None:
            notes.append(f"the step could not be captured as a graph ({graph_failure})")
        if graph_failure is None or config.train.compile is True:
            measured.append((values, rate, peak_bytes))
    values, rate, peak_bytes = measured[preferred([rate for _, rate, _ in measured])]
    timings = [_timing(values, 1, rate) for values, rate, _ in measured]
    share = config.resources.gpu
    if share == "auto":
        make_trial = functools.partial(SteadySteps, sample.with_values(values), GPU)
        # With less room than this, a trial would stream its images.
        images_bytes = math.ceil(
            (all_bytes or setup.stream.train.images.nbytes) / IMAGES_SHARE_OF_CARD / MEMORY_HEADROOM
        )
        most = min(most_trials, MOST_TRIALS, _trials_in_memory(peak_bytes + images_bytes))
        rates, failure = time_together(make_trial, most, rate)
        timings += [_timing(values, trials, rate) for trials, rate in rates.items() if trials > 1]
        notes += filter(None, [failure])
        share = math.floor(100 / list(rates)[preferred(list(rates.values()))]) / 100
    card = torch.cuda.get_device_name(GPU)
    return CardRecord(
        card=card, values=values, share=share, timings=timings, notes=list(dict.fromkeys(notes))
    )


def card_sample(setup: Setup) -> Setup:
    """The examples that are timed. They are in memory, so that they can go to another node."""
    sample = sample_of(setup.stream, FEWEST_BATCHES * setup.config.train.batch_size)
    return setup.on(sample.with_images(sample.train.images[:], sample.scored.images[:]))


def preferred(rates: list[float]) -> int:
    """The position of the first rate that no other clearly beats."""
    return next(index for index, rate in enumerate(rates) if rate * CLEAR_GAIN >= max(rates))


def time_together(
    make_trial: Callable[[], Timed], most_trials: int, rate_alone: float
) -> tuple[dict[int, float], str | None]:
    """Total steps a second by the number of trials, which doubles while that pays, and any failure."""
    rates, trials = {1: rate_alone}, 1
    with SideBySide(make_trial) as processes:
        while trials < most_trials:
            before, trials = rates[trials], min(2 * trials, most_trials)
            try:
                rates[trials] = processes.steps_per_second(trials, TIMED_SECONDS)
            except TrialProcessError as error:
                return rates, f"{trials} trials could not run at once ({error})"
            if rates[trials] <= CLEAR_GAIN * before:
                break
    return rates, None


def trials_that_a_card_holds(peak_bytes: int, card_bytes: int) -> int:
    return max(1, int(card_bytes // (MEMORY_HEADROOM * peak_bytes + CUDA_CONTEXT_BYTES)))


def _alternatives(config: RunConfig, settled: Values) -> Iterator[Values]:
    """The settled values first, and then the same with the automatic options turned off."""
    paths = [path for path, value in settled.items() if value is True and config.value_at(path) == "auto"]
    for choice in itertools.product((True, False), repeat=len(paths)):
        yield settled | dict(zip(paths, choice, strict=True))


@explained_failures()
def _time_alone(sample: Setup) -> tuple[float, int, str | None]:
    """Steps a second, the peak of the card's memory, and why the graph was dropped if it was."""
    torch.cuda.reset_peak_memory_stats(GPU)
    trial = SteadySteps(sample, GPU)
    trial.use_most_memory()
    rate, graph_failure = trial.steps_per_second(TIMED_SECONDS), trial.stepper.graph_failure
    peak_bytes = torch.cuda.max_memory_reserved(GPU)
    del trial
    gc.collect()
    torch.cuda.empty_cache()
    return rate, peak_bytes, graph_failure


def _trials_in_memory(peak_bytes: int) -> int:
    """How many trials fit in the card's memory, and in the host's if each is as large as this process."""
    on_host = psutil.virtual_memory().available // psutil.Process().memory_info().rss
    return min(on_host, trials_that_a_card_holds(peak_bytes, torch.cuda.mem_get_info(GPU)[0]))


def _timing(values: Values, trials: int, rate: float) -> StepTiming:
    graph, fused = values["train.compile"] is True, values["train.fused_norm"] is True
    return StepTiming(graph=graph, fused_norm=fused, trials=trials, steps_per_second=float(f"{rate:.4g}"))
