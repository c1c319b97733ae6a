"""Where a study stands: everything that follows from its manifest and its ledger."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from statistics import fmean
from typing import Any, get_args

from lode_tune.config.evidence import ArmScores, SpaceChange
from lode_tune.config.run import RunConfig
from lode_tune.config.study_file import Domain, Objective
from lode_tune.metrics import summarise
from lode_tune.migrations import without_retired
from lode_tune.results.folder import StudyFolder
from lode_tune.results.image_noise import p_over_images, search_failure
from lode_tune.results.ledger import read_records
from lode_tune.results.records import Manifest, Run, Selection, confirmation_key, trial_key
from lode_tune.results.statistics import comparisons, mean_and_std


def differences(config: RunConfig, base: RunConfig) -> dict[str, Any]:
    """The values that turn `base` into `config`."""
    ours, theirs = config.meaning(), base.meaning()
    changed: dict[str, Any] = {}
    for section, fields in ours.items():
        if fields is None:
            changed |= {} if theirs[section] is None else {section: None}
        else:
            known = theirs[section]
            changed |= {
                f"{section}.{key}": value for key, value in fields.items() if not known or known[key] != value
            }
    return changed


@dataclass(frozen=True)
class StudySnapshot:
    folder: StudyFolder
    manifest: Manifest
    runs: Mapping[str, Run]
    selections: Sequence[Selection]
    driven: bool = False  # a driver is at work on it

    @classmethod
    def read(cls, path: str | os.PathLike[str]) -> "StudySnapshot":
        folder = StudyFolder(path)
        return cls(folder, *read_records(folder), folder.is_locked())

    @property
    def name(self) -> str:
        return self.manifest.config.name

    @property
    def objective(self) -> Objective:
        return self.manifest.config.search.objective

    @property
    def state(self) -> str:
        if self.manifest.outcome != "unfinished":
            return self.manifest.outcome
        return "running" if self.driven else "interrupted"

    @property
    def trials(self) -> list[Run]:
        return [run for run in self.runs.values() if run.stage == "search"]

    def config_of(self, values: Mapping[str, Any]) -> RunConfig:
        config = self.manifest.config.run_config()
        return config.with_values(without_retired(values, config.method.name))

    def ranked_trials(self) -> list[Run]:
        """The complete trials, best first. A tie goes to the earlier one."""
        return sorted(
            (run for run in self.trials if run.score is not None), key=lambda run: -(run.score or 0)
        )

    @property
    def space_changes(self) -> list[SpaceChange]:
        with_trials = (change for run in self.trials for change in run.space_changes)
        return sorted([*self.manifest.space_changes, *with_trials], key=lambda change: change.trial)

    @property
    def space(self) -> dict[str, Domain]:
        """As it stands now."""
        return self.manifest.config.search.space | {each.path: each.after for each in self.space_changes}

    def finalists(self) -> list[Run]:
        """Those that the winner was chosen among or, until there is one, those with a confirmation."""
        if self.selection is not None:
            return [self.runs[trial_key(number)] for number in self.selection.finalists]
        confirmed = {run.trial for run in self.runs.values() if run.stage == "confirm"}
        return [run for run in self.ranked_trials() if run.trial in confirmed]

    def validation_scores(self, number: int) -> list[float | None]:
        """A trial's score, then those of its confirmations."""
        seeds = self.manifest.config.search.confirmation_seeds
        keys = [trial_key(number), *(confirmation_key(number, seed) for seed in seeds)]
        return [self.runs[key].score for key in keys if key in self.runs]

    def confirmed(self, finalists: list[Run]) -> list[Run]:
        """Those that finished on every seed, best mean first."""
        if len(finalists) == 1:
            return finalists
        scores = {run.key: self.validation_scores(run.trial or 0) for run in finalists}
        whole = [run for run in finalists if None not in scores[run.key]]
        return sorted(whole, key=lambda run: -fmean(score or 0 for score in scores[run.key]))

    @property
    def selection(self) -> Selection | None:
        """The latest choice, unless trials have been started since."""
        if not self.selections:
            return None
        latest = self.selections[-1]
        return latest if latest.trials == len(self.trials) else None

    @property
    def best(self) -> Run | None:
        """The winner or, until there is one, the leading trial."""
        if self.selection is not None:
            return self.runs[trial_key(self.selection.winner)]
        return next(iter(self.ranked_trials()), None)

    @property
    def test_consultations(self) -> int:
        """How many selections put a run before the test set that no earlier one had."""
        seen: set[str] = set()
        count = 0
        for selection in self.selections:
            count += bool((selection.run_keys() & set(self.runs)) - seen)
            seen |= selection.run_keys()
        return count

    def arm_runs(self) -> dict[str, list[Run | None]]:
        selection = self.selection
        if selection is None:
            return {}
        return {
            name: [self.runs.get(arm.key(seed)) for seed in selection.seeds]
            for name, arm in selection.arms.items()
        }

    def _whole_arms(self) -> dict[str, list[Run]]:
        return {
            name: list(filter(None, runs))
            for name, runs in self.arm_runs().items()
            if all(run and run.state == "complete" for run in runs)
        }

    @property
    def search_failure(self) -> str | None:
        return search_failure(self._whole_arms().get("tuned", []))

    def arms(self) -> dict[str, ArmScores]:
        selection, arms, whole = self.selection, {}, self._whole_arms()
        tuned = whole.get("tuned", [])
        for name, runs in self.arm_runs().items():
            assert selection is not None
            finals = [summarise(run.history) if run and run.state == "complete" else {} for run in runs]
            by_seed = {metric: [final.get(metric) for final in finals] for metric in get_args(Objective)}
            measured: dict[str, Any] = {
                metric: scores
                for metric, scores in by_seed.items()
                if metric == "accuracy" or set(scores) != {None}
            }
            mean, std = mean_and_std(by_seed[self.objective])
            arms[name] = ArmScores(
                changes=differences(*(self.config_of(selection.arms[arm].values) for arm in (name, "tuned"))),
                seeds=selection.seeds,
                objective=self.objective,
                **measured,
                mean=mean,
                std=std,
                p_images=p_over_images(tuned, whole[name], self.manifest.data.test_rows)
                if tuned and name in whole and name != "tuned"
                else None,
                search_failure=self.search_failure if name == "tuned" else None,
                failure=next(
                    (f"seed {run.seed}: {run.reason}" for run in runs if run and run.state == "failed"), None
                ),
            )
        return arms

    def status(self) -> dict[str, Any]:
        """What `status --json` prints."""
        best, arms = self.best, self.arms()
        return {
            "name": self.name,
            "state": self.state,
            "error": self.manifest.error,
            "objective": self.objective,
            "numerics": self.manifest.numerics.model_dump(),
            "search_steps": sum(run.steps_run for run in self.trials),
            "trials": [
                {
                    "number": run.trial,
                    "state": run.state,
                    "params": run.values,
                    "tasks_done": len(run.history),
                    "validation_accuracy": run.score,
                    "reason": run.reason,
                }
                for run in self.trials
            ],
            "best": None if best is None else {"number": best.trial, "params": best.values},
            "replay": {
                name: arm.model_dump(exclude={"mlflow_runs", "changes"}) for name, arm in arms.items()
            },
            "comparisons": [comparison.model_dump() for comparison in comparisons(arms)],
        }
