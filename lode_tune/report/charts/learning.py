"""Charts of how accuracy changes over the task sequence."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from operator import attrgetter
from statistics import fmean

import numpy as np

from lode_tune.metrics import TaskResult, anytime_curve
from lode_tune.report.charts.drawing import (
    COLOURS,
    Chart,
    Json,
    axis,
    band,
    colour_bar,
    figure,
    line_style,
    literal,
    task_axis,
)
from lode_tune.report.charts.paper_pictures import paper_pictures
from lode_tune.results.phrases import arm_label, shown_arms, uses_lode, winners_name
from lode_tune.results.records import Run
from lode_tune.results.snapshot import StudySnapshot

MOST_BANDS = 4  # more would hide one another
MOST_IN_A_TOP_LEGEND = 6

Groups = Mapping[str, Sequence[Run]]


def result_charts(snapshot: StudySnapshot) -> list[Chart]:
    """Of the arms on the test set or, until the winner has been replayed, of the best trial."""
    arms, replayed = shown_arms(snapshot), snapshot.arm_runs()
    if "tuned" in arms and arms["tuned"].mean is not None:
        whole = [name for name, arm in arms.items() if arm.mean is not None]
        groups = {arm_label(name): list(filter(None, replayed[name])) for name in whole}
        split, runs, subject = "test", groups["tuned"], winners_name(snapshot)
    elif best := snapshot.best:
        groups, split, runs, subject = {best.name: [best]}, "validation", [best], best.name
    else:
        return []
    subject += f", averaged over {len(runs)} seeds" if len(runs) > 1 else ", on one seed"
    return [
        accuracy_by_task(groups, split),
        *pooled_by_task(groups, split),
        *anytime(groups, split),
        *(chart(runs, split, subject) for chart in (_each_task, _matrix) if not _is_blurry(runs)),
        *(_loss_terms(runs, subject) if uses_lode(snapshot) else []),
        *(paper_pictures(snapshot) if split == "test" else []),
    ]


def accuracy_by_task(groups: Groups, split: str) -> Chart:
    what = f"The mean {split} accuracy on the tasks learned so far."
    return _curves(
        "accuracy-by-task", "Accuracy after each task", what, groups, split, attrgetter("accuracy")
    )


def pooled_by_task(groups: Groups, split: str) -> Iterator[Chart]:
    """With few shots, papers give this for every task, and the large first task sets it far from the mean."""
    if all(runs[0].history[-1].novel_accuracy is not None for runs in groups.values()):
        what, title = f"The {split} accuracy over all the images so far.", "Pooled accuracy after each task"
        yield _curves("pooled-by-task", title, what, groups, split, attrgetter("pooled"))


def _is_blurry(runs: Sequence[Run]) -> bool:
    return runs[0].history[-1].is_blurry


def anytime(groups: Groups, split: str) -> Iterator[Chart]:
    """Of the groups that were scored during training."""
    traces = []
    for index, (name, runs) in enumerate(groups.items()):
        # Another order of unequal classes may give a run a point more or less.
        if points := list(zip(*(anytime_curve(run.history) for run in runs), strict=False)):
            batches, accuracies = np.mean(points, axis=1).T.tolist()
            hover = "%{fullData.name}<br>%{y:.2f} after %{x} batches<extra></extra>"
            traces.append(_line(index, name, batches, accuracies) | {"mode": "lines", "hovertemplate": hover})
    if traces:
        caption = f"The pooled {split} accuracy on the tasks so far, as a mean over the seeds."
        drawn = figure(traces, axis("batches"), axis(f"{split} accuracy (%)"))
        yield Chart("anytime", "Accuracy during training", caption, drawn)


def first_task(groups: Groups) -> Iterator[Chart]:
    if not any(map(_is_blurry, groups.values())):
        what, title = "The test accuracy on task 1 as later tasks are learned.", "The first task's accuracy"
        yield _curves("first-task", title, what, groups, "test", lambda result: result.accuracies[0])


def accuracy_by_seed(groups: Groups, metric: str) -> Chart:
    """One row for each group, in the order given."""
    names = list(map(literal, groups))
    runs = [(row, run) for row, members in enumerate(groups.values()) for run in members]
    seeds = {
        "type": "scatter",
        "mode": "markers",
        "name": "one seed",
        "x": [run.score for _, run in runs],
        "y": [row for row, _ in runs],
        "text": [f"{names[row]}, seed {run.seed}" for row, run in runs],
        "marker": {"color": COLOURS[0], "size": 8, "opacity": 0.6},
        "hovertemplate": "%{text}: %{x:.2f}<extra></extra>",
    }
    means = seeds | {
        "name": "mean",
        "x": [fmean(run.score or 0 for run in members) for members in groups.values()],
        "y": list(range(len(names))),
        "text": [f"{name}, mean" for name in names],
        "marker": {"symbol": "line-ns-open", "color": COLOURS[1], "size": 16, "line": {"width": 3}},
    }
    rows = axis("", tickvals=means["y"], ticktext=names, range=[len(names) - 0.5, -0.5])
    drawn = figure([seeds, means], axis(f"test {metric} (%)"), rows, height=110 + 28 * len(names))
    return Chart("accuracy-by-seed", "Accuracy by seed", f"The test {metric} of each run.", drawn, True)


def _curves(
    chart_id: str, title: str, what: str, groups: Groups, split: str, measure: Callable[[TaskResult], float]
) -> Chart:
    traces, seeds = [], {len(runs) for runs in groups.values()}
    banded = len(groups) <= MOST_BANDS and max(seeds) > 1
    for index, (name, runs) in enumerate(groups.items()):
        values = [[measure(result) for result in run.history] for run in runs]
        tasks = [len(result.accuracies) for result in runs[0].history]
        traces += band(index, name, tasks, values) if banded else []
        traces.append(_line(index, name, tasks, np.mean(values, axis=0).tolist()))
    if max(seeds) > 1:
        what += " Each line is a mean over the seeds" + (
            ", in a band of one sample deviation, cut at 0 and 100." if banded else "."
        )
    return _line_chart(chart_id, title, what, traces, split)


def _each_task(runs: Sequence[Run], split: str, subject: str) -> Chart:
    rows = _mean_matrix(runs)
    traces = []
    for task in range(len(rows[-1])):
        later = [row for row in rows if len(row) > task]
        traces.append(_line(task, f"task {task + 1}", list(map(len, later)), [row[task] for row in later]))
    caption = f"The {split} accuracy on each task, from when it is learned. For {subject}."
    return _line_chart("each-task", "Each task's accuracy", caption, traces, split)


def _line(index: int, name: str, tasks: list[int], accuracies: list[float]) -> Json:
    return {
        "type": "scatter",
        "mode": "lines+markers",
        "x": tasks,
        "y": accuracies,
        "name": literal(name),
        "line": line_style(index),
        "legendgroup": name,
        "showlegend": True,
        "hovertemplate": "%{fullData.name}<br>%{y:.2f} after task %{x}<extra></extra>",
    }


def _line_chart(chart_id: str, title: str, caption: str, traces: list[Json], split: str) -> Chart:
    lines, tasks = sum(trace["showlegend"] for trace in traces), max(max(trace["x"]) for trace in traces)
    drawn = figure(traces, task_axis("tasks learned", tasks), axis(f"{split} accuracy (%)"))
    if wide := lines > MOST_IN_A_TOP_LEGEND:
        drawn["layout"] |= {"height": min(max(360, 90 + 20 * lines), 560), "legend": {"tracegroupgap": 0}}
    return Chart(chart_id, title, caption, drawn, wide)


def _mean_matrix(runs: Sequence[Run]) -> list[list[float]]:
    steps = zip(*(run.history for run in runs), strict=True)
    return [np.mean([result.accuracies for result in step], axis=0).tolist() for step in steps]


def _matrix(runs: Sequence[Run], split: str, subject: str) -> Chart:
    rows = _mean_matrix(runs)
    tasks = len(rows[-1])
    heatmap = {
        "type": "heatmap",
        "z": [[*row, *[None] * (tasks - len(row))] for row in rows],
        "x": list(range(1, tasks + 1)),
        "y": [str(len(row)) for row in rows],
        "zmin": 0,
        "zmax": 100,
        "colorscale": [[0, "#f1f6fb"], [1, "#08519c"]],
        "text": [[*(f"{value:.0f}" for value in row), *[""] * (tasks - len(row))] for row in rows],
        "texttemplate": "%{text}" if tasks <= 12 else "",
        "hovertemplate": "%{z:.2f} on task %{x}, after task %{y}<extra></extra>",
        "hoverongaps": False,
        "xgap": 1,
        "ygap": 1,
        "colorbar": colour_bar(f"{split} accuracy (%)"),
    }
    drawn = figure(
        [heatmap],
        task_axis("scored on task", tasks, showgrid=False),
        axis("after task", type="category", autorange="reversed", showgrid=False),
    )
    return Chart("matrix", "The accuracy matrix", f"For {subject}.", drawn)


def _loss_terms(runs: Sequence[Run], subject: str) -> Iterator[Chart]:
    if any(result.within_new_loss is None for run in runs for result in run.history):
        return
    terms = {"within_new_loss": "within the new classes", "new_old_loss": "new versus old classes"}
    tasks = [len(result.accuracies) for result in runs[0].history]
    bars = [
        {
            "type": "bar",
            "x": tasks,
            "y": np.mean(
                [[getattr(result, term) for result in run.history] for run in runs], axis=0
            ).tolist(),
            "name": name,
            "marker": {"color": colour},
            "hovertemplate": "%{fullData.name}<br>%{y:.3f} in task %{x}<extra></extra>",
        }
        for colour, (term, name) in zip(COLOURS, terms.items(), strict=False)
    ]
    drawn = figure(bars, task_axis("task", tasks[-1]), axis("mean training loss"))
    yield Chart("loss-terms", "LODE's two loss terms", f"Before C and ρ weigh them. For {subject}.", drawn)
