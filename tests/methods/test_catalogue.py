"""The table of methods, in the manual and in `lode-tune list`, says what the code does."""

import json
import re
from pathlib import Path

import pytest

from lode_tune.methods import METHODS, ON_ANY_NETWORK
from lode_tune.methods.catalogue import HEADER, catalogue
from lode_tune.methods.common.buffers import Memory
from lode_tune.models.network import AveragedNetwork, Teacher
from tests.methods.test_entries import DOCS, page_of
from tests.support import small_learner

TRACES = Path(__file__).with_name("traces")


def evidence(name):
    """Whose code made the method's trace."""
    file = next(TRACES.rglob(f"{name}.json"), None)
    if file is None:
        return "**none**"
    if file.parent == TRACES:
        return "LODE's authors"
    source = str(json.loads(file.read_text())["source"])
    return next((library for library in ("PyCIL", "mammoth") if library in source), "its authors")


def table():
    rows = [(*HEADER, "trace"), ["---"] * (len(HEADER) + 1)]
    for name, *traits in catalogue():
        rows.append((f"[`{name}`]({page_of(name)}#{name})", *traits, evidence(name)))
    return "\n".join(f"| {' | '.join(row)} |" for row in rows)


def test_every_method_has_one_row():
    assert sorted(row.name for row in catalogue()) == sorted(METHODS)


def test_the_manuals_table_is_the_codes():
    assert (
        re.search(r"^\| method \|.*?(?=\n\n)", (DOCS / "methods.md").read_text("utf-8"), re.M | re.S)[0]
        == table()
    )


def test_list_prints_every_row(cli):
    printed = {" ".join(line.split()) for line in cli("list")[1].splitlines()}
    assert {" ".join(row) for row in [HEADER, *catalogue()]} <= printed


@pytest.mark.parametrize(
    "row", [row for row in catalogue() if row.name in ON_ANY_NETWORK], ids=lambda row: row.name
)
def test_a_method_holds_the_examples_and_networks_that_its_row_names(row):
    modules = list(small_learner(row.name).method.modules())
    for word, kind in (("examples", Memory), ("teacher", Teacher), ("average", AveragedNetwork)):
        assert (word in row.stores) == any(isinstance(module, kind) for module in modules), word
