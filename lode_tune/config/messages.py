"""Turns pydantic's errors into sentences that give the file, the line, the field and a fix."""

import re
from typing import Any, TypeVar

from pydantic import ValidationError
from pydantic_core import ErrorDetails

from lode_tune.config.parsing import Document, FieldPath
from lode_tune.config.section import Section, accepted, sections_in
from lode_tune.config.study_file import StudyConfig
from lode_tune.errors import InputError, did_you_mean
from lode_tune.passwords import masked_argument

S = TypeVar("S", bound=Section)
MAX_COMPLAINTS = 10


def validated(model: type[S], values: Any, document: Document, prefix: FieldPath = ()) -> S:
    try:
        return model.model_validate(values)
    except ValidationError as error:
        complaints = [
            document.complaint((*prefix, *path), problem) for path, problem in problems(model, error).items()
        ]
        raise InputError("\n".join(complaints[:MAX_COMPLAINTS])) from None


def problems(model: type[Section], error: ValidationError) -> dict[FieldPath, str]:
    """One sentence for each field, although pydantic reports every alternative of a union on its own."""
    by_field: dict[FieldPath, list[ErrorDetails]] = {}
    owners: dict[FieldPath, type[Section]] = {}
    for detail in error.errors():
        location = detail["loc"]
        if detail["type"] == "boolean":
            location = (*location, detail["ctx"]["field"])
        path, owner = _field_of(model, location, detail["type"] == "extra_forbidden")
        by_field.setdefault(path, []).append(detail)
        owners[path] = owner
    return {path: _sentence(path, owners[path], details) for path, details in by_field.items()}


def _field_of(
    model: type[Section], location: tuple[int | str, ...], ends_in_unknown_key: bool
) -> tuple[FieldPath, type[Section]]:
    """A location also holds unions' <tags> and lists' indices, and a user's key may look like either."""
    path: list[str] = []
    owner, inner = model, [model]
    for count, part in enumerate(map(str, location), 1):
        is_key = ends_in_unknown_key and count == len(location)
        if part.startswith("<") and not is_key:
            continue
        if path[-1:] == ["space"]:
            path.append(part)
        elif inner and (is_key or not part.isdigit()):
            owner = inner[0]
            path.append(part)
            field = owner.model_fields.get(part)
            inner = sections_in(field.annotation if field else None)
        else:
            break
    return tuple(piece for part in path for piece in part.split(".")), owner


def _sentence(path: FieldPath, owner: type[Section], details: list[ErrorDetails]) -> str:
    kind, value = details[0]["type"], details[0]["input"]
    if isinstance(value, str) and ":\xa0" in value and kind == "model_type":
        return "a colon is followed by a no-break space (U+00A0). Type an ordinary space in its place."
    if length := next((item for item in details if item["type"] in ("too_short", "too_long")), None):
        return _wrong_length(length)
    if kind == "string_too_short":
        return "it can't be empty."
    if kind == "extra_forbidden":
        return f"there is no such field. {_other_field(path[-1], owner)}"
    if kind == "missing":
        return "this field is required."
    if kind == "boolean":
        return "it can't be true or false. Did you mean a number or a name?"
    if kind == "value_error":
        message = details[0]["msg"].removeprefix("Value error, ")
        return message if message.endswith((".", "?")) else message + "."
    if kind == "model_type":
        example = {"data": "{source: %s}", "model": "{name: %s}", "method": "{name: %s}"}.get(path[-1])
        hint = f" Did you mean {example % value}?" if example and isinstance(value, str) else ""
        return f"it takes a group of fields, not {_shown(value)}.{hint}"
    wanted = dict.fromkeys(
        re.sub(r"^Input should be |, (unable|got) .*", "", item["msg"]) for item in details
    )
    field = owner.model_fields.get(path[-1]) if path else None
    options = list(accepted(field.annotation)) if field else []
    return f"it should be {' or '.join(wanted)}, not {_shown(value)}.{_hint(value, options)}"


def _wrong_length(detail: ErrorDetails) -> str:
    short = detail["type"] == "too_short"
    limit = detail["ctx"]["min_length" if short else "max_length"]
    needed = f"at {'least' if short else 'most'} {limit:,} {'value' if limit == 1 else 'values'}"
    return f"the list should have {needed}, but it has {len(detail['input']):,}."


def _other_field(name: str, owner: type[Section]) -> str:
    homes = [
        section
        for section, field in StudyConfig.model_fields.items()
        for model in sections_in(field.annotation)
        if model is not owner and model.field_named(name)
    ]
    if homes:
        return f"Did you mean '{homes[0]}.{name}'?"
    if not owner.model_fields:
        return "This method has none."
    extra = ["extends", "compare"] if owner is StudyConfig else []
    return did_you_mean(name, [*owner.model_fields, *extra])


def _hint(value: Any, options: list[Any]) -> str:
    if not isinstance(value, str):
        return ""
    words = [option for option in options if isinstance(option, str)]
    if re.fullmatch(r"[1-9]\d{0,2}([,' \xa0]\d{3})+", value) and float not in options:
        return f" Did you mean {re.sub(r'[^0-9]', '', value)}?"
    if re.fullmatch(r"-?\d+,\d+", value):
        return f" Did you mean {value.replace(',', '.')}?"
    if re.fullmatch(r"\d+(\.\d+)? ?%", value):
        return f" Did you mean {float(value[:-1]) / 100:g}?"
    if int in options or float in options:
        return " Did you mean a number?"
    return " " + did_you_mean(value, words) if words else ""


def _shown(value: Any) -> str:
    text = "empty" if value is None else masked_argument(repr(value))
    return text if len(text) <= 60 else text[:57] + "..."
