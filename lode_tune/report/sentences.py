"""A single study's answer in words."""

from pathlib import Path

from lode_tune.config.data_fields import FirstThen
from lode_tune.config.run import RunConfig
from lode_tune.config.stream_fields import stream_title
from lode_tune.results.phrases import counted, shown_arms, uses_lode, winners_name
from lode_tune.results.snapshot import StudySnapshot
from lode_tune.results.statistics import comparisons

# By the arm, and by how the winner compares with it. One winner can't show what a method does in general.
EFFECTS = {
    "start": {
        "better": "the winner beats your starting values by {size:.2f} points",
        "worse": "the winner trails your starting values by {size:.2f} points",
        "identical": "the winner scores the same as your starting values",
        "within noise": "the winner is within noise of your starting values ({gap:+.2f} points)",
    },
    "coupled": {
        "better": "taking LODE out of the winner costs {size:.2f} points",
        "worse": "taking LODE out of the winner gains {size:.2f} points",
        "identical": "taking LODE out of the winner changes nothing",
        "within noise": "the effect of taking LODE out of the winner ({loss:+.2f} points) is within noise",
    },
}


def opening_sentence(snapshot: StudySnapshot) -> str:
    """How the winner compares with the starting values, and with itself without LODE."""
    arms = shown_arms(snapshot)
    if "tuned" in arms and arms["tuned"].failure and snapshot.state == "finished":
        return "The best config failed on a seed, so only the table's score stands."
    if "tuned" not in arms or arms["tuned"].mean is None:
        return "There is no test result yet." if snapshot.state == "running" else "There is no test result."
    if failure := arms["tuned"].search_failure:
        return f"The search has failed, so there is no verdict: {failure}."
    found = {each.against: each for each in comparisons(arms)}
    clauses = []
    for arm, subject in {"start": "tuning", "coupled": "taking LODE out of the winner"}.items():
        if arm == "start" and not snapshot.space:
            clauses.append("nothing was tuned")
        elif arm in found:
            gap = found[arm].difference
            clauses.append(EFFECTS[arm][found[arm].verdict].format(size=abs(gap), gap=gap, loss=-gap))
        elif arm in arms:
            cause = "a run failed" if arms[arm].failure else "its runs have not finished"
            clauses.append(f"the effect of {subject} is unknown, because {cause}")
        elif arm == "start" or uses_lode(snapshot):
            clauses.append(f"the effect of {subject} was not measured")
    sentence = "; ".join(clauses).replace("the winner", winners_name(snapshot))
    return f"{sentence[0].upper()}{sentence[1:]}."


def why_the_winner(snapshot: StudySnapshot) -> str | None:
    """Explains a winner that is not the trial with the highest score."""
    best, highest = snapshot.best, next(iter(snapshot.ranked_trials()), None)
    if best is None or highest is None or best == highest or snapshot.is_repeated:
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
    return ", ".join([Path(config.data.source).name, shape, *stream_title(config.data)])
