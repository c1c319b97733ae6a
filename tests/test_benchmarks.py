"""The benchmarks are rarely run for real, so they are at least kept working and fair."""

import re
import subprocess
import sys

import pytest
import torch

from benchmarks import frozen_step
from benchmarks.gpu_step import CHANGES
from benchmarks.plain import PlainHead
from benchmarks.stock_tune import Timeline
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


def test_the_bare_loop_takes_the_same_step_as_ours():
    """The draw is as large as the buffer, so both replay the same examples."""
    stream = frozen_step.random_features(examples_a_class=4)
    values = frozen_step.VALUES | {"method.replay_batch": 2000}
    ours = frozen_step.our_learner(stream, values)
    method, rows = ours.learner.method, next(ours.batches)
    bare = PlainHead((method.data.pixels.flatten(1), method.data.labels), frozen_step.CLASSES, values)
    bare.head.load_state_dict(method.network.head.state_dict())
    bare.memory = method.memory.rows.tolist()
    ours.stepper(rows)
    bare.step(rows.tolist(), stream.tasks[1])
    torch.testing.assert_close(bare.head.weight.grad, method.network.head.weight.grad)
    assert bare.memory == method.memory.rows.tolist()


def test_a_search_is_charged_until_its_first_trial_at_the_target():
    timeline = Timeline(trials=[(1.0, 50.0), (2.0, 70.0), (3.0, 60.0), (4.0, 80.0)])
    assert [timeline.reaching(target) for target in (60, 70 + 1e-12, timeline.best)] == [
        (2, 2),
        (2, 2),
        (4, 4),
    ]
