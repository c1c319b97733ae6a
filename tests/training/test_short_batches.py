"""An epoch's last batch, and sizes that are too large."""

import pytest

import lode_tune
from lode_tune.config.run import TrainConfig
from lode_tune.methods.common.base import batch_sizes, steps_by_task
from lode_tune.study.preparation import prepare
from tests.support import finish, small_learner, small_stream


@pytest.mark.parametrize(
    ("examples", "sizes"), [(33, [16, 17]), (39, [16, 23]), (40, [16, 16, 8]), (32, [16, 16]), (3, [3])]
)
def test_a_last_batch_under_half_the_size_joins_the_one_before(examples, sizes):
    assert batch_sizes(examples, TrainConfig(batch_size=16)) == sizes


def test_every_example_is_trained_on_once_an_epoch():
    learner, batches, sizes = (
        small_learner("er", {"train.batch_size": 15, "train.epochs": 1}),
        [],
        [15, 15, 18],
    )
    learner.method.after_step = lambda batch: batches.append(batch.rows.tolist())
    finish(learner)
    assert list(map(len, batches)) == 3 * sizes and sorted(row for batch in batches for row in batch) == list(
        range(144)
    )
    assert steps_by_task(learner.config, learner.stream) == [result.steps for result in learner.history]


def test_a_last_batch_that_starves_batch_norm_is_warned_of(caplog):
    resnet = ["model.name=reduced-resnet18", "method.alpha=0.9", "search.space={}"]
    prepare("quickstart", [*resnet, "train.batch_size=10"])
    assert "ends on a batch" not in caplog.text
    prepare("quickstart", [*resnet, "train.batch_size=2"])
    assert "ends on a batch of 2 images" in caplog.text


def test_a_replay_buffer_that_cannot_be_allocated_is_refused_with_its_size():
    stream = small_stream(classes=60_000, tasks=2, rows=1, side=1)
    with pytest.raises(lode_tune.InputError, match=r"no room for 2,235\.2 GiB"):
        small_learner("derpp", {"method.memory_size": 10**7}, stream)


def test_a_batch_that_cannot_be_allocated_is_refused_with_its_size(monkeypatch):
    monkeypatch.setattr("psutil.virtual_memory", lambda: type("Memory", (), {"total": 2**30}))
    with pytest.raises(lode_tune.InputError, match=r"54 images of 128 × 128 pixels needs over 3\.4 GiB"):
        small_learner("er", {"model.name": "resnet18", "train.batch_size": 10**6}, small_stream(side=128))
