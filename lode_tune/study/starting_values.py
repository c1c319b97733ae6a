"""`search.start_from`: the best values of earlier studies, which a new one tries first."""

import logging
from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from lode_tune.config.default_space import around_the_start
from lode_tune.config.evidence import EarlierStudy, SpaceChange
from lode_tune.config.parsing import Document
from lode_tune.config.run import RunConfig
from lode_tune.config.space import Dimension, active
from lode_tune.config.study_file import StudyConfig
from lode_tune.errors import InputError, StudyError
from lode_tune.study.lineage import read_earlier

log = logging.getLogger(__name__)

FIELD = "search.start_from"


def earlier_studies(
    config: StudyConfig,
    dimensions: Sequence[Dimension],
    check: Callable[[RunConfig], object],
    document: Document,
) -> tuple[list[EarlierStudy], list[SpaceChange]]:
    """What each gives this search, and the default ranges that must grow to hold that."""
    places, run = config.search.start_from, config.run_config()
    if len(places) >= config.search.trials:
        raise document.refuse(
            FIELD, f"with the file's own values, it needs {len(places) + 1} trials or more."
        )
    found, current = [], {each.path: each for each in dimensions}
    for place in places:
        try:
            best, study = read_earlier(Path(place))
            values = _taken(best, run, current, check, study.source)
            check(run.with_values(values))
        except (InputError, StudyError, ValueError) as error:
            raise document.refuse(FIELD, f"can't start from {place}: {error}") from None
        found.append(study.model_copy(update={"values": values}))
    grown = [
        SpaceChange(
            trial=0, path=each.path, before=each.domain, after=current[each.path].domain, automatic=True
        )
        for each in dimensions
        if current[each.path].domain != each.domain
    ]
    return found, grown


def _taken(
    best: RunConfig,
    run: RunConfig,
    current: dict[str, Dimension],
    check: Callable[[RunConfig], Any],
    name: str,
) -> dict[str, Any]:
    """Its values of the searched fields. `current` gets each default range that grows for one."""
    # Another method's field of the same name may mean something else.
    same_method = len({each.method.name.rpartition(":")[2] for each in (best, run)}) == 1
    values: dict[str, Any] = {}
    for path, dimension in current.items():
        if (value := best.value_at(path)) is None or (path.startswith("method.") and not same_method):
            continue
        if dimension.is_default and not dimension.holds(value):
            grown = around_the_start(dimension, run.with_values({path: value}), check)
            current[path] = dimension = replace(dimension, domain=grown.domain)
        if not dimension.holds(value):
            nearest = _nearest(dimension, value)
            outcome = "is left out" if nearest is None else f"is tried as {nearest}"
            log.warning(
                "%s: %s = %s from %s lies outside its range, and %s.", FIELD, path, value, name, outcome
            )
            value = nearest
        values |= {} if value is None else {path: value}
    if not values:
        raise InputError("it has no value for any field that is searched here.")
    return active(values, list(current.values()))


def _nearest(dimension: Dimension, value: Any) -> Any:
    numbers = [end for end in dimension.ends if type(end) in (int, float)]
    if type(value) not in (int, float) or not numbers:
        return None
    if isinstance(domain := dimension.domain, list) or not domain.low < value < domain.high:
        return min(numbers, key=lambda number: abs(number - value))
    return dimension.point(round((value - domain.low) / (domain.step or 1)))
