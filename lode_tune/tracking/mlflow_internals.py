"""Everything that reaches past MLflow's public interface: its caches, tables, migrations and web app.

tests/tracking/test_mlflow_internals.py says which part has moved when a new MLflow breaks one.
"""

import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from functools import cache
from pathlib import Path

import sqlalchemy
from starlette.types import ASGIApp

from lode_tune.environment import environment
from lode_tune.files import sqlite_url

BUSY_SECONDS = 60  # how long to wait for another process's write


def create_database(file: Path, artifacts: Path) -> None:
    """A client would make the tables too, but would put the default experiment in the current folder."""
    from mlflow.store.tracking.sqlalchemy_store import SqlAlchemyStore

    SqlAlchemyStore(sqlite_url(file), artifacts.as_uri()).engine.dispose()


@contextmanager
def web_app(uri: str, artifacts: Path) -> Iterator[ASGIApp]:
    """What `mlflow server` serves. That command can't put a guard in front of it."""
    from mlflow.server.constants import ARTIFACT_ROOT_ENV_VAR, BACKEND_STORE_URI_ENV_VAR
    from mlflow.server.fastapi_app import create_fastapi_app
    from mlflow.server.handlers import initialize_backend_stores

    with environment({BACKEND_STORE_URI_ENV_VAR: uri, ARTIFACT_ROOT_ENV_VAR: artifacts.as_uri()}):
        initialize_backend_stores()
        yield create_fastapi_app()


def forget_database(uri: str) -> None:
    """Drop MLflow's connections, which may lead to a replaced file, and its memory of where artifacts are."""
    from mlflow.store.tracking.sqlalchemy_store import SqlAlchemyStore
    from mlflow.tracking._tracking_service.utils import _artifact_repos_cache

    if (engine := SqlAlchemyStore._engine_map.get(uri)) is not None:
        engine.dispose()
    _artifact_repos_cache.clear()


@cache
def known_schemas() -> tuple[str, ...]:
    """The schema versions that the installed MLflow knows, beginning with the one that it needs."""
    from alembic.script import ScriptDirectory
    from mlflow.store.db.utils import _get_alembic_config

    scripts = ScriptDirectory.from_config(_get_alembic_config(""))
    return tuple(script.revision for script in scripts.walk_revisions())


def stored_schema(uri: str) -> str | None:
    """None for a database without MLflow's tables. Opening a client instead could migrate it in place."""
    from alembic.runtime.migration import MigrationContext

    options = {"timeout": BUSY_SECONDS} if uri.startswith("sqlite") else {}
    engine = sqlalchemy.create_engine(uri, poolclass=sqlalchemy.NullPool, connect_args=options)
    with engine.connect() as database:
        return MigrationContext.configure(database).get_current_revision()


def relocate_artifacts(file: Path, artifacts: Path) -> None:
    """Follow a workspace that has moved. MLflow stores absolute locations and has no call to change them."""
    root, marker = artifacts.as_uri() + "/", f"/{artifacts.name}/"
    with closing(sqlite3.connect(file, timeout=BUSY_SECONDS)) as database, database:
        for table, column in (("experiments", "artifact_location"), ("runs", "artifact_uri")):
            locations = database.execute(f"SELECT rowid, {column} FROM {table} WHERE {column} LIKE 'file:%'")
            moved = [
                (root + location.rpartition(marker)[2], row)
                for row, location in locations.fetchall()
                if marker in location and not location.startswith(root)
            ]
            database.executemany(f"UPDATE {table} SET {column} = ? WHERE rowid = ?", moved)


def change_run_id(file: Path, present: str, wanted: str) -> str:
    """Give a run that has only tags so far the id `wanted`, unless that is taken. Returns the run's id."""
    ids = {"present": present, "wanted": wanted}
    with closing(sqlite3.connect(file, timeout=BUSY_SECONDS)) as database:
        with suppress(sqlite3.IntegrityError), database:
            database.execute(
                "UPDATE runs SET run_uuid = :wanted, artifact_uri = replace(artifact_uri, :present, :wanted) "
                "WHERE run_uuid = :present",
                ids,
            )
            database.execute("UPDATE tags SET run_uuid = :wanted WHERE run_uuid = :present", ids)
            return wanted
        return present
