"""The LODE paper's histograms of its two loss terms, and its t-SNE of the test features, for the winner."""

from collections import defaultdict
from collections.abc import Iterator, Sequence

from lode_tune.picture_data import FeaturePoints, LossHistograms
from lode_tune.report.charts.drawing import COLOURS, GREY, Chart, Json, axis, figure, literal
from lode_tune.results.pictures import pictured_run, read_features, read_losses
from lode_tune.results.snapshot import StudySnapshot

CLASS_COLOURS = (*COLOURS, "#8c510a", "#7b3294", GREY, "#a6d854", "#e7298a")
MOST_CLASSES_LISTED = 2 * len(CLASS_COLOURS)
LONGEST_NAME = 24
HEIGHT = 420


def paper_pictures(snapshot: StudySnapshot) -> Iterator[Chart]:
    if (run := pictured_run(snapshot)) is None:
        return
    subject = f"For the winner, on seed {run.seed}."
    if tasks := read_losses(snapshot, run):
        as_new = snapshot.config_of(run.values).train.future_classes == "new"
        yield _histograms(tasks, ("Any outputs for later tasks count as new. " if as_new else "") + subject)
    if (features := read_features(snapshot, run)) and features.mapped:
        yield _feature_map(features, subject)


def _histograms(tasks: Sequence[LossHistograms], subject: str) -> Chart:
    """It opens on the second task, as the paper's does, and a menu chooses another."""
    views = {task.task: _bars(task) for task in tasks}
    style = {"type": "bar", "opacity": 0.7, "hovertemplate": "%{y} images near %{x:.3g}<extra></extra>"}
    bars = [
        style
        | {"marker": {"color": colour}}
        | {key: both[term] for key, both in views[tasks[0].task].items()}
        for term, colour in enumerate(COLOURS[:2])
    ]
    buttons = [{"label": f"task {task}", "method": "restyle", "args": [view]} for task, view in views.items()]
    menu = {"buttons": buttons, "x": 1, "xanchor": "right", "y": 1, "yanchor": "top", "bgcolor": "white"}
    drawn = figure(
        bars,
        axis("loss", rangemode="tozero"),
        axis("images"),
        barmode="overlay",
        bargap=0,
        height=HEIGHT,
        updatemenus=[menu],
    )
    sampled = any(sum(task.within_new.counts) < task.task_images for task in tasks)
    caption = (
        f"On {'a sample of ' if sampled else ''}the task's training images just before its first step, "
        f"without LODE's weights or augmentation. {subject}"
    )
    return Chart("loss-histograms", "The two loss terms before a task is learned", caption, drawn)


def _bars(task: LossHistograms) -> Json:
    """Each key has a value for each of the two terms, as Plotly's `restyle` takes them."""
    terms = {"within the new classes": task.within_new, "new versus old classes": task.new_old}
    return {
        "name": [f"{name}, mean {term.mean:.2f}" for name, term in terms.items()],
        "y": [term.counts for term in terms.values()],
        "x0": [task.bin_width / 2] * len(terms),
        "dx": [task.bin_width] * len(terms),
    }


def _feature_map(features: FeaturePoints, subject: str) -> Chart:
    listed = len(set(features.labels)) <= MOST_CLASSES_LISTED
    both = len(set(features.is_new)) > 1
    groups: defaultdict[tuple[bool, int], list[int]] = defaultdict(list)
    for index, (label, is_new) in enumerate(zip(features.labels, features.is_new, strict=True)):
        # Unlisted classes of one colour share a trace, since a trace for each of 1,000 would be slow.
        groups[is_new and both, label if listed else label % len(CLASS_COLOURS)].append(index)
    traces = []
    for (is_new, label), members in sorted(groups.items()):
        age = (" (new)" if is_new else " (old)") if both else ""
        names = [features.classes[features.labels[index]] for index in members]
        short = names[0] if len(names[0]) <= LONGEST_NAME else names[0][: LONGEST_NAME - 1] + "…"
        colour = CLASS_COLOURS[label % len(CLASS_COLOURS)]
        traces.append(
            {
                "type": "scatter",
                "mode": "markers",
                "name": literal(short + age),
                "x": [features.points[index][0] for index in members],
                "y": [features.points[index][1] for index in members],
                "text": [literal(name + age) for name in names],
                "marker": {"color": colour, "opacity": 0.8}
                | ({"symbol": "x-thin-open", "size": 7, "line": {"width": 2}} if is_new else {"size": 6}),
                "hovertemplate": "%{text}<extra></extra>",
            }
        )
    bare = axis("", showticklabels=False, showgrid=False, showline=True, mirror=True)
    margin = {"l": 15, "r": 15, "t": 20, "b": 15}
    drawn = figure(traces, bare, bare, height=HEIGHT, margin=margin, showlegend=listed, legend={})
    count, total = len(features.points), features.test_images
    caption = (
        f"A t-SNE of {'all' if count == total else f'{count:,} of the'} {total:,} test images after the last "
        "task, coloured by class."
        + (" Colours repeat." if len(set(features.labels)) > len(CLASS_COLOURS) else "")
        + (" Crosses are the last task's, and dots the earlier tasks'." if both else "")
    )
    return Chart("feature-map", "The test features", f"{caption} {subject}", drawn)
