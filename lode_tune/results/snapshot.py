"""Where a study stands: everything that follows from its manifest and its ledger."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import reduce
from statistics import fmean
from typing import Any, get_args

from lode_tune.config.evidence import ArmScores, SpaceChange
from lode_tune.config.run import RunConfig
from lode_tune.config.stream_fields import stream_metrics, validation_knowledge
from lode_tune.config.study_file import Domain, Objective, Range, SearchId
from lode_tune.metrics import COST_NAMES, summarise
from lode_tune.migrations import without_retired
from lode_tune.results.folder import StudyFolder
from lode_tune.results.image_noise import p_over_images, search_failure
from lode_tune.results.ledger import read_records
from lode_tune.results.records import (
    WINNERS,
    Manifest,
    Run,
    Selection,
    confirmation_key,
    trial_key,
    trials_in,
)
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


def _hull(first: Domain, second: Domain) -> Domain:
    if isinstance(first, Range) and isinstance(second, Range):
        return first.model_copy(
            update={"low": min(first.low, second.low), "high": max(first.high, second.high)}
        )
    assert isinstance(first, list) and isinstance(second, list)  # a search never turns one into the other
    return first if first == second else sorted({*first, *second})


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
    def validation_knowledge(self) -> list[str]:
        config = self.manifest.config
        return validation_knowledge(config.search.protocol.transfer or config.data) if self.space else []

    @property
    def state(self) -> str:
        if self.manifest.outcome != "unfinished":
            return self.manifest.outcome
        return "running" if self.driven else "interrupted"

    @property
    def trials(self) -> list[Run]:
        """Of all its searches."""
        return trials_in(self.runs.values(), self.manifest.config)

    @property
    def stored_trials(self) -> list[Run]:
        """With those of searches that are no longer asked for, which keep their numbers."""
        return [run for run in self.runs.values() if run.stage == "search"]

    @property
    def is_repeated(self) -> bool:
        return self.manifest.config.is_repeated

    def trials_of(self, search: SearchId) -> list[Run]:
        return [run for run in self.trials if run.search == search]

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
        """As it stands now. Where searches have widened it apart, it holds all of theirs."""
        spaces = [self.space_of(search) for search in self.manifest.config.searches]
        return {path: reduce(_hull, (each[path] for each in spaces)) for path in spaces[0]}

    def changes_of(self, search: SearchId) -> list[SpaceChange]:
        return [each for each in self.space_changes if each.search in (None, search)]

    def space_of(self, search: SearchId) -> dict[str, Domain]:
        return self.manifest.config.search.space | {each.path: each.after for each in self.changes_of(search)}

    def finalists(self) -> list[Run]:
        """Those that the winner was chosen among or, until there is one, those with a confirmation."""
        if self.selection is not None:
            return [self.runs[trial_key(number)] for number in self.selection.finalists]
        confirmed = {run.trial for run in self.runs.values() if run.stage == "confirm" and run.search is None}
        return [run for run in self.ranked_trials() if run.trial in confirmed]

    def confirmations(self, trial: Run, search: SearchId) -> list[Run | None]:
        """Its runs on that search's confirmation seeds and split."""
        seeds = self.manifest.config.of_search(search).search.confirmation_seeds
        return [self.runs.get(confirmation_key(trial.trial or 0, seed)) for seed in seeds]

    def scores_on(self, trial: Run, search: SearchId) -> list[float | None]:
        """All that it has scored on that search's split. None is the study's own, or common, split."""
        runs = [trial] * (trial.search == search) + self.confirmations(trial, search)
        return [run.score for run in runs if run is not None]

    def validation_scores(self, number: int) -> list[float | None]:
        """Those by which the trial was last compared with others."""
        trial = self.runs[trial_key(number)]
        return self.scores_on(trial, None) or self.scores_on(trial, trial.search)

    def confirmed(self, finalists: list[Run], search: SearchId = None) -> list[Run]:
        """Those that finished on every seed, best mean on that search's split first."""
        if len(finalists) == 1:
            return finalists
        scores = {run.key: self.scores_on(run, search) for run in finalists}
        whole = [run for run in finalists if None not in scores[run.key]]
        return sorted(whole, key=lambda run: -fmean(score or 0 for score in scores[run.key]))

    @property
    def selection(self) -> Selection | None:
        """The latest choice, unless trials have been started since."""
        if not self.selections:
            return None
        latest = self.selections[-1]
        return latest if latest.is_current(self.manifest.config, self.runs.values()) else None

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
        return {name: list(map(self.runs.get, keys)) for name, keys in selection.keys_by_arm().items()}

    @property
    def table_arm(self) -> str:
        """The arm whose scores stand for the study in a table, and in a verdict between studies."""
        return WINNERS if self.is_repeated else "tuned"

    def winners(self) -> dict[int, Run]:
        """After several searches, each one's winning trial, by the seed that tests it."""
        winners = self.selection.winners if self.selection else {}
        return {seed: self.runs[trial_key(arm.trial or 0)] for seed, arm in winners.items()}

    def common_scores(self, seed: int) -> list[float | None]:
        """Of that search's winner, on the split that all winners share. Equal winners are trained once."""
        assert self.selection is not None
        winners = self.selection.winners
        twins = (
            self.winners()[other] for other, arm in winners.items() if arm.values == winners[seed].values
        )
        return next(filter(None, (self.scores_on(run, None) for run in twins)), [])

    def _whole_arms(self) -> dict[str, list[Run]]:
        return {
            name: list(filter(None, runs))
            for name, runs in self.arm_runs().items()
            if all(run and run.state == "complete" for run in runs)
        }

    @property
    def search_failure(self) -> str | None:
        return search_failure(self._whole_arms().get(self.table_arm, []))

    def arms(self) -> dict[str, ArmScores]:
        """Those that have one config on all seeds."""
        selection, runs, whole, arms = self.selection, self.arm_runs(), self._whole_arms(), {}
        if selection is None:
            return {}
        tuned, best = whole.get("tuned", []), self.config_of(selection.arms["tuned"].values)
        for name, arm in selection.arms.items():
            is_tested = tuned and name in whole and name != "tuned"
            arms[name] = self._scores(
                runs[name],
                changes=differences(self.config_of(arm.values), best),
                varied=arm.varied,
                p_images=p_over_images(tuned, whole[name], self.manifest.data.test_rows)
                if is_tested
                else None,
                search_failure=self.search_failure if name == "tuned" else None,
            )
        return arms

    def table_scores(self) -> ArmScores | None:
        runs = self.arm_runs().get(self.table_arm)
        return None if runs is None else self._scores(runs, changes={}, search_failure=self.search_failure)

    def _scores(self, runs: Sequence[Run | None], **fields: Any) -> ArmScores:
        assert self.selection is not None
        finals = [summarise(run.history) if run and run.state == "complete" else {} for run in runs]
        by_seed = {
            name: [final.get(name) for final in finals] for name in (*get_args(Objective), *COST_NAMES)
        }
        measured: dict[str, Any] = {
            name: values for name, values in by_seed.items() if name == "accuracy" or set(values) != {None}
        }
        of_stream = {
            name: [final.get(name) for final in finals]
            for name in stream_metrics(self.manifest.config.data)
            if name not in by_seed and any(name in final for final in finals)
        }
        mean, std = mean_and_std(by_seed[self.objective])
        return ArmScores(
            seeds=self.selection.seeds,
            objective=self.objective,
            costs={name: measured.pop(name) for name in COST_NAMES if name in measured},
            stream_metrics=of_stream,
            **measured,
            mean=mean,
            std=std,
            failure=next(
                (f"seed {run.seed}: {run.reason}" for run in runs if run and run.state == "failed"), None
            ),
            **fields,
        )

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
                    **({"search": run.search} if self.is_repeated else {}),
                }
                for run in self.trials
            ],
            "best": None if best is None else {"number": best.trial, "params": best.values},
            "replay": {
                name: arm.model_dump(exclude={"mlflow_runs", "changes"}) for name, arm in arms.items()
            },
            "comparisons": [comparison.model_dump() for comparison in comparisons(arms)],
        } | self._status_of_searches()

    def _status_of_searches(self) -> dict[str, Any]:
        if not self.is_repeated:
            return {}
        table, winners = self.table_scores(), self.winners().items()
        return {
            "searches": [{"seed": seed, "number": run.trial, "params": run.values} for seed, run in winners],
            "table": table and table.model_dump(exclude={"mlflow_runs", "changes"}),
        }
