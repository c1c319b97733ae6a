import logging
import os
import runpy
import sys
from contextlib import ExitStack
from pathlib import Path
from unittest import mock

import pytest
import torch
from optuna.storages._rdb.storage import RDBStorage, _VersionManager

from lode_tune.cli.app import main
from lode_tune.environment import NO_TELEMETRY
from lode_tune.study.execution.cluster import loopback_settings, ray_session

pytest.register_assert_rewrite("tests.studies")

# Before any test imports Ray, MLflow or Triton.
os.environ.update(NO_TELEMETRY | loopback_settings(), CUDA_VISIBLE_DEVICES="", TRITON_INTERPRET="1")
for name in ("RAY_ADDRESS", "MLFLOW_TRACKING_URI"):
    os.environ.pop(name, None)
torch.set_num_threads(1)

STARTUP = Path(__file__).with_name("startup")
os.environ["PYTHONPATH"] = os.pathsep.join(filter(None, [str(STARTUP), os.environ.get("PYTHONPATH")]))
runpy.run_path(str(STARTUP / "sitecustomize.py"))

# These take minutes. They go first, so that neither worker is left alone with one at the end.
LONGEST_FILES = ("test_ray_start.py", "test_crashes.py", "test_slurm.py", "test_installed.py")
_shared_ray = ExitStack()


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    """What uses `local_ray` is slow, and its files follow one another, so that they can share one Ray."""
    on_ray = [item for item in items if "local_ray" in item.fixturenames]
    for item in on_ray:
        item.add_marker(pytest.mark.slow)
    files_on_ray = {item.path for item in on_ray}
    items.sort(key=lambda item: (item.path.name not in LONGEST_FILES, item.path not in files_on_ray))


@pytest.hookimpl(wrapper=True)
def pytest_runtest_teardown(item, nextitem):
    """A file that doesn't ask for Ray must find none, because it may start its own."""
    try:
        return (yield)
    finally:
        if nextitem is None or (nextitem.path != item.path and "local_ray" not in nextitem.fixturenames):
            _shared_ray.close()


def pytest_sessionfinish():
    _shared_ray.close()  # after Ctrl-C


@pytest.fixture(scope="session", autouse=True)
def private_cache(tmp_path_factory):
    os.environ["LODE_TUNE_CACHE"] = str(tmp_path_factory.mktemp("cache"))
    os.environ["XDG_STATE_HOME"] = str(tmp_path_factory.mktemp("state"))


@pytest.fixture(scope="session", autouse=True)
def optunas_migrations_are_loaded_once():
    """Optuna would load them again for each of the thousands of ledgers that the tests open."""
    scripts = RDBStorage("sqlite://")._version_manager._create_alembic_script()
    with mock.patch.object(_VersionManager, "_create_alembic_script", lambda _: scripts):
        yield


@pytest.fixture(scope="module")
def local_ray():
    """Ray runs until the file ends, and on into the next file if that begins with a test on Ray."""
    _shared_ray.enter_context(ray_session(None))


@pytest.fixture
def cli(monkeypatch, capsys):
    """Runs a command in this process. Gives its exit code, standard output and standard error."""

    def run(*arguments):
        logger = logging.getLogger("lode_tune")
        level = logger.level
        with monkeypatch.context() as patch, pytest.raises(SystemExit) as leaving:
            patch.setattr(sys, "argv", ["lode-tune", *map(str, arguments)])
            for name in ("handlers", "propagate"):
                patch.setattr(logger, name, getattr(logger, name))
            capsys.readouterr()
            try:
                main()
            finally:
                logger.setLevel(level)
        return leaving.value.code, *capsys.readouterr()

    return run
