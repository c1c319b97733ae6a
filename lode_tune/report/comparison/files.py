"""A comparison's page, and the table files beside it."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path

from lode_tune.config.cells import labels_or_none
from lode_tune.report.charts.costs import cost_charts
from lode_tune.report.charts.drawing import Chart
from lode_tune.report.charts.learning import (
    accuracy_by_seed,
    accuracy_by_task,
    anytime,
    first_task,
    pooled_by_task,
)
from lode_tune.report.charts.tuning_effort import tuning_effort
from lode_tune.report.comparison import tables
from lode_tune.report.comparison.frames import pairs_frame, seeds_frame
from lode_tune.report.comparison.paper_table import paper_table
from lode_tune.report.comparison.verdict import Ranking
from lode_tune.report.frames import to_csv
from lode_tune.report.pages.cards import Card, link, links_upwards
from lode_tune.report.pages.overwriting import refuse_to_overwrite, write_table
from lode_tune.report.pages.rendering import Live, write_page
from lode_tune.report.sentences import data_title

ENDINGS = (".csv", ".md", ".tex", "-seeds.csv", "-pairs.csv")
REMEDY = "Move it, or give the comparison another name."


def comparison_file(workspace: Path, names: Mapping[str | None, str]) -> Path:
    """The page of a study file with `compare`, whose studies are named NAME-LABEL or NAME-SETTING-LABEL."""
    label, name = next(iter(names.items()))
    return workspace / f"{name.removesuffix(f'-{label}')}.html"


def comparison_files(page: Path) -> list[Path]:
    return [page, *(page.with_name(page.stem + ending) for ending in ENDINGS)]


def remove_tables(page: Path) -> None:
    for table in comparison_files(page)[1:]:
        table.unlink(missing_ok=True)


def write_comparison(ranking: Ranking, page: Path, left_out: Sequence[Path] = ()) -> list[Path]:
    texts = paper_table(ranking).by_suffix()
    texts["-seeds.csv"] = to_csv(seeds_frame(ranking))
    texts["-pairs.csv"] = to_csv(pairs_frame(ranking))
    refuse_to_overwrite(comparison_files(page), REMEDY)
    write_comparison_page(ranking, page, left_out=left_out)
    for ending in ENDINGS:
        write_table(page.with_name(page.stem + ending), texts[ending], REMEDY)
    return comparison_files(page)


def write_comparison_page(
    ranking: Ranking,
    page: Path,
    live: Live | None = None,
    progress: Mapping[str, str] | None = None,
    left_out: Sequence[Path] = (),
) -> None:
    """`progress` describes the running entries, by label. `left_out` are the reports of outdated entries."""
    reports = {entry: entry.study.folder.report_file for entry in ranking.entries}
    links = {entry: link(page, report) for entry, report in reports.items() if report.exists()}
    states = {entry.study.state for entry in ranking.entries}
    if ranking.unstarted:
        states.add("interrupted" if len(ranking.unstarted) > len(left_out) else "incomplete")
    card = Card(
        kind="comparison",
        title=page.stem,
        state=next(
            state
            for state in ("running", "interrupted", "failed", "incomplete", "finished")
            if state in states or live
        ),
        setting="; ".join(dict.fromkeys(data_title(entry.config) for entry in ranking.entries)),
        answer=ranking.sentences()[0] if ranking.suite else ranking.sentence(),
        warnings=sum(len(entry.warnings) for entry in ranking.entries),
        members=list(links.values()),
        left_out=[link(page, report) for report in left_out],
    )
    charts = _charts(ranking)
    write_page(
        "comparison.html.j2",
        page,
        card,
        links_upwards(page, ranking.entries[0].study.folder.path.parent),
        live,
        has_charts=bool(charts),
        ranking=ranking,
        standings=tables.ranking_table(ranking, links, progress),
        suite=tables.suite_table(ranking),
        paper_table=paper_table(ranking),
        marks_note=tables.marks_note(ranking),
        by_seed=tables.by_seed_table(ranking),
        costs=tables.costs_table(ranking),
        pairs=tables.pairs_table(ranking),
        charts=charts,
    )


def _charts(ranking: Ranking) -> dict[str | None, list[Chart]]:
    """By setting, for those that have a result."""
    charts: dict[str | None, list[Chart]] = {}
    for number, setting in enumerate(labels_or_none(ranking.settings), 1):
        entries = [entry for group in ranking.groups for entry in group if entry.setting == setting]
        if runs := {entry.name: entry.runs for entry in entries}:
            found = [
                accuracy_by_seed(runs, ranking.score_title),
                accuracy_by_task(runs, "test"),
                *pooled_by_task(runs, "test"),
                *anytime(runs, "test"),
                *first_task(runs),
                *tuning_effort({entry.name: entry.study for entry in entries}, ranking.score_title),
                *cost_charts(runs, ranking.score_title),
            ]
            ending = "" if setting is None else f"-{number}"
            charts[setting] = [replace(chart, id=chart.id + ending) for chart in found]
    return charts
