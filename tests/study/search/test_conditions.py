"""The samplers learn a field that is searched only under a condition."""

import statistics

import pytest

from tests.studies import level, scripted, write_study


def best_at_a_momentum_of_0_8(job):
    train = job.config.train
    return level(90 - 60 * abs(train.momentum - 0.8) if train.optimizer == "sgd" else 45)


@pytest.mark.parametrize("sampler", ["auto", pytest.param("gp", marks=pytest.mark.slow), "tpe"])
def test_a_conditional_field_closes_in_on_its_best_value(tmp_path, sampler):
    search = {
        "trials": 26,
        "sampler": sampler,
        "lag": 1,
        "space": {"train.optimizer": ["sgd", "adam"], "train.momentum": {"low": 0, "high": 0.99}},
        "when": {"train.momentum": {"train.optimizer": "sgd"}},
    }
    file = write_study(tmp_path, search=search)
    trials = scripted(file, tmp_path, best_at_a_momentum_of_0_8, {"train.lr": 0.01}).trials
    assert any("train.momentum" not in run.values for run in trials[:6])
    late = [run.values["train.momentum"] for run in trials[14:] if "train.momentum" in run.values]
    # Random draws would miss by a median of 0.3.
    assert len(late) >= 6 and statistics.median(abs(each - 0.8) for each in late) < 0.1
