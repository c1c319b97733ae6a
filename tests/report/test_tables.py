"""Labels stay as typed in CSV, Markdown and LaTeX."""

import csv
import html
import re
import subprocess

import pytest
from markdown_it import MarkdownIt

from lode_tune.report.comparison import tables as comparison_tables
from lode_tune.report.comparison.verdict import Ranking
from lode_tune.report.tables import study as study_tables
from lode_tune.report.tables.table import Table, number_cell
from tests.report.sample_studies import AWKWARD_LABELS, with_scores
from tests.support import need


@pytest.fixture(scope="module")
def ranking(sound):
    studies = [with_scores(sound, [90 - place, 80, 81, 82, 83]) for place in range(len(AWKWARD_LABELS))]
    return Ranking(studies, AWKWARD_LABELS)


def test_csv_keeps_labels_and_numbers_and_runs_no_formula(ranking):
    rows = list(csv.reader(comparison_tables.paper_table(ranking).csv().splitlines()))
    assert [row[0] for row in rows[1:]] == AWKWARD_LABELS
    assert Table.of(["a", "b"], [["=1+1", number_cell(-1.234)]]).csv() == "a,b\n'=1+1,-1.234\n"


def test_markdown_shows_labels_as_typed(ranking):
    markdown = comparison_tables.paper_table(ranking).markdown()
    shown = MarkdownIt().enable(["table", "strikethrough"]).render(markdown)
    cells = re.findall(r"<tr>\n<td>([^<]*)</td>", shown)
    assert list(map(html.unescape, cells)) == AWKWARD_LABELS
    assert re.findall(r"(?<!\\)\$", markdown) == []  # GitHub would set it as mathematics


@pytest.mark.slow
@pytest.mark.parametrize("preamble", ["", r"\usepackage[T1]{fontenc}"])
def test_every_table_compiles_with_pdflatex(ranking, sound, doubtful, tmp_path, preamble):
    tables = [
        *(
            getattr(comparison_tables, f"{name}_table")(ranking)
            for name in ("paper", "ranking", "by_seed", "pairs")
        ),
        *(getattr(study_tables, f"{name}_table")(sound) for name in ("results", "seeds", "metrics")),
        study_tables.trials_table(doubtful),
        Table.of(
            ["any text"], [["".join(map(chr, range(start, start + 32)))] for start in range(0, 1024, 32)]
        ),
        Table.of(["other scripts"], [["方法 метод 🙂"]], ["a note\non two lines"]),
    ]
    assert "Missing character" not in compiled(tables, preamble, tmp_path)


@pytest.mark.slow
def test_the_results_tables_fit_a_page(ranking, sound, tmp_path):
    tables = [
        comparison_tables.paper_table(ranking),
        comparison_tables.ranking_table(ranking),
        study_tables.results_table(sound),
    ]
    assert "Overfull" not in compiled(tables, r"\textwidth=5.5in\parindent=0pt", tmp_path)


def compiled(tables, preamble, tmp_path):
    """Returns what pdflatex printed."""
    body = "\n".join(table.latex() for table in tables)
    (tmp_path / "paper.tex").write_text(
        rf"\documentclass{{article}}{preamble}\begin{{document}}" + f"\n{body}" + r"\end{document}", "utf-8"
    )
    command = [need("pdflatex"), "-interaction=nonstopmode", "-halt-on-error", "paper.tex"]
    result = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, errors="replace")
    assert result.returncode == 0, result.stdout[-2000:]
    return (tmp_path / "paper.log").read_text(errors="replace")
