"""What the platform adds to a study: `python -m benchmarks.study_cost`. It wants two idle cores."""

import argparse
import multiprocessing
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from statistics import median

import psutil

from lode_tune import train
from lode_tune.results.progress import Update
from lode_tune.study.driver import run_studies
from lode_tune.study.execution.cluster import ray_session

PLAIN = ["method.name=er", "method.alpha=null", "method.ema_update_rate=null", "search.space.method=null"]
PLAIN += ["search.finalists=1", "replay={seeds: [1], against: []}"]
HEAVY = ["model.name=reduced-resnet18", "train.epochs=4", "train.compile=true"]
WINDOW = 40


@dataclass(frozen=True)
class Mark:
    """Taken as a trial ends."""

    seconds: float
    training_seconds: float
    driver_bytes: int
    checkpoint_bytes: int


def marks_of(*overrides: str) -> list[Mark]:
    marks = []
    with tempfile.TemporaryDirectory() as workspace:

        def mark(update: Update) -> None:
            if update.run.stage == "search" and update.run.state != "running":
                training = sum(result.train_seconds for result in update.run.history)
                stored = sum(path.stat().st_size for path in Path(workspace).glob("*/checkpoints/*.pt"))
                marks.append(Mark(time.perf_counter(), training, psutil.Process().memory_info().rss, stored))

        run_studies("quickstart", workspace, overrides=[*PLAIN, *overrides], listener=mark)
    return marks


def overhead() -> None:
    """Trials of five one-step tasks, one at a time: all but the step counts as the platform's."""
    marks = marks_of("search.trials=500", "train={epochs: 1, batch_size: 999}", "resources.concurrent=1")
    for count in (50, 500):
        window, last = marks[count - WINDOW : count], marks[count - 1]
        seconds = (
            last.seconds - marks[count - WINDOW - 1].seconds - sum(each.training_seconds for each in window)
        )
        print(
            f"at {count} trials: {seconds / WINDOW:.2f} s a trial, "
            f"driver {last.driver_bytes / 2**20:.0f} MiB, checkpoints {last.checkpoint_bytes / 2**10:.0f} KiB"
        )


def bare_rate(seed: int) -> float:
    result = train("quickstart", seed, [*PLAIN, *HEAVY, "train.epochs=8"])
    return result.steps / result.train_seconds


def workers() -> None:
    """Trials a second once the workers are up, beside what the cores give with no platform at all."""
    rates, bare = {}, {}
    for count in (1, 2):
        marks = marks_of(*HEAVY, f"search.trials={4 * count}", f"resources.concurrent={count}")
        rates[count] = 3 * count / (marks[-1].seconds - marks[count - 1].seconds)
        with ProcessPoolExecutor(count, multiprocessing.get_context("spawn")) as pool:
            bare[count] = sum(pool.map(bare_rate, range(count)))
    print(f"two workers give {rates[2] / rates[1]:.2f}× one, on trials of {1 / rates[1]:.1f} s")
    print(f"two bare processes give {bare[2] / bare[1]:.2f}× one")


def help_time() -> None:
    times = []
    for _ in range(9):
        started = time.perf_counter()
        subprocess.run([sys.executable, "-m", "lode_tune", "--help"], check=True, capture_output=True)
        times.append(time.perf_counter() - started)
    print(f"--help takes {median(times):.2f} s")


def main() -> None:
    parts = {"help": help_time, "overhead": overhead, "workers": workers}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--parts", nargs="+", default=list(parts), choices=parts)
    chosen = parser.parse_args().parts
    with ray_session("local"):
        for name in chosen:
            parts[name]()


if __name__ == "__main__":
    main()
