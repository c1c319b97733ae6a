"""The phrases that the terminal, MLflow and the report share."""

from collections import Counter
from collections.abc import Iterable, Mapping
from statistics import fmean
from typing import Any

from lode_tune.config.evidence import ArmScores, Comparison
from lode_tune.results.records import WINNERS, Run
from lode_tune.results.snapshot import StudySnapshot
from lode_tune.results.statistics import MOST_SEEDS, PairedTest, detectable_gain, seeds_needed

ARM_LABELS = {"coupled": "without LODE", "start": "your starting values", WINNERS: "each seed's own winner"}


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def listed(names: Iterable[str]) -> str:
    *others, last = names
    return f"{', '.join(others)} and {last}" if others else last


def spelled_out(objective: str) -> str:
    return objective.replace("task_aware", "task-aware").replace("_", " ")


def describe_values(values: Mapping[str, Any]) -> str:
    """A field loses its section's name, unless two fields would then look the same."""
    short = {path: path.rpartition(".")[2] for path in values}
    uses = Counter(short.values())
    return ", ".join(f"{name if uses[name] == 1 else path}={values[path]}" for path, name in short.items())


def state_of(run: Run, driven: bool) -> str:
    return "stopped" if run.state == "running" and not driven else run.state


def count_states(runs: Iterable[Run], driven: bool) -> str:
    counts = Counter(state_of(run, driven) for run in runs)
    return ", ".join(f"{count} {state}" for state, count in counts.items()) or "none yet"


def describe_run(run: Run, driven: bool = True) -> str:
    split = "test" if run.stage == "replay" else "validation"
    if run.state == "failed":
        result = f"failed: {run.reason}"
    elif run.state == "complete":
        result = f"{split} {spelled_out(run.objective)} {run.score:.2f}"
    else:
        result = f"{state_of(run, driven)} after task {len(run.history)}, at {run.history[-1].accuracy:.2f}"
    values = f" ({describe_values(run.values)})" if run.stage == "search" and run.values else ""
    return f"{run.name}{values}: {result}"


def duration(seconds: float) -> str:
    for unit, size in (("days", 86400), ("h", 3600), ("min", 60)):
        if seconds >= 2 * size:
            return f"{seconds / size:.1f} {unit}"
    return f"{seconds:.0f} s"


def plus_minus(mean: float, deviation: float | None) -> str:
    return f"{mean:.2f}" + ("" if deviation is None else f" ± {deviation:.2f}")


def mean_and_deviation(arm: ArmScores) -> str:
    if arm.mean is None:
        return "failed" if arm.failure else "unfinished"
    return plus_minus(arm.mean, arm.std)


def describe_interval(interval: tuple[float, float] | None) -> str:
    return "[one seed]" if interval is None else "[{:+.2f}, {:+.2f}]".format(*interval)


def difference_and_interval(comparison: Comparison | PairedTest) -> str:
    return f"{comparison.difference:+.2f} {describe_interval(comparison.interval)}"


def describe_power(test: PairedTest, level: float) -> str:
    """What goes beside "within noise": the smallest gain that would show, and the seeds that settle it."""
    if test.is_limited_by_images(level):
        return f"the test images are too few to show it (p {test.p_images:.2g}), and more seeds won't help"
    if not test.deviation:
        return "one seed can't show a gain of any size"
    gain = detectable_gain(test.deviation, test.seeds, level)
    needed = seeds_needed(test.difference, test.deviation, level)
    seeds = f"over {MOST_SEEDS:,}" if needed is None else f"about {max(needed, test.seeds + 1)}"
    size = f"{gain:.2f}" if gain < 1 else f"{gain:.1f}"
    shown = "no gain would show reliably" if gain > 100 else f"a gain of {size} or more would show"
    return f"{shown}; {seeds} seeds would settle it"


def arm_label(name: str) -> str:
    return ARM_LABELS.get(name, name.replace("runner_up_", "runner-up "))


def uses_lode(snapshot: StudySnapshot) -> bool:
    config = snapshot.manifest.config
    return config.lode is not None or any(path.startswith("lode.") for path in config.search.space)


def shown_arms(snapshot: StudySnapshot) -> dict[str, ArmScores]:
    """Without LODE, a stored `coupled` arm only repeats the winner. The varied ones are shown apart."""
    arms = {name: arm for name, arm in snapshot.arms().items() if not arm.varied}
    return {name: arm for name, arm in arms.items() if name != "coupled" or uses_lode(snapshot)}


def tabled_arms(snapshot: StudySnapshot) -> dict[str, ArmScores]:
    """After several searches, their winners come first."""
    table = snapshot.table_scores() if snapshot.is_repeated else None
    return ({WINNERS: table} if table else {}) | shown_arms(snapshot)


def winners_name(snapshot: StudySnapshot) -> str:
    """What the arm `tuned` is called in a sentence."""
    return "the best config" if snapshot.is_repeated else "the winner"


def describe_winner(snapshot: StudySnapshot) -> str:
    best = snapshot.best
    if best is None or best.trial is None:
        return "No trial has finished yet." if snapshot.state == "running" else "No trial has finished."
    values = f" ({describe_values(best.values)})" if best.values else ""
    metric = f"validation {spelled_out(best.objective)}"
    if snapshot.selection is None:
        return f"Leading so far: {best.name}{values}, with {metric} {best.score:.2f}."
    scores = [score for score in snapshot.validation_scores(best.trial) if score is not None]
    validation = f"{metric} {fmean(scores):.2f} over {counted(len(scores), 'seed')}"
    if snapshot.is_repeated:
        return f"Best config, which is the arm “tuned”: {best.name}{values}, with {validation}."
    return f"Winner: {best.name}{values}, with {validation}."


def describe_table(snapshot: StudySnapshot) -> str:
    """After several searches, the number that a comparison's table shows."""
    table = snapshot.table_scores()
    if not snapshot.is_repeated or table is None or table.mean is None:
        return ""
    return (
        f"For a table: test {spelled_out(snapshot.objective)} {mean_and_deviation(table)}, where each of "
        f"{counted(len(table.seeds), 'seed')} tests the winner of its own search."
    )
