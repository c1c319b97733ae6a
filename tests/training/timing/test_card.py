"""The choices that follow from a card's timings. The card is a stand-in, whose steps run on the CPU."""

from contextlib import nullcontext
from types import SimpleNamespace

import pytest
import torch

from lode_tune.acceleration.devices import CPU
from lode_tune.errors import InputError
from lode_tune.training.setup import Setup
from lode_tune.training.timing import card
from lode_tune.training.timing.side_by_side import TrialProcessError
from tests.support import small_config, small_stream

AUTOMATIC = {"train.compile": "auto", "train.fused_norm": "auto"}
# Steps a second, by whether there is a graph and a fused batch norm.
RATES = {(True, True): 400, (True, False): 300, (False, True): 80, (False, False): 100}
GIB = 1 << 30


@pytest.fixture
def measure(monkeypatch):
    monkeypatch.setattr(card, "GPU", CPU)
    monkeypatch.setattr(card, "gpu_obstacle", lambda: None)
    monkeypatch.setattr(card.psutil, "virtual_memory", lambda: SimpleNamespace(available=1000 * GIB))
    monkeypatch.setattr(torch.cuda, "get_device_name", lambda _: "stand-in")
    monkeypatch.setattr(torch.cuda, "mem_get_info", lambda _: (16 * GIB, 16 * GIB))

    def run(changes=None, rates=RATES, together=None, peak=GIB // 2, graph_failure=None, most_trials=16):
        def alone(setup):
            config = setup.config
            graph = config.train.compile
            return rates[graph, config.train.fused_norm], peak, graph_failure if graph else None

        def side_by_side(trials, _):
            if together is not None and trials not in together:
                raise TrialProcessError("out of memory")
            return together[trials] if together else 400 * trials

        config = small_config("er", AUTOMATIC | (changes or {}))
        settled = {path: config.value_at(path) is not False for path in AUTOMATIC}
        processes = nullcontext(SimpleNamespace(steps_per_second=side_by_side))
        monkeypatch.setattr(card, "settle_step_options", lambda *_: settled)
        monkeypatch.setattr(card, "SideBySide", lambda _: processes)
        if rates is not None:
            monkeypatch.setattr(card, "_time_alone", alone)
        return card.measure_card(Setup.of(config, small_stream()), most_trials)

    return run


def options(record):
    return record.values["train.compile"], record.values["train.fused_norm"]


@pytest.mark.parametrize(("unfused", "fused_wins"), [(300, True), (415, True), (430, False)])
def test_an_option_is_dropped_only_for_a_clear_gain(measure, unfused, fused_wins):
    record = measure(rates=RATES | {(True, False): unfused})
    assert options(record) == (True, fused_wins) and len([t for t in record.timings if t.trials == 1]) == 4


def test_explicit_values_are_kept_and_nothing_else_is_timed(measure):
    record = measure({"train.compile": False, "train.fused_norm": True, "resources.gpu": 0.5})
    assert (options(record), record.share, len(record.timings)) == ((False, True), 0.5, 1)


def test_a_graph_that_fails_its_check_is_left_out_with_the_reason(measure):
    record = measure(graph_failure="it differs")
    assert options(record) == (False, False)
    assert record.notes == ["the step could not be captured as a graph (it differs)"]


def test_trials_are_added_while_that_pays(measure):
    record = measure(together={2: 600, 4: 610, 8: 5000})
    assert record.share == 0.5 and [timing.trials for timing in record.chosen_timings()] == [1, 2, 4]
    assert [record.gain_from_sharing(trials) for trials in (1, 2, 3)] == [1, 1.5, 1.5]


@pytest.mark.parametrize(
    ("gibibytes", "share"), [(0.5, 0.12), (1, 0.14), (3, 0.33), (4, 0.5), (9, 1), (40, 1)]
)
def test_a_trials_share_holds_its_peak_memory(measure, gibibytes, share):
    assert measure(peak=int(gibibytes * GIB)).share == share


def test_there_are_no_more_trials_than_the_cores_allow(measure):
    assert measure(most_trials=3).share == 0.33


def test_a_count_of_trials_that_fails_is_left_out_with_the_reason(measure):
    record = measure(together={2: 800})
    assert record.share == 0.5 and record.notes == ["4 trials could not run at once (out of memory)"]


def test_the_real_step_is_timed(measure, monkeypatch):
    monkeypatch.setattr(card, "TIMED_SECONDS", 0.001)
    monkeypatch.setattr(torch.cuda, "reset_peak_memory_stats", lambda _: None)
    monkeypatch.setattr(torch.cuda, "max_memory_reserved", lambda _: GIB)
    (timing,) = measure({"train.compile": False, "train.fused_norm": False}, None, most_trials=1).timings
    assert timing.steps_per_second > 0


def test_a_step_that_is_too_large_for_the_card_is_refused_with_the_size(measure, monkeypatch):
    def too_large(_):
        raise torch.OutOfMemoryError("CUDA out of memory. Tried to allocate 20.00 GiB.")

    monkeypatch.setattr(torch.cuda, "reset_peak_memory_stats", lambda _: None)
    monkeypatch.setattr(card.SteadySteps, "use_most_memory", too_large)
    with pytest.raises(InputError, match=r"no room for 20\.00 GiB"):
        measure({"train.compile": False, "train.fused_norm": False}, None)


def test_without_a_gpu_the_reason_comes_back():
    assert "can't use one" in card.measure_card(Setup.of(small_config("er"), small_stream()), 1)
