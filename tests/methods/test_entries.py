"""The manual has an entry for each method, and the entry agrees with the code."""

import re
from pathlib import Path

import pytest
import yaml

from lode_tune.methods import METHODS, find_method

DOCS = Path(__file__).parents[2] / "docs"
PAGES = {page.name: page.read_text("utf-8") for page in sorted(DOCS.glob("*methods.md"))}
PAGE = "".join(text + "\n## " for text in PAGES.values())
ENTRIES = dict(re.findall(r"^### `(\w+)`\n(.*?)(?=^##)", PAGE, re.MULTILINE | re.DOTALL))
BOUNDS = ("finetune", "joint")


def page_of(method):
    (name,) = (name for name, text in PAGES.items() if f"### `{method}`" in text)
    return name


def family_introduction(method):
    section = next(each for each in PAGE.split("\n## ") if f"### `{method}`" in each)
    return section.partition("###")[0]


@pytest.mark.parametrize("method", METHODS)
def test_an_entry_gives_every_field_with_its_default(method):
    shared = re.findall(r"`(\w+)` \(([\d.]+|auto)\)", family_introduction(method))
    own = re.findall(r"^\| `(\w+)` \| (\S+) \|", ENTRIES[method], re.MULTILINE)
    documented = {field: yaml.safe_load(value) for field, value in [*shared, *own]}
    defaults = find_method(method)[1].Settings().model_dump()
    if "memory_size" in defaults:  # these two are described once, for all such methods
        assert all(
            f"`{field}`" in PAGE and field in defaults for field in ("memory_per_class", "memory_policy")
        )
        del defaults["memory_per_class"], defaults["memory_policy"]
    assert "`total_bytes`" in PAGE and defaults.pop("total_bytes") is None
    assert documented == defaults


@pytest.mark.parametrize("method", [name for name in METHODS if name not in BOUNDS])
def test_an_entry_and_the_docstring_name_the_same_paper(method):
    entry, docstring = (" ".join(text.split()) for text in (ENTRIES[method], find_method(method)[1].__doc__))
    assert re.search(r'\w+ (?:et al\.|and \w+), ".+?", .*?20\d\d', entry)[0] in docstring
