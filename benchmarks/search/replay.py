"""Replays a search on a recording, with the product's own proposals, widening and finalists."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import cache, partial
from typing import Any

import optuna

from benchmarks.search.problems import PROBLEMS
from benchmarks.search.recording import FOLDS, SEEDS, Filling, Recording
from lode_tune.config.documents import read_document
from lode_tune.config.space import Dimension
from lode_tune.config.study_file import CONFIRMATION_SEEDS, StudyConfig, automatic_lag
from lode_tune.config.validation import check_run, validate_study
from lode_tune.methods import find_method
from lode_tune.metrics import TaskResult
from lode_tune.results.optuna_storage import quiet_optuna
from lode_tune.results.records import Manifest, Run, new_run, trial_key
from lode_tune.study.search.finalists import choose_finalists
from lode_tune.study.search.optuna_samplers import distribution
from lode_tune.study.search.sampling import Proposer
from lode_tune.study.search.widening import widened


@dataclass(frozen=True)
class Search:
    """By default, today's on up to three workers."""

    stock: type[optuna.samplers.RandomSampler | optuna.samplers.TPESampler] | None = None  # Optuna alone
    settings: dict[str, Any] = field(default_factory=lambda: {"search.lag": automatic_lag(1)})
    widens: bool = True
    modelled_finalists: bool = True
    finalists: int = 3

    def trials_in(self, sequences: int) -> int:
        return sequences - (self.finalists * CONFIRMATION_SEEDS if self.finalists > 1 else 0)


SEARCHES = {
    "default": Search(),
    "28b1a49": Search(None, {"search.sampler": "tpe", "search.lag": 8}, False, False),
    "stock TPE": Search(optuna.samplers.TPESampler, {}, False, False, 1),
    "random": Search(optuna.samplers.RandomSampler, {}, False, False, 1),
}
# Each changes one thing in the default.
VARIANTS = {
    "no widening": Search(widens=False),
    "finalists by score": Search(modelled_finalists=False),
    "lag 1": Search(settings={"search.lag": 1}),
    "lag 8": Search(settings={"search.lag": 8}),
}


@dataclass(frozen=True)
class Repeat:
    """Its number is the sampler's seed, and rotates the parts that the training seeds and the folds play."""

    name: str
    recording: Recording
    number: int
    filling: Filling

    def trial_score(self, values: dict[str, Any]) -> float:
        return self.seen(values)[0]

    def seen(self, values: dict[str, Any]) -> list[float]:
        """A trial's score, and then its confirmations'."""
        return self._at(values, range(SEEDS - 1), [0])

    def judged(self, values: dict[str, Any]) -> float:
        return self._at(values, [SEEDS - 1], range(1, FOLDS))[0]

    def _at(self, values: dict[str, Any], seeds: Sequence[int], folds: Sequence[int]) -> list[float]:
        seeds = [(seed + self.number) % SEEDS for seed in seeds]
        folds = [(fold + self.number) % FOLDS for fold in folds]
        return list(map(float, self.recording.at(values, self.filling, seeds, folds)))


def winners(search: Search, repeat: Repeat, budgets: Sequence[int]) -> list[dict[str, Any]]:
    """The winner's values for each budget, which counts whole sequences: trials and confirmations."""
    states = (_stock_trials if search.stock else _our_trials)(search, repeat)
    after = [next(states) for _ in range(search.trials_in(max(budgets)))]
    found = []
    for budget in budgets:
        trials, dimensions = after[search.trials_in(budget) - 1]
        finalists = (
            choose_finalists(trials, dimensions, search.finalists)
            if search.modelled_finalists
            else sorted(trials, key=lambda run: -(run.score or 0))[: search.finalists]
        )
        if len(finalists) > 1:
            finalists.sort(key=lambda run: -sum(repeat.seen(run.values)))
        found.append(finalists[0].values)
    return found


def _our_trials(search: Search, repeat: Repeat) -> Iterator[tuple[list[Run], list[Dimension]]]:
    config = _config(repeat.name).with_values({**search.settings, "search.seed": repeat.number})
    manifest = Manifest.model_construct(config=config)  # a proposal reads nothing else
    check = partial(check_run, method=find_method(config.method.name, {})[1])
    dimensions = [replace(each, is_default=search.widens) for each in repeat.recording.dimensions]
    proposer = Proposer(manifest, dimensions)
    trials: list[Run] = []
    while True:
        if wider := {each.path: each for each in widened(dimensions, trials, config, check)}:
            dimensions = [wider.get(each.path, each) for each in dimensions]
            proposer = Proposer(manifest, dimensions)
        trials = [*trials, _trial(len(trials), proposer.propose(trials), repeat)]
        yield trials, dimensions


def _stock_trials(search: Search, repeat: Repeat) -> Iterator[tuple[list[Run], list[Dimension]]]:
    """With Optuna's default settings. Each trial knows the results of all before it."""
    assert search.stock is not None
    dimensions = repeat.recording.dimensions
    with quiet_optuna():
        study = optuna.create_study(sampler=search.stock(seed=repeat.number), direction="maximize")
    trials: list[Run] = []
    while True:
        with quiet_optuna():
            asked = study.ask({each.path: distribution(each) for each in dimensions})
            study.tell(asked, repeat.trial_score(asked.params))
        trials = [*trials, _trial(len(trials), asked.params, repeat)]
        yield trials, dimensions


@cache
def _config(name: str) -> StudyConfig:
    return validate_study(read_document(PROBLEMS[name].study), partial(find_method, sources={})).config


def _trial(number: int, values: dict[str, Any], repeat: Repeat) -> Run:
    history = [TaskResult.model_construct(accuracies=[repeat.trial_score(values)])]
    run = new_run(trial_key(number), "search", "", number, 0, values)
    return run.model_copy(update={"state": "complete", "history": history})
