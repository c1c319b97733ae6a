"""What a person sees of a long study: the time left, and where it stopped."""

import logging
import re

from lode_tune.results import progress
from tests.studies import level, scripted, write_study
from tests.study.search.simulation import simulate


def test_a_slow_task_gets_a_line_with_the_time_left_in_the_whole_study(tmp_path, caplog):
    study = write_study(tmp_path, search={"trials": 2}, replay={"seeds": [1]})
    found = simulate(study, tmp_path, 1, lambda job: level(50), lambda job: 600)
    with caplog.at_level(logging.INFO, "lode_tune"):
        for _, update in found.updates:
            progress.log_update(update, several_studies=False)
    # Two trials share their first task, and one seed is replayed: 14 tasks of ten minutes.
    assert found.now == 14 * 600
    assert re.findall(r"about (\d+)(?:\.0)? min left", caplog.text)[-6:] == [
        "60",
        "50",
        "40",
        "30",
        "20",
        "10",
    ]


def test_status_calls_no_trial_running_when_nothing_drives_it(tmp_path, cli):
    folder = scripted(write_study(tmp_path), tmp_path, lambda job: level(50, tasks=2), jobs=1).folder
    stopped = cli("status", folder.path)[1]
    with folder.locked():
        driven = cli("status", folder.path)[1]
    assert "Trials: 1 stopped." in stopped and "stopped after task 2" in stopped
    assert "Trials: 1 running." in driven and "running after task 2" in driven
