"""The GPU script is rarely run for real, so it is at least kept working."""

import re
import subprocess
import sys

import pytest

from benchmarks.gpu_step import CHANGES
from tests.studies import ROOT
from tests.support import need


@pytest.mark.slow
def test_the_gpu_benchmark_runs_on_a_cpu():
    need("c++")
    small = "--device cpu --network reduced-resnet18 --batch 2 --trials 1 --seconds 0.1 --methods esmer"
    small += " --checked esmer --test-images 10"
    command = [sys.executable, "-m", "benchmarks.gpu_step", *small.split()]
    printed = subprocess.run(command, cwd=ROOT, check=True, stdout=subprocess.PIPE, text=True).stdout
    rates = re.findall(r"([\d.]+) (?:steps/s|sequences an hour)", printed)
    assert len(rates) > len(CHANGES) and min(map(float, rates)) > 0
