"""Proposes trials. A proposal depends only on the sampler's seed and on the trials before it."""

import math
import random
import warnings
from collections.abc import Iterator, Sequence
from typing import Any

import optuna
from optuna.distributions import BaseDistribution, CategoricalDistribution, FloatDistribution, IntDistribution
from optuna.trial import FrozenTrial, TrialState

from lode_tune.config.space import Dimension, active, distinct_configs
from lode_tune.config.study_file import MAX_TRIALS, StudyConfig
from lode_tune.results.optuna_storage import quiet_optuna
from lode_tune.results.records import Manifest, Run, short_hash

RANDOM_TRIALS = 6
DIGITS = 4
SECOND_THOUGHTS = 10  # by the sampler, when it varies only a field whose condition fails
REDRAWS = 50  # at random, when the sampler repeats a config


def distribution(dimension: Dimension, sampled: bool = False) -> BaseDistribution:
    """Of the field's own values or, for the sampler, of 1 − value where the range is spaced so."""
    domain = dimension.domain
    if isinstance(domain, list):
        return CategoricalDistribution(domain)
    if dimension.integer:
        return IntDistribution(round(domain.low), round(domain.high), domain.log, round(domain.step or 1))
    if dimension.near_one and sampled:
        return FloatDistribution(1 - domain.high, 1 - domain.low, log=True)
    return FloatDistribution(domain.low, domain.high, domain.log and not dimension.near_one, domain.step)


def trial_budget(config: StudyConfig, dimensions: Sequence[Dimension]) -> int:
    """The trials asked for, or fewer where the space has fewer configs."""
    return int(min(config.search.trials, distinct_configs(dimensions)))


class Proposer:
    """Optuna's sampler works on a copy of the trials in memory, and the ledger gets only whole proposals."""

    def __init__(self, manifest: Manifest, dimensions: Sequence[Dimension]) -> None:
        self.config, self.dimensions = manifest.config, dimensions
        self.budget = trial_budget(self.config, dimensions)
        self.distributions = {dimension.path: distribution(dimension) for dimension in dimensions}
        self._sampled = {dimension.path: distribution(dimension, sampled=True) for dimension in dimensions}
        self._grid = self._grid_points()
        self._copies: dict[int, FrozenTrial] = {}  # of the complete trials, by number

    def must_wait(self, trials: Sequence[Run]) -> bool:
        """Whether a trial is still running whose result the next proposal, or its pruning, must know."""
        search = self.config.search
        needs_results = search.sampler in ("tpe", "gp") or search.prune
        return needs_results and any(run.state == "running" for run in trials[: self._known(trials)])

    def propose(self, trials: Sequence[Run]) -> dict[str, Any]:
        """The values of the trial that follows `trials`."""
        return active(self._whole_proposal(trials), self.dimensions)

    def _whole_proposal(self, trials: Sequence[Run]) -> dict[str, Any]:
        own, tried = {} if trials else self._own_values(), {self._point(run.values) for run in trials}
        if self.config.search.sampler != "grid":
            values = self._modelled_draw(trials) | own
            if self._point(values) not in tried:
                return values
            sampler = optuna.samplers.RandomSampler(self._seed(len(trials), "again"))
            for _ in range(REDRAWS):
                if self._point(redrawn := self._draw(sampler, [])) not in tried:
                    return redrawn
            if any(math.isinf(dimension.size) for dimension in self.dimensions):
                return values  # rounding has left this range with hardly an untried value
        values = next(point for point in self._grid if self._point(point | own) not in tried) | own
        self._grid = self._grid_points() if own else self._grid
        return values

    def _modelled_draw(self, trials: Sequence[Run]) -> dict[str, Any]:
        """To a sampler, a config looks new if it differs in an unused field, so it keeps proposing it.

        GP is then told that config's score. TPE is shown it as a running trial, from which it keeps away.
        """
        history = self._history(trials)
        values = self._draw(self._sampler(len(trials)), history)
        tried = {self._point(run.values): copy for run, copy in zip(trials, history, strict=False)}
        for attempt in range(SECOND_THOUGHTS):
            twin = tried.get(self._point(values))
            if twin is None or active(values, self.dimensions) == values:
                break
            score = twin.value if self.config.search.sampler == "gp" else None
            state = TrialState.RUNNING if score is None else TrialState.COMPLETE
            history.append(self._frozen(values, state, value=score))
            values = self._draw(self._sampler(len(trials), attempt), history)
        return values

    def _known(self, trials: Sequence[Run]) -> int:
        """How many trials' results the next proposal may use."""
        return max(0, len(trials) - self.config.search.settled_lag + 1)

    def _point(self, values: dict[str, Any]) -> tuple[Any, ...]:
        return tuple(sorted(active(values, self.dimensions).items()))

    def _history(self, trials: Sequence[Run]) -> list[FrozenTrial]:
        """Later trials count as running even if they have ended, so the sampler only keeps away from them."""
        if self.config.search.sampler == "random":
            return []
        known = self._known(trials)
        worst = min((run.score for run in trials[:known] if run.score is not None), default=0.0)
        return [self._copy(run, number, number < known, worst) for number, run in enumerate(trials)]

    def _copy(self, run: Run, number: int, known: bool, worst: float) -> FrozenTrial:
        def copy(state: TrialState, **results: Any) -> FrozenTrial:
            return self._frozen(self._modelled_values(run, number), state, **results)

        if run.state == "running" or not known:
            return copy(TrialState.RUNNING)
        if run.score is not None:
            if number not in self._copies:
                self._copies[number] = copy(TrialState.COMPLETE, value=run.score)
            return self._copies[number]
        # Both samplers ignore a failed trial, and would keep proposing its like. TPE ranks a pruned trial
        # last, but GP ignores those too, so it is given the worst score so far.
        if self.config.search.sampler == "gp":
            return copy(TrialState.COMPLETE, value=worst)
        reached = {len(run.history): run.curve[len(run.history)]} if run.state == "pruned" else {}
        return copy(TrialState.PRUNED, intermediate_values=reached)

    def _frozen(self, values: dict[str, Any], state: TrialState, **results: Any) -> FrozenTrial:
        params = {
            each.path: _as_sampled(each, values[each.path]) for each in self.dimensions if each.path in values
        }
        distributions = {path: self._sampled[path] for path in params}
        return optuna.trial.create_trial(state=state, params=params, distributions=distributions, **results)

    def _modelled_values(self, run: Run, number: int) -> dict[str, Any]:
        """GP models only the fields that every trial has. TPE models a field on the trials that have it.

        A field whose condition failed had no effect, so any value is true of that trial. Random ones show GP
        as much, where one fixed value would leave it exploring the others.
        """
        if self.config.search.sampler != "gp" or self._sampled.keys() <= run.values.keys():
            return run.values
        return self._draw(optuna.samplers.RandomSampler(self._seed(number, "unused")), []) | run.values

    def _draw(self, sampler: optuna.samplers.BaseSampler, history: list[FrozenTrial]) -> dict[str, Any]:
        with quiet_optuna():
            study = optuna.create_study(sampler=sampler, direction="maximize")
            study.add_trials(history)
            drawn = study.ask(self._sampled).params
        return {dimension.path: _readable(dimension, drawn[dimension.path]) for dimension in self.dimensions}

    def _own_values(self) -> dict[str, Any]:
        run = self.config.run_config()
        if run.lode is None and any(dimension.path.startswith("lode.") for dimension in self.dimensions):
            run = run.with_values({"lode": {}})
        own = {dimension: run.value_at(dimension) for dimension in self.distributions}
        return {each.path: own[each.path] for each in self.dimensions if each.holds(own[each.path])}

    def _seed(self, *purpose: object) -> int:
        return int(short_hash([self.config.search.seed, *purpose])[:8], 16)

    def _sampler(self, *purpose: int) -> optuna.samplers.BaseSampler:
        name, seed = self.config.search.sampler, self._seed(*purpose)
        with warnings.catch_warnings(action="ignore", category=optuna.exceptions.ExperimentalWarning):
            if name == "tpe":
                return optuna.samplers.TPESampler(
                    seed=seed, n_startup_trials=RANDOM_TRIALS, multivariate=True, constant_liar=True
                )
            if name == "gp":
                return optuna.samplers.GPSampler(seed=seed, n_startup_trials=RANDOM_TRIALS)
        return optuna.samplers.RandomSampler(seed)

    def _grid_points(self) -> Iterator[dict[str, Any]]:
        """In a seeded order, so that a budget smaller than the grid is spread over it."""
        size = math.prod(int(dimension.size) for dimension in self.dimensions)
        generator = random.Random(self.config.search.seed)
        order = (
            generator.sample(range(size), size)
            if size <= 2 * MAX_TRIALS
            else iter(lambda: generator.randrange(size), None)
        )
        for index in order:
            point = {}
            for dimension in self.dimensions:
                index, position = divmod(index, int(dimension.size))
                point[dimension.path] = dimension.point(position)
            yield point


def _as_sampled(dimension: Dimension, value: Any) -> Any:
    return 1 - value if dimension.near_one else value


def _readable(dimension: Dimension, drawn: Any) -> Any:
    """Rounded to what a paper would print, so that the printed value is the one that ran."""
    domain = dimension.domain
    if isinstance(domain, list) or dimension.integer:
        return drawn
    if domain.step is not None:
        return dimension.point(round((drawn - domain.low) / domain.step))
    scale = min(drawn, domain.high - domain.low) if domain.log else domain.high - domain.low
    value = round(1 - drawn if dimension.near_one else drawn, DIGITS - 1 - math.floor(math.log10(scale)))
    return min(max(value, domain.low), domain.high)
