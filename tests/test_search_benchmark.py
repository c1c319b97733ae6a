"""The search benchmark replays from its recordings alone, and keeps a search from what judges it."""

import numpy as np
import pytest

from benchmarks.search.problems import PROBLEMS
from benchmarks.search.recording import FOLDS, SEEDS, Recording, read
from benchmarks.search.replay import SEARCHES, Repeat, winners
from benchmarks.search.tables import BUDGETS, table


def recording_of(grid):
    scores = np.reshape(grid, (-1, FOLDS)).tolist()
    return Recording(dimensions=[], start={}, steps=1, axes={"train.lr": [0.01, 1.0]}, scores=scores)


@pytest.mark.parametrize("name", PROBLEMS)
def test_a_recording_is_whole(name):
    recording = read(name)
    assert recording.axes == PROBLEMS[name].axes and recording.grid.shape[-2:] == (SEEDS, FOLDS)
    assert [each.path for each in recording.dimensions] == list(recording.axes)


def test_a_score_between_two_points_keeps_the_seeds_noise():
    grid = np.zeros((2, SEEDS, FOLDS))
    grid[0, :2, 0], grid[1, :2, 0] = (8, 12), (50, 50)
    at = recording_of(grid).at
    assert at({"train.lr": 0.1**1.5}, "linear", [0, 1], [0]) == pytest.approx([18, 22])
    assert at({"train.lr": 0.1**1.5}, "nearest", [0, 1], [0]) == pytest.approx([8, 12])
    assert at({"train.lr": 30}, "linear", [0, 1], [0]) == pytest.approx([50, 50])


@pytest.mark.parametrize("number", [0, 5, 11])
def test_the_judge_shares_no_seed_and_no_image_with_the_search(number):
    by_seed, by_fold = np.indices((2, SEEDS, FOLDS))[1:]
    seeds, folds = (Repeat("", recording_of(2.0**each), number, "linear") for each in (by_seed, by_fold))
    values = {"train.lr": 0.05}
    assert sorted([*seeds.seen(values), seeds.judged(values)]) == pytest.approx([1, 2, 4, 8])
    assert folds.seen(values)[0] + 2 * folds.judged(values) == pytest.approx(1 + 2 + 4)


@pytest.mark.parametrize("label", SEARCHES)
def test_a_small_budgets_winner_does_not_depend_on_the_trials_after_it(label):
    repeat = Repeat("digits-ssil", read("digits-ssil"), 0, "linear")
    assert winners(SEARCHES[label], repeat, [10, 16])[:1] == winners(SEARCHES[label], repeat, [10])


def test_the_table_gives_the_budget_from_which_the_default_stays_level():
    ours = np.array([list(BUDGETS)] * 2, float)
    scores = {"default": ours, "28b1a49": np.full_like(ours, 17)}
    row = list(table({"pixels-er": scores}))[2]
    assert row == "| pixels-er | 26.0 | −4.0 [−4.0, −4.0] | 17 | +9.0 [9.0, 9.0] |"
