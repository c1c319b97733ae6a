"""Real studies in which trials, workers and disks fail."""

import resource
from contextlib import suppress

import psutil
import pytest

import lode_tune
from lode_tune.results.snapshot import StudySnapshot
from lode_tune.study.driver import run_studies
from tests.studies import TROUBLED, assert_tracked, outcome_of, write_study

pytestmark = pytest.mark.usefixtures("local_ray")


def faulty(place, faults, **sections):
    method = {"name": TROUBLED, "journal": str(place / "journal")}
    search = {"sampler": "grid", "trials": 20, "space": {"method.fault": faults}}
    return write_study(place, method=method, search=search, **sections)


def tasks_started(place, fault):
    lines = (place / "journal").read_text().splitlines()
    return [int(line[0]) for line in lines if line[2:].rsplit(" ", 2)[0] == fault]


def test_failed_trials_keep_their_reason_and_never_win(tmp_path):
    study = lode_tune.run_study(faulty(tmp_path, ["none", "raise", "diverge"]), workspace=tmp_path)
    trials = study.trials.set_index("method.fault")
    assert len(trials) == 3 and study.best == {"method.fault": "none"}
    assert "the sky fell" in trials.reason["raise"] and "diverged" in trials.reason["diverge"]
    printed = (study.folder / trials.reason["raise"].rpartition("see ")[2].rstrip(")")).read_text()
    assert printed.startswith("starting task 0\nstarting task 1\nstarting task 2\nTraceback")
    assert trials.validation_accuracy.isna().sum() == (trials.state == "failed").sum() == 2
    assert_tracked(study.folder)


def test_a_killed_worker_costs_one_task_and_a_trial_that_keeps_dying_fails(tmp_path):
    file = faulty(tmp_path, ["none", "die once", "die", "crash"], resources={"tries": 2})
    trials = lode_tune.run_study(file, workspace=tmp_path).trials.set_index("method.fault")
    assert tasks_started(tmp_path, "die once") == [0, 1, 2, 2, 3, 4]
    assert trials.validation_accuracy["die once"] == trials.validation_accuracy["none"]
    assert tasks_started(tmp_path, "die") == [0, 1, 2, 2] and "died 2 time(s)" in trials.reason["die"]
    assert "its process was killed" in trials.reason["die"]
    cause, _, log = trials.reason["crash"].partition("; its output is in ")
    printed = (tmp_path / "small" / log).read_text()
    assert "it crashed" in cause and printed.count("starting task 2") == 2 and "troubled.py" in printed
    assert [file.name for file in (tmp_path / "small" / "logs").iterdir()] == [log.removeprefix("logs/")]
    assert_tracked(tmp_path / "small")


def test_a_hopeless_study_stops_early_with_the_cause(tmp_path, cli):
    file = write_study(tmp_path, method={"name": TROUBLED, "fault": "raise"}, search={"trials": 50})
    code, _, message = cli("run", file, "--workspace", tmp_path)
    assert code == 1 and "the sky fell" in message.splitlines()[-1]
    assert len(outcome_of(tmp_path / "small")["trials"]) == 3
    assert cli("export", tmp_path / "small")[0] == 2


@pytest.fixture(scope="module")
def unbroken(tmp_path_factory, local_ray):
    place = tmp_path_factory.mktemp("unbroken")
    return outcome_of(lode_tune.run_study(five_seeds(place), workspace=place).folder)


def five_seeds(place):
    method = {"name": TROUBLED, "journal": str(place / "journal")}
    return write_study(place, method=method, search={"trials": 10}, replay={"seeds": [1, 2, 3, 4, 5]})


def test_five_and_five_trials_equal_ten(tmp_path, unbroken):
    lode_tune.run_study(five_seeds(tmp_path), workspace=tmp_path, overrides={"search.trials": 5})
    lode_tune.run_study(five_seeds(tmp_path), workspace=tmp_path)
    assert outcome_of(tmp_path / "small") == unbroken
    assert_tracked(tmp_path / "small")


def run_until_the_disk_is_full(file, writer, trials_done):
    """A limit on file size makes real writes fail, with no need to mount a disk."""
    me = psutil.Process()
    usual = me.rlimit(resource.RLIMIT_FSIZE)

    def fill(update):
        if update.progress.done == trials_done:
            for process in [me] if writer == "ledger" else me.children(recursive=True):
                with suppress(psutil.Error):
                    if process is me or process.name().startswith("ray::DriverStore"):
                        process.rlimit(resource.RLIMIT_FSIZE, (40_000, usual[1]))

    try:
        with pytest.raises(lode_tune.StudyError, match=f"{writer}.*Free some disk space"):
            run_studies(file, file.parent, listener=fill)
    finally:
        me.rlimit(resource.RLIMIT_FSIZE, usual)


def test_a_study_resumes_after_full_disks_and_after_two_of_five_replay_seeds(tmp_path, unbroken):
    def stop_after_two_seeds(update):
        if update.run.stage == "replay" and update.progress.done == 2:
            raise KeyboardInterrupt

    file = five_seeds(tmp_path)
    for writer, trials_done in (("checkpoint", 2), ("ledger", 4)):
        run_until_the_disk_is_full(file, writer, trials_done)
        assert not any(run.state == "failed" for run in StudySnapshot.read(tmp_path / "small").trials)
    with pytest.raises(KeyboardInterrupt):
        run_studies(file, tmp_path, listener=stop_after_two_seeds)
    (tmp_path / "journal").unlink()
    lode_tune.run_study(file, workspace=tmp_path)
    assert tasks_started(tmp_path, "none") == [0, 1, 2, 3, 4] * 3
    assert outcome_of(tmp_path / "small") == unbroken
    assert_tracked(tmp_path / "small")
