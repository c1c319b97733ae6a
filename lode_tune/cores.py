"""Counts the cores that this process may use, which in a batch job or a container is not all of them."""

import os

import joblib


def usable_cores() -> int:
    cores: int = joblib.cpu_count()
    # A site need not confine a job to the cores that it was given.
    return min(cores, int(os.environ.get("SLURM_CPUS_ON_NODE") or cores))
