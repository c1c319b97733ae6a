"""A table of text, which the terminal, the pages and the files all show."""

import csv
import io
import re
import textwrap
from collections.abc import Callable, Collection, Iterable, Sequence
from dataclasses import dataclass, field, replace
from typing import Literal

from lode_tune.report.tables.latex import escape_latex

# Marks a file as one that `report --output` may replace.
SIGNATURE = "Written by lode-tune"
HEADING_WIDTH = 16  # characters; a longer heading is wrapped in LaTeX, so that the table fits a page

Mark = Literal["best", "tied"]


@dataclass(frozen=True)
class Cell:
    text: str
    number: float | None = None  # what a CSV holds in place of the rounded text
    mark: Mark | None = None
    link: str | None = None
    detail: str = ""  # small print under the text
    warnings: Sequence[str] = ()  # only a page shows these in the cell

    def __str__(self) -> str:
        return f"{self.text} ({self.detail})" if self.detail else self.text


def number_cell(value: float | None, pattern: str = ".2f") -> Cell:
    return Cell("") if value is None else Cell(format(value, pattern), value)


@dataclass(frozen=True)
class Table:
    header: list[str]
    rows: list[list[Cell]]
    notes: list[str] = field(default_factory=list)
    # Columns that would make the table run off a paper's page. LaTeX gives them as comments.
    wordy: Collection[str] = ()

    @classmethod
    def of(
        cls,
        header: Iterable[str],
        rows: Iterable[Iterable[Cell | str]],
        notes: Iterable[str] = (),
        wordy: Collection[str] = (),
    ) -> "Table":
        cells = [[Cell(cell) if isinstance(cell, str) else cell for cell in row] for row in rows]
        return cls(list(header), cells, list(notes), wordy)

    def without(self, titles: Collection[str]) -> "Table":
        return self._keeping(lambda index: self.header[index] not in titles)

    def without_empty_columns(self) -> "Table":
        return self._keeping(lambda index: not self.rows or any(row[index].text for row in self.rows))

    def _keeping(self, wanted: Callable[[int], bool]) -> "Table":
        kept = [index for index in range(len(self.header)) if index == 0 or wanted(index)]
        rows = [[row[index] for index in kept] for row in self.rows]
        return replace(self, header=[self.header[index] for index in kept], rows=rows)

    def texts(self) -> list[list[str]]:
        return [list(map(str, row)) for row in self.rows]

    def csv(self) -> str:
        rows = [[str(cell) if cell.number is None else cell.number for cell in row] for row in self.rows]
        text = io.StringIO()
        writer = csv.writer(text, lineterminator="\n")
        writer.writerow(map(inert, self.header))
        writer.writerows(map(inert, row) for row in rows)
        return text.getvalue()

    def markdown(self) -> str:
        def line(cells: Sequence[str]) -> str:
            return "| " + " | ".join(map(escape_markdown, cells)) + " |"

        lines = [line(self.header), "|" + " --- |" * len(self.header), *map(line, self.texts())]
        # A note may begin with a label such as "# 1" or "- a", which must not open a heading or a list.
        notes = [re.sub(r"^(\d*)([-+#.)])", r"\1\\\2", escape_markdown(note)) for note in self.notes]
        return "\n\n".join(["\n".join(lines), *notes, f"<!-- {SIGNATURE} -->"]) + "\n"

    def latex(self) -> str:
        """A `tabular` that needs no package."""

        def line(cells: Iterable[str]) -> str:
            return " & ".join(cells) + r" \\"

        def heading(title: str) -> str:
            first, *more = map(escape_latex, textwrap.wrap(title, HEADING_WIDTH, break_long_words=False))
            return r"\shortstack{" + r"\\".join([first, *more]) + "}" if more else first

        def marked(cell: Cell) -> str:
            command = {"best": r"\textbf", "tied": r"\underline"}.get(cell.mark or "")
            return f"{command}{{{escape_latex(cell.text)}}}" if command else escape_latex(cell.text)

        comments = [SIGNATURE, *self.notes]
        for row in self.rows:
            for title, cell in zip(self.header, row, strict=True):
                if aside := str(cell) if title in self.wordy else cell.detail:
                    comments.append(f"{row[0].text}, {title}: {aside}")
        narrow = self.without(self.wordy)
        lines = [
            *(f"% {' '.join(comment.split())}" for comment in comments),
            rf"\begin{{tabular}}{{l{'c' * (len(narrow.header) - 1)}}}",
            r"\hline",
            line(map(heading, narrow.header)),
            r"\hline",
            *(line(map(marked, row)) for row in narrow.rows),
            r"\hline",
            r"\end{tabular}",
        ]
        return "\n".join(lines) + "\n"

    def by_suffix(self) -> dict[str, str]:
        return {".csv": self.csv(), ".md": self.markdown(), ".tex": self.latex()}


def inert(value: object) -> object:
    """Text that a spreadsheet would run as a formula gets an apostrophe in front."""
    return (
        f"'{value}" if isinstance(value, str) and value.lstrip().startswith(("=", "+", "-", "@")) else value
    )


def escape_markdown(text: str) -> str:
    """Also escapes what GitHub and Pandoc add: mathematics, strikethrough and superscripts."""
    text = re.sub(r"([\\`*_\[\]|$~^]|=(?==)|(?<==)=)", r"\\\1", " ".join(text.splitlines()))
    return text.replace("&", "&amp;").replace("<", "&lt;").replace(">", "&gt;")
