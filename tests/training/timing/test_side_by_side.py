import functools
import multiprocessing
import os

import pytest

from lode_tune.training.timing.side_by_side import SideBySide, TrialProcessError

pytestmark = pytest.mark.slow


class ReportsItsProcess:
    def steps_per_second(self, seconds):
        return seconds * os.getpid()


def test_the_rates_of_separate_processes_are_summed_and_none_is_left():
    before = set(multiprocessing.active_children())
    with SideBySide(ReportsItsProcess) as processes:
        one, two = (processes.steps_per_second(trials, 1) for trials in (1, 2))
        assert {one, two - one} == {child.pid for child in set(multiprocessing.active_children()) - before}
    assert set(multiprocessing.active_children()) <= before


@pytest.mark.parametrize(
    ("make_trial", "cause"),
    [(functools.partial(int, "x"), "invalid literal"), (functools.partial(os._exit, 1), "a process died")],
)
def test_a_process_that_fails_gives_its_cause(make_trial, cause):
    with pytest.raises(TrialProcessError, match=cause), SideBySide(make_trial) as processes:
        processes.steps_per_second(1, 1)
