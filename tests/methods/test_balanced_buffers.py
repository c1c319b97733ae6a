"""Replay buffers that hold equally many examples of each class."""

import pytest
import torch
from scipy import stats

from lode_tune import load_config
from lode_tune.methods.common.buffers import BalancedReservoir
from lode_tune.training.loop.learner import Learner
from lode_tune.training.setup import Setup
from tests.methods.test_contract import stateful, watched_steps  # noqa: F401
from tests.support import (
    small_stream,
    training_rows,
)
from tests.training.test_unequal_tasks import PER_CLASS


@pytest.mark.parametrize("batch_size", [3, 36])
def test_a_balanced_buffer_holds_a_uniform_sample_of_each_class(batch_size):
    data = training_rows(small_stream())
    first, second = (
        torch.tensor([*range(24), *range(24, 36)])[torch.arange(36) * 7 % 36],
        torch.arange(48, 53),
    )
    counts = torch.zeros(72)
    for _ in range(250):
        memory = BalancedReservoir(8, data, {"own": 1}, classes=6, per_class=None)
        for seen, rows in ((2, first), (3, second)):
            memory.make_room(seen)
            for batch in map(data.batch, rows.split(batch_size)):
                batch.notes["own"] = batch.rows[:, None].float()
                memory.offer(batch)
            assert data.labels[memory.rows].bincount().tolist() == [8 // seen] * seen
        drawn = memory.draw(8)
        assert len(drawn.rows.unique()) == 6 and drawn.notes["own"].flatten().tolist() == drawn.rows.tolist()
        counts[drawn.rows] += 1
    assert all(
        stats.chisquare(counts[part].double()).pvalue > 1e-3
        for part in (slice(24), slice(24, 36), slice(48, 53))
    )


@pytest.mark.parametrize("method", ["er", "derpp", "esmer", "podnet"])
@pytest.mark.parametrize(
    "changes", [PER_CLASS, {"method.memory_policy": "balanced"}], ids=["per class", "balanced"]
)
def test_the_new_step_paths_never_wait_for_the_host(method, changes, stateful, monkeypatch):  # noqa: F811
    learner = stateful(method, {**changes, "data.augment": "crop_flip_jitter"}, tasks_done=1)
    first, second = watched_steps(learner, monkeypatch)
    assert first.waits == [] and first.shapes == second.shapes


def test_a_users_class_can_change_the_default_of_memory_per_class(tmp_path):
    text = "from lode_tune.methods import Er\nclass Own(Er):\n"
    text += "  class Settings(Er.Settings):\n    memory_per_class: int = 2"
    (tmp_path / "own.py").write_text(text)
    study = {
        "data": {"source": "digits"},
        "model": {"name": "mlp"},
        "method": {"name": f"{tmp_path}/own.py:Own"},
    }
    learner = Learner(Setup.of(load_config(study), small_stream()), seed=1)
    learner.learn_task()
    assert len(learner.method.memory) == 4 and isinstance(learner.method.memory, BalancedReservoir)
