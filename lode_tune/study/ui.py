"""MLflow's UI for a workspace: one worker, on loopback, with links to the saved views."""

import os
import socket
import subprocess
import sys
import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from urllib.parse import quote, urlencode

import psutil
import yaml
from mlflow import MlflowClient

from lode_tune.errors import InputError, StudyError
from lode_tune.files import bundled
from lode_tune.study.folder import StudyFolder
from lode_tune.study.workspace import Store

HOST = "127.0.0.1"
PORTS = range(5000, 5100)


def serve(workspace: Path, port: int | None, say: Callable[[str], None]) -> None:
    folder = StudyFolder(workspace)
    store = Store(folder.path.parent if folder.manifest_file.exists() else folder.path)
    if not store.file.exists():
        raise InputError(f"{store.workspace} has no mlflow.db. Give the workspace of a study that has run.")
    store.prepare()
    port = _free_port(port)
    command = [
        sys.executable,
        "-m",
        "mlflow",
        "server",
        "--host",
        HOST,
        "--port",
        str(port),
        "--workers",
        "1",
    ]
    command += [
        "--backend-store-uri",
        store.uri,
        "--no-serve-artifacts",
        "--default-artifact-root",
        store.artifacts.as_uri(),
    ]
    settings = {"MLFLOW_SERVER_ENABLE_JOB_EXECUTION": "false", "MLFLOW_LOGGING_LEVEL": "ERROR"}
    command += ["--uvicorn-opts", "--log-level warning"]
    server = psutil.Popen(command, env=os.environ | settings, stdout=subprocess.DEVNULL)
    try:
        links = view_links(store, f"http://{HOST}:{port}")
        while server.poll() is None and not _answers(port):
            time.sleep(0.2)
        if server.poll() is None:
            say("\n".join([f"MLflow is at http://{HOST}:{port} (Ctrl-C stops it).", *links]))
        raise StudyError(f"MLflow's server ended with status {server.wait()}.")
    finally:
        with suppress(psutil.Error):
            for process in [*server.children(recursive=True), server]:
                with suppress(psutil.Error):
                    process.kill()


def view_links(store: Store, base: str) -> list[str]:
    views = yaml.safe_load((bundled("dashboards") / "views.yaml").read_text("utf-8"))
    lines = []
    for experiment in MlflowClient(store.uri).search_experiments():
        if experiment.experiment_id != "0":
            lines.append(experiment.name)
            page = f"{base}/#/experiments/{experiment.experiment_id}/runs"
            lines += [
                f"  {name}: {page}?{urlencode(query, quote_via=quote)}" for name, query in views.items()
            ]
    return lines


def _answers(port: int) -> bool:
    with socket.socket() as probe:
        return probe.connect_ex((HOST, port)) == 0


def _is_taken(port: int) -> bool:
    with socket.socket() as probe:
        probe.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
        try:
            probe.bind((HOST, port))
        except OSError:
            return True
    return False


def _free_port(wanted: int | None) -> int:
    for port in PORTS if wanted is None else [wanted]:
        if not _is_taken(port):
            return port
    raise InputError(f"port {wanted or PORTS[0]} is in use. Choose another with --port.")
