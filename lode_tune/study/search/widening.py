"""Widens a range or a list that lode-tune supplied, where the best trial presses on its edge."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial

from lode_tune.config.default_space import with_room_around
from lode_tune.config.run import RunConfig
from lode_tune.config.space import Dimension, corners
from lode_tune.config.study_file import StudyConfig
from lode_tune.errors import InputError
from lode_tune.results.records import Run
from lode_tune.study.search.coordinates import is_ordered, points_of
from lode_tune.study.search.opening import own_values
from lode_tune.study.search.score_model import ScoreModel

FEWEST_TRIALS = 3
# The best trial presses if its merit would fall by so many deviations, this far towards the other end.
LEAST_FALL, INWARDS = 0.3, 0.35
# No value is added that is further than this factor from the file's own. Lists mostly hold costly counts.
FURTHEST_IN_A_RANGE, FURTHEST_IN_A_LIST = 100, 8


def widened(
    dimensions: Sequence[Dimension],
    trials: Sequence[Run],
    config: StudyConfig,
    check: Callable[[RunConfig], object],
) -> list[Dimension]:
    """Those that are wider from the trial that follows `trials` on. Call it once that trial needn't wait."""
    known = trials[: config.search.known_results(len(trials))]
    scores = [run.score for run in known]
    ours = [column for column, each in enumerate(dimensions) if each.is_default and is_ordered(each)]
    if not ours or sum(score is not None for score in scores) < FEWEST_TRIALS:
        return []
    model = ScoreModel([run.values for run in known], scores, dimensions)
    best = next(known[index].values for index in model.ranking() if scores[index] is not None)
    current = list(dimensions)
    for column in ours:
        dimension, points = dimensions[column], points_of([best, best], dimensions)
        points[1, column] += INWARDS if points[0, column] < 0.5 else -INWARDS
        at_best, further_in = model.merit(points)
        if dimension.holds(best.get(dimension.path)) and at_best - further_in >= LEAST_FALL:
            allowed = partial(_is_allowed, dimension, current, config, check)
            current[column] = with_room_around(dimension, best[dimension.path], allowed)
    return [new for new, old in zip(current, dimensions, strict=True) if new != old]


def _is_allowed(
    dimension: Dimension,
    dimensions: Sequence[Dimension],
    config: StudyConfig,
    check: Callable[[RunConfig], object],
    value: float,
) -> bool:
    """Whether the value is near enough to the file's own, and can run with any values of the other fields."""
    if not _is_in_reach(dimension, config, value):
        return False
    run = config.run_config()
    fixed = [replace(each, domain=[value]) if each.path == dimension.path else each for each in dimensions]
    try:
        for corner in corners(fixed):
            check(run.with_values(corner))
    except (ValueError, InputError):
        return False
    return True


def _is_in_reach(dimension: Dimension, run: RunConfig, value: float) -> bool:
    own = own_values(run, [dimension.path])[dimension.path]
    if dimension.near_one:
        own, value = 1 - own, 1 - value
    is_list = isinstance(dimension.domain, list)
    factor = FURTHEST_IN_A_LIST if is_list else FURTHEST_IN_A_RANGE
    if isinstance(dimension.domain, list) or not dimension.domain.log:
        # 0 is a natural end here. Where it is the file's own value, no factor could lead away from it.
        return bool(value <= (factor * own or 1) and (value >= own / factor or not is_list))
    return bool(own / factor <= value <= own * factor)
