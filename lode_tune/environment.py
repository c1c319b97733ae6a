"""Environment variables that hold only while lode-tune works, such as those that turn telemetry off."""

import functools
import os
import threading
from collections.abc import Callable, Iterator, Mapping
from contextlib import AbstractContextManager, ExitStack, contextmanager

NO_TELEMETRY = {
    "RAY_USAGE_STATS_ENABLED": "0",
    # A head started by `ray start` reports that reporting is off, unless it has nowhere to send that.
    "RAY_USAGE_STATS_REPORT_URL": "disabled://none",
    "TUNE_DISABLE_AUTO_INIT": "1",
    "MLFLOW_DISABLE_TELEMETRY": "true",
    "MLFLOW_MODEL_CATALOG_URI": "",
    "DO_NOT_TRACK": "true",
}


@contextmanager
def environment(settings: Mapping[str, str]) -> Iterator[None]:
    """Set these variables inside the block, and put back their earlier values after it."""
    previous = {name: os.environ.get(name) for name in settings}
    os.environ.update(settings)
    try:
        yield
    finally:
        for name, value in previous.items():
            if value is None:
                os.environ.pop(name, None)
            else:
                os.environ[name] = value


def overlapping(
    block: Callable[[], AbstractContextManager[None]],
) -> Callable[[], AbstractContextManager[None]]:
    """Let several threads be inside `block` at once: the first enters it, and the last leaves it."""
    lock, entered, holders = threading.Lock(), ExitStack(), 0

    @functools.wraps(block)
    @contextmanager
    def shared() -> Iterator[None]:
        nonlocal holders
        with lock:
            if not holders:
                entered.enter_context(block())
            holders += 1
        try:
            yield
        finally:
            with lock:
                holders -= 1
                if not holders:
                    entered.close()

    return shared


@overlapping
def without_telemetry() -> AbstractContextManager[None]:
    """Turn off Ray's and MLflow's telemetry, here and in every process started inside the block.

    Both libraries read some of the variables as they are imported, so import them inside the block.
    Blocks may overlap in several threads: the variables stay set until the last block ends.
    """
    return environment(NO_TELEMETRY)
