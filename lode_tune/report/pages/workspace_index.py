"""The page that lists a workspace's comparisons and studies."""

from pathlib import Path

from lode_tune.errors import InputError
from lode_tune.report.pages.cards import INDEX, Card, comparisons_in, has_index, link, read_card
from lode_tune.report.pages.rendering import write_page
from lode_tune.report.sentences import data_title, method_title
from lode_tune.results.folder import StudyFolder


def can_have_index(workspace: Path) -> bool:
    """An index.html that is not our index is left alone."""
    return has_index(workspace) or not (workspace / INDEX).exists()


def write_index(workspace: Path) -> Path:
    """It reads only the pages' cards, and opens no database."""
    page = workspace / INDEX
    folders = (StudyFolder(path) for path in sorted(workspace.glob("*/")))
    comparisons = [(card, link(page, path)) for path, card in comparisons_in(workspace).items()]
    left_out = {address for card, _ in comparisons for address in card.left_out}
    studies = []
    for folder in folders:
        if card := _card_of(folder):
            address = link(page, folder.report_file)
            shown = _out_of_date(card) if address in left_out else card
            studies.append((shown, address if folder.report_file.exists() else None))
    deadlines = [card.stale_ms for card, _ in [*studies, *comparisons] if card.stale_ms]
    card = Card(kind="index", title=f"Studies in {workspace.name}", stale_ms=max(deadlines, default=None))
    return write_page("index.html.j2", page, card, studies=studies, comparisons=comparisons)


def _out_of_date(card: Card) -> Card:
    answer = "Its code has been edited since it ran, so its comparison leaves it out."
    return Card(kind="study", title=card.title, state="outdated", setting=card.setting, answer=answer)


def _card_of(folder: StudyFolder) -> Card | None:
    card = read_card(folder.report_file)
    if card and card.kind == "study":
        return card
    try:
        manifest = folder.read_manifest()
    except (InputError, OSError):
        return None
    setting = f"{method_title(manifest.config)} on {data_title(manifest.config)}"
    return Card(kind="study", title=manifest.config.name, state=manifest.outcome, setting=setting)
