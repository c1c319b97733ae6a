"""Lays a search space out as a cube, in which each field runs from 0 to 1 as its domain is spaced."""

import math
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from lode_tune.config.space import Dimension

DIGITS = 4

Points = NDArray[np.float64]  # a row for each config. NaN stands for a field that has no place


def is_ordered(dimension: Dimension) -> bool:
    return not isinstance(dimension.domain, list) or all(map(_is_number, dimension.domain))


def points_of(configs: Sequence[Mapping[str, Any]], dimensions: Sequence[Dimension]) -> Points:
    rows = [
        [position(each, values[each.path]) if each.path in values else math.nan for each in dimensions]
        for values in configs
    ]
    return np.array(rows, float).reshape(len(configs), len(dimensions))


def values_at(point: Points, dimensions: Sequence[Dimension]) -> dict[str, Any]:
    return {each.path: _value(each, float(at)) for each, at in zip(dimensions, point, strict=True)}


def position(dimension: Dimension, value: Any) -> float:
    """A list's choices share the way equally. A number beyond a range lies beyond 0 or 1."""
    domain = dimension.domain
    if not is_ordered(dimension):
        return (dimension.ends.index(value) + 0.5) / dimension.size if dimension.holds(value) else math.nan
    if not _is_number(value):
        return math.nan
    if isinstance(domain, list):
        return (float(np.interp(value, sorted(domain), range(len(domain)))) + 0.5) / len(domain)
    low, high = _spaced_ends(dimension)
    return (_spaced(dimension, value) - low) / (high - low)


def readable(dimension: Dimension, value: Any) -> Any:
    """Rounded to what a paper would print, so that the printed value is the one that ran."""
    domain = dimension.domain
    if isinstance(domain, list):
        return value
    value = min(max(value, domain.low), domain.high)
    if math.isfinite(dimension.size):
        return dimension.point(round((value - domain.low) / (domain.step or 1)))
    width = domain.high - domain.low
    scale = min(1 - value if dimension.near_one else value, width) if domain.log else width
    return min(max(round(value, DIGITS - 1 - math.floor(math.log10(scale))), domain.low), domain.high)


def _value(dimension: Dimension, at: float) -> Any:
    domain = dimension.domain
    if isinstance(domain, list):
        choices = sorted(domain) if is_ordered(dimension) else domain
        return choices[min(max(int(at * len(choices)), 0), len(choices) - 1)]
    low, high = _spaced_ends(dimension)
    spaced = low + at * (high - low)
    if dimension.near_one:
        return readable(dimension, 1 - math.exp(spaced))
    return readable(dimension, math.exp(spaced) if domain.log else spaced)


def _spaced_ends(dimension: Dimension) -> tuple[float, float]:
    """Half a step beyond each end, so that the ends are drawn as often as the other steps."""
    domain = dimension.domain
    assert not isinstance(domain, list)
    margin = (domain.step or dimension.integer) / 2
    return _spaced(dimension, domain.low - margin), _spaced(dimension, domain.high + margin)


def _spaced(dimension: Dimension, value: float) -> float:
    if isinstance(dimension.domain, list) or not dimension.domain.log:
        return value
    distance = 1 - value if dimension.near_one else value
    return math.log(distance) if distance > 0 else math.nan


def _is_number(value: Any) -> bool:
    return type(value) in (int, float)
