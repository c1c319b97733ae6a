"""Where a study's MLflow runs go: the workspace's own SQLite file, another database, or a server."""

import os
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import unquote, urlsplit

from lode_tune.errors import InputError
from lode_tune.files import sqlite_url
from lode_tune.passwords import with_escapes, without_password

_SERVERS = ("http", "https")
_DATABASES = ("sqlite", "postgresql", "mysql", "mssql")


@dataclass(frozen=True)
class TrackingStore:
    workspace: Path
    address: str | None = None  # None stands for the workspace's own file

    @classmethod
    def choose(cls, workspace: Path, uri: str | None) -> "TrackingStore":
        """The study's `tracking.uri`, else MLFLOW_TRACKING_URI, else the workspace's file."""
        address = (uri or os.environ.get("MLFLOW_TRACKING_URI", "")).strip()
        own = cls(workspace)
        if not address:
            return own
        address = _checked(address, "tracking.uri" if uri else "MLFLOW_TRACKING_URI")
        # People set the variable to the workspace's file in order to load a predictor from it.
        named = Path(unquote(address.removeprefix("sqlite:///")))
        return own if named.resolve() == own.file.resolve() else cls(workspace, address)

    @property
    def file(self) -> Path:
        return self.workspace / "mlflow.db"

    @property
    def artifacts(self) -> Path:
        return self.workspace / "mlflow.artifacts"

    @property
    def uri(self) -> str:
        return self.address or sqlite_url(self.file)

    @property
    def is_own(self) -> bool:
        """Only the workspace's own file is ever repaired or migrated."""
        return self.address is None

    @property
    def is_local(self) -> bool:
        return _scheme(self.uri) == "sqlite"

    @property
    def is_server(self) -> bool:
        return _scheme(self.uri) in _SERVERS

    @property
    def description(self) -> str:
        return without_password(self.address) or str(self.file)

    def artifact_location(self, experiment: str) -> str | None:
        """A server keeps artifacts itself. With a bare database, MLflow would use the current folder."""
        return None if self.is_server else (self.artifacts / experiment).as_uri()


def _checked(address: str, origin: str) -> str:
    scheme = _scheme(address)
    if scheme.startswith("databricks"):
        raise InputError(
            f"{origin}: lode-tune can't log to Databricks. An experiment's name must be a path there, such "
            "as /Users/you/study, and a study's experiment has the study's name, which can't hold a slash. "
            f"Give an MLflow server (http://HOST:PORT) or a database URL, or leave {origin} unset."
        )
    if scheme in (*_DATABASES, *_SERVERS) and "://" in address:
        address = with_escapes(address, origin)
        if scheme in _DATABASES or (urlsplit(address).hostname and urlsplit(address).port != 0):
            return address
    shown = without_password(address)
    raise InputError(f"{origin}: MLflow needs a server (http://HOST:PORT) or a database URL, not '{shown}'.")


def _scheme(address: str) -> str:
    return address.partition(":")[0].partition("+")[0].lower()
