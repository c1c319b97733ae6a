"""Proposes trials. A proposal depends only on the sampler's seed and on the trials before it."""

import math
import random
from collections.abc import Iterator, Mapping, Sequence
from functools import cached_property
from itertools import chain
from typing import Any

from lode_tune.config.space import Dimension, active, distinct_configs, held_values
from lode_tune.config.study_file import MAX_TRIALS, StudyConfig
from lode_tune.results.records import Manifest, Run
from lode_tune.study.search.guided_sampler import GuidedSampler
from lode_tune.study.search.opening import method_defaults, own_values
from lode_tune.study.search.optuna_samplers import OptunaSampler, distribution

REDRAWS = 50  # at random, when the sampler repeats a config


def trial_budget(config: StudyConfig, dimensions: Sequence[Dimension]) -> int:
    """The trials asked for, or fewer where the space has fewer configs."""
    return int(min(config.search.trials, distinct_configs(dimensions)))


class Proposer:
    """The earlier trials may come from a narrower space. No config is proposed twice."""

    def __init__(
        self, manifest: Manifest, dimensions: Sequence[Dimension], first: Sequence[Mapping[str, Any]] = ()
    ) -> None:
        """The values in `first` are tried right after the file's own, which fill their gaps."""
        self.config, self.dimensions = manifest.config, dimensions
        self.budget = trial_budget(self.config, dimensions)
        self.distributions = {dimension.path: distribution(dimension) for dimension in dimensions}
        own = own_values(self.config, list(self.distributions))
        self._manifest, self._first, self._own = manifest, first, held_values(own, dimensions)
        self._unsearched = {path: self.config.value_at(path) for path in self.distributions}
        self._guided = GuidedSampler(dimensions, own, self.config.search.seed)
        self._optuna = OptunaSampler(self.config.search, dimensions, self._point)
        self._grid = self._grid_points()

    def budget_after(self, trials: Sequence[Run]) -> int:
        """`budget`, but a trial that lies outside the space doesn't use up one of its configs."""
        configs = (self._whole(run.values) for run in trials)
        outside = sum(held_values(values, self.dimensions) != values for values in configs)
        return min(self.config.search.trials, self.budget + outside)

    def as_run(self, trials: Sequence[Run]) -> list[Run]:
        """A trial from before a field was searched had the file's own value."""
        return [run.model_copy(update={"values": self._whole(run.values)}) for run in trials]

    def must_wait(self, trials: Sequence[Run]) -> bool:
        """Whether a trial is running whose result the next proposal, its pruning or a widening must know."""
        search, may_widen = self.config.search, any(each.is_default for each in self.dimensions)
        needs_results = search.sampler not in ("random", "grid") or search.prune or may_widen
        known = trials[: search.known_results(len(trials))]
        return needs_results and any(run.state == "running" for run in known)

    def propose(self, trials: Sequence[Run]) -> dict[str, Any]:
        """The values of the trial that follows `trials`."""
        tried, given = {self._point(run.values) for run in trials}, self._given_values(trials)
        draws = self._suggestions(trials)
        if all(math.isfinite(dimension.size) for dimension in self.dimensions):
            # A point that `given` overwrites isn't used up, so it mustn't come from the study's own pass.
            draws = chain(draws, self._grid_points() if given else self._grid)
        for drawn in draws:
            if self._point(values := drawn | given) not in tried:
                break
        return active(values, self.dimensions)  # a repeat only if rounding has left a range no other value

    def _given_values(self, trials: Sequence[Run]) -> dict[str, Any]:
        """The first of the opening's values that no trial has had."""
        if not trials:
            return self._own
        for values in self._opening:
            if not any(self._point(run.values | values) == self._point(run.values) for run in trials):
                return values
        return {}

    @cached_property
    def _opening(self) -> list[dict[str, Any]]:
        opening = list(self._first)
        if self.config.search.sampler == "auto":
            opening.append(method_defaults(self._manifest, list(self.distributions)))
        return [self._own | held_values(values, self.dimensions) for values in opening]

    def _suggestions(self, trials: Sequence[Run]) -> Iterator[dict[str, Any]]:
        search = self.config.search
        if search.sampler == "grid":
            return iter(())
        if not self.dimensions:
            return iter([{}])
        redraws = self._optuna.random_draws(len(trials), REDRAWS)
        if search.sampler != "auto":
            return chain([self._optuna.suggestion(self.as_run(trials))], redraws)
        scores = [run.score for run in trials[: search.known_results(len(trials))]]
        return chain(self._guided.suggestions([self._whole(run.values) for run in trials], scores), redraws)

    def _whole(self, values: dict[str, Any]) -> dict[str, Any]:
        return active(self._unsearched | values, self.dimensions)

    def _point(self, values: dict[str, Any]) -> tuple[Any, ...]:
        return tuple(sorted(self._whole(values).items()))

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
