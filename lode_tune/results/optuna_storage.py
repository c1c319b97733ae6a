"""Keeps a study's history in Optuna's tables. Every write is one transaction.

Trials are Optuna's trials. Confirmations, replays and selections are attributes of its study.
"""

import logging
import shutil
import sqlite3
import tempfile
from collections.abc import Iterator, Mapping, Sequence
from contextlib import closing, contextmanager
from datetime import datetime
from pathlib import Path
from typing import Any

import optuna
import sqlalchemy
from optuna.distributions import distribution_to_json, json_to_distribution
from optuna.storages import RDBStorage
from optuna.study import StudyDirection
from optuna.trial import TrialState

from lode_tune.config.evidence import SpaceChange
from lode_tune.config.study_file import Range
from lode_tune.files import replacing, sqlite_url
from lode_tune.results.backup import History
from lode_tune.results.records import Run, Selection

RECORD = "lode_tune.run"
SELECTIONS = "lode_tune.selections"
STUDY_ID = "lode_tune.id"
WAIT_SECONDS = 60  # for another process to finish its transaction
STATES = {
    "running": TrialState.RUNNING,
    "complete": TrialState.COMPLETE,
    "pruned": TrialState.PRUNED,
    "failed": TrialState.FAIL,
}


class DamagedError(Exception):
    """The ledger is lost or can't be read. The message completes a sentence that begins with its name."""


@contextmanager
def quiet_optuna() -> Iterator[None]:
    """Optuna announces each study that it creates, which would only confuse our users."""
    level = optuna.logging.get_verbosity()
    optuna.logging.set_verbosity(max(level, logging.WARNING))
    try:
        yield
    finally:
        optuna.logging.set_verbosity(level)


def parameter_name(path: str, changes: Sequence[SpaceChange]) -> str:
    """Optuna refuses a parameter whose choices or scale have changed, so that gets a new name."""
    renamings = [
        each.trial
        for each in changes
        if each.path == path
        and each.before is not None
        and not (
            isinstance(each.before, Range)
            and isinstance(each.after, Range)
            and each.before.log == each.after.log
        )
    ]
    return f"{path} from trial {renamings[-1]}" if renamings else path


class OptunaStorage:
    """One study in one database."""

    def __init__(self, storage: RDBStorage, name: str, suffix: str) -> None:
        """A study keeps its first name in Optuna, so after a renaming it is found by its `suffix`."""
        self._storage, self._name = storage, name + suffix
        self._study: int | None = None
        self._left_open: list[Run] = []
        names = [study.study_name for study in storage.get_all_studies()]
        alike = [each for each in names if each.endswith(suffix)]
        if found := self._name if self._name in names else next(iter(alike), None):
            self._study = storage.get_study_id_from_name(found)

    @classmethod
    def on_server(cls, url: str, name: str, study_id: str, writable: bool) -> "OptunaStorage":
        storage = RDBStorage(url, engine_kwargs={"pool_pre_ping": True}, skip_table_creation=not writable)
        return cls(storage, name, f"-{study_id[:8]}")

    @classmethod
    def in_file(cls, path: Path, name: str) -> "OptunaStorage":
        """Open the file for writing, and make it if it is missing."""
        if not path.exists():
            # It is made under another name, since a kill between two tables would leave half a database.
            with replacing(path) as scratch:
                RDBStorage(sqlite_url(scratch)).engine.dispose()
        options = {"connect_args": {"timeout": WAIT_SECONDS}}
        return cls(RDBStorage(sqlite_url(path), engine_kwargs=options), name, "")

    @classmethod
    def read_file(cls, path: Path, name: str) -> History:
        """Reads a copy in memory, because Optuna adds its tables to any database that lacks them."""
        if not path.exists():
            raise DamagedError("is missing")
        with closing(_copy_in_memory(path)) as copy:
            options: dict[str, Any] = {"creator": lambda: copy, "poolclass": sqlalchemy.StaticPool}
            try:
                with closing(cls(RDBStorage("sqlite://", engine_kwargs=options), name, "")) as storage:
                    return storage.read()
            except (ValueError, RuntimeError, optuna.exceptions.StorageInternalError) as error:
                raise DamagedError(f"can't be read ({str(error).splitlines()[0][:200]})") from None

    def close(self) -> None:
        self._storage.remove_session()
        self._storage.engine.dispose()

    def read(self) -> History:
        if self._study is None:
            raise DamagedError("no longer holds the study")
        # The attributes come first, so that every trial that they refer to is among those read next.
        attributes = self._storage.get_study_system_attrs(self._study)
        history = History(attributes.get(STUDY_ID))
        for trial in self._storage.get_all_trials(self._study, deepcopy=False):
            if RECORD not in trial.system_attrs:
                raise DamagedError(f"holds a trial, number {trial.number}, that lode-tune did not make")
            run = Run.model_validate(trial.system_attrs[RECORD])
            history.runs[run.key] = run
            history.distributions[run.key] = {
                path: distribution_to_json(each) for path, each in trial.distributions.items()
            }
            if run.state != "running" and trial.state == TrialState.RUNNING:
                self._left_open.append(run)
        later = [Run.model_validate(value) for key, value in attributes.items() if key.startswith(RECORD)]
        history.runs |= {run.key: run for run in sorted(later, key=lambda run: run.started_ms)}
        history.selections = [Selection.model_validate(value) for value in attributes.get(SELECTIONS, [])]
        return history

    @property
    def holds_study(self) -> bool:
        return self._study is not None

    def claim(self, study_id: str) -> None:
        """Create the study if it is missing, and mark whose it is."""
        if self._study is None:
            with quiet_optuna():
                self._study = self._storage.create_new_study([StudyDirection.MAXIMIZE], self._name)
        self._storage.set_study_system_attr(self._id, STUDY_ID, study_id)

    def add_trial(self, run: Run, distributions: Mapping[str, str]) -> int:
        """Store the parameters and the record together, so that no crash leaves half a trial."""
        template = optuna.trial.create_trial(
            state=STATES[run.state],
            value=run.score,
            params={name: run.values[name.partition(" ")[0]] for name in distributions},
            distributions={path: json_to_distribution(text) for path, text in distributions.items()},
            user_attrs={"reason": run.reason} if run.reason else {},
            system_attrs={RECORD: run.model_dump()},
            intermediate_values=run.curve,
        )
        template.datetime_start = datetime.fromtimestamp(run.started_ms / 1000)
        if run.ended_ms is not None:
            template.datetime_complete = datetime.fromtimestamp(run.ended_ms / 1000)
        return self._storage.get_trial_number_from_id(self._storage.create_new_trial(self._id, template))

    def record(self, run: Run) -> None:
        if run.stage != "search":
            self._storage.set_study_system_attr(self._id, f"{RECORD}.{run.key}", run.model_dump())
            return
        self._storage.set_trial_system_attr(self._trial_id(run), RECORD, run.model_dump())
        if run.state != "running":
            self._close_trial(run)

    def select(self, selections: list[Selection]) -> None:
        self._storage.set_study_system_attr(self._id, SELECTIONS, [each.model_dump() for each in selections])

    def close_ended_trials(self) -> None:
        """Close the trials whose last record was stored just before a crash."""
        while self._left_open:
            self._close_trial(self._left_open.pop())

    def _close_trial(self, run: Run) -> None:
        trial = self._trial_id(run)
        for task, value in run.curve.items():
            self._storage.set_trial_intermediate_value(trial, task, value)
        if run.reason:
            self._storage.set_trial_user_attr(trial, "reason", run.reason)
        values = None if run.score is None else [run.score]
        self._storage.set_trial_state_values(trial, STATES[run.state], values)

    @property
    def _id(self) -> int:
        assert self._study is not None
        return self._study

    def _trial_id(self, run: Run) -> int:
        assert run.trial is not None
        return self._storage.get_trial_id_from_study_id_trial_number(self._id, run.trial)


def rollback_file(database: Path) -> Path:
    """Where SQLite keeps what it needs to undo a transaction that a crash cut short."""
    return database.with_name(f"{database.name}-journal")


def _copy_in_memory(path: Path) -> sqlite3.Connection:
    try:
        try:
            return _checked_copy(path, "ro")
        except sqlite3.OperationalError as error:
            if error.sqlite_errorcode != sqlite3.SQLITE_READONLY_ROLLBACK:
                raise
        # Undoing a transaction means writing, so that is done to a copy.
        with tempfile.TemporaryDirectory() as scratch:
            for file in (rollback_file(path), path):
                shutil.copyfile(file, Path(scratch, file.name))
            return _checked_copy(Path(scratch, path.name), "rw")
    except sqlite3.DatabaseError as error:
        if error.sqlite_errorcode & 0xFF in (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB):
            raise DamagedError(f"is damaged ({error})") from None
        raise


def _checked_copy(path: Path, mode: str) -> sqlite3.Connection:
    with closing(sqlite3.connect(f"{path.as_uri()}?mode={mode}", uri=True, timeout=WAIT_SECONDS)) as database:
        database.execute("BEGIN")
        if database.execute("PRAGMA integrity_check(1)").fetchone() != ("ok",):
            raise DamagedError("is damaged (it fails SQLite's integrity check)")
        # SQLite reads the missing end of a last page as zeros, and reports nothing.
        if path.stat().st_size % database.execute("PRAGMA page_size").fetchone()[0]:
            raise DamagedError("is damaged (its end is cut off)")
        copy = sqlite3.connect(":memory:")
        database.backup(copy)
        return copy
