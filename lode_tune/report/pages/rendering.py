"""Fills the templates in dashboards/. A page is one HTML file that works offline."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime
from functools import cache
from pathlib import Path
from typing import Any

import jinja2

from lode_tune._version import __version__
from lode_tune.files import bundled, write_atomically
from lode_tune.report.pages.cards import Card, link
from lode_tune.report.tables.reported_metrics import METRICS
from lode_tune.results.phrases import duration
from lode_tune.results.progress import StudyProgress

STAGES = {"search": "Searching", "confirm": "Confirming the finalists", "replay": "Scoring on the test set"}


@dataclass(frozen=True)
class Live:
    """Says that a running command will write this page again."""

    stale_ms: int  # the time by which it will have done so
    progress: str
    plotly_file: Path | None = None  # loaded from here, so that each rewrite is small


def describe_progress(progress: StudyProgress) -> str:
    counted = "trials" if progress.stage == "search" else "runs"
    return f"{STAGES[progress.stage]}: {progress.done} of {progress.total} {counted} done."


def describe_time_left(progress: StudyProgress) -> str:
    seconds = progress.seconds_left
    return "The time left is not known yet." if seconds is None else f"About {duration(seconds)} left."


@cache
def plotly_script() -> str:
    from plotly.offline import get_plotlyjs

    return str(get_plotlyjs())


@cache
def _templates() -> jinja2.Environment:
    loader = jinja2.FileSystemLoader(bundled("dashboards"))
    return jinja2.Environment(
        loader=loader, autoescape=True, undefined=jinja2.StrictUndefined, trim_blocks=True, auto_reload=False
    )


def write_page(
    template: str,
    path: Path,
    card: Card,
    links: Sequence[tuple[str, str]] = (),
    live: Live | None = None,
    has_charts: bool = False,
    **values: Any,
) -> Path:
    if live:
        card = card.model_copy(update={"progress": live.progress, "stale_ms": live.stale_ms})
    plotly_file = live.plotly_file if live and has_charts else None
    text = (
        _templates()
        .get_template(template)
        .render(
            card=card,
            links=links,
            home="/".join(path.parts[-2:] if card.kind == "study" else path.parts[-1:]),
            plotly_link=plotly_file and link(path, plotly_file),
            plotly=plotly_script() if has_charts and not plotly_file else "",
            metrics=METRICS,
            written=datetime.now().astimezone().strftime("%Y-%m-%d %H:%M:%S %Z"),
            version=__version__,
            **values,
        )
    )
    path.parent.mkdir(parents=True, exist_ok=True)
    write_atomically(path, text)
    return path
