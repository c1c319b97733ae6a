"""Valid YAML and JSON come back as they were written."""

import json
import random

import pytest

from lode_tune import InputError
from lode_tune.config.evidence import to_yaml
from lode_tune.config.parsing import parse_file

PIECES = [
    *" \t\n\r\xa0:,#-?&*!|>'\"%@`{}[]\\/~aé🙂\ufeff",
    *(": ", ":\xa0", " #", "0,5", "1e3", "07", "null", "true", "yes", "---", "<<"),
]
BLANKS = ["", " ", "\t"]
UNPRINTABLE = "\0\x7f\x85\x9f\u2028\u2029\uffff"


@pytest.fixture
def parsed(tmp_path):
    def values(text):
        (tmp_path / "s.yaml").write_bytes(text.encode())
        return parse_file(tmp_path / "s.yaml").values

    return values


def random_value(draw, pieces, depth=0):
    kind = draw.choice(["text", "text", "number", "word", *["list", "mapping"] * (depth < 3)])
    if kind == "text":
        return "".join(draw.choices(pieces, k=draw.randrange(6)))
    if kind == "number":
        return draw.choice([draw.randrange(-5, 100), draw.random() * 10 ** draw.randrange(-20, 20)])
    if kind == "word":
        return draw.choice([True, False, None])
    items = [random_value(draw, pieces, depth + 1) for _ in range(draw.randrange(5))]
    return items if kind == "list" else dict(zip("abcd", items, strict=False))


def test_any_json_is_read_as_the_json_library_reads_it(parsed):
    draw = random.Random(0)
    for _ in range(300):
        escaped = draw.random() < 0.5
        values = {key: random_value(draw, [*PIECES, *UNPRINTABLE * escaped]) for key in "ab"}
        before, after, outside = (draw.choice(["", " ", "\t", "\n", "\r\n\t"]) for _ in range(3))
        text = json.dumps(
            values,
            indent=draw.choice([None, 0, 2, "\t"]),
            separators=(f"{before},{after}", f"{draw.choice(BLANKS)}:{after}"),
            ensure_ascii=escaped,
        )
        assert parsed(outside + text + outside) == values, text


def test_any_yaml_that_an_export_could_hold_is_read_back(parsed):
    draw = random.Random(0)
    for _ in range(300):
        values = {key: random_value(draw, [*PIECES, *UNPRINTABLE]) for key in "ab"}
        assert parsed(to_yaml(values)) == values, to_yaml(values)


@pytest.mark.parametrize(
    ("text", "value"),
    [
        ("a: {b: postgresql://host/db?sslmode=require}", {"b": "postgresql://host/db?sslmode=require"}),
        ("a: genre:\xa0chat", "genre:\xa0chat"),
        ("a:\t'x,\ty'\t# b\t\n\t\n", "x,\ty"),
        ("a: [no, 010, 2024-01-31, 1_000, .5e3]", ["no", "010", "2024-01-31", "1_000", 500]),
        ("a: |\n  x:\ty\n  \xa0z\n", "x:\ty\n\xa0z\n"),
        ("a: [!!str 1.10, !!float 1e-3]", ["1.10", 0.001]),
        ("%YAML 1.2\n---\na: 1\n...\n", 1),
        ("b: &b {c: 1, d: 2}\na: {<<: *b, d: 3}", {"c": 1, "d": 3}),
    ],
)
def test_less_usual_yaml_keeps_its_meaning(parsed, text, value):
    assert parsed(text)["a"] == value


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        *((f'{{"a":\n"x {each} y"}}', rf"line 2: .*U\+{ord(each):04X}") for each in UNPRINTABLE),
        ("b: 1\na: x,\ty", "line 2: .*holds a tab in quotes"),
        ('{"a"\n: 1}', "line 2: .*colons"),
        ("%YAML 1.3\n---\na: 1", "not valid YAML: version"),
        ('a: "\\U99999999"', "not valid YAML"),
        ("a: " + "[" * 5000, "line 1: .*nested deeper than 32"),
    ],
    ids=lambda value: repr(value)[:20],
)
def test_what_cannot_be_read_as_written_is_refused(parsed, text, cause):
    with pytest.raises(InputError, match=cause):
        parsed(text)
