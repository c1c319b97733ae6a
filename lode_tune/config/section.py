"""The base of every group of fields: frozen, strict about meaning and lenient about spelling."""

import re
from collections.abc import Iterator
from functools import lru_cache
from typing import Annotated, Any, Literal, get_args, get_origin

from pydantic import BaseModel, ConfigDict, model_validator
from pydantic_core import PydanticCustomError

# Marks a field whose logarithmic range is spaced in 1 − value: `Annotated[float, NEAR_ONE]`.
NEAR_ONE = "near one"


@lru_cache(maxsize=4096)  # each copy of a config folds every field's name many times
def fold_key(key: str) -> str:
    return re.sub(r"[\s-]+", "_", key.strip().lower())


@lru_cache(maxsize=4096)
def fold_name(name: str) -> str:
    """One spelling for `DER++` and `derpp`, or for `CIFAR-100` and `cifar100`."""
    return re.sub(r"[\s_-]", "", name.lower().replace("+", "p"))


def known_name(name: str, options: tuple[str, ...]) -> str | None:
    return next((option for option in options if fold_name(option) == fold_name(name)), None)


def accepted(annotation: Any) -> Iterator[Any]:
    """The plain types and literal values that an annotation is made of."""
    origin, arguments = get_origin(annotation), get_args(annotation)
    if origin is Literal:
        yield from arguments
    elif origin is Annotated:
        yield from accepted(arguments[0])
    elif origin is None:
        yield annotation
    else:
        for argument in arguments:
            yield from accepted(argument)


class Section(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)

    @classmethod
    def field_named(cls, key: str) -> str | None:
        if key in cls.__pydantic_fields__:
            return key
        return next((name for name in cls.model_fields if fold_key(name) == fold_key(key)), None)

    @model_validator(mode="before")
    @classmethod
    def _respell(cls, values: Any) -> Any:
        if not isinstance(values, dict):
            return values
        respelled = {}
        for key, value in values.items():
            name = cls.field_named(str(key))
            if name is not None:
                value = _respell_value(name, value, _options_of(cls, name))
            respelled[name or key] = value
        return respelled


def sections_in(annotation: Any) -> list[type[Section]]:
    return [kind for kind in accepted(annotation) if isinstance(kind, type) and issubclass(kind, Section)]


@lru_cache(maxsize=2048)  # a comparison validates each field thousands of times
def _options_of(section: type[Section], name: str) -> list[Any]:
    return list(accepted(section.model_fields[name].annotation))


def _respell_value(field: str, value: Any, options: list[Any]) -> Any:
    if isinstance(value, list):
        # In a list of free text, such as class names, a word that is also an option stays as it is typed.
        kept = [option for option in options if not (str in options and isinstance(option, str))]
        return [_respell_value(field, item, kept) for item in value]
    if isinstance(value, bool) and bool not in options and Any not in options:
        # pydantic would read `true` as the number 1.
        raise PydanticCustomError("boolean", "can't be true or false", {"field": field})
    if isinstance(value, str):
        words = {fold_name(option): option for option in options if isinstance(option, str)}
        if fold_name(value) in words:
            return words[fold_name(value)]
        if int in options or float in options or bool in options:
            return value.strip()
    return value
