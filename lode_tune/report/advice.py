"""The warnings that stand beside a study's result."""

import math
from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from statistics import fmean

import numpy as np
from scipy import stats

from lode_tune.config.numerics import CORE
from lode_tune.config.study_file import Domain, Range
from lode_tune.report.effects import axis_of, effects
from lode_tune.results.image_noise import p_over_images
from lode_tune.results.phrases import counted, difference_and_interval, listed
from lode_tune.results.records import Run
from lode_tune.results.snapshot import StudySnapshot
from lode_tune.results.statistics import paired_test, scores_of

EDGE = 0.05  # of a range, on the sampler's scale
BARELY_LEARNED = 0.25  # of the accuracy on the earlier tasks
WILD_DISAGREEMENT = 20  # points between a finalist's best and worst seed
FEWEST_FOR_RANKS = 8
WEAK_CORRELATION = 0.3


def result_warnings(snapshot: StudySnapshot) -> list[str]:
    """The doubts about the test accuracy itself. They accompany that number wherever it is shown."""
    found = [*_other_numerics(snapshot), *_failure(snapshot), *_test_images_known(snapshot)]
    found += [*_below_the_start(snapshot), *_failed_best_config(snapshot), *_consultations(snapshot)]
    if best := snapshot.best:
        found += [*_edges(snapshot, best), *_newest_task(snapshot, best), *_disagreement(snapshot, best)]
    return found


def advice(snapshot: StudySnapshot) -> list[str]:
    """The result's warnings, followed by those about the search."""
    losers = [run for run in snapshot.finalists() if run != snapshot.best]
    return [
        *result_warnings(snapshot),
        *(warning for run in losers for warning in _disagreement(snapshot, run)),
        *snapshot.validation_knowledge,
        *search_history(snapshot),
        *_no_effect(snapshot),
        *_resolution(snapshot),
        *_early_ranks(snapshot),
    ]


def search_history(snapshot: StudySnapshot) -> Iterator[str]:
    """What the search was given beyond its first space and its trials."""
    for each in snapshot.manifest.start_from:
        effort = counted(each.trials, "trial")
        yield f"The search began from the best values of {each.source}, which took {effort}."
    for change in snapshot.space_changes:
        now = _described(change.after)
        if change.before is None:
            yield f"{change.path} has been searched since trial {change.trial}, over {now}."
        else:
            who = "lode-tune" if change.automatic else "The study file"
            before = _described(change.before)
            where = "" if change.search is None else f" in the search for seed {change.search}"
            yield f"{who} widened {change.path} at trial {change.trial}{where}, from {before} to {now}."


def _described(domain: Domain) -> str:
    return str(domain) if isinstance(domain, list) else f"({domain.low:g} to {domain.high:g})"


def _other_numerics(snapshot: StudySnapshot) -> Iterator[str]:
    if (manifest := snapshot.manifest).numerics.core != CORE:
        yield (
            f"These scores come from lode-tune {manifest.release}, whose numerics differ from today's. "
            "The changelog says what has been corrected since."
        )


def _failure(snapshot: StudySnapshot) -> Iterator[str]:
    if failure := snapshot.search_failure:
        yield f"The search has failed: {failure}. Check the learning rate's range, the epochs and the labels."


def _test_images_known(snapshot: StudySnapshot) -> Iterator[str]:
    data = snapshot.manifest.data
    if copies := data.copied_test_images:
        verb = "is a copy of a training image" if copies == 1 else "are copies of training images"
        yield f"{copies:,} of the {data.test_rows:,} test images {verb}, which inflates the test accuracy."
    if shared := data.tested_in_trained_groups:
        yield (
            f"For {shared:,} of the {data.test_rows:,} test images, their group is in the training split "
            "too, which may inflate the test accuracy."
        )


def _below_the_start(snapshot: StudySnapshot) -> Iterator[str]:
    table, start = snapshot.table_scores(), snapshot.arms().get("start")
    if table is None or start is None or None in (table.mean, start.mean) or table.search_failure:
        return
    ours, theirs = (list(filter(None, snapshot.arm_runs()[arm])) for arm in (snapshot.table_arm, "start"))
    p_images = p_over_images(ours, theirs, snapshot.manifest.data.test_rows)
    test = replace(paired_test(scores_of(table), scores_of(start)), p_images=p_images)
    if round(test.difference, 2) < 0:
        subject = "The mean of the searches' winners" if snapshot.is_repeated else "The winner"
        gap = difference_and_interval(test)
        if test.verdict(test.larger_p) == "worse":
            yield f"{subject} is worse than your starting values on the test set: {gap}."
        else:
            yield f"{subject} scores below your starting values, though within noise: {gap}."


def _failed_best_config(snapshot: StudySnapshot) -> Iterator[str]:
    if snapshot.is_repeated and (tuned := snapshot.arms().get("tuned")) and tuned.failure:
        yield f"The best config, which the export holds, failed on {tuned.failure}."


def _consultations(snapshot: StudySnapshot) -> Iterator[str]:
    if (count := snapshot.test_consultations) > 1:
        yield f"The test set has been consulted {count} times as the study grew. Say so if you report it."


def _edges(snapshot: StudySnapshot, best: Run) -> Iterator[str]:
    """Of several searches, one may end at an edge by chance, so at least half of them must."""
    if snapshot.selection is None:  # the search may yet move inwards, or widen the range itself
        return
    winners = list(snapshot.winners().values()) or [best]
    for path in snapshot.space:
        sides = Counter(filter(None, (_edge(snapshot, run, path) for run in winners)))
        for side, count in ((side, count) for side, count in sides.items() if 2 * count >= len(winners)):
            finding = f"In {count} of {len(winners)} searches, the best {path} is"
            if not snapshot.is_repeated:
                finding = f"The best {path}, {best.values[path]}, is"
            yield f"{finding} at the {side} edge of its range. Try a wider range: the trials so far are kept."


def _edge(snapshot: StudySnapshot, run: Run, path: str) -> str | None:
    axis, domain = axis_of(snapshot, path), snapshot.space_of(run.search)[path]
    ends = [domain.low, domain.high] if isinstance(domain, Range) else domain
    if path not in run.values or not axis.numeric or (isinstance(domain, list) and len(ends) < 3):
        return None
    value, low, high = (axis.position(each) for each in (run.values[path], min(ends), max(ends)))
    share, margin = (value - low) / (high - low), EDGE if isinstance(domain, Range) else 0
    if share <= margin and min(ends) != 0 and _may_pass(snapshot, run, path, min(ends), -1):
        return "low"
    return "high" if share >= 1 - margin and _may_pass(snapshot, run, path, max(ends), 1) else None


def _may_pass(snapshot: StudySnapshot, run: Run, path: str, end: float, direction: int) -> bool:
    """False where the range ends at the field's own bound, as one update a batch does."""
    beyond = end + direction if type(end) is int else math.nextafter(end, direction * math.inf)
    try:
        method = snapshot.manifest.config.run_config().with_values(run.values | {path: beyond}).method
        if path.startswith("method."):
            from lode_tune.methods import METHODS  # which imports torch

            if method.name in METHODS:  # a report loads no code of the user's
                METHODS[method.name].Settings.model_validate(method.settings)
    except ValueError:
        return False
    return True


def _newest_task(snapshot: StudySnapshot, best: Run) -> Iterator[str]:
    replayed = [
        run for run in snapshot.arm_runs().get(snapshot.table_arm, []) if run and run.state == "complete"
    ]
    *earlier, newest = np.mean([run.history[-1].accuracies for run in replayed or [best]], axis=0)
    if earlier and newest <= BARELY_LEARNED * fmean(earlier):
        yield (
            f"The best trial has barely learned its newest task: it scores {newest:.1f} there, against "
            f"{fmean(earlier):.1f} on the earlier tasks."
        )


def _disagreement(snapshot: StudySnapshot, finalist: Run) -> Iterator[str]:
    splits = dict.fromkeys([finalist.search, None])
    runs = [finalist, *(run for each in splits for run in snapshot.confirmations(finalist, each) if run)]
    scores = [run.score for run in runs if run.score is not None]
    failed = [run for run in runs if run.state == "failed"]
    if failed:
        yield f"Finalist {finalist.name} scored {finalist.score:.2f}, but failed on seed {failed[0].seed}."
    elif max(scores) - min(scores) > WILD_DISAGREEMENT:
        shown = listed(f"{score:.2f}" for score in scores)
        yield f"The seeds disagree widely on {finalist.name}, whose validation accuracies are {shown}."


def _no_effect(snapshot: StudySnapshot) -> Iterator[str]:
    for effect in effects(snapshot):
        if not effect.visible:
            yield f"{effect.path} has no visible effect on accuracy, so its best value may be arbitrary."


def _resolution(snapshot: StudySnapshot) -> Iterator[str]:
    ranked, images = snapshot.ranked_trials()[:2], snapshot.manifest.data.validation_rows
    if len(ranked) == 2 and not snapshot.is_repeated:
        first, second = (run.score or 0 for run in ranked)
        error = math.sqrt(max(first * (100 - first), 100**2 / images) / images)
        if first - second < error:
            yield (
                f"The two best trials are {first - second:.2f} points apart, but {images:,} validation "
                f"images resolve only about {error:.1f} points, so their order may be luck."
            )


def _early_ranks(snapshot: StudySnapshot) -> Iterator[str]:
    whole = [run for run in snapshot.ranked_trials() if len(run.history) > 2]
    early, final = [run.score_after(2) or 0 for run in whole], [run.score or 0 for run in whole]
    if len(whole) >= FEWEST_FOR_RANKS and len(set(final)) > 1:
        correlation = stats.spearmanr(early, final).statistic if len(set(early)) > 1 else 0.0
        if correlation < WEAK_CORRELATION:
            yield (
                f"The trials' ranks after task 2 didn't predict their final ranks "
                f"(Spearman {correlation:.2f}), so pruning, or tuning on the first tasks, would mislead here."
            )
