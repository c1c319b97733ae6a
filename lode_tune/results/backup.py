"""`backup.jsonl`: a second copy of a study's manifest and ledger, from which either can be rebuilt.

Each line is one `Entry`, and a later line overrides an earlier one. The driver adds a line after it has
written the same fact to `study.json` or the ledger, so the backup is never ahead of an undamaged file.
"""

import json
import os
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from lode_tune.files import write_atomically
from lode_tune.results.records import Run, Selection, Stored


class Entry(Stored):
    manifest: dict[str, Any] | None = None  # exactly as study.json holds it
    run: Run | None = None  # as it starts, and again when it has ended
    distributions: dict[str, str] | None = None  # of a trial's parameters, in Optuna's JSON
    selections: list[Selection] | None = None
    ledger_of: str | None = None  # a study's id: the lines before this one are its whole ledger

    def line(self) -> bytes:
        used = {name: value for name, value in self.model_dump().items() if value is not None}
        return json.dumps(used).encode() + b"\n"


@dataclass
class History:
    """What has happened to a study, whether it was read from the ledger or from the backup."""

    study_id: str | None = None
    runs: dict[str, Run] = field(default_factory=dict)
    distributions: dict[str, dict[str, str]] = field(default_factory=dict)  # by the trial's key
    selections: list[Selection] = field(default_factory=list)

    def later_runs(self, other: "History") -> list[Run]:
        """The runs that `other` lacks, or knows only at an earlier point."""
        return [
            run
            for key, run in self.runs.items()
            if key not in other.runs or _progress(run) > _progress(other.runs[key])
        ]

    def entries(self) -> Iterator[Entry]:
        for key, run in self.runs.items():
            yield Entry(run=run, distributions=self.distributions.get(key))
        yield Entry(selections=self.selections, ledger_of=self.study_id)


def _progress(run: Run) -> tuple[int, bool]:
    """A failed run that is tried again keeps its key and gets a later start."""
    return run.started_ms, run.state != "running"


@dataclass
class Backup:
    manifest: dict[str, Any] | None = None
    history: History = field(default_factory=History)
    cut_off: bool = False

    @classmethod
    def read(cls, path: Path) -> "Backup":
        """Stops at the first damaged line, which leaves the study as it was at some earlier time."""
        backup = cls()
        for line in path.read_bytes().splitlines(keepends=True) if path.exists() else []:
            try:
                backup._apply(Entry.model_validate(json.loads(line)))
                backup.cut_off = not line.endswith(b"\n")
            except ValueError:
                backup.cut_off = True
                break
        return backup

    def write(self, path: Path) -> None:
        entries = [Entry(manifest=self.manifest), *self.history.entries()]
        write_atomically(path, b"".join(entry.line() for entry in entries))

    def _apply(self, entry: Entry) -> None:
        history = self.history
        self.manifest = entry.manifest or self.manifest
        history.study_id = entry.ledger_of or history.study_id
        history.selections = entry.selections or history.selections
        if entry.run is not None:
            history.runs[entry.run.key] = entry.run
            if entry.distributions is not None:
                history.distributions[entry.run.key] = entry.distributions


def append(path: Path, entry: Entry) -> None:
    try:
        with path.open("ab") as file:
            file.write(entry.line())
            file.flush()
            os.fsync(file.fileno())
    except OSError as error:
        error.filename = str(path)
        raise
