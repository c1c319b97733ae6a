"""A comparison's main table: a row for each method, and columns for each setting."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from lode_tune.config.stream_fields import stream_metrics
from lode_tune.report.comparison.contests import Contender
from lode_tune.report.comparison.entries import BUFFER_SIZE, TOTAL_BYTES, Entry, settings_of
from lode_tune.report.comparison.tables import notes_of, standing
from lode_tune.report.comparison.verdict import Ranking
from lode_tune.report.paper import paper_figure
from lode_tune.report.sentences import method_title
from lode_tune.report.tables.metric_cells import metric_cell
from lode_tune.report.tables.reported_metrics import (
    ACCURACY,
    COSTS,
    METRICS,
    Metric,
    final_metrics,
    other_metrics,
)
from lode_tune.report.tables.table import Cell, Mark, Table, mean_cell, number_cell
from lode_tune.results.phrases import describe_values

USUAL_COLUMNS = ("accuracy", "average_incremental_accuracy")
# The words of the field's tables, where several columns share a setting's width.
SHORT_TITLES = {"accuracy": "last acc.", "average_incremental_accuracy": "avg. acc."}
COLUMNS_NOTE = (
    "Last acc. is the test accuracy after the last task, and avg. acc. the average incremental accuracy. "
    "Marks, ranks and verdicts go by the {}."
)

Rows = dict[str, dict[str, Entry]]  # by the row's name, and then by setting


def paper_table(ranking: Ranking) -> Table:
    if ranking.settings:
        settings = {entry: str(entry.setting) for entry in ranking.entries}
        named: dict[str, list[Entry]] = {}
        for entry in ranking.entries:
            named.setdefault(entry.name, []).append(entry)
        named |= {label: [] for _, label in ranking.refusals if label not in named}
    else:
        settings = settings_of(ranking.entries)
        named = _rows(ranking, settings)
    rows = {name: {settings[entry]: entry for entry in members} for name, members in named.items()}
    titles = list(dict.fromkeys(settings.values()))
    marks: dict[Contender, Mark] = {}
    for title in titles:
        marks |= ranking.marks([entry for entry in ranking.entries if settings[entry] == title])
    if ranking.settings or ranking.columns:
        return _with_columns(ranking, rows, titles, marks)
    return _with_details(ranking, rows, titles, marks)


def _with_columns(
    ranking: Ranking, rows: Rows, settings: list[str], marks: Mapping[Contender, Mark]
) -> Table:
    columns = {
        setting: _columns(ranking, [entries[setting] for entries in rows.values() if setting in entries])
        for setting in settings
    }

    def cells(name: str, setting: str) -> list[Cell]:
        entry, metrics = rows[name].get(setting), columns[setting]
        if refusal := ranking.refusals.get((setting, name)):
            return [Cell(refusal.need), *[Cell("n/a")] * (len(metrics) - 1)]
        if entry is None or not entry.scores:
            return [Cell(entry.lack if entry else "not run")] * len(metrics)
        mark: dict[str, Mark | None] = {entry.study.objective: marks.get(entry)}
        return [replace(metric_cell(each, entry.runs, "n/a"), mark=mark.get(each.name)) for each in metrics]

    ranks = {row.name: row.mean_rank for row in ranking.rows if ranking.suite}
    lines = [
        [
            Cell(name),
            *(cell for setting in settings for cell in cells(name, setting)),
            *([number_cell(ranks[name]) if name in ranks else Cell("n/a")] if ranks else []),
        ]
        for name in rows
    ]
    titles = [SHORT_TITLES.get(metric.name, metric.title) for each in columns.values() for metric in each]
    groups = [(setting, len(metrics)) for setting, metrics in columns.items()]
    return Table.of(
        ["method", *titles, *["mean rank"] * bool(ranks)],
        lines,
        [*notes_of(ranking), COLUMNS_NOTE.format(ranking.score_title)],
        groups=[("", 1), *groups, *[("", 1)] * bool(ranks)],
    )


def _columns(ranking: Ranking, entries: list[Entry]) -> list[Metric]:
    """For one setting's entries. By default, it also shows what the papers on its stream report."""
    objectives = [entry.study.objective for entry in entries if entry.study.objective not in USUAL_COLUMNS]
    of_stream = [
        name
        for entry in entries
        for name in stream_metrics(entry.config.data)
        if any(name in final_metrics(run) for run in entry.runs)
    ]
    by_name = {metric.name: metric for metric in METRICS}
    names = ranking.columns or dict.fromkeys([*objectives, *USUAL_COLUMNS, *of_stream])
    return [by_name[name] for name in names]


def _with_details(
    ranking: Ranking, rows: Rows, settings: list[str], marks: Mapping[Contender, Mark]
) -> Table:
    """As in the LODE paper's table 1. A single setting leaves room for the other metrics."""
    lines, details = [], {}
    for name, entries in rows.items():
        cells = {title: mean_cell(each.scores, each.lack, marks.get(each)) for title, each in entries.items()}
        details = _details(ranking, entries[settings[0]]) if len(settings) == 1 else {}
        if len(rows) < len(ranking.entries):
            details = {"studies": Cell(", ".join(entry.label for entry in entries.values()))}
        lines.append([Cell(name), *(cells.get(title, Cell("")) for title in settings), *details.values()])
    notes = notes_of(ranking)
    if len(settings) > 1:
        notes.append("The columns differ in their data, tasks, replay buffer size, metric or release.")
    several_metrics = len({entry.study.objective for entry in ranking.entries}) > 1
    titles = [title if several_metrics else f"{ranking.score_title} on {title}" for title in settings]
    in_print = {"paper", "task-aware accuracy", "forgetting", "trials", ACCURACY.title}
    return Table.of(
        ["method", *titles, *details], lines, notes, details.keys() - in_print
    ).without_empty_columns()


def _details(ranking: Ranking, entry: Entry) -> dict[str, Cell]:
    study = entry.study
    winner = describe_values(study.best.values) if study.best and entry.scores else ""
    return {
        "paper": Cell(
            (study.objective == "accuracy" and paper_figure(entry.config, entry.study.manifest.pretrained))
            or ""
        ),
        "winner": Cell("one for each seed" if winner and study.is_repeated else winner),
        **{metric.title: metric_cell(metric, entry.runs) for metric in other_metrics(study.objective)},
        "trials": number_cell(len(study.trials), "d"),
        "verdict": Cell(standing(ranking, entry)),
        **{cost.title: metric_cell(cost, entry.runs) for cost in COSTS},
    }


def _rows(ranking: Ranking, settings: Mapping[Entry, str]) -> dict[str, list[Entry]]:
    """Studies share a row only if they have no labels, and differ in nothing but their setting."""
    by_method: dict[str, list[Entry]] = {}
    for entry in ranking.entries:
        by_method.setdefault(method_title(entry.config), []).append(entry)
    can_merge = all(
        len({settings[entry] for entry in members}) == len(members)
        and all(_apart_from_setting(entry) == _apart_from_setting(members[0]) for entry in members)
        for members in by_method.values()
    )
    if can_merge and not ranking.labelled and len(by_method) < len(ranking.entries):
        return by_method
    return {entry.label: [entry] for entry in ranking.entries}


def _apart_from_setting(entry: Entry) -> dict[str, Any]:
    config = entry.study.manifest.config
    fields = config.meaning() | config.model_dump(include={"search"})
    fields["data"] = config.data.model_dump(exclude={"source", "root", "tasks"})
    if "method.name" not in config.references():
        for path in (BUFFER_SIZE, TOTAL_BYTES):
            fields["method"].pop(path.removeprefix("method."), None)
    return fields | {"code": entry.study.manifest.code, "seeds": entry.pairing["replay seeds"]}
