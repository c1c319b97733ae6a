"""Reads YAML or JSON into plain values, and keeps the line that each came from."""

import itertools
import logging
import re
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from ruamel import yaml

from lode_tune.config.numerics import Numerics
from lode_tune.config.section import fold_key
from lode_tune.config.yaml_loader import UNTAGGED, compose
from lode_tune.errors import InputError
from lode_tune.passwords import masked_argument

log = logging.getLogger(__name__)

MAX_BYTES = 1 << 20
MAX_EXPORT_BYTES = 1 << 26  # an export holds a copy of the user's code
MAX_DEPTH = 32
MAX_VALUES = 100_000

FieldPath = tuple[str, ...]
LABELLED = ("across", "compare")  # each maps labels to overrides

_INTEGER = re.compile(r"[-+]?(0|[1-9][0-9]{0,99})")
_REAL = re.compile(r"[-+]?(([0-9]+\.[0-9]*|\.[0-9]+)([eE][-+]?[0-9]+)?|[0-9]+[eE][-+]?[0-9]+)")
_WORDS = {"": None, "~": None, "null": None, "true": True, "false": False}
_TAGS = (UNTAGGED, "str", "seq", "map", "int", "float", "bool", "null")
_DECIMAL_COMMA = re.compile(r"[-+]?[0-9]+,[0-9]+([eE][-+]?[0-9]+)?")
_NO_BREAK_SPACE = "\xa0"
_RETYPE = "YAML doesn't take a no-break space (U+00A0) for a space. Type ordinary spaces in its place."
_NOT_A_COMMENT = "A comment begins with #, and not with //."
_SAVE_AS_UTF8 = "Save it as UTF-8. UTF-16 is read too, if it begins with a byte-order mark."


@dataclass(frozen=True)
class Exported:
    """What is known of the export that a document is, or extends."""

    path: str
    method: str
    data: dict[str, Any]  # that section, before any override
    numerics: Numerics
    release: str
    digest: str | None  # of its values as they were read; None if the file has been edited
    evidence: dict[str, Any]


@dataclass(frozen=True)
class Refusal:
    """An entry of a comparison that can't run on a setting's stream."""

    label: str
    need: str  # a few words for its cell
    reason: str


@dataclass(frozen=True)
class Placement:
    """Where a study stands in its comparison's table."""

    label: str
    setting: str | None = None
    refusals: tuple[Refusal, ...] = ()  # in its setting; they have no study that could tell of them


@dataclass
class Document:
    """A file's values under their normalised keys, with where each was written, for use in messages."""

    values: dict[str, Any]
    source: str
    places: dict[FieldPath, str] = field(default_factory=dict)
    exported: Exported | None = None
    placement: Placement | None = None
    is_compared: bool = False  # it is an entry of `compare`
    of_setting: dict[str, Any] = field(default_factory=dict)  # what its setting gives, by path

    def complaint(self, path: FieldPath, problem: str) -> str:
        folded = tuple(fold_key(part) for part in path)
        known = (folded[:length] for length in range(len(folded), 0, -1) if folded[:length] in self.places)
        place = self.places.get(next(known, ()), self.source)
        return f"{place}: {'.'.join(path)}: {problem}" if path else f"{place}: {problem}"

    def was_overridden(self, path: str) -> bool:
        return self.places.get(tuple(map(fold_key, path.split("."))), "").startswith("--set ")

    def refuse(self, path: str, problem: str) -> InputError:
        return InputError(self.complaint(tuple(path.split(".")), problem))


def parse_file(path: Path) -> Document:
    try:
        with path.open("rb") as file:
            content = file.read(MAX_EXPORT_BYTES + 1)
    except OSError as error:
        raise InputError(f"can't read {path}: {error.strerror}.") from None
    if len(content) > (MAX_EXPORT_BYTES if b"\nevidence:" in content else MAX_BYTES):
        raise InputError(f"{path} is larger than 1 MiB, the limit for a study file.")
    parser = _Parser(str(path), numbered=True)
    values = parser.parse(content, ())
    if not isinstance(values, dict):
        raise InputError(f"{path} holds no fields. A study file needs at least data.source and method.name.")
    return Document(values, str(path), parser.places)


def parse_text(text: str, source: str) -> Document:
    parser = _Parser(source, numbered=False)
    return Document(parser.parse(text, ()), source, parser.places)


def parse_assignment(assignment: str) -> tuple[FieldPath, Any]:
    """The path and the value of one `--set path=value`."""
    key, equals, text = assignment.partition("=")
    place = f"--set {masked_argument(assignment)}"
    if not equals or not all(part.strip() for part in key.split(".")):
        raise InputError(f"{place}: write it as path=value, for example train.lr=0.1.")
    path = _split_key(key, ())
    return path, _Parser(place, numbered=False).parse(text, path)


def _split_key(key: str, parent: FieldPath) -> FieldPath:
    # Labels, evidence and a network's arguments are not our fields, so they keep their spelling.
    if (len(parent) == 1 and parent[0] in LABELLED) or parent[:1] == ("evidence",):
        return (key,)
    path: FieldPath = ()
    for part in (parts := key.split(".")):
        if ("model", "arguments") in itertools.pairwise(parent + path):
            return (*path, ".".join(parts[len(path) :]))
        is_label = len(parent + path) == 1 and (parent + path)[0] in LABELLED
        path += (part if is_label else fold_key(part),)
    return path


class _Parser:
    """Converts the nodes itself, since YAML's own rules read `010` as a number and `2024-01-31` as a date."""

    def __init__(self, source: str, numbered: bool) -> None:
        self.source = source
        self.numbered = numbered
        self.places: dict[FieldPath, str] = {}
        self.count = 0

    def parse(self, content: bytes | str, path: FieldPath) -> Any:
        try:
            root = compose(content, MAX_DEPTH)
        except yaml.error.MarkedYAMLError as error:
            problem = ", ".join(filter(None, [error.context, error.problem]))
            place = self._place(error.problem_mark)
            raise InputError(f"{place}: this is not valid YAML: {problem}. {_remedy(error)}") from None
        except UnicodeDecodeError as error:
            line = error.object[: error.start].count(b"\n") + 1
            raise InputError(
                f"{self.source}, line {line}: this is not {error.encoding.upper()} text. {_SAVE_AS_UTF8}"
            ) from None
        except (AssertionError, ValueError, OverflowError) as error:  # as for %YAML 1.3 or "\U99999999"
            raise InputError(f"{self.source}: this is not valid YAML: {error}.") from None
        return None if root is None else self._convert(root, path, 0)

    def _place(self, mark: Any) -> str:
        return f"{self.source}, line {mark.line + 1}" if self.numbered and mark else self.source

    def _complaint(self, node: yaml.Node, path: FieldPath, problem: str) -> str:
        return ": ".join(filter(None, [self._place(node.start_mark), ".".join(path), problem]))

    def _refuse(self, node: yaml.Node, path: FieldPath, problem: str) -> InputError:
        return InputError(self._complaint(node, path, problem))

    def _convert(self, node: yaml.Node, path: FieldPath, depth: int) -> Any:
        self.count += 1
        if self.count > MAX_VALUES or max(depth, len(path)) > MAX_DEPTH:
            limits = f"{MAX_VALUES:,} values or {MAX_DEPTH} levels"
            raise self._refuse(node, (), f"with its aliases written out, the file goes past {limits}.")
        tag = str(node.tag).rpartition(":")[2]
        if tag not in _TAGS:
            raise self._refuse(node, path, f"the tag {node.tag} is not supported; write a plain value.")
        if isinstance(node, yaml.MappingNode):
            return self._mapping(node, path, depth)
        if isinstance(node, yaml.SequenceNode):
            self._warn_of_decimal_commas(node.value, path)
            return [self._convert(item, path, depth + 1) for item in node.value]
        text = self._text(node, path)
        is_label = path == ("report", "reference") and _WORDS.get(text.lower(), text) is not None
        if getattr(node, "style", None) or tag == "str" or is_label:
            return text
        if _INTEGER.fullmatch(text):
            return int(text)
        return float(text) if _REAL.fullmatch(text) else _WORDS.get(text.lower(), text)

    def _text(self, node: yaml.Node, path: FieldPath) -> str:
        # JSON writes an emoji as a pair of escapes, which YAML leaves apart.
        try:
            return str(node.value.encode("utf-16", "surrogatepass").decode("utf-16"))
        except UnicodeDecodeError:
            raise self._refuse(
                node, path, "a \\u escape gives half a character. Complete the pair."
            ) from None

    def _mapping(self, node: yaml.MappingNode, path: FieldPath, depth: int) -> dict[str, Any]:
        values: dict[str, Any] = {}
        inherited: dict[str, Any] = {}
        for index, (key, value) in enumerate(node.value):
            if not isinstance(key, yaml.ScalarNode):
                raise self._refuse(key, path, "a key must be a plain name.")
            if _has_no_break_spacing(key, value, node):
                raise self._refuse(key, (), _RETYPE)
            if key.value.startswith("//") and not key.style:
                raise self._refuse(key, (), _NOT_A_COMMENT)
            if index and value.value == "" and _split_by_comma(node.value[index - 1][1], key):
                name, whole = node.value[index - 1]
                raise self._refuse(whole, (*path, name.value), _decimal_comma_question(whole, key))
            if key.value == "<<" and not key.style:
                for other in value.value if isinstance(value, yaml.SequenceNode) else [value]:
                    if not isinstance(other, yaml.MappingNode):
                        raise self._refuse(key, path, "<< takes a mapping.")
                    inherited = self._convert(other, path, depth + 1) | inherited
                continue
            parts = _split_key(self._text(key, path), path)
            self._insert(values, parts, self._convert(value, path + parts, depth + 1), key, path)
        return inherited | values

    def _insert(
        self, into: dict[str, Any], parts: FieldPath, value: Any, key: yaml.Node, path: FieldPath
    ) -> None:
        here = (*path, parts[0])
        folded = tuple(map(fold_key, here))
        if parts[0] in into and not (len(parts) > 1 and isinstance(into[parts[0]], dict)):
            first = self.places[folded].rpartition(", ")[2]
            problem = f"given twice (first at {first}). Did you mean to replace the first? Keep one."
            raise self._refuse(key, here, problem)
        if parts[0] not in into:
            self.places[folded] = self._place(key.start_mark)
        if len(parts) == 1:
            into[parts[0]] = value
        else:
            self._insert(into.setdefault(parts[0], {}), parts[1:], value, key, here)

    def _warn_of_decimal_commas(self, items: list[yaml.Node], path: FieldPath) -> None:
        """`[0,05]` and `[0,5, 1,5]` are read as YAML says, but their author probably meant decimals."""
        if "space" not in path or any("." in item.value for item in items):
            return
        pairs = list(itertools.pairwise(items))
        spaced = any(right.start_mark.index > left.end_mark.index + 1 for left, right in pairs)
        for whole, fraction in pairs:
            if _split_by_comma(whole, fraction) and (spaced or re.match("0[0-9]", fraction.value)):
                question = _decimal_comma_question(whole, fraction)
                problem = f"{question} If they are two, put a space after the comma."
                log.warning("%s", self._complaint(whole, path, problem))
                return


def _split_by_comma(left: yaml.Node, right: yaml.Node) -> bool:
    """Whether two values are digits with nothing but a comma between them."""
    return (
        all(isinstance(node, yaml.ScalarNode) and not node.style for node in (left, right))
        and right.start_mark.index == left.end_mark.index + 1
        and bool(_DECIMAL_COMMA.fullmatch(f"{left.value},{right.value}"))
    )


def _decimal_comma_question(whole: yaml.Node, fraction: yaml.Node) -> str:
    typed, meant = f"{whole.value},{fraction.value}", f"{whole.value}.{fraction.value}"
    return f"the comma in {typed} splits it into two values. Did you mean {meant}?"


def _has_no_break_spacing(key: yaml.ScalarNode, value: yaml.Node, mapping: yaml.MappingNode) -> bool:
    """Text pasted from a web page has these. As indentation, they would move a field out of its section."""
    indents = not mapping.flow_style and key.value.startswith(_NO_BREAK_SPACE)
    hides_value = f":{_NO_BREAK_SPACE}" in key.value and value.value == ""
    return not key.style and (indents or hides_value)


def _remedy(error: yaml.error.MarkedYAMLError) -> str:
    """What to do about a syntax error, judged from the lines at which it was found."""
    problem = error.problem or ""
    if "unprintable" in problem:
        return _SAVE_AS_UTF8 if "U+0000" in problem else "Delete it, or write \\uXXXX in double quotes."
    if "nested deeper" in problem:
        return "Remove some levels."
    if "'\\t'" in problem:
        return "Indent with spaces, and put a value that holds a tab in quotes."
    if "escape" in problem + (error.context or "") or "decimal numbers" in problem:
        return "In double quotes a backslash begins an escape, so put a Windows path in single quotes."
    if "single document" in (error.context or ""):
        return "A study file holds one study, so remove this --- line."
    for mark in filter(None, [error.problem_mark, error.context_mark]):
        lines = (mark.buffer or "").split("\n")[max(0, mark.line - 1) : mark.line + 1]
        if any(_NO_BREAK_SPACE in line for line in lines):
            return _RETYPE
        if any(line.startswith("```") for line in lines):
            return "Remove the ``` lines, which belong to Markdown."
        if any(re.search(r"(^|\s)//", line) for line in lines):
            return _NOT_A_COMMENT
    return "Check the indentation, colons and quotes."
