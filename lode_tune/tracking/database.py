"""Makes an MLflow database ready for use. The workspace's own file is created, repaired and migrated."""

import logging
import shlex
import sqlite3
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager, nullcontext, suppress
from pathlib import Path

import sqlalchemy
from filelock import FileLock

from lode_tune.errors import StudyError
from lode_tune.files import PARTIAL, replacing, set_aside, sqlite_url
from lode_tune.tracking import mlflow_internals as internals
from lode_tune.tracking.location import TrackingStore

log = logging.getLogger(__name__)

# SQLite would apply these to whatever file next has the database's name.
JOURNALS = ("-journal", "-wal", "-shm")


def prepare_database(store: TrackingStore) -> bool:
    """Returns True if the workspace's file had to be made anew, and so holds no study."""
    if not store.is_own:
        if not store.is_server:
            _require_current_schema(store)
        return False
    with FileLock(store.workspace / ".mlflow.lock"), _explained(store.file):
        internals.forget_database(store.uri)
        for leftover in store.workspace.glob(f".{store.file.name}.*{PARTIAL}*"):
            leftover.unlink()
        if not store.file.exists() or _is_damaged(store):
            _start_afresh(store)
            return True
        if _is_outdated(store):
            _migrate(store.file)
        internals.relocate_artifacts(store.file, store.artifacts)
        return False


def _is_damaged(store: TrackingStore) -> bool:
    try:
        with closing(sqlite3.connect(store.file, timeout=internals.BUSY_SECONDS)) as database:
            (verdict,) = database.execute("PRAGMA quick_check(1)").fetchone()
            (page_size,) = database.execute("PRAGMA page_size").fetchone()
    except sqlite3.DatabaseError as error:
        if error.sqlite_errorcode & 0xFF in (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB):
            return True
        raise  # a file that is locked or unreadable may well be whole
    # SQLite reads a last page that was cut off as if it ended in zeros.
    is_cut = store.file.stat().st_size % page_size != 0
    return verdict != "ok" or is_cut or internals.stored_schema(store.uri) is None


def _start_afresh(store: TrackingStore) -> None:
    # The file is made under another name, because MLflow can't open one whose creation was interrupted.
    with replacing(store.file) as scratch:
        internals.create_database(scratch, store.artifacts)
        if store.file.exists():
            message = "%s is damaged. It is kept as %s, and a new one is filled from the studies."
            log.warning(message, store.file, set_aside(store.file).name)
        for journal in filter(Path.exists, (Path(f"{store.file}{suffix}") for suffix in JOURNALS)):
            set_aside(journal)


def _is_outdated(store: TrackingStore) -> bool:
    schema, known = internals.stored_schema(store.uri), internals.known_schemas()
    if schema is not None and schema not in known:
        rebuild = ", or move the file away to have it rebuilt from the studies" if store.is_own else ""
        raise StudyError(f"{store.description} was written by a later MLflow. Upgrade MLflow{rebuild}.")
    return schema in known[1:]


def _require_current_schema(store: TrackingStore) -> None:
    # MLflow's client creates a missing file. It would retry a database that is down for two minutes, and
    # hold up every other client in the process, so that error is raised here.
    with suppress(sqlalchemy.exc.SQLAlchemyError) if store.is_local else nullcontext():
        if _is_outdated(store):
            raise StudyError(
                "Its tables are those of an earlier MLflow. Back the database up, then run: "
                f"mlflow db upgrade {shlex.quote(store.description)}"
            )


def _migrate(file: Path) -> None:
    """Migrations aren't transactions, so a copy is migrated, and the original becomes the backup."""
    with replacing(file) as scratch:
        with closing(sqlite3.connect(file)) as original, closing(sqlite3.connect(scratch)) as copy:
            original.backup(copy)
        command = [sys.executable, "-P", "-m", "mlflow", "db", "upgrade", sqlite_url(scratch)]
        upgrade = subprocess.run(command, capture_output=True, text=True, errors="replace")
        if upgrade.returncode:
            lines = upgrade.stderr.strip().splitlines() or [f"status {upgrade.returncode}"]
            cause = next((line for line in reversed(lines) if "Error" in line), lines[-1])
            raise StudyError(
                f"{file} is from an earlier MLflow, and `mlflow db upgrade` failed on a copy of it "
                f"({cause[:200]}). Move the file away to have it rebuilt from the studies."
            )
        backup = file.rename(f"{file}.before-upgrade-{time.strftime('%Y%m%d-%H%M%S')}")
    log.warning(
        "%s was migrated for the installed MLflow. The earlier file is kept as %s.", file, backup.name
    )


@contextmanager
def _explained(file: Path) -> Iterator[None]:
    try:
        yield
    except (sqlite3.Error, sqlalchemy.exc.SQLAlchemyError) as error:
        raise StudyError(
            f"{file} can't be used: {getattr(error, 'orig', error)}. Check its permissions and the free disk "
            "space, or move it away to have it rebuilt from the studies."
        ) from None
