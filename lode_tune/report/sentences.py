"""A single study's answer in words."""

from pathlib import Path

from lode_tune.config.data_fields import FirstThen
from lode_tune.config.evidence import Comparison
from lode_tune.config.run import RunConfig
from lode_tune.results.phrases import counted, shown_arms, uses_lode
from lode_tune.results.snapshot import StudySnapshot
from lode_tune.results.statistics import comparisons


def opening_sentence(snapshot: StudySnapshot) -> str:
    """Says whether tuning helped, and whether LODE did."""
    arms = shown_arms(snapshot)
    if "tuned" not in arms or arms["tuned"].mean is None:
        return "There is no test result yet." if snapshot.state == "running" else "There is no test result."
    if failure := arms["tuned"].search_failure:
        return f"The search has failed, so there is no verdict: {failure}."
    found = {each.against: each for each in comparisons(arms)}
    clauses = []
    for arm, subject in {"start": "tuning", "coupled": "LODE"}.items():
        if arm == "start" and not snapshot.space:
            clauses.append("nothing was tuned")
        elif arm in found:
            clauses.append(_effect(subject, found[arm]))
        elif arm in arms:
            cause = "a run failed" if arms[arm].failure else "its runs have not finished"
            clauses.append(f"the effect of {subject} is unknown, because {cause}")
        elif arm == "start" or uses_lode(snapshot):
            clauses.append(f"the effect of {subject} was not measured")
    sentence = "; ".join(clauses)
    return f"{sentence[0].upper()}{sentence[1:]}."


def _effect(subject: str, comparison: Comparison) -> str:
    size = f"{abs(comparison.difference):.2f} points"
    return {
        "better": f"{subject} helped, by {size}",
        "worse": f"{subject} hurt, by {size}",
        "identical": f"{subject} changed nothing",
        "within noise": f"the effect of {subject} ({comparison.difference:+.2f} points) is within noise",
    }[comparison.verdict]


def why_the_winner(snapshot: StudySnapshot) -> str | None:
    """Explains a winner that is not the trial with the highest score."""
    best, highest = snapshot.best, next(iter(snapshot.ranked_trials()), None)
    if best is None or highest is None or best == highest:
        return None
    confirmed = highest in snapshot.finalists()
    reason = "it did better over all the seeds" if confirmed else "a model of all the trials put others ahead"
    return (
        f"{highest.name.capitalize()} scored highest in the search ({highest.score:.2f}, against "
        f"{best.score:.2f}), but {best.name} won because {reason}."
    )


def best_config(snapshot: StudySnapshot) -> RunConfig:
    """The config of the best trial or, before there is one, the study file's own."""
    return snapshot.config_of(snapshot.best.values if snapshot.best else {})


def method_title(config: RunConfig) -> str:
    name, lode = config.method.name.rpartition(":")[2], config.lode
    if lode is None:
        return name
    return f"LODE ({name})" + ("" if lode.weights == "lode" else f", {lode.weights}")


def data_title(config: RunConfig) -> str:
    tasks = config.data.tasks
    if config.data.scenario == "domain":
        shape = "by domain"
    elif isinstance(tasks, FirstThen):
        shape = f"{tasks.first} classes and then {tasks.then} a task"
    elif isinstance(tasks, list):
        shape = f"tasks of {' + '.join(map(str, tasks))} classes"
    else:
        shape = counted(int(tasks), "task")
    return f"{Path(config.data.source).name}, {shape}"
