"""lode-tune's search beside stock Ray Tune with Optuna: `python -m benchmarks.stock_tune DATA.npz`.

Both tune LODE (ER) on a frozen backbone, with the same space, cores, trials and validation images. The stock
side trains with `benchmarks/plain.py`. For each sampler seed, the target is the lower of the two sides' best
validation accuracies, so both reach it. A side's cost is the processor time of all its processes, from the
start of Python until its first trial at or above the target has ended.

The set-up (imports, Ray's start and the embedding) doesn't depend on the seed. It is measured with an empty
cache on the first seed, and charged to every seed. The later ones run on the features that it left.
"""

import argparse
import multiprocessing
import os
import sys
import tempfile
from collections.abc import Callable
from contextlib import redirect_stdout
from dataclasses import dataclass, field
from multiprocessing.connection import Connection
from pathlib import Path
from statistics import median
from typing import Any

import numpy as np

from benchmarks.tree_clock import TreeClock

# The search of lode-er in the bundled study cifar100-frozen, with a buffer that suits a smaller data set.
SPACE = {
    "train.lr": {"low": 0.003, "high": 0.3, "log": True},
    "method.replay_batch": [32, 64, 128, 256],
    "lode.rho": {"low": 0.01, "high": 5.0, "log": True},
    "lode.C": {"low": 0.1, "high": 4.0, "log": True},
}
FIXED = {"train.batch_size": 32, "method.memory_size": 500}
DATA = {"tasks": 5, "validation": 0.1}
TRAINING_SEED = 100
SEARCH_BEGINS = "the search begins"
READING_SECONDS = 0.25
ROUNDING = 1e-6  # the two sides average the same hits in different orders

# A side tells each finished trial's accuracy. Its first SEARCH_BEGINS ends the set-up.
Tell = Callable[[str | float], None]
Side = Callable[[argparse.Namespace, int, Path, Tell], None]


@dataclass
class Timeline:
    set_up: float = 0.0
    trials: list[tuple[float, float]] = field(default_factory=list)  # seconds since the set-up, and accuracy

    @property
    def best(self) -> float:
        return max(accuracy for _, accuracy in self.trials)

    def reaching(self, target: float) -> tuple[int, float]:
        """How many trials had ended when one first reached `target`, and the seconds since the set-up."""
        return next(
            (count, seconds)
            for count, (seconds, accuracy) in enumerate(self.trials, 1)
            if accuracy >= target - ROUNDING
        )


# Each side imports only what it needs, because its imports are timed.
def lode_tune_search(options: argparse.Namespace, seed: int, folder: Path, tell: Tell) -> None:
    import yaml

    from lode_tune.results.progress import Update
    from lode_tune.study.driver import run_studies

    os.environ["LODE_TUNE_CACHE"] = str(folder / "cache")
    study = {
        "name": f"seed-{seed}",
        "data": {"source": str(options.source.resolve()), "image_size": options.side, **DATA},
        "model": {"name": f"timm:{options.model}", "frozen": True},
        "train": {"epochs": options.epochs},
        "method": {"name": "er", "joint_forward": True},
        "lode": {},
        "resources": {"gpu": 0},
        "search": {"trials": options.trials, "seed": seed, "training_seed": TRAINING_SEED, "space": SPACE},
    }
    # What follows the search isn't timed, so it is as short as it can be.
    overrides = FIXED | {"search.finalists": 1, "replay.seeds": [1], "replay.against": []}
    (file := folder / "study.yaml").write_text(yaml.safe_dump(study))

    def listen(update: Update) -> None:
        if update.run.stage == "search" and update.run.score is not None:
            tell(update.run.score)
        elif not update.run.history:  # a run is handed out
            tell(SEARCH_BEGINS)

    run_studies(file, folder / f"workspace-{seed}", overrides=overrides, listener=listen)


def stock_search(options: argparse.Namespace, seed: int, folder: Path, tell: Tell) -> None:
    from lode_tune.study.execution.cluster import ray_session

    # Ray's own start would reach outside the machine.
    with ray_session(None):
        import ray
        import torch
        from ray import tune
        from ray.tune.search.optuna import OptunaSearch

        from benchmarks import plain
        from benchmarks.plain import frozen_features, learn_sequence

        torch.set_num_threads(1)  # more threads would only add processor time
        split, kept = np.load(folder / "split.npz"), folder / "features.npy"
        if not kept.exists():
            np.save(kept, frozen_features(options.model, split["images"], options.side))
        features, labels, held = np.load(kept), split["labels"], split["is_validation"]
        tasks = [range(*ends) for ends in split["tasks"].tolist()]
        fixed = FIXED | {"train.epochs": options.epochs}

        def trial(values: dict[str, Any], features: np.ndarray, labels: np.ndarray) -> dict[str, float]:
            train, validation = (
                (torch.from_numpy(features[rows]), torch.from_numpy(labels[rows])) for rows in (~held, held)
            )
            return {"accuracy": learn_sequence(train, validation, tasks, fixed | values, TRAINING_SEED)}

        class Teller(tune.Callback):
            def on_trial_complete(self, iteration: int, trials: Any, trial: Any, **info: Any) -> None:
                tell(trial.last_result["accuracy"])

        # As if it were the user's own script: the workers get the functions, and import nothing else of it.
        ray.cloudpickle.register_pickle_by_value(plain)
        tell(SEARCH_BEGINS)
        results = tune.Tuner(
            tune.with_parameters(trial, features=features, labels=labels),
            param_space={
                path: tune.choice(domain)
                if isinstance(domain, list)
                else tune.loguniform(domain["low"], domain["high"])
                for path, domain in SPACE.items()
            },
            tune_config=tune.TuneConfig(
                metric="accuracy",
                mode="max",
                search_alg=OptunaSearch(seed=seed),
                num_samples=options.trials,
                max_concurrent_trials=int(ray.cluster_resources()["CPU"]),
                reuse_actors=True,
            ),
            run_config=tune.RunConfig(storage_path=str(folder / "tune"), verbose=0, callbacks=[Teller()]),
        ).fit()
        if results.errors:
            raise results.errors[0]


def save_split(source: Path, file: Path) -> None:
    """lode-tune's own training and validation images, for the stock side. It gets no test image."""
    from lode_tune.config.data_fields import DataConfig
    from lode_tune.data.sources import load_dataset
    from lode_tune.data.stream import search_stream

    config = DataConfig(source=str(source), **DATA)
    stream = search_stream(load_dataset(config), config)
    np.savez(
        file,
        images=np.concatenate([stream.train.images, stream.scored.images]),
        labels=np.concatenate([stream.train.labels, stream.scored.labels]),
        is_validation=np.repeat([False, True], [len(stream.train), len(stream.scored)]),
        tasks=[(classes.start, classes.stop) for classes in stream.tasks],
    )


def run_side(side: Side, options: argparse.Namespace, seed: int, folder: Path, pipe: Connection) -> None:
    with redirect_stdout(sys.stderr):  # Tune prints a banner at any verbosity
        side(options, seed, folder, pipe.send)


def timeline_of(side: Side, options: argparse.Namespace, seed: int, folder: Path) -> Timeline:
    """Runs one search in a new process, and reads the clock from outside it."""
    context, timeline = multiprocessing.get_context("spawn"), Timeline()
    receiver, sender = context.Pipe(duplex=False)
    process = context.Process(target=run_side, args=(side, options, seed, folder, sender))
    process.start()
    clock = TreeClock(process.pid)
    while (has_news := receiver.poll(READING_SECONDS)) or process.is_alive():
        seconds = clock.read()
        if has_news and (news := receiver.recv()) == SEARCH_BEGINS:
            timeline.set_up = timeline.set_up or seconds
        elif has_news:
            timeline.trials.append((seconds - timeline.set_up, news))
    if process.exitcode or not (timeline.set_up and timeline.trials):
        raise SystemExit(f"{side.__name__} failed on seed {seed}, so there is no ratio.")
    return timeline


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("source", type=Path, help="a .npz of colour images whose classes make five tasks")
    parser.add_argument("--model", default="vit_tiny_patch16_224.augreg_in21k_ft_in1k")
    parser.add_argument("--side", type=int, default=64, help="of the model's input, in pixels")
    parser.add_argument("--epochs", type=int, default=1)
    parser.add_argument("--trials", type=int, default=20)
    parser.add_argument("--seeds", nargs="+", type=int, default=[0, 1, 2], help="the samplers'")
    options = parser.parse_args()
    sides = {"lode-tune": lode_tune_search, "stock": stock_search}
    set_up: dict[str, float] = {}
    whole_ratios, search_ratios = [], []
    with tempfile.TemporaryDirectory() as temporary:
        save_split(options.source, (folder := Path(temporary)) / "split.npz")
        for seed in dict.fromkeys(options.seeds):
            timelines = {name: timeline_of(side, options, seed, folder) for name, side in sides.items()}
            target, search, whole = min(timeline.best for timeline in timelines.values()), {}, {}
            print(f"seed {seed}: to a validation accuracy of {target:.1f}")
            for name, timeline in timelines.items():
                count, search[name] = timeline.reaching(target)
                whole[name] = set_up.setdefault(name, timeline.set_up) + search[name]
                print(
                    f"  {name:9} {whole[name]:5.1f} s = {set_up[name]:.1f} s of set-up + "
                    f"{search[name]:.1f} s for {count} trial(s); all {len(timeline.trials)} took "
                    f"{timeline.trials[-1][0]:.1f} s, and the best scored {timeline.best:.1f}",
                    flush=True,
                )
            whole_ratios.append(whole["lode-tune"] / whole["stock"])
            search_ratios.append(search["lode-tune"] / search["stock"])
    print(
        f"median ratio of lode-tune's processor time to the stock tools': {median(whole_ratios):.2f}, "
        f"or {median(search_ratios):.2f} without the set-up"
    )


if __name__ == "__main__":
    main()
