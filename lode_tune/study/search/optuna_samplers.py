"""The `tpe`, `gp` and `random` samplers. Optuna works on a copy of the trials in memory."""

import warnings
from collections.abc import Callable, Hashable, Iterator, Sequence
from typing import Any

import optuna
from optuna.distributions import BaseDistribution, CategoricalDistribution, FloatDistribution, IntDistribution
from optuna.trial import FrozenTrial, TrialState

from lode_tune.config.space import Dimension, active, held_values
from lode_tune.config.study_file import SearchConfig
from lode_tune.results.optuna_storage import quiet_optuna
from lode_tune.results.records import Run, short_hash
from lode_tune.study.search.coordinates import readable

RANDOM_TRIALS = 6
SECOND_THOUGHTS = 10  # by the sampler, when it varies only a field whose condition fails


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


class OptunaSampler:
    def __init__(
        self,
        search: SearchConfig,
        dimensions: Sequence[Dimension],
        point: Callable[[dict[str, Any]], Hashable],
    ) -> None:
        """`point` is equal for values that make the same config."""
        self.search, self.dimensions, self._point = search, dimensions, point
        self._sampled = {dimension.path: distribution(dimension, sampled=True) for dimension in dimensions}
        self._copies: dict[int, FrozenTrial] = {}  # of the complete trials, by number

    def random_draws(self, number: int, count: int) -> Iterator[dict[str, Any]]:
        sampler = optuna.samplers.RandomSampler(self._seed(number, "again"))
        return (self._draw(sampler, []) for _ in range(count))

    def suggestion(self, trials: Sequence[Run]) -> dict[str, Any]:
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
            score = twin.value if self.search.sampler == "gp" else None
            state = TrialState.RUNNING if score is None else TrialState.COMPLETE
            history.append(self._frozen(values, state, value=score))
            values = self._draw(self._sampler(len(trials), attempt), history)
        return values

    def _history(self, trials: Sequence[Run]) -> list[FrozenTrial]:
        """Later trials count as running even if they have ended, so the sampler only keeps away from them."""
        if self.search.sampler == "random":
            return []
        known = self.search.known_results(len(trials))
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
        if self.search.sampler == "gp":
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
        held = held_values(run.values, self.dimensions)
        if self.search.sampler != "gp" or self._sampled.keys() <= held.keys():
            return held
        return self._draw(optuna.samplers.RandomSampler(self._seed(number, "unused")), []) | held

    def _draw(self, sampler: optuna.samplers.BaseSampler, history: list[FrozenTrial]) -> dict[str, Any]:
        with quiet_optuna():
            study = optuna.create_study(sampler=sampler, direction="maximize")
            study.add_trials(history)
            drawn = study.ask(self._sampled).params
        return {each.path: readable(each, _as_sampled(each, drawn[each.path])) for each in self.dimensions}

    def _seed(self, *purpose: object) -> int:
        return int(short_hash([self.search.seed, *purpose])[:8], 16)

    def _sampler(self, *purpose: int) -> optuna.samplers.BaseSampler:
        name, seed = self.search.sampler, self._seed(*purpose)
        with warnings.catch_warnings(action="ignore", category=optuna.exceptions.ExperimentalWarning):
            if name == "tpe":
                return optuna.samplers.TPESampler(
                    seed=seed, n_startup_trials=RANDOM_TRIALS, multivariate=True, constant_liar=True
                )
            if name == "gp":
                return optuna.samplers.GPSampler(seed=seed, n_startup_trials=RANDOM_TRIALS)
        return optuna.samplers.RandomSampler(seed)


def _as_sampled(dimension: Dimension, value: Any) -> Any:
    """Turning it twice gives the field's own value again."""
    return 1 - value if dimension.near_one else value
