"""Studies from Python."""

import os
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pandas as pd

from lode_tune.config.documents import Overrides
from lode_tune.study.frames import accuracies_frame, replay_frame, trials_frame
from lode_tune.study.standing import Standing
from lode_tune.study.statistics import comparisons


@dataclass(frozen=True)
class Study:
    """A study as it stood when it was loaded. docs/python.md lists the frames' columns."""

    name: str
    state: str
    folder: Path
    best: dict[str, Any] | None  # the winner's searched values, by path
    trials: pd.DataFrame
    replay: pd.DataFrame
    comparisons: pd.DataFrame
    accuracies: pd.DataFrame


def load_study(folder: str | os.PathLike[str]) -> Study:
    """Read a study's folder, finished or not."""
    return _study(Standing.read(folder))


def run_study(
    study: str | os.PathLike[str],
    *,
    workspace: str | os.PathLike[str] = "studies",
    address: str | None = None,
    overrides: Overrides = (),
) -> Any:
    """Run, resume or extend a study file or a bundled study, as `lode-tune run` does.

    Returns what `load_study` would or, for a file with `compare`, a dict of those by label.
    """
    from lode_tune.study.driver import run_studies

    studies = {
        label: _study(standing)
        for label, standing in run_studies(study, workspace, address, overrides).items()
    }
    return studies.get(None, studies)


def _study(standing: Standing) -> Study:
    verdicts = [
        (each.against, each.difference, *(each.interval or (None, None)), each.verdict)
        for each in comparisons(standing.arms())
    ]
    return Study(
        name=standing.name,
        state=standing.state,
        folder=standing.folder.path,
        best=standing.best.values if standing.best else None,
        trials=trials_frame(standing),
        replay=replay_frame(standing),
        comparisons=pd.DataFrame(verdicts, columns=["against", "difference", "low", "high", "verdict"]),
        accuracies=accuracies_frame(standing),
    )
