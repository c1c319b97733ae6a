"""The count of usable cores, on a machine of 64."""

import os

import joblib
import pytest

from lode_tune.cores import usable_cores


@pytest.mark.parametrize(("slurm", "cores"), [("", 64), ("3", 3), ("128", 64)])
def test_a_slurm_job_takes_no_more_than_it_was_given(monkeypatch, slurm, cores):
    monkeypatch.setattr(joblib, "cpu_count", lambda: 64)
    monkeypatch.setenv("SLURM_CPUS_ON_NODE", slurm)
    assert usable_cores() == cores


def test_a_process_that_is_bound_to_one_core_counts_one():
    allowed = os.sched_getaffinity(0)
    os.sched_setaffinity(0, {min(allowed)})
    try:
        assert usable_cores() == 1
    finally:
        os.sched_setaffinity(0, allowed)
