"""What the driver asks of a worker, and what comes back after each task."""

import functools
import hashlib
from pathlib import Path

from pydantic import Field

from lode_tune._version import __version__
from lode_tune.config.run import RunConfig
from lode_tune.config.study_file import SearchId
from lode_tune.errors import InputError
from lode_tune.metrics import TaskResult
from lode_tune.results.records import Environment, Stored


class Job(Stored):
    study: str  # its name, which is also its folder's
    key: str
    config: RunConfig
    seed: int
    final: bool  # trains on all training examples, and is scored on the test set
    search: SearchId  # whose validation split it is scored on
    order: int | None  # the seed, if the order of the classes depends on it
    tasks_done: int  # as far as the ledger knows
    first_task: str | None  # the key under which runs share their first task, if they do
    keep_predictor: bool

    @property
    def stream(self) -> tuple[bool, SearchId, int | None]:
        """Equal for a study's jobs that get the same examples in the same tasks."""
        return self.final, self.search, self.order


class Outcome(Stored):
    history: list[TaskResult] = Field(default_factory=list)
    environment: Environment | None = None
    failure: str | None = None  # of this run
    diverged: bool = False
    bad_input: str | None = None  # these two stop the study, and leave the run open
    fatal: str | None = None
    notes: list[str] = Field(default_factory=list)


@functools.cache
def release() -> str:
    """The version and a hash of the source, since two checkouts can carry one version number."""
    package = Path(__file__).parents[2]
    files = sorted(
        path
        for path in package.rglob("*")
        if path.suffix in (".py", ".cpp", ".h") and "_bundled" not in path.parts
    )
    source = b"".join(path.read_bytes().replace(b"\r\n", b"\n") for path in files)
    return f"{__version__}+{hashlib.sha256(source).hexdigest()[:8]}"


def other_release(finding: str) -> InputError:
    """`finding` says which node has which release."""
    return InputError(
        f"the driver has lode-tune {release()}, but the worker on {finding}. "
        "Install the same one on every node."
    )
