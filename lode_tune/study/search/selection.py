"""From a search's trials to the runs of the later stages: the finalists' confirmations, and the replay."""

from collections.abc import Mapping, Sequence
from typing import Any

from lode_tune.config.study_file import StudyConfig
from lode_tune.results.records import Arm, Run, Selection, confirmation_key, new_run
from lode_tune.results.snapshot import StudySnapshot, differences

START = Arm(trial=None, values={})


def confirmation_runs(snapshot: StudySnapshot, finalists: list[Run]) -> list[Run]:
    """Each finalist on each confirmation seed. A lone finalist has won already."""
    return [
        new_run(
            confirmation_key(run.trial or 0, seed),
            "confirm",
            f"{run.name}, seed {seed}",
            run.trial,
            seed,
            run.values,
        )
        for run in (finalists if len(finalists) > 1 else [])
        for seed in snapshot.manifest.config.search.confirmation_seeds
    ]


def select_winner(snapshot: StudySnapshot, finalists: list[Run]) -> Selection:
    """The winner and the arms to replay. It equals the stored selection where nothing has changed."""
    own, replay = snapshot.manifest.config.run_config(), snapshot.manifest.config.replay

    def arm(trial: int | None, values: dict[str, Any]) -> Arm:
        return Arm(trial=trial, values=differences(own.with_values(values), own))

    winner, *runners_up = snapshot.confirmed(finalists)[: replay.top]
    arms = {"tuned": arm(winner.trial, winner.values)}
    arms |= {f"runner_up_{rank}": arm(run.trial, run.values) for rank, run in enumerate(runners_up, 1)}
    baselines = {"start": START}
    if snapshot.config_of(winner.values).lode is not None:  # or this arm would be the winner itself
        baselines["coupled"] = arm(None, {**winner.values, "lode": None})
    return Selection(
        trials=len(snapshot.trials),
        finalists=[run.trial or 0 for run in finalists],
        arms=arms | {name: baselines[name] for name in replay.against if name in baselines},
        seeds=replay.seeds,
        timestamp_ms=snapshot.selection.timestamp_ms if snapshot.selection else 0,
    )


def replay_runs(arms: Mapping[str, Arm], seeds: Sequence[int]) -> list[Run]:
    """Each arm on each seed. Arms with equal settings share their runs."""
    runs: dict[str, Run] = {}
    for name, arm in arms.items():
        for seed in seeds:
            run = new_run(arm.key(seed), "replay", f"{name}, seed {seed}", arm.trial, seed, arm.values)
            runs.setdefault(run.key, run.model_copy(update={"arm": name}))
    return list(runs.values())


def start_runs(config: StudyConfig) -> list[Run]:
    return replay_runs({"start": START}, config.replay.seeds) if "start" in config.replay.against else []
