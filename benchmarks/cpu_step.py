"""A step on one core, beside a plain loop and Avalanche: `python -m benchmarks.cpu_step`.

Reduced ResNet-18, 10 + 10. The contenders take turns, and each ratio is the median over the rounds.
"""

import argparse
import importlib.util
import time
from statistics import median
from typing import Any

import torch
from torch.utils.flop_counter import FlopCounterMode

from benchmarks.ours import MEMORY, METHODS, benchmark_config, cifar_like, our_loop
from benchmarks.plain import PlainLoop
from lode_tune.acceleration import cpu_kernels
from lode_tune.acceleration.devices import CPU
from lode_tune.acceleration.heap import room_on_the_heap

BATCH = 10


def seconds(loop: Any, steps: int) -> float:
    started = time.perf_counter()
    own_measure = loop.run(steps)
    return own_measure or time.perf_counter() - started


def matrix_product_rate() -> float:
    matrix, times = torch.randn(1024, 1024), []
    for _ in range(20):
        started = time.perf_counter()
        matrix @ matrix
        times.append(time.perf_counter() - started)
    return 2 * 1024**3 / min(times)


def contenders(method: str, with_peer: bool) -> dict[str, Any]:
    stream = cifar_like()
    loops: dict[str, Any] = {"plain": PlainLoop(method, stream, 20, BATCH, MEMORY, CPU)}
    if with_peer and method != "esmer":
        from benchmarks.peer import AvalancheLoop

        # DER++ replays two draws. Avalanche's has one, so it is timed at both sizes.
        for replayed in (BATCH, 2 * BATCH) if method == "derpp" else (BATCH,):
            loops[f"Avalanche, 10 + {replayed}"] = AvalancheLoop(method, stream, 20, BATCH, replayed, MEMORY)
    for name, compiled in (("eager", False), ("compiled", True)):
        loops[name] = our_loop(benchmark_config(method, "reduced-resnet18", BATCH, compile=compiled), CPU)
    return loops


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--methods", nargs="+", default=METHODS, choices=METHODS)
    parser.add_argument("--rounds", type=int, default=7)
    parser.add_argument("--steps", type=int, default=10)
    parser.add_argument("--no-peer", action="store_true", help="leave Avalanche out even if it is installed")
    arguments = parser.parse_args()
    torch.set_num_threads(1)
    rate = matrix_product_rate()
    print(f"torch {torch.__version__}; matrix products run at {rate / 1e9:.0f} GFLOP/s")
    if obstacle := cpu_kernels.obstacle():
        raise SystemExit(obstacle)
    print(f"compiling took {cpu_kernels.take_build_seconds():.1f} s")
    for method in arguments.methods:
        loops = contenders(
            method, not arguments.no_peer and importlib.util.find_spec("avalanche") is not None
        )
        with FlopCounterMode(display=False) as counter:
            loops["eager"].run(1)
        for loop in loops.values():
            loop.run(3)
        rounds = [
            {name: seconds(loop, arguments.steps) for name, loop in loops.items()}
            for _ in range(arguments.rounds)
        ]
        print(f"{method}: its FLOPs take {counter.get_total_flops() / rate * 1e3:.0f} ms at that rate")
        for name in loops:
            step = median(times[name] for times in rounds) / arguments.steps
            ratio = median(times["plain"] / times[name] for times in rounds)
            print(f"  {name:20} {step * 1e3:6.0f} ms {ratio:6.2f}× plain", flush=True)


if __name__ == "__main__":
    with room_on_the_heap():  # as in a real task, and for every contender alike
        main()
