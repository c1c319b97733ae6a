"""Checks and times the whole GPU path on one card: `python -m benchmarks.gpu_step`.

The network is ResNet-18, with 32 new and 32 replayed images. The script needs no Ray, Optuna or MLflow, and
is sized for about five minutes. A part that fails doesn't stop the others, but makes the exit status 1.
"""

import argparse
import functools
import time
import traceback
from dataclasses import replace

import torch

from benchmarks import gpu_checks
from benchmarks.launches import print_launches
from benchmarks.ours import MEMORY, METHODS, benchmark_config, cifar_like, our_loop
from benchmarks.plain import PlainLoop
from lode_tune.acceleration.devices import CPU, usable_gpu, wait_for
from lode_tune.acceleration.platforms import arithmetic_versions, describe
from lode_tune.config.run import RunConfig
from lode_tune.errors import InputError
from lode_tune.methods import METHODS as ALL_METHODS
from lode_tune.models.backbones import RESNET_WIDTHS
from lode_tune.training.loop.learner import Learner
from lode_tune.training.setup import Setup
from lode_tune.training.step_options import settle_step_options
from lode_tune.training.timing.card import measure_card
from lode_tune.training.timing.side_by_side import SideBySide
from lode_tune.training.timing.steady_steps import FEWEST_BATCHES, for_timing, sample_of

SEQUENCE_IMAGES = 500_000  # Split CIFAR-10 for ten epochs
LEAST_GAIN = 10
LEAST_GAIN_FROM_STREAMS = 1.5
CHANGES = {
    "defaults": {},
    "no graph": {"compile": False},
    "torch's batch norm": {"fused_norm": False},
    "not deterministic": {"deterministic": False},
    "fp32": {"precision": "fp32"},
    "bf16": {"precision": "bf16"},
}


def settled_config(method: str, options: argparse.Namespace, **train: object) -> RunConfig:
    config = benchmark_config(method, options.network, options.batch, **train)
    return config.with_values(settle_step_options(Setup.of(config, cifar_like(1)), options.device))


def plain_loop(method: str, options: argparse.Namespace) -> PlainLoop:
    torch.set_num_threads(1)
    width = RESNET_WIDTHS[options.network]
    loop = PlainLoop(method, cifar_like(), width, options.batch, MEMORY, options.device)
    loop.run(1)
    return loop


def time_options(options: argparse.Namespace) -> bool:
    for method in options.methods:
        plain = plain_loop(method, options).steps_per_second(options.seconds)
        print(f"{method}, plain loop: {plain:.1f} steps/s")
        for name, change in CHANGES.items():
            loop = our_loop(settled_config(method, options, **change), options.device)
            rate = loop.steps_per_second(options.seconds)
            print(f"{method}, {name}: {rate:.1f} steps/s ({rate / plain:.1f}×)", flush=True)
    return True


def seconds_beside_steps(config: RunConfig, options: argparse.Namespace) -> float:
    """What a real sequence of five tasks spends on starting, capturing its graphs and scoring."""
    whole = cifar_like(options.test_images // 10)
    stream = replace(sample_of(whole, FEWEST_BATCHES * options.batch), scored=whole.scored)
    started = time.perf_counter()
    learner = Learner(for_timing(Setup.of(config, stream)), 1, options.device)
    results = [learner.learn_task() for _ in learner.tasks]
    stepping = sum(result.train_seconds - result.boundary_seconds for result in results)
    return time.perf_counter() - started - stepping


def rates_side_by_side(make_trial: functools.partial, options: argparse.Namespace) -> dict[int, float]:
    with SideBySide(make_trial) as processes:
        # The largest count comes first, so that all the processes start together.
        counts = sorted(options.trials, reverse=True)
        return {count: processes.steps_per_second(count, options.seconds) for count in counts}


def rate_on_streams(config: RunConfig, count: int, options: argparse.Namespace) -> float:
    """Total steps a second of several graphs in this process, each replayed on a stream of its own."""
    trials = [(our_loop(config, options.device), torch.cuda.Stream()) for _ in range(count)]
    steps, started = 0, time.perf_counter()
    while time.perf_counter() - started < options.seconds:
        for loop, stream in 10 * trials:
            with torch.cuda.stream(stream):
                loop.stepper(next(loop.batches))
        wait_for(options.device)
        steps += 10 * count
    return steps / (time.perf_counter() - started)


def time_sequences(options: argparse.Namespace) -> bool:
    """The plain loop is charged only for its steps. Our other costs are charged as if none overlapped."""
    method, steps = options.methods[0], SEQUENCE_IMAGES / options.batch
    config = settled_config(method, options)
    beside = seconds_beside_steps(config, options)
    plain_rates = rates_side_by_side(functools.partial(plain_loop, method, options), options)
    our_rates = rates_side_by_side(functools.partial(our_loop, config, options.device), options)
    plain = {count: 3600 * rate / steps for count, rate in plain_rates.items()}
    ours = {count: 3600 / (steps / rate + beside) for count, rate in our_rates.items()}
    for count in sorted(ours):
        print(
            f"{method}, {count} at once: {ours[count]:.2f} sequences an hour, plain loop {plain[count]:.2f}"
        )
    gain = max(ours.values()) / plain[min(plain)]
    print(f"Our best is {gain:.1f}× the plain loop with {min(plain)} at once; the aim is {LEAST_GAIN}×.")
    print(f"It is {max(ours.values()) / max(plain.values()):.1f}× the plain loop's best.")
    if options.device == CPU:
        return True
    streams = rate_on_streams(config, 4, options) / max(our_rates.values())
    print(f"Four streams give {streams:.2f}× separate processes; {LEAST_GAIN_FROM_STREAMS}× would pay.")
    return gain >= LEAST_GAIN


def time_as_a_study_does(options: argparse.Namespace) -> bool:
    config = benchmark_config(options.methods[0], options.network, options.batch)
    record = measure_card(Setup.of(config, cifar_like()), max(options.trials))
    print(record if isinstance(record, str) else record.model_dump_json(indent=1))
    return not isinstance(record, str) and not record.notes


def count_launches(options: argparse.Namespace) -> bool:
    print_launches(options.methods, options.device)
    return True


PARTS = {
    "norm": gpu_checks.check_fused_norm,
    "methods": gpu_checks.check_methods,
    "fallback": gpu_checks.check_failed_captures,
    "options": time_options,
    "sequences": time_sequences,
    "study": time_as_a_study_does,
    "launches": count_launches,
}
PARTS_FOR_A_GPU_ONLY = ("norm", "fallback", "study")


def parse_options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--parts", nargs="+", default=list(PARTS), choices=PARTS)
    parser.add_argument("--methods", nargs="+", default=list(METHODS), choices=METHODS, help="to time")
    parser.add_argument("--checked", nargs="+", default=list(ALL_METHODS), choices=ALL_METHODS)
    parser.add_argument("--trials", nargs="+", type=int, default=[1, 2, 4, 8])
    parser.add_argument("--seconds", type=float, default=1.5, help="for each measurement")
    parser.add_argument("--network", default="resnet18", choices=RESNET_WIDTHS)
    parser.add_argument("--batch", type=int, default=32)
    parser.add_argument("--test-images", type=int, default=10_000)
    parser.add_argument(
        "--device", default="cuda", choices=("cuda", "cpu"), help="cpu only tests this script"
    )
    options = parser.parse_args()
    try:
        options.device = CPU if options.device == "cpu" else usable_gpu()
    except InputError as error:
        raise SystemExit(str(error)) from None
    return options


def main() -> None:
    options, failed = parse_options(), []
    versions = arithmetic_versions(benchmark_config("er", "mlp", 1).train, options.device)
    print(describe(options.device), versions)
    for name in options.parts:
        if options.device == CPU and name in PARTS_FOR_A_GPU_ONLY:
            print(f"== {name}: skipped, because it needs a GPU")
            continue
        print(f"== {name}", flush=True)
        started = time.perf_counter()
        try:
            passed = PARTS[name](options)
        except Exception:
            traceback.print_exc()
            passed = False
        failed += [] if passed else [name]
        print(f"{'passed' if passed else 'FAILED'} in {time.perf_counter() - started:.0f} s", flush=True)
    if failed:
        raise SystemExit(f"These parts failed: {', '.join(failed)}.")


if __name__ == "__main__":
    main()
