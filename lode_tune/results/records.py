"""What a study stores: its manifest, a record of each run, and each choice of a winner."""

import hashlib
import json
import time
from collections.abc import Iterable
from typing import Any, Literal

from pydantic import BaseModel, ConfigDict

from lode_tune.config.card_record import CardRecord
from lode_tune.config.evidence import DataRecord, EarlierStudy, PretrainedRecord, SpaceChange, with_ancestors
from lode_tune.config.numerics import Numerics
from lode_tune.config.parsing import Placement
from lode_tune.config.run import ResourcesConfig
from lode_tune.config.study_file import Objective, SearchId, StudyConfig
from lode_tune.metrics import TaskResult, summarise
from lode_tune.migrations import FORMAT
from lode_tune.plugins import Code

Stage = Literal["search", "confirm", "replay"]
RunState = Literal["running", "complete", "pruned", "failed"]
WINNERS = "winners"  # the arm in which each seed has its own search's winner


def now_ms() -> int:
    return int(time.time() * 1000)


def short_hash(value: object) -> str:
    return hashlib.sha256(json.dumps(value, sort_keys=True).encode()).hexdigest()[:16]


class Stored(BaseModel):
    model_config = ConfigDict(frozen=True)


class Manifest(Stored):
    """`study.json`: what the study is. The ledger holds what has happened to it."""

    format: int = FORMAT  # under which the study was created
    id: str
    created_ms: int
    numerics: Numerics
    release: str  # under which it was created
    config: StudyConfig  # with every `auto` that bears on a result settled, and no password
    data: DataRecord
    pretrained: PretrainedRecord | None = None
    tuning_fingerprint: str  # of the data that the search ran on
    code: dict[str, str]  # the digest of each file.py, by field
    source: dict[str, Code] = {}  # its text, and its helpers'
    near_one: list[str]  # the searched ranges that are spaced in 1 − value
    second_task_fields: list[str] = []  # the paths of the method's fields that can't act in task 1
    space_changes: list[SpaceChange] = []  # those that came with a trial are in its `Run`
    start_from: list[EarlierStudy] = []
    inherited: EarlierStudy | None = None
    placement: Placement | None = None
    trained_with: ResourcesConfig | None = None  # a command that trains nothing leaves this as it is
    search_tasks: int  # results in a whole trial
    replay_tasks: int
    ledger_created: bool = False
    outcome: Literal["unfinished", "failed", "finished"] = "unfinished"
    error: str | None = None
    card: CardRecord | None = None  # what was measured on the GPU when the study was created

    def tasks_in(self, stage: Stage) -> int:
        return self.replay_tasks if stage == "replay" else self.search_tasks

    @property
    def earlier_studies(self) -> list[EarlierStudy]:
        return [*self.start_from, *filter(None, [self.inherited])]

    @property
    def tuned_on_its_data(self) -> list[str]:
        """The names of the earlier studies that may have seen the data on which this one is tested."""
        studies = with_ancestors(self.earlier_studies)
        return [each.source for each in studies if each.shares_data or each.data == self.data.fingerprint]

    @property
    def tuning(self) -> str:
        """What the values have seen of the data. An earlier study may have seen what the protocol hides."""
        search, is_seen = self.config.search, bool(self.tuned_on_its_data)
        if self.inherited and not (search.space or self.space_changes):
            return "inherited" if is_seen else "other data"
        return search.protocol.label + " and inherited" * (is_seen and search.protocol.label != "whole")


class Environment(Stored):
    device: str
    versions: dict[str, str]


class Run(Stored):
    """One task sequence: a trial, a confirmation, or one seed of a replayed arm."""

    key: str
    stage: Stage
    name: str
    trial: int | None
    search: SearchId = None  # on whose validation split it is scored; None is the study's own
    arm: str | None = None
    seed: int
    values: dict[str, Any]  # in place of the study's own
    space_changes: list[SpaceChange] = []  # of a trial: stored with it, so that no crash parts the two
    state: RunState = "running"
    reason: str | None = None
    diverged: bool = False
    history: list[TaskResult] = []
    environment: Environment | None = None
    started_ms: int
    ended_ms: int | None = None
    objective: Objective = "accuracy"
    hits: str | None = None  # of a complete replay: each test image's, as the objective weighs them

    @property
    def score(self) -> float | None:
        """The objective at the end. A stopped run has none, because accuracy falls as classes arrive."""
        return self.score_after(len(self.history)) if self.state == "complete" else None

    def score_after(self, tasks: int) -> float | None:
        """None for anytime accuracy until it has first been measured."""
        if self.objective == "accuracy":
            return self.history[tasks - 1].accuracy
        return summarise(self.history[:tasks]).get(self.objective)

    @property
    def curve(self) -> dict[int, float]:
        """The objective by the number of tasks learned."""
        scores = {tasks: self.score_after(tasks) for tasks in range(1, len(self.history) + 1)}
        return {tasks: score for tasks, score in scores.items() if score is not None}

    @property
    def steps_run(self) -> int:
        return sum(result.steps for result in self.history if not result.shared)


class Arm(Stored):
    trial: int | None
    values: dict[str, Any]  # only those that differ from the study's own, so equal configs share their runs
    varied: dict[str, Any] = {}  # the one field that `replay.vary` has changed

    def key(self, seed: int) -> str:
        return f"replay-{short_hash(self.values)}-{seed}"


class Selection(Stored):
    """A winner and its replay. It is recorded before the winner meets the test set."""

    trials: int  # how many the search had then
    finalists: list[int]  # after several searches, their winners
    arms: dict[str, Arm]
    winners: dict[int, Arm] = {}  # of several searches, by the seed that tests each
    seeds: list[int]
    timestamp_ms: int

    @property
    def winner(self) -> int:
        trial = self.arms["tuned"].trial
        assert trial is not None
        return trial

    def standing_of(self, trial: Run) -> str:
        """What the trial has won, if anything."""
        if not self.winners:
            return "winner" * (trial.trial == self.winner)
        if all(arm.trial != trial.trial for arm in self.winners.values()):
            return ""
        return f"winner for seed {trial.search}" + ", best config" * (trial.trial == self.winner)

    def keys_by_arm(self) -> dict[str, list[str]]:
        """The keys of each arm's runs, in the order of the seeds."""
        table = {WINNERS: [self.winners[seed].key(seed) for seed in self.seeds]} if self.winners else {}
        return table | {name: [arm.key(seed) for seed in self.seeds] for name, arm in self.arms.items()}

    def run_keys(self) -> set[str]:
        return {key for keys in self.keys_by_arm().values() for key in keys}

    def is_current(self, config: StudyConfig, runs: Iterable[Run]) -> bool:
        """False once trials have been started since, or the study has other searches."""
        same_searches = sorted(self.winners) == (config.searches if config.is_repeated else [])
        return same_searches and self.trials == len(trials_in(runs, config))


def trials_in(runs: Iterable[Run], config: StudyConfig) -> list[Run]:
    """A search that the study file no longer asks for stays in the ledger, but counts nowhere."""
    searches = set(config.searches)
    return [run for run in runs if run.stage == "search" and run.search in searches]


def new_run(
    key: str,
    stage: Stage,
    name: str,
    trial: int | None,
    seed: int,
    values: dict[str, Any],
    search: SearchId = None,
) -> Run:
    return Run(
        key=key,
        stage=stage,
        name=name,
        trial=trial,
        search=search,
        seed=seed,
        values=values,
        started_ms=now_ms(),
    )


def trial_key(number: int) -> str:
    return f"trial-{number}"


def confirmation_key(number: int, seed: int) -> str:
    return f"confirm-{number}-{seed}"
