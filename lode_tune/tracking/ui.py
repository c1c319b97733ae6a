"""Serves MLflow's UI for a workspace on the loopback address, and prints links that hold its token."""

import secrets
import socket
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

import uvicorn

from lode_tune.environment import environment
from lode_tune.errors import InputError, StudyError
from lode_tune.results.folder import StudyFolder
from lode_tune.tracking.database import prepare_database
from lode_tune.tracking.location import TrackingStore
from lode_tune.tracking.mlflow_internals import web_app
from lode_tune.tracking.refill import refill, study_folders
from lode_tune.tracking.saved_views import experiments_link, study_links
from lode_tune.tracking.session import mlflow_session
from lode_tune.tracking.token_guard import TokenGuard
from lode_tune.tracking.tracker import describe_failure
from lode_tune.tracking.writer import KEY, PARENT, PUBLISHED

HOST = "127.0.0.1"
PORTS = range(5000, 5100)
SERVER_SETTINGS = {
    # These two features need processes of their own.
    "MLFLOW_SERVER_ENABLE_JOB_EXECUTION": "false",
    "MLFLOW_ENABLE_AI_GATEWAY": "false",
    # A pooled connection would go on reading a file that `run` has replaced.
    "MLFLOW_SQLALCHEMYSTORE_POOLCLASS": "NullPool",
}


def serve(workspace: Path, port: int | None, say: Callable[[str], None]) -> None:
    """Serve until interrupted. `workspace` may also be the folder of one of its studies."""
    folder = StudyFolder(workspace)
    store = TrackingStore(folder.path.parent if folder.manifest_file.exists() else folder.path)
    if not store.file.exists() and not study_folders(store.workspace):
        raise InputError(
            f"{store.workspace} has no mlflow.db and no study. Give the workspace of a study that has run."
        )
    # The port is taken before any link names it, so that nobody else can be there to receive the token.
    with _listen(port) as listener, environment(SERVER_SETTINGS), mlflow_session():
        port, token = listener.getsockname()[1], secrets.token_hex(24)
        links = repair_and_list(store, f"http://{HOST}:{port}/?token={token}")
        with web_app(store.uri, store.artifacts) as app:
            config = uvicorn.Config(
                TokenGuard(app, token, port),
                lifespan="off",
                ws="none",  # so that the guard meets nothing but HTTP
                log_level="critical",  # or it prints the token, and tracebacks of features that we don't use
                timeout_graceful_shutdown=1,
            )
            say(links)
            uvicorn.Server(config).run([listener])


def repair_and_list(store: TrackingStore, entrance: str) -> str:
    """Bring the workspace's file up to date with its studies, and give the links to them."""
    from mlflow import MlflowClient
    from mlflow.exceptions import MlflowException

    lines: list[str] = []
    # MLflow's list of experiments leads on to empty pages, so the first address is the newest study's trials.
    entrances = [(0, experiments_link(entrance))]
    try:
        prepare_database(store)
        refill(store)
        client = MlflowClient(store.uri)
        for experiment in client.search_experiments(order_by=["name"]):
            # A study that was started afresh shares its experiment with the earlier one. The latest is first.
            for parent in client.search_runs([experiment.experiment_id], f"tags.`{KEY}` = '{PARENT}'")[:1]:
                has_export = PUBLISHED in parent.data.tags
                links = study_links(entrance, experiment.experiment_id, parent.info.run_id, has_export)
                entrances.append((parent.info.start_time, links["trials"]))
                lines += [experiment.name, *(f"  {name}: {link}" for name, link in links.items())]
    except MlflowException as error:
        raise StudyError(
            f"MLflow can't use {store.file}: {describe_failure(error, store).rstrip('.')}. "
            "Move the file away to have it rebuilt from the studies."
        ) from None
    return "\n".join([f"MLflow is at {max(entrances)[1]} (Ctrl-C stops it).", *lines])


def _listen(wanted: int | None) -> socket.socket:
    for port in PORTS if wanted is None else [wanted]:
        with suppress(OSError):
            return socket.create_server((HOST, port))
    raise InputError(f"port {wanted or PORTS[0]} is in use. Choose another with --port.")
