"""The fields that only say where something is. Data, weights and code count by content, so they may move."""

from collections.abc import Callable
from typing import Any

from lode_tune.config.data_fields import DATA_SETS, LIST_FIELDS
from lode_tune.plugins import is_reference, split_reference

# Each by its section and its name. A study means the same whether or not it gives these.
_OPTIONAL: tuple[tuple[str, str], ...] = (
    ("data", "root"),
    ("transfer", "root"),
    ("model", "weights"),
    ("search", "start_from"),
)
_OPTIONAL += tuple((section, name) for section in ("data", "transfer") for name in LIST_FIELDS)
_DATA = (("data", "source"), ("transfer", "source"))
_CODE = (("method", "name"), ("model", "name"))
SOMEWHERE = "<path>"


def moved(values: Any, move: Callable[[str], object], path: tuple[str, ...] = ()) -> Any:
    """Nested values, with `move` applied to each path of a file or a folder. `path` leads to `values`."""
    if isinstance(values, dict):
        return {key: moved(value, move, (*path, key)) for key, value in values.items()}
    if isinstance(values, list):
        return [moved(value, move, path) for value in values]
    if not isinstance(values, str) or not values.strip():
        return values
    if path[-2:] in _CODE and is_reference(values):
        file, name = split_reference(values)
        return f"{move(file)}:{name}"
    is_place = path[-2:] in _OPTIONAL or (path[-2:] in _DATA and values not in DATA_SETS)
    return str(move(values)) if is_place else values


def without_places(values: dict[str, Any]) -> dict[str, Any]:
    """Equal for two configs that differ only in where their files are."""

    def kept(section: str, fields: dict[str, Any]) -> dict[str, Any]:
        return {
            name: kept(name, value) if isinstance(value, dict) else value
            for name, value in fields.items()
            if (section, name) not in _OPTIONAL
        }

    return kept("", moved(values, lambda _: SOMEWHERE))
