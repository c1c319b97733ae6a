"""Each page begins with a short card about itself, so that pages can link to and list one another cheaply."""

import html
import os
import re
from contextlib import suppress
from pathlib import Path
from typing import Literal
from urllib.parse import quote

from pydantic import BaseModel, ValidationError

INDEX = "index.html"
_CARD = re.compile(r'<meta name="lode-tune" content="([^"]*)">')


class Card(BaseModel):
    kind: Literal["study", "comparison", "index"]
    title: str
    state: str = ""
    setting: str = ""
    accuracy: str = ""
    metric: str = ""  # what that figure is, if it isn't the final accuracy
    answer: str = ""
    warnings: int = 0
    progress: str = ""
    stale_ms: int | None = None  # a running command will have rewritten the page by then
    members: list[str] = []  # a comparison's links to its studies' reports
    left_out: list[str] = []  # and to those whose code has been edited since they ran


def read_card(page: Path) -> Card | None:
    """None for a missing file, for someone else's, and for a page from before there were cards."""
    with suppress(ValidationError):
        if found := _CARD.search(_head(page)):
            return Card.model_validate_json(html.unescape(found[1]))
    return None


def is_page(page: Path) -> bool:
    """Whether it is one of ours, from any release."""
    head = _head(page)
    return head.startswith("<!doctype html>") and " · lode-tune</title>" in head


def has_content(page: Path) -> bool:
    """Whether it is one of our pages, and more than a placeholder."""
    card = read_card(page)
    return bool(card.setting) if card else is_page(page)


def _head(page: Path) -> str:
    with suppress(OSError), page.open(encoding="utf-8", errors="replace") as file:
        return "".join(file.readline(2**20) for _ in range(10))
    return ""


def is_finished(page: Path) -> bool:
    card = read_card(page)
    return card is not None and card.state == "finished"


def comparisons_in(workspace: Path) -> dict[Path, Card]:
    cards = {page: read_card(page) for page in sorted(workspace.glob("*.html"))}
    return {page: card for page, card in cards.items() if card and card.kind == "comparison"}


def is_left_out(report: Path, workspace: Path) -> bool:
    """Whether the study's comparison has found its code edited."""
    return any(link(page, report) in card.left_out for page, card in comparisons_in(workspace).items())


def has_index(workspace: Path) -> bool:
    card = read_card(workspace / INDEX)
    return card is not None and card.kind == "index"


def link(page: Path, target: Path) -> str:
    return quote(Path(os.path.relpath(target, page.parent)).as_posix())


def links_upwards(page: Path, workspace: Path) -> list[tuple[str, str]]:
    """The text and address of the index, and of each comparison that holds this page."""
    links = [("All studies", link(page, workspace / INDEX))] if has_index(workspace) else []
    return links + [
        (f"Comparison {card.title}", link(page, comparison))
        for comparison, card in comparisons_in(workspace).items()
        if link(comparison, page) in card.members
    ]
