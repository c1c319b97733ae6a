"""A study file: a run config, what to search, and how to replay and track it."""

import hashlib
import math
from typing import Annotated, Any, Literal, Self

from pydantic import Discriminator, Field, Tag, field_validator, model_validator

from lode_tune.config.data_fields import DataConfig, Seed
from lode_tune.config.run import Auto, RunConfig
from lode_tune.config.section import Section

MAX_TRIALS = 100_000
CONFIRMATION_SEEDS = 2
USUAL_LAG = 8
SHORTEST_LAG = 3

Objective = Literal[
    "accuracy", "task_aware_accuracy", "pooled_accuracy", "average_incremental_accuracy", "anytime_accuracy"
]
Column = Literal[
    "accuracy", "task_aware_accuracy", "forgetting", "backward_transfer", "pooled_accuracy",
    "average_incremental_accuracy", "anytime_accuracy",
    "base_accuracy", "novel_accuracy", "harmonic_mean", "performance_drop", "buffer_purity",
    "parameters", "trained_parameters", "stored_bytes", "train_flops",
]  # fmt: skip
# A search by the replay seed that tests its winner. None is the only search of a study that has one.
SearchId = int | None


def automatic_lag(workers: float) -> int:
    """A short lag lets the sampler learn sooner. Many workers need a longer one, or they would wait."""
    return SHORTEST_LAG if workers <= SHORTEST_LAG else 2 * math.ceil(workers)


class Range(Section):
    low: float
    high: float
    log: bool = Field(False, description="space the draws logarithmically")
    step: float | None = Field(None, gt=0, description="draw low, low + step, and so on")

    @model_validator(mode="after")
    def _ordered(self) -> Self:
        if self.low >= self.high:
            raise ValueError("low must be below high; for one value, write a list of one")
        if self.log and self.step is not None:
            raise ValueError("a range takes log or step, not both")
        return self


Choices = Annotated[list[Any], Field(min_length=1, max_length=10_000)]
Domain = Annotated[
    Annotated[Range, Tag("<range>")] | Annotated[Choices, Tag("<list>")],
    Discriminator(lambda value: "<range>" if isinstance(value, dict | Range) else "<list>"),
]


class Protocol(Section):
    """What the search may see. With neither field, the whole sequence."""

    first_tasks: int | None = Field(
        None, ge=1, description="tune on this many tasks; ρ and C act from task 2"
    )
    transfer: DataConfig | None = Field(
        None, description="tune on this data, which takes its defaults from data"
    )

    @model_validator(mode="after")
    def _one_of_them(self) -> Self:
        if self.first_tasks is not None and self.transfer is not None:
            raise ValueError("choose first_tasks or transfer, not both")
        return self

    @property
    def label(self) -> str:
        if self.first_tasks is not None:
            return f"first_tasks: {self.first_tasks}"
        return "whole" if self.transfer is None else "transfer"


class SearchConfig(Section):
    trials: int = Field(20, ge=1, le=MAX_TRIALS, description="raise it to extend a finished study")
    repeats: Annotated[int, Field(ge=1, le=1000)] | Literal["auto", "per_seed"] = Field(
        "auto", description="independent searches: 1, or per_seed, which auto is under compare"
    )
    seed: Seed = Field(0, description="the sampler's")
    training_seed: Seed = Field(100, description="every trial's; confirmation takes the next two")
    objective: Objective = Field("accuracy", description="the metric that ranks trials and decides verdicts")
    sampler: Literal["auto", "tpe", "gp", "random", "grid"] = Field(
        "auto", description="how trials are proposed"
    )
    lag: Annotated[int, Field(ge=1, le=MAX_TRIALS)] | Auto = Field(
        "auto", description="trial n is proposed from trials 0 to n − lag; auto goes by the workers"
    )
    prune: bool = Field(False, description="stop trials that trail the others after the same task")
    finalists: int = Field(3, ge=1, le=100, description="how many of the best trials are confirmed")
    protocol: Protocol = Field(Protocol(), description="whole, {first_tasks: k} or {transfer: data fields}")
    space: dict[str, Domain] = Field({}, description="a list or a range for each train, method or lode field")
    when: dict[str, dict[str, list[Any]]] = Field(
        {},
        description="conditions on searched fields: {train.momentum: {train.optimizer: sgd}}",
    )
    start_from: list[str] = Field(
        [], max_length=100, description="study folders or exports whose best values are tried first"
    )

    @field_validator("start_from", mode="before")
    @classmethod
    def _one_is_a_list(cls, value: Any) -> Any:
        return [value] if isinstance(value, str) else value

    @field_validator("protocol", mode="before")
    @classmethod
    def _whole(cls, value: Any) -> Any:
        if isinstance(value, str) and value.strip().lower() != "whole":
            raise ValueError("write whole, {first_tasks: k} or {transfer: {data fields}}")
        return {} if isinstance(value, str) else value

    @property
    def settled_lag(self) -> int:
        return USUAL_LAG if self.lag == "auto" else self.lag

    def known_results(self, number: int) -> int:
        """How many trials' results the proposal of trial `number` may use."""
        return max(0, number - self.settled_lag + 1)

    @property
    def confirmation_seeds(self) -> list[int]:
        return [self.training_seed + 1 + offset for offset in range(CONFIRMATION_SEEDS)]


class ReplayConfig(Section):
    seeds: list[Seed] = Field([1, 2, 3, 4, 5], min_length=1, max_length=1000, description="for every arm")
    against: list[Literal["coupled", "start"]] = Field(
        ["coupled", "start"], description="coupled is the winner without LODE, start the file's own values"
    )
    top: int = Field(1, ge=1, description="how many finalists are replayed")
    vary: dict[str, Annotated[list[Any], Field(min_length=1, max_length=100)]] = Field(
        {}, description="test the winner with one field changed at a time: {lode.rho: [0.1, 1]}"
    )

    @field_validator("seeds", "against", mode="before")
    @classmethod
    def _one_is_a_list(cls, value: Any) -> Any:
        return [value] if value in ("coupled", "start") else value

    @field_validator("seeds", "against")
    @classmethod
    def _distinct(cls, values: list[Any]) -> list[Any]:
        if len(set(values)) < len(values):
            raise ValueError("each entry may stand once")
        return values


class ReportConfig(Section):
    reference: str | None = Field(
        None, coerce_numbers_to_str=True, description="the label that the other entries are tested against"
    )
    columns: list[Column] = Field([], description="the metrics and costs under each setting of the table")

    @field_validator("columns", mode="before")
    @classmethod
    def _one_is_a_list(cls, value: Any) -> Any:
        return [value] if isinstance(value, str) else value

    @field_validator("columns")
    @classmethod
    def _distinct(cls, values: list[Column]) -> list[Column]:
        return list(dict.fromkeys(values))


class TrackingConfig(Section):
    uri: str | None = Field(None, description="MLflow's; else MLFLOW_TRACKING_URI, else the workspace's file")
    optuna: str | None = Field(None, description="a database URL for the ledger; else the study's optuna.db")


class StudyConfig(RunConfig):
    search: SearchConfig = SearchConfig()
    replay: ReplayConfig = ReplayConfig()
    report: ReportConfig = ReportConfig()
    tracking: TrackingConfig = TrackingConfig()

    @property
    def is_repeated(self) -> bool:
        return self.search.repeats == "per_seed"

    @property
    def searches(self) -> list[SearchId]:
        return [*sorted(self.replay.seeds)] if self.is_repeated else [None]

    def of_search(self, search: SearchId) -> Self:
        """With that search's own sampler seed, training seed and validation split."""
        if search is None:
            return self

        def reseeded(section: Section, *names: str, **others: Any) -> Any:
            seeds = {name: _derived_seed(name, getattr(section, name), search) for name in names}
            return section.model_copy(update=seeds | others)

        protocol = self.search.protocol
        if protocol.transfer is not None:
            protocol = protocol.model_copy(update={"transfer": reseeded(protocol.transfer, "split_seed")})
        sections = {
            "data": reseeded(self.data, "split_seed"),
            "search": reseeded(self.search, "seed", "training_seed", protocol=protocol),
        }
        return self.model_copy(update=sections)


def _derived_seed(name: str, base: int, search: int) -> int:
    """It follows from the replay seed itself, so adding or reordering seeds changes no other search."""
    digest = hashlib.sha256(f"{name} {base} {search}".encode()).digest()
    return int.from_bytes(digest[:8]) % 10**9
