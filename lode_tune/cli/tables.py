"""What the commands print for people."""

from __future__ import annotations

import shlex
from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING

from rich import box
from rich.console import Console
from rich.table import Column, Table

if TYPE_CHECKING:
    from lode_tune.report.comparison.verdict import Ranking
    from lode_tune.report.tables.table import Table as ReportTable
    from lode_tune.results.snapshot import StudySnapshot
    from lode_tune.training.result import TrainResult


def print_table(header: Sequence[str], rows: Iterable[Sequence[str]]) -> None:
    console = Console(markup=False, highlight=False, emoji=False)
    if not console.is_terminal:
        console.width = 200
    table = Table(*(Column(name, overflow="fold") for name in header), box=box.SIMPLE_HEAD)
    for row in rows:
        table.add_row(*row)
    console.print(table)


def print_status(snapshot: StudySnapshot) -> None:
    from lode_tune.report.advice import result_warnings

    _print_study(snapshot)
    _print_warnings(result_warnings(snapshot))


def _print_study(snapshot: StudySnapshot) -> None:
    from lode_tune.report.sentences import opening_sentence, why_the_winner
    from lode_tune.report.tables.searches import searches_table
    from lode_tune.report.tables.study import results_table, seeds_table
    from lode_tune.report.tables.variations import variations_table
    from lode_tune.results.phrases import count_states, describe_run, describe_table, describe_winner

    print(f"{snapshot.name}: {snapshot.state}. Trials: {count_states(snapshot.trials, snapshot.driven)}.")
    if snapshot.manifest.error:
        print(f"It stopped because {snapshot.manifest.error}")
    for run in snapshot.runs.values():
        # The starting values may be tested early. Their test scores must not influence the search.
        if run.state == "running" and run.history and (run.stage != "replay" or snapshot.selection):
            print(describe_run(run, snapshot.driven))
    print(describe_winner(snapshot))
    if reason := why_the_winner(snapshot):
        print(reason)
    if snapshot.selection:
        tables = (results_table, seeds_table, searches_table, variations_table)
        for table in (each(snapshot) for each in tables):
            if table.rows:
                _print_with_details(table)
        print(*filter(None, [describe_table(snapshot), opening_sentence(snapshot)]), sep="\n")


def print_ranking(ranking: Ranking) -> None:
    from lode_tune.report.comparison.paper_table import paper_table
    from lode_tune.report.comparison.tables import BUDGET, ranking_table, suite_table

    table = ranking_table(ranking)  # in two parts, because it is wider than a terminal
    _print_with_details(table.without(set(table.header[1:]) - set(BUDGET)))
    _print_with_details(table.without(BUDGET))
    if ranking.settings:
        _print_with_details(paper_table(ranking).without({"mean rank"}))  # the next table has it
    if ranking.suite:
        _print_with_details(suite_table(ranking))
    print(*ranking.sentences(), sep="\n")
    if ranking.pairs:
        print(ranking.correction_note())
    _print_warnings(f"{entry.label}: {warning}" for entry in ranking.entries for warning in entry.warnings)
    _print_warnings(ranking.notes())


def _print_with_details(table: ReportTable) -> None:
    """A cell's small print follows the table, where it would not fit its column."""
    if table.groups:
        for title, part in table.by_group():
            print(title)
            _print_with_details(part)
        return
    narrow = len(table.header) <= 3
    print_table(
        table.header, table.texts() if narrow else [[cell.text for cell in row] for row in table.rows]
    )
    details = {row[0].text: [cell.detail for cell in row if cell.detail] for row in table.rows}
    if not narrow and any(details.values()):
        print(*(f"  {name}: {'; '.join(texts)}" for name, texts in details.items() if texts), "", sep="\n")


def _print_warnings(warnings: Iterable[str]) -> None:
    for warning in warnings:
        print(f"Note: {warning}")


def print_closing(studies: dict[str | None, StudySnapshot]) -> None:
    from lode_tune.report.advice import advice
    from lode_tune.report.comparison.files import comparison_file
    from lode_tune.report.comparison.verdict import Ranking
    from lode_tune.results.ledger import without_password
    from lode_tune.tracking.location import TrackingStore

    first = next(iter(studies.values()))
    workspace = first.folder.path.parent
    if None in studies:
        _print_study(first)
        _print_warnings(advice(first))
        files = {
            "config": first.folder.export_file,
            "report": first.folder.report_file,
            "trials": first.folder.trials_file,
        }
    else:
        print_ranking(Ranking(list(studies.values()), [str(label) for label in studies]))
        files = {"table": comparison_file(workspace, {label: study.name for label, study in studies.items()})}
    for name, path in files.items():
        print(f"{name:7} {path}")
    store = TrackingStore.choose(workspace, first.manifest.config.tracking.uri)
    print(f"MLflow  {without_password(store.address) or 'lode-tune ui ' + shlex.quote(str(store.workspace))}")


def print_training(result: TrainResult) -> None:
    from lode_tune.report.tables.reported_metrics import COSTS, OF_STREAMS, cost_text

    tasks = len(result.matrix[-1])
    rows = ([f"task {len(row)}", *(f"{accuracy:.2f}" for accuracy in row)] for row in result.matrix)
    print_table(["after", *(f"task {task}" for task in range(1, tasks + 1))], rows)
    aware = result.task_aware_accuracy
    print(f"Test accuracy {result.accuracy:.2f} (task-aware {aware:.2f}), seed {result.seed}.")
    if copies := result.copied_test_images:
        print(
            f"Note: {copies:,} of the test images also occur among the training images, which inflates this."
        )
    others = {
        "Pooled": result.pooled_accuracy,
        "average incremental": result.average_incremental_accuracy,
        "anytime": result.anytime_accuracy,
    }
    print(
        ", ".join(f"{name} accuracy {value:.2f}" for name, value in others.items() if value is not None) + "."
    )
    if result.novel_accuracy is not None:
        print("Pooled accuracy after each task:", *(f"{each:.2f}" for each in result.pooled_by_task))
    for titles in (
        {"forgetting": "forgetting", "backward_transfer": "backward transfer"},
        {metric.name: metric.title for metric in OF_STREAMS},
    ):
        values = {title: getattr(result, name) for name, title in titles.items()}
        if known := [f"{title} {value:.2f}" for title, value in values.items() if value is not None]:
            print(f"{', '.join(known).capitalize()}.")
    costs = [(cost, value) for cost in COSTS if (value := getattr(result, cost.name)) is not None]
    if costs:
        print(f"Costs: {', '.join(f'{cost.title} {cost_text(cost.name, value)}' for cost, value in costs)}.")
    print(f"{result.steps:,} steps in {result.train_seconds:.1f} s on {result.device}.")


def print_catalogue() -> None:
    from lode_tune.config.documents import bundled_studies
    from lode_tune.methods import METHODS
    from lode_tune.methods.catalogue import HEADER, catalogue

    first_lines = {name: path.read_text("utf-8").splitlines()[0] for name, path in bundled_studies().items()}
    print_table(["study", ""], [(name, line.lstrip("# ")) for name, line in first_lines.items()])
    rows = catalogue()
    print_table(
        ["method", ""], [(row.name, (METHODS[row.name].__doc__ or "").partition("\n")[0]) for row in rows]
    )
    print_table(HEADER, rows)
