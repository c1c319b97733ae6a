"""Chooses the trials that are confirmed on further seeds."""

from collections.abc import Sequence

from lode_tune.config.space import Dimension
from lode_tune.results.records import Run, short_hash
from lode_tune.study.search.score_model import ScoreModel


def choose_finalists(trials: Sequence[Run], dimensions: Sequence[Dimension], count: int) -> list[Run]:
    """Complete trials with distinct values, best first. A score counts for more among good neighbours."""
    ended = [run for run in trials if run.state != "running"]
    scores = [run.score for run in ended]
    if all(score is None for score in scores):
        return []
    modelled = ScoreModel([run.values for run in ended], scores, dimensions).ranking()
    by_score = sorted(range(len(ended)), key=lambda index: -(scores[index] or 0))
    distinct: dict[str, Run] = {}
    for index in [*modelled, *by_score]:  # the model leaves out some trials of a long search
        if scores[index] is not None:
            distinct.setdefault(short_hash(ended[index].values), ended[index])
    return list(distinct.values())[:count]
