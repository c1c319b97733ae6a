"""A study file with its `extends`, `compare`, `across`, `--set` and relative paths worked in."""

import copy
import functools
import json
import os
import re
from collections.abc import Iterable, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any
from urllib.parse import unquote

from lode_tune.config.cells import cells_of
from lode_tune.config.data_fields import DATA_SETS
from lode_tune.config.evidence import digest_of, study_terms
from lode_tune.config.numerics import Numerics
from lode_tune.config.parsing import (
    LABELLED,
    Document,
    Exported,
    FieldPath,
    parse_assignment,
    parse_file,
    parse_text,
)
from lode_tune.config.places import moved
from lode_tune.config.section import fold_key, fold_name, known_name
from lode_tune.errors import InputError, did_you_mean
from lode_tune.files import bundled, sqlite_url
from lode_tune.migrations import FORMAT, drop_retired_fields, todays_export
from lode_tune.passwords import masked_argument

MAX_EXTENDS = 16

Overrides = Mapping[str, Any] | Iterable[str]


def bundled_studies() -> dict[str, Path]:
    return {path.stem: path for path in sorted(bundled("search_spaces").glob("*.yaml"))}


def locate(study: str | os.PathLike[str], start: Path = Path()) -> Path:
    """The file that a path, or a bundled study's name, stands for."""
    path = _absolute(os.fspath(study), start)
    names = bundled_studies()
    name = known_name(os.fspath(study), tuple(names))
    if name is not None and not path.is_file():
        return names[name]
    if path.is_dir():
        raise InputError(f"{path} is a folder. Give a study file, or the best.yaml in a study's folder.")
    if not path.exists():
        hint = "" if path.suffix else " " + did_you_mean(path.name, names)
        raise InputError(f"there is no file {path} and no bundled study of that name.{hint}")
    return path


def read_documents(
    study: str | os.PathLike[str] | Mapping[str, Any], overrides: Overrides = ()
) -> dict[str | None, Document]:
    """One document for each entry of a comparison, or a single one under None. Overrides have the last word.

    An entry's key is its label or, with `across`, SETTING-LABEL.
    """
    if isinstance(study, Mapping):
        path, text = Path.cwd() / "study", json.dumps(dict(study), default=_plain)
        document = _resolved(parse_text(text, "the dict"), path, ())
    else:
        document = _read(path := locate(study), ())
    document.values.setdefault("name", path.stem)
    assignments = _assignments(overrides)
    for assignment in assignments:
        _assign(document, assignment)
    expanded: dict[str | None, Document] = {}
    for key, cell in cells_of(document).items():
        one = expanded[key] = functools.reduce(_merged, cell.overrides, document)
        if key is not None:
            for assignment in assignments:
                if parse_assignment(assignment)[0][0] not in LABELLED:
                    _assign(one, assignment)
            one.values["name"] = f"{document.values['name']}-{key}"
            one.placement, one.is_compared, one.of_setting = cell.placement, cell.is_compared, cell.of_setting
        drop_retired_fields(one.values, one.refuse)
    return expanded


def read_document(study: str | os.PathLike[str] | Mapping[str, Any], overrides: Overrides = ()) -> Document:
    documents = read_documents(study, overrides)
    if None not in documents:
        has_settings = any(each.placement and each.placement.setting for each in documents.values())
        way = "--set compare=null" + " --set across=null" * has_settings
        raise InputError(f"{study} compares several studies. Give one study's best.yaml, or {way}.")
    return documents[None]


def _assignments(overrides: Overrides) -> list[str]:
    if isinstance(overrides, Mapping):
        return [f"{path}={json.dumps(value, default=_plain)}" for path, value in overrides.items()]
    return [overrides] if isinstance(overrides, str) else list(overrides)


def _plain(value: Any) -> Any:
    return value.tolist() if hasattr(value, "tolist") else str(value)


def _read(path: Path, children: tuple[Path, ...]) -> Document:
    return _resolved(parse_file(path), path, children)


def _resolved(document: Document, path: Path, children: tuple[Path, ...]) -> Document:
    """With its paths made absolute, and with what it extends."""
    version = document.values.get("format")
    if isinstance(version, int) and version > FORMAT:
        raise document.refuse(
            "format", f"this release reads format {FORMAT}, not {version}. Upgrade lode-tune."
        )
    document.values = _anchored(document.values, (), path.parent)
    if "evidence" in document.values:
        _open_export(document)
    base = document.values.pop("extends", None)
    if base is None:
        return document
    try:
        base_path = locate(str(base), path.parent)
    except InputError as error:
        raise document.refuse("extends", str(error)) from None
    if base_path.resolve() in (path.resolve(), *children) or len(children) >= MAX_EXTENDS:
        raise document.refuse(
            "extends", f"the files extend each other in a circle, or over {MAX_EXTENDS} deep."
        )
    inherited = _read(base_path, (*children, path.resolve()))
    # A name and its evidence belong to one file: inherited, they would make two studies share a folder.
    inherited.values.pop("name", None)
    if inherited.values.pop("evidence", None) and inherited.exported:
        inherited.values = _merge(inherited.values, study_terms(inherited.exported.evidence), ())
    return _merged(inherited, document)


def _open_export(document: Document) -> None:
    """Its digest covers the values as they were written, so that is checked before they are migrated."""
    written = document.values
    document.values = values = todays_export(written)
    with suppress(KeyError, TypeError, AttributeError, ValueError):  # validation names what is wrong
        evidence = values["evidence"]
        document.exported = Exported(
            path=document.source,
            method=values["method"]["name"],
            data=dict(values["data"]),
            numerics=Numerics.model_validate(evidence["numerics"]),
            release=evidence["release"],
            digest=digest_of(values) if digest_of(written) == evidence["digest"] else None,
            evidence=evidence,
        )


def is_as_exported(document: Document) -> bool:
    """Whether neither an edit nor an override has changed what the export's evidence speaks for."""
    return document.exported is not None and digest_of(document.values) == document.exported.digest


def with_absolute_paths(path: Path) -> dict[str, Any]:
    """A file's values as they were written, but for its paths."""
    values: dict[str, Any] = _anchored(parse_file(path).values, (), path.parent)
    return values


def _merged(base: Document, over: Document) -> Document:
    values, places = _merge(base.values, over.values, ()), base.places | over.places
    return Document(values, over.source, places, over.exported or base.exported)


def _merge(base: dict[str, Any], over: dict[str, Any], path: FieldPath) -> dict[str, Any]:
    merged = copy.deepcopy(base)
    for key, value in over.items():
        here = (*path, key)
        whole = here[-4:-2] in (("search", "space"), ("search", "when")) or here[-2:] == (
            "search",
            "protocol",
        )
        if isinstance(value, dict) and value and isinstance(merged.get(key), dict) and not whole:
            merged[key] = _merge(merged[key], value, here)
        else:
            _put(merged, here, copy.deepcopy(value))
    return merged


def _put(values: dict[str, Any], path: FieldPath, value: Any) -> None:
    """null takes an inherited field away. It is kept where it still has to say something."""
    key = path[-1]
    if value is None and key in values and path != ("lode",) and not (path[0] in LABELLED and len(path) > 2):
        del values[key]
    elif value != {} or key not in values or path[-2:] == ("search", "space") or values[key] is None:
        values[key] = value


def _assign(document: Document, assignment: str) -> None:
    path, value = parse_assignment(assignment)
    if path[0] == "extends":
        raise InputError(f"--set {masked_argument(assignment)}: extends can only be set in a file.")
    values = document.values
    for key in path[:-1]:
        if not isinstance(values.get(key), dict):
            values[key] = {}
        values = values[key]
    if value is None and path != ("lode",) and path[0] not in LABELLED and path[:2] != ("search", "space"):
        values[path[-1]] = None  # so that _put drops it, whether or not it was there
    _put(values, path, _anchored(value, path, Path()))
    folded = tuple(map(fold_key, path))
    document.places = {key: place for key, place in document.places.items() if key[: len(path)] != folded}
    for length in range(1, len(path) + 1):
        document.places.setdefault(folded[:length], f"--set {masked_argument(assignment)}")


def _anchored(value: Any, path: FieldPath, start: Path) -> Any:
    """Make paths absolute while it is still known which file they were written in."""
    if isinstance(value, dict):
        return {key: _anchored(item, (*path, key), start) for key, item in value.items()}
    if isinstance(value, str) and path[-2:] in (("data", "source"), ("transfer", "source")):
        is_archives_name = fold_name(value) == "tinyimagenet200" and not (start / value).exists()
        value = "tiny-imagenet" if is_archives_name else known_name(value, DATA_SETS) or value
    if isinstance(value, str) and path[-2:-1] == ("tracking",) and re.match("sqlite:///(?!/)", value):
        return sqlite_url(_absolute(unquote(value.removeprefix("sqlite:///")), start))
    return moved(value, lambda place: _absolute(place, start), path)


def _absolute(text: str, start: Path) -> Path:
    path = Path(os.path.abspath(start / os.path.expanduser(text.strip())))
    if "\\" in text and not os.path.exists(path):
        return _absolute(text.replace("\\", "/"), start)
    return path
