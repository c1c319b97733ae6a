"""What keeping the pages fresh costs: `python -m benchmarks.live_pages`. It wants an idle machine.

It gives the pages' processor time as a share of the command's wall time, which is the most that they can
delay a study. Timing a study with and without them could not resolve so small a difference.
"""

import argparse
import tempfile
import time
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any
from unittest.mock import patch

import lode_tune
from lode_tune.report.live import LivePages
from lode_tune.report.pages.study_page import write_report
from lode_tune.results.folder import StudyFolder
from lode_tune.results.progress import StudyProgress
from lode_tune.results.records import trial_key
from lode_tune.results.snapshot import StudySnapshot


@contextmanager
def measured(title: str) -> Iterator[None]:
    seconds: dict[str, float] = dict.fromkeys(("__enter__", "update", "_refresh", "__exit__"), 0.0)
    calls: Counter[str] = Counter()

    def timed(name: str) -> Callable[..., Any]:
        method = getattr(LivePages, name)

        def call(*arguments: Any) -> Any:
            started = time.thread_time()
            try:
                return method(*arguments)
            finally:
                seconds[name] += time.thread_time() - started
                calls[name] += 1

        return call

    started = time.monotonic()
    with ExitStack() as stack:
        for name in seconds:
            stack.enter_context(patch.object(LivePages, name, timed(name)))
        yield
    wall = time.monotonic() - started
    running, ends = seconds["update"] + seconds["_refresh"], seconds["__enter__"] + seconds["__exit__"]
    print(
        f"{title}: {wall:.0f} s. {calls['_refresh']} refreshes took {running:.2f} s ({running / wall:.2%}), "
        f"and the first and last pages took {ends:.2f} s. In all, {(running + ends) / wall:.2%}."
    )


def busy_comparison(study: StudySnapshot, workspace: Path, entries: int, trials: int, seconds: float) -> None:
    """The worst case: copies of the study, each with many trials, all of which have news all the time."""
    copies = (
        study.trials[number % len(study.trials)].model_copy(
            update={"key": trial_key(number), "trial": number}
        )
        for number in range(trials)
    )
    runs = {run.key: run for run in copies}
    names: dict[str | None, str] = {str(number): f"busy-{number}" for number in range(entries)}
    studies = {label: replace(study, folder=StudyFolder(workspace / name)) for label, name in names.items()}
    getters = {label: partial(replace, each, runs=runs, selections=[]) for label, each in studies.items()}
    deadline, done = time.monotonic() + seconds, 0
    with LivePages(workspace, names) as pages:
        while (left := deadline - time.monotonic()) > 0:
            done += 1
            for label, getter in getters.items():
                pages.update(label, getter, StudyProgress("search", done, trials, left))
            time.sleep(0.1)
        for label, each in studies.items():
            pages.ended(label, each)
            write_report(each, each.folder.report_file)  # as the driver does, with or without live pages


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("study", nargs="?", default="quickstart", help="a study without `compare`")
    parser.add_argument("--workspace", type=Path, help="keep the study here")
    parser.add_argument("--seconds", type=float, default=300, help="how long the busy comparison lasts")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        with measured(options.study):
            folder = lode_tune.run_study(options.study, workspace=options.workspace or scratch).folder
        study = StudySnapshot.read(folder)
        with measured("17 busy studies of 50 trials"):
            busy_comparison(study, Path(scratch), 17, 50, options.seconds)


if __name__ == "__main__":
    main()
