"""Turns YAML 1.2, and so JSON, into ruamel.yaml's nodes, which know their lines."""

import codecs
import re
from typing import Any

from ruamel import yaml

UNTAGGED = "untagged"

# ruamel.yaml would refuse most of these without a line, and take U+0085, U+2028 and U+2029 for line breaks.
_UNPRINTABLE = re.compile(r"[\x00-\x08\x0b\x0c\x0e-\x1f\x7f-\x9f\u2028\u2029\ud800-\udfff\ufffe\uffff]")
# Tabs that follow something on their line, or that come before a comment, a bracket or nothing.
_SEPARATING_TABS = re.compile(r"(?m)(?<=[^ \t\r\n])[ \t]+|^[ \t]+(?=[\r#{\[]|$)")


class _Resolver(yaml.resolver.VersionedResolver):
    def resolve(self, kind: Any, value: Any, implicit: Any) -> Any:
        return yaml.tag.Tag(suffix=UNTAGGED)  # a guessed tag could not be told from an explicit !!str


def compose(content: bytes | str, max_depth: int) -> yaml.Node | None:
    if isinstance(content, bytes):
        is_utf16 = content.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))
        content = content.decode("utf-16" if is_utf16 else "utf-8-sig")
    if found := _UNPRINTABLE.search(content):
        mark = yaml.error.FileMark("", found.start(), content.count("\n", 0, found.start()), 0)
        problem = f"found the unprintable character U+{ord(found[0]):04X}"
        raise yaml.error.MarkedYAMLError(problem=problem, problem_mark=mark)
    # YAML lets a tab separate, but ruamel.yaml doesn't. So those outside the values become spaces.
    spaced = _SEPARATING_TABS.sub(lambda blanks: " " * len(blanks[0]), content)
    characters, depth = list(spaced), 0
    for event in _reader().parse(spaced):
        if isinstance(event, yaml.ScalarEvent):
            span = slice(event.start_mark.index, event.end_mark.index)
            characters[span] = content[span]
        depth += isinstance(event, yaml.CollectionStartEvent) - isinstance(event, yaml.CollectionEndEvent)
        if depth > max_depth:
            problem = f"nested deeper than {max_depth} levels"
            raise yaml.error.MarkedYAMLError(problem=problem, problem_mark=event.start_mark)
    root: yaml.Node | None = _reader().compose("".join(characters))
    return root


def _reader() -> yaml.YAML:
    reader = yaml.YAML(typ="base", pure=True)
    reader.Resolver = _Resolver
    return reader
