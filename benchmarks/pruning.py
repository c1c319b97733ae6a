"""What pruning saves and loses: `python -m benchmarks.pruning FOLDER`, on a finished pruning-grid.yaml.

Searches are replayed with the real sampler and pruner. A proposal gets the curve of the nearest grid point.
"""

import argparse
import math
from statistics import fmean

from lode_tune.config.space import Dimension
from lode_tune.config.study_file import Range
from lode_tune.results.records import Run, new_run, trial_key
from lode_tune.results.snapshot import StudySnapshot
from lode_tune.results.statistics import paired_test
from lode_tune.study.search.pruning import should_prune
from lode_tune.study.search.sampling import Proposer

TRIALS = 40


def replayed_search(grid: StudySnapshot, seed: int, prune: bool) -> tuple[float, float]:
    """The best trial's validation accuracy, and the steps run as a share of 40 whole sequences."""
    config = grid.manifest.config.with_values(
        {"search.sampler": "tpe", "search.lag": 8, "search.seed": seed, "search.prune": prune}
    )
    dimensions = [
        Dimension(path, Range(low=min(values), high=max(values), log=True))
        for path, values in config.search.space.items()
    ]
    proposer = Proposer(grid.manifest.model_copy(update={"config": config}), dimensions)
    recorded = grid.ranked_trials()
    trials: list[Run] = []
    for number in range(TRIALS):
        values = proposer.propose(trials)
        distances = [
            sum(math.log(run.values[path] / values[path]) ** 2 for path in values) for run in recorded
        ]
        history = recorded[distances.index(min(distances))].history
        run = new_run(trial_key(number), "search", "", number, config.search.training_seed, values)
        parts = [run.model_copy(update={"history": history[:done]}) for done in range(1, len(history) + 1)]
        run = next((part for part in parts if should_prune(part, trials, config.search)), parts[-1])
        trials.append(run.model_copy(update={"state": "complete" if run is parts[-1] else "pruned"}))
    steps = trials[0].history[0].steps + sum(result.steps for run in trials for result in run.history[1:])
    return max(run.score or 0 for run in trials), steps / TRIALS / sum(result.steps for result in history)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder")
    parser.add_argument("--seeds", type=int, default=20, help="of the sampler")
    options = parser.parse_args()
    grid, scores = StudySnapshot.read(options.folder), {}
    for prune in (False, True):
        searches = [replayed_search(grid, seed, prune) for seed in range(options.seeds)]
        scores[prune], shares = zip(*searches, strict=True)
        steps = f"steps {fmean(shares):.0%} (at most {max(shares):.0%})"
        print(f"prune {prune}: best {fmean(scores[prune]):.2f}, {steps}")
    shortfall = paired_test(scores[False], scores[True])
    worst = max(whole - pruned for whole, pruned in zip(*scores.values(), strict=True))
    print(
        "shortfall {:.2f} [{:.2f}, {:.2f}], at worst {:.2f}".format(
            shortfall.difference, *shortfall.interval, worst
        )
    )


if __name__ == "__main__":
    main()
