"""Charts of the search's trials. Each is left out while there is nothing to draw in it."""

from collections.abc import Callable, Iterator, Sequence
from itertools import accumulate
from statistics import fmean
from typing import Any

from lode_tune.report.charts.drawing import (
    COLOURS,
    GREY,
    Chart,
    Json,
    axis,
    colour_bar,
    figure,
    literal,
)
from lode_tune.report.effects import axis_of, effects
from lode_tune.results.phrases import counted, listed, spelled_out
from lode_tune.results.records import Run
from lode_tune.results.snapshot import StudySnapshot

TITLES = {"lode.rho": "ρ", "lode.C": "C", "train.lr": "the learning rate"}
STAR = {"symbol": "star", "size": 16, "color": COLOURS[1], "line": {"color": "white", "width": 1}}


def search_charts(snapshot: StudySnapshot) -> list[Chart]:
    if snapshot.best is None:
        return []
    return [
        *(
            _against(snapshot, path)
            for path in snapshot.space
            if any(path in run.values for run in snapshot.ranked_trials())
        ),
        *_rho_c_map(snapshot),
        *_front(snapshot),
        *_importance(snapshot),
        _history(snapshot),
    ]


def _points(
    snapshot: StudySnapshot, x: Callable[[Run], Any], y: Callable[[Run], Any], having: str = "", **marker: Any
) -> list[Json]:
    """The complete trials, with the better ones on top, and a star on the winner or the leader.

    A trial is left out if it lacks the searched field `having`, whose condition it didn't meet.
    """

    def scatter(name: str, runs: Sequence[Run], style: Json) -> Json:
        runs = [run for run in runs if not having or having in run.values]
        hovers = (
            [f"{run.name}: {run.score:.2f}", *(f"{path} = {value}" for path, value in run.values.items())]
            for run in runs
        )
        return {
            "type": "scatter",
            "mode": "markers",
            "name": name,
            "x": list(map(x, runs)),
            "y": list(map(y, runs)),
            "marker": style,
            "text": ["<br>".join(map(literal, lines)) for lines in hovers],
            "hoverinfo": "text",
        }

    assert snapshot.best is not None
    dots = {"color": COLOURS[0], "size": 8, "opacity": 0.75, **marker}
    return [
        scatter("trials", snapshot.ranked_trials()[::-1], dots),
        scatter("winner" if snapshot.selection else "leading so far", [snapshot.best], STAR),
    ]


def _score_title(snapshot: StudySnapshot) -> str:
    return f"validation {spelled_out(snapshot.objective)} (%)"


def _left_out(snapshot: StudySnapshot) -> str:
    states = [run.state for run in snapshot.trials]
    missing = [
        counted(states.count(state), f"{state} trial") for state in ("pruned", "failed") if state in states
    ]
    return f" Not drawn, for lack of a final score: {listed(missing)}." if missing else ""


def _field_axis(snapshot: StudySnapshot, path: str, title: str) -> Json:
    """Points stand at their positions on the sampler's scale, and the ticks show the values themselves."""
    scale = axis_of(snapshot, path)
    values = scale.choices
    if scale.numeric and not 0 < len(values) <= 10:
        if scale.scale == "linear":
            return axis(title)
        positions = [scale.position(run.values[path]) for run in snapshot.trials if path in run.values]
        steps = (1, 2, 5) if max(positions) - min(positions) < 2 else (1, 3)
        marks = [float(f"{step}e{power}") for power in range(-12, 13) for step in steps]
        values = [round(1 - mark, 12) for mark in marks if mark < 1] if scale.scale == "near one" else marks
    return axis(
        title,
        tickvals=[scale.position(value) for value in values],
        ticktext=[literal(f"{value:.12g}" if scale.numeric else str(value)) for value in values],
    )


def _against(snapshot: StudySnapshot, path: str) -> Chart:
    scale = axis_of(snapshot, path)
    points = _points(snapshot, lambda run: scale.position(run.values[path]), lambda run: run.score, path)
    others = " The other searched fields vary from point to point." * (len(snapshot.space) > 1)
    return Chart(
        f"against-{path.replace('.', '-')}",
        f"Accuracy against {TITLES.get(path, path)}",
        f"Each point is a complete trial.{others}{_left_out(snapshot)}",
        figure(points, _field_axis(snapshot, path, path), axis(_score_title(snapshot))),
    )


def _rho_c_map(snapshot: StudySnapshot) -> Iterator[Chart]:
    if not all({"lode.rho", "lode.C"} <= run.values.keys() for run in snapshot.trials):
        return
    rho, weight = axis_of(snapshot, "lode.rho"), axis_of(snapshot, "lode.C")
    points = _points(
        snapshot,
        lambda run: rho.position(run.values["lode.rho"]),
        lambda run: weight.position(run.values["lode.C"]),
        color=[run.score for run in snapshot.ranked_trials()[::-1]],
        colorscale="Viridis",
        size=13,
        opacity=1,
        colorbar=colour_bar(_score_title(snapshot)),
    )
    drawn = figure(points, _field_axis(snapshot, "lode.rho", "ρ"), _field_axis(snapshot, "lode.C", "C"))
    yield Chart("rho-c-map", "The ρ × C map", "Each point is a complete trial.", drawn)


def _old_and_new(run: Run) -> tuple[float, float]:
    *earlier, newest = run.history[-1].accuracies
    return fmean(earlier), newest


def pareto_front(points: Sequence[tuple[float, float]]) -> list[tuple[float, float]]:
    front: list[tuple[float, float]] = []
    for point in sorted(set(points), reverse=True):
        if not front or point[1] > front[-1][1]:
            front.append(point)
    return front


def _grey_line(name: str, x: Sequence[Any], y: Sequence[float], shape: str = "linear") -> Json:
    style = {"mode": "lines", "line": {"color": GREY, "shape": shape}, "hoverinfo": "skip"}
    return {"type": "scatter", "name": name, "x": list(x), "y": list(y), **style}


def _front(snapshot: StudySnapshot) -> Iterator[Chart]:
    trials = snapshot.ranked_trials()
    if len((last := trials[0].history[-1]).accuracies) < 2 or last.is_blurry:
        return
    old, new = zip(*pareto_front(list(map(_old_and_new, trials))), strict=True)
    traces = _points(snapshot, lambda run: _old_and_new(run)[0], lambda run: _old_and_new(run)[1])
    caption = "The final validation accuracies of each complete trial."
    if len(old) > 1:
        traces.insert(0, _grey_line("front", old, new))
        caption += " The line joins the trials that no other beats on both."
    drawn = figure(traces, axis("accuracy on the earlier tasks (%)"), axis("accuracy on the newest task (%)"))
    yield Chart("front", "Old tasks against the new one", caption, drawn)


def _importance(snapshot: StudySnapshot) -> Iterator[Chart]:
    found = sorted(effects(snapshot), key=lambda effect: effect.share)
    if len(found) < 2:
        return
    bars = {
        "type": "bar",
        "orientation": "h",
        "x": [each.share for each in found],
        "y": [literal(each.path) for each in found],
        "marker": {"color": COLOURS[0]},
        "hovertemplate": "%{y}: %{x:.0%}<extra></extra>",
    }
    drawn = figure([bars], axis("share of the importance", tickformat=".0%", range=[0, 1]), axis(""))
    caption = "Permutation importance in a random forest that is fitted to the complete trials."
    yield Chart("importance", "Which fields matter", caption, drawn)


def _history(snapshot: StudySnapshot) -> Chart:
    trials = [run for run in snapshot.trials if run.score is not None]
    highest = list(accumulate((run.score or 0 for run in trials), max))
    traces = [
        _grey_line("highest so far", [run.trial for run in trials], highest, "hv"),
        *_points(snapshot, lambda run: run.trial, lambda run: run.score),
    ]
    caption = "The complete trials, in the order in which they were proposed."
    if snapshot.best != snapshot.ranked_trials()[0]:
        caption += " The winner is not the highest point, because one score is partly luck."
    numbers = axis("trial", **({"dtick": 1} if len(snapshot.trials) <= 12 else {}))
    return Chart(
        "history",
        "Search history",
        caption + _left_out(snapshot),
        figure(traces, numbers, axis(_score_title(snapshot))),
    )
