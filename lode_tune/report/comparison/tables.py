"""The tables and frames of a comparison."""

from collections.abc import Mapping
from typing import Any

import pandas as pd

from lode_tune.report.comparison.entries import BUFFER_SIZE, Entry, settings_of
from lode_tune.report.comparison.verdict import Pair, Ranking
from lode_tune.report.frames import training_seconds
from lode_tune.report.paper import paper_figure
from lode_tune.report.sentences import method_title
from lode_tune.report.tables.reported_metrics import (
    LONG_TITLES,
    METRICS,
    final_metrics,
    other_metric_texts,
)
from lode_tune.report.tables.table import Cell, Mark, Table, number_cell
from lode_tune.results.phrases import (
    counted,
    describe_interval,
    describe_power,
    describe_values,
    duration,
)

BUDGET = ("trials", "training")
MARKS_NOTE = "In LaTeX, the highest mean is bold, and those that can't be told from it are underlined."
PAIR_COLUMNS = ["a", "b", "difference", "low", "high", "p", "p_adjusted", "verdict", "p_images"]


def ranking_table(
    ranking: Ranking, links: Mapping[Entry, str] | None = None, progress: Mapping[str, str] | None = None
) -> Table:
    """One row for each entry, best first, with its distance from the best of its group."""
    marks, rows = ranking.marks(), []
    for group in [*ranking.groups, *([entry] for entry in ranking.unscored)]:
        for entry in group:
            pair, trials = ranking.pairs.get((group[0], entry)), entry.study.trials
            unscored = sum(run.state in ("pruned", "failed") for run in trials)
            runs = entry.study.runs.values()
            rows.append(
                [
                    Cell(entry.label, link=(links or {}).get(entry), warnings=entry.warnings),
                    Cell(entry.accuracy, mark=marks.get(entry), detail=(progress or {}).get(entry.label, "")),
                    number_cell(pair.test.difference if pair else None, "+.2f"),
                    _interval_cell(ranking, pair),
                    Cell(_standing(ranking, entry), detail=_power(ranking, pair) if pair else ""),
                    Cell(str(len(trials)), detail=f"{unscored} pruned or failed" if unscored else ""),
                    Cell(
                        duration(sum(map(training_seconds, runs))),
                        detail=counted(sum(run.steps_run for run in runs), "step"),
                    ),
                ]
            )
    header = ["method", f"test {ranking.score_title}", "best − this", "95% interval", "verdict", *BUDGET]
    notes = [*_notes(ranking), *([MARKS_NOTE] if marks else [])]
    return Table.of(header, rows, notes, {"verdict"}).without_empty_columns()


def _interval_cell(ranking: Ranking, pair: Pair | None) -> Cell:
    """The corrected p-value explains an interval that excludes zero beside a verdict of no difference."""
    if pair is None:
        return Cell("")
    corrected = len(ranking.pairs) > 1 and pair.p_adjusted is not None
    detail = f"corrected p {pair.p_adjusted:.2g}" if corrected else ""
    return Cell(describe_interval(pair.test.interval), detail=detail)


def _standing(ranking: Ranking, entry: Entry) -> str:
    """How the entry compares with the best of its group."""
    group = next((group for group in ranking.groups if entry in group), [])
    if len(group) < 2:
        return "not paired" if group else ""
    if entry is group[0]:
        return "best"
    verdict = ranking.pairs[group[0], entry].verdict
    return "worse" if verdict == "better" else verdict


def _power(ranking: Ranking, pair: Pair) -> str:
    return describe_power(pair.test, ranking.level) if pair.verdict == "within noise" else ""


def _notes(ranking: Ranking) -> list[str]:
    """A table that leaves its page takes the verdict and the warnings along."""
    warnings = [f"{entry.label}: {warning}" for entry in ranking.entries for warning in entry.warnings]
    statistics = [ranking.correction_note()] if ranking.pairs else []
    return [ranking.sentence(), *statistics, *ranking.notes(), *warnings]


def paper_table(ranking: Ranking) -> Table:
    """As in the LODE paper's table 1: a row for each method, and a column for each setting."""
    settings = settings_of(ranking.entries)
    columns = list(dict.fromkeys(settings.values()))
    marks: dict[Entry, Mark] = {}
    for column in columns:
        marks |= ranking.marks([entry for entry in ranking.entries if settings[entry] == column])
    named, rows, details = _rows(ranking, settings), [], {}
    for name, members in named.items():
        cells = {settings[entry]: Cell(entry.accuracy, mark=marks.get(entry)) for entry in members}
        details = _details(ranking, members[0]) if len(columns) == 1 else {}
        if len(named) < len(ranking.entries):
            details = {"studies": ", ".join(entry.label for entry in members)}
        rows.append([Cell(name), *(cells.get(column, "") for column in columns), *details.values()])
    notes = [*_notes(ranking), *([MARKS_NOTE] if marks else [])]
    if len(columns) > 1:
        notes.append("The columns differ in their data, tasks, replay buffer size, metric or release.")
    wordy = {"winner", "backward transfer", *LONG_TITLES, "verdict", "studies"}
    table = Table.of(["method", *columns, *details], rows, notes, wordy)
    return table.without_empty_columns()


def _details(ranking: Ranking, entry: Entry) -> dict[str, str]:
    return {
        "paper": (entry.study.objective == "accuracy" and paper_figure(entry.config)) or "",
        "winner": describe_values(entry.study.best.values) if entry.study.best and entry.scores else "",
        **other_metric_texts(entry.runs, entry.study.objective),
        "trials": str(len(entry.study.trials)),
        "verdict": _standing(ranking, entry),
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
        fields["method"].pop(BUFFER_SIZE.removeprefix("method."), None)
    return fields | {"code": entry.study.manifest.code, "seeds": entry.pairing["replay seeds"]}


def by_seed_table(ranking: Ranking) -> Table:
    entries = [entry for group in ranking.groups for entry in group]
    seeds = sorted({run.seed for entry in entries for run in entry.runs})
    rows = []
    for entry in entries:
        scores = {run.seed: run.score for run in entry.runs}
        rows.append([Cell(entry.label), *(number_cell(scores.get(seed)) for seed in seeds)])
    return Table.of(["method", *(f"seed {seed}" for seed in seeds)], rows)


def pairs_table(ranking: Ranking) -> Table:
    rows = [
        [
            Cell(pair.a.label),
            Cell(pair.b.label),
            number_cell(pair.test.difference, "+.2f"),
            Cell(describe_interval(pair.test.interval)),
            number_cell(pair.test.p, ".2g"),
            number_cell(pair.test.p_images, ".2g"),
            number_cell(pair.p_adjusted, ".2g"),
            Cell(pair.verdict, detail=_power(ranking, pair)),
        ]
        for pair in ranking.pairs.values()
    ]
    header = ["a", "b", "a − b", "95% interval", "p over seeds", "p over images", "corrected p", "a is"]
    return Table.of(header, rows, [ranking.correction_note()])


def seeds_frame(ranking: Ranking) -> pd.DataFrame:
    rows = [
        {"label": entry.label, "seed": run.seed, **final_metrics(run)}
        for entry in ranking.entries
        for run in entry.runs
    ]
    return pd.DataFrame(rows, columns=["label", "seed", *(metric.name for metric in METRICS)])


def pairs_frame(ranking: Ranking) -> pd.DataFrame:
    rows = [
        (
            a.label,
            b.label,
            pair.test.difference,
            *(pair.test.interval or (None, None)),
            pair.test.p,
            pair.p_adjusted,
            pair.verdict,
            pair.test.p_images,
        )
        for (a, b), pair in ranking.pairs.items()
    ]
    return pd.DataFrame(rows, columns=PAIR_COLUMNS).astype(
        dict.fromkeys([*PAIR_COLUMNS[2:-2], "p_images"], float)
    )
