"""Turns the rows of a list or of a parquet file into splits, classes, domains and groups."""

import logging
import re
from collections.abc import Collection, Iterable, Sequence
from functools import lru_cache
from pathlib import Path
from typing import Any, NamedTuple

from lode_tune.config.data_fields import DataConfig
from lode_tune.data.class_names import abridged, composed, domains_in_use, natural_order
from lode_tune.data.readers.folder_names import SplitName, names_a_test_split, split_name
from lode_tune.data.readers.listing import Listing
from lode_tune.errors import InputError

log = logging.getLogger(__name__)

# What a column may be called, without its case, spaces and punctuation. A role's own name comes first.
COLUMNS = {
    "label": ("label", "labels", "finelabel", "class", "classname", "classid", "category", "target", "y"),
    "split": ("split", "set", "subset", "partition"),
    "domain": ("domain",),
    "group": ("group", "groupid"),
}
# How R, pandas, spreadsheets and databases write an empty cell.
_MISSING = {"NA", "NaN", "nan", "N/A", "#N/A", "NULL", "<NA>"}
_WHOLE_NUMBER = re.compile(r"(-?[0-9]{1,18})(\.0*)?")
_WITH_EXPONENT = re.compile(r"-?[0-9]\.[0-9]+[eE]\+0[0-9]")  # as numpy.savetxt writes


class Record(NamedTuple):
    """One example as its file gives it. A cell that is empty, or has no column, is ''."""

    file: Path
    unit: str  # line, row or entry
    number: int
    item: Any  # an image's path, or a row's position among all rows
    label: str
    split: str = ""
    domain: str = ""
    group: str = ""

    @property
    def place(self) -> str:
        return f"{self.file}, {self.unit} {self.number}"


@lru_cache(maxsize=1 << 16)  # so that a million rows share their few labels
def cell(text: str) -> str:
    """A label, a split, a domain or a group. A column of whole numbers may have been saved as floats."""
    text = composed(text.strip())
    text = str(float(text)) if _WITH_EXPONENT.fullmatch(text) else text
    number = _WHOLE_NUMBER.fullmatch(text)
    return number[1] if number else "" if text in _MISSING else text


def folded(name: str) -> str:
    return re.sub(r"[\W_]", "", name.casefold())


def columns_by_role(names: Sequence[str], roles: dict[str, tuple[str, ...]], place: str) -> dict[str, int]:
    found = {}
    for role, spellings in roles.items():
        matching = [index for index, name in enumerate(names) if folded(name) in spellings]
        best = [index for index in matching if folded(names[index]) == role] or matching
        if len(best) > 1:
            raise InputError(
                f"{place}: the columns '{names[best[0]]}' and '{names[best[1]]}' could each be the {role}. "
                f"Name only the right one '{role}'."
            )
        if best:
            found[role] = best[0]
    return found


def warn_of_unused_columns(file: Path, names: Sequence[str], used: Collection[int]) -> None:
    if unused := [name.strip() for index, name in enumerate(names) if index not in used and name.strip()]:
        log.warning(
            "%s: not using the column(s) %s. To keep a video's or a patient's images on one side of each "
            "split, name that column 'group'.", file, abridged(unused),
        )  # fmt: skip


def listing_of(
    source: Path, records: list[Record], config: DataConfig, order: Sequence[str] = ()
) -> Listing[Any]:
    """Each class keeps the order of its records. `order` is that of the classes, if the source has one."""
    train, test = _splits(source, records)
    domain_of: dict[Any, str] = {}
    if config.scenario == "domain":
        train, test, domain_of = _in_domains(train, test, config)
    elif any(record.domain for record in train):
        log.info("%s: the domains are merged, because data.scenario is not domain.", source)
    if unlabelled := next((record for record in (*train, *test) if not record.label), None):
        raise InputError(f"{unlabelled.place}: it has no label. Give it one, or remove it.")
    if not order:  # a source that declares its classes means each of them
        _refuse_two_spellings("label", (*train, *test))
    _refuse_two_spellings("group", (*train, *test))
    trained = {record.group for record in train}
    if shared := [record for record in test if record.group and record.group in trained]:
        log.warning(
            "%s: the group '%s' is in the training split too, as are the groups of %s test examples in all, "
            "so test accuracy may be too high.", shared[0].place, shared[0].group, f"{len(shared):,}",
        )  # fmt: skip
    items = _by_class(train)
    known = dict.fromkeys(name for name in order if name in items)
    classes = (*known, *natural_order(items.keys() - known.keys()))
    group_of = {record.item: record.group for record in (*train, *test) if record.group}
    return Listing(classes, items, _by_class(test) or None, domain_of, group_of)


def split_meaning(text: str) -> SplitName | None:
    meaning = split_name(text)
    return None if meaning is None or meaning.rest else meaning


def _splits(source: Path, records: list[Record]) -> tuple[list[Record], list[Record]]:
    """As among folders, `test` is preferred to `val`, unless it has no labels."""
    if not records:
        raise InputError(f"{source} names no examples.")
    firsts = _firsts("split", records)
    if firsts.keys() == {""}:
        return records, []
    ranks = {}
    for name, record in firsts.items():
        if (meaning := split_meaning(name)) is None:
            raise InputError(f"{record.place}: its split is '{name}'. Write train, test or val.")
        ranks[name] = meaning.preference
    by_rank: dict[int, list[Record]] = {}
    for record in records:
        by_rank.setdefault(ranks[record.split], []).append(record)
    if not (train := by_rank.pop(0, [])):
        raise InputError(f"{source} has no training split, only {abridged(list(firsts))}.")
    best = min(by_rank, key=lambda rank: (not any(each.label for each in by_rank[rank]), rank), default=None)
    if unused := [name for name, rank in ranks.items() if rank not in (0, best)]:
        log.info("%s: not using the split %s.", source, abridged(unused))
    if best is None:
        return train, []
    log.info("%s: the split '%s' is the test split.", source, by_rank[best][0].split)
    return train, by_rank[best]


def _in_domains(
    train: list[Record], test: list[Record], config: DataConfig
) -> tuple[list[Record], list[Record], dict[Any, str]]:
    """A test split that has none of the training domains is the test set of them all."""
    firsts, tested = _firsts("domain", train), _firsts("domain", test)
    for name, record in firsts.items():
        if not name:
            raise InputError(f"{record.place}: it has no domain, which data.scenario: domain needs.")
        if names_a_test_split(name):
            raise InputError(f"{record.place}: the domain '{name}' would be trained on. Make it the split.")
    _refuse_two_spellings("domain", (*train, *test))
    used = set(domains_in_use(firsts, config))
    train = [record for record in train if record.domain in used]
    if tested.keys().isdisjoint(firsts):
        return train, test, {record.item: record.domain for record in train}
    if strange := next((record for name, record in tested.items() if name not in firsts), None):
        raise InputError(f"{strange.place}: no training example has the domain '{strange.domain}'.")
    if not (test := [record for record in test if record.domain in used]):
        raise InputError("data.domains: the test split has no example of these domains.")
    return train, test, {record.item: record.domain for record in (*train, *test)}


def _refuse_two_spellings(column: str, records: Iterable[Record]) -> None:
    """`Cat` beside `cat`, or `07` beside `7`, is likelier a slip than two things. `A` and `a` are letters."""
    seen: dict[object, tuple[str, Record]] = {}
    for name, record in _firsts(column, records).items():
        key = int(name) if _WHOLE_NUMBER.fullmatch(name) else name.casefold() if len(name) > 1 else name
        other, first = seen.setdefault(key, (name, record))
        if other != name:
            raise InputError(
                f"{record.place}: the {column} '{name}' is spelled '{other}' in {first.place}. Spell them "
                "alike or, if they differ, rename one."
            )


def _firsts(column: str, records: Iterable[Record]) -> dict[str, Record]:
    """Each value in a column, with the first record that has it."""
    firsts: dict[str, Record] = {}
    for record in records:
        firsts.setdefault(getattr(record, column), record)
    return firsts


def _by_class(records: list[Record]) -> dict[str, list[Any]]:
    items: dict[str, list[Any]] = {}
    for record in records:
        items.setdefault(record.label, []).append(record.item)
    return items
