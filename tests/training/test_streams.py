"""Every method on the harder streams, and those streams' metrics."""

from dataclasses import replace
from statistics import fmean

import numpy as np
import pytest

import lode_tune
from lode_tune.config.data_fields import DataConfig
from lode_tune.data.dataset import Dataset, Rows
from lode_tune.data.sources import load_dataset
from lode_tune.data.stream import final_stream
from lode_tune.methods import METHODS, Er
from lode_tune.metrics import summarise
from lode_tune.training.loop.learner import Learner
from lode_tune.training.setup import Setup
from tests.methods.test_contract import watched_steps
from tests.studies import task_result
from tests.support import (
    finish,
    patterns,
    same_state,
    small_config,
    small_learner,
    small_stream,
    snapshot,
)

TASK_FREE = [name for name, method in METHODS.items() if method.task_free]
BLURRY = {"data": {"source": "digits", "scenario": "blurry"}}


def drawn(rows=16, noise=40, **fields):
    train, test = (Rows(*patterns(6, rows, noise=noise, seed=seed)) for seed in (0, 1))
    config = DataConfig(source="digits", tasks=3, **fields).for_seed(1)
    return final_stream(Dataset(train, test, tuple("012345")), config)


def blurry_stream():
    """Task 2 has no image and task 4 no new class. Class 2 comes early, with one image."""
    stream = small_stream(noise=120)
    tasks = np.repeat([0, 0, 2, 2, 2, 2], 24)
    tasks[[48, 0, 1, 100]] = 0, 2, 3, 3
    new = (range(3), range(3, 3), range(3, 6), range(6, 6))
    return replace(stream, train=replace(stream.train, tasks=tasks), tasks=new)


def blurry_learner(method, changes=None):
    suited = {"scr": {"method.review": False}, "esmer": {"method.warmup_epochs": 0}}.get(method, {})
    fields = {"data.scenario": "blurry", "train.epochs": 1, **suited, **(changes or {})}
    return small_learner(method, fields, blurry_stream())


def hits_of(learner):
    scored = learner.stream.scored
    return learner.scores(scored.images).argmax(dim=1).numpy() == scored.labels


@pytest.mark.parametrize("method", METHODS)
def test_every_method_takes_classes_of_five_images_and_of_one(method):
    stream = drawn(long_tail={"ratio": 1 / 16})
    assert np.bincount(stream.train.labels).tolist() == [16, 9, 5, 3, 1, 1]
    learner = finish(small_learner(method, {"train.epochs": 1}, stream))
    assert learner.history[-1].pooled == pytest.approx(100 * hits_of(learner).mean())
    for memory in learner.buffers():
        assert len(memory.rows.unique()) == len(memory)


@pytest.mark.parametrize("method", TASK_FREE)
def test_a_task_free_method_takes_an_empty_task_and_resumes_within_a_blurry_stream(method):
    whole, resumed = (blurry_learner(method, {"train.evaluate_every": 4}) for _ in range(2))
    whole.learn_task()
    resumed.restore(whole.checkpoint())
    history = finish(whole).history
    assert same_state(snapshot(whole.method), snapshot(finish(resumed).method))
    assert summarise(history) == summarise(resumed.history)
    assert history[-1].accuracy == pytest.approx(100 * hits_of(whole).mean())
    if method not in ("joint", "gdumb"):  # GDumb's batches come from its buffer
        assert [result.batches for result in history] == [5, 0, 10, 1]
        assert history[1].pooled == history[0].pooled


@pytest.mark.parametrize("method", [name for name in METHODS if name not in TASK_FREE])
def test_every_other_method_refuses_a_blurry_stream(method):
    with pytest.raises(lode_tune.InputError, match=f"data.scenario: {method} needs task boundaries"):
        lode_tune.load_config(BLURRY | {"method.name": method})


def test_a_users_method_must_make_the_promise_itself(tmp_path):
    file = tmp_path / "mine.py"
    file.write_text(
        "from lode_tune.methods import Er\nclass Mine(Er): pass\nclass Free(Er): task_free = True\n"
    )
    with pytest.raises(lode_tune.InputError, match="give its class task_free = True"):
        lode_tune.load_config(BLURRY | {"method.name": f"{file}:Mine"})
    assert lode_tune.load_config(BLURRY | {"method.name": f"{file}:Free"}).train.epochs == 1


@pytest.mark.parametrize(
    ("method", "path", "value"),
    [
        ("er", "lode.rho", 0.1),
        ("er", "train.first_task", {"epochs": 3}),
        ("er", "train.future_classes", "ignore"),
        ("er", "method.memory_policy", "balanced"),
        ("scr", "method.review", True),
        ("esmer", "method.warmup_epochs", 1),
        ("ranpac", "method.penalty", "auto"),
    ],
)
def test_a_field_that_would_use_the_boundaries_is_refused(method, path, value):
    study = BLURRY | {"method.name": method, "train.epochs": 2}
    lode_tune.load_config(study | ({"method.penalty": 10} if method == "ranpac" else {}))
    with pytest.raises(lode_tune.InputError, match=f"{path.removesuffix('.rho')}.* blurry"):
        lode_tune.load_config(study | {path: value})


def test_a_class_is_ranked_and_scored_only_once_an_image_of_it_has_arrived():
    learner = blurry_learner("er", {"train.evaluate_every": 1, "train.batch_size": 4})
    method, labels, arrived, expected = learner.method, learner.stream.scored.labels, set(), []
    plain_remember = method.remember

    def remember(batch):
        plain_remember(batch)
        arrived.update(batch.labels.tolist())
        classes = sorted(arrived)
        assert method.seen.nonzero().flatten().tolist() == classes
        scores = learner.scores(learner.stream.scored.images).numpy()
        method.train()
        right = np.array(classes)[scores[:, classes].argmax(axis=1)] == labels
        expected.append((len(classes), 100 * right[np.isin(labels, classes)].mean()))

    method.remember = remember
    # The classes that haven't arrived would win every image.
    method.predict = lambda images: method.network(images) + 1e3 * ~method.seen
    history = finish(learner).history
    counts, accuracies = zip(*expected, strict=True)
    assert [accuracy for result in history for _, accuracy in result.anytime] == pytest.approx(accuracies)
    assert {2, 3, 6} <= set(counts)
    metrics = summarise(history)
    assert metrics["anytime_accuracy"] == pytest.approx(fmean(accuracies))
    assert metrics["average_incremental_accuracy"] == pytest.approx(fmean(each.pooled for each in history))
    assert history[-1].class_accuracies == pytest.approx(100 * hits_of(learner).reshape(6, -1).mean(axis=1))


def test_a_steady_step_in_a_blurry_stream_never_waits_for_the_host(monkeypatch):
    learner = blurry_learner("derpp")
    for _ in range(2):
        learner.learn_task()
    first, second = watched_steps(learner, monkeypatch)
    assert first.waits == [] and first.shapes == second.shapes


def test_a_blurry_streams_forgetting_goes_by_class_and_skips_those_that_were_never_right():
    by_class = [[80, 0], [60, 0, 50], [50, 40, 60, 90]]
    history = [
        task_result([fmean(row)] * done).model_copy(update={"class_accuracies": row})
        for done, row in enumerate(by_class, 1)
    ]
    metrics = summarise(history)
    assert metrics["forgetting"] == ((80 - 50) + (50 - 60)) / 2 and "backward_transfer" not in metrics


@pytest.mark.parametrize("method", ["ncm", "joint"])
def test_the_few_shot_metrics_follow_from_the_predictions(method):
    learner = finish(small_learner(method, {"train.epochs": 6}, drawn(noise=90, shots=5)))
    hits, metrics = hits_of(learner).reshape(6, -1), summarise(learner.history)
    base, novel = 100 * hits[:2].mean(), 100 * hits[2:].mean()
    assert 0 < novel != base
    assert (metrics["base_accuracy"], metrics["novel_accuracy"]) == pytest.approx((base, novel))
    assert metrics["harmonic_mean"] == pytest.approx(2 * base * novel / (base + novel))
    drop = None if method == "joint" else pytest.approx(learner.history[0].pooled - 100 * hits.mean())
    assert metrics.get("performance_drop") == drop


def test_no_true_label_reaches_a_learner_and_the_purity_is_its_buffers():
    stream, given = drawn(label_noise=0.5), []

    class Watched(Er):
        def __init__(self, config, stream, *others):
            super().__init__(config, stream, *others)
            given.append(stream.train)

        def remember(self, batch):
            super().remember(batch)
            for each in (batch, self.draw()):
                assert np.array_equal(each.labels, stream.train.labels[each.rows])

    learner = finish(Learner(Setup(small_config("er"), stream, {}, Watched), seed=1))
    images, labels = patterns(6, 16)
    true = labels[
        [next(at for at, own in enumerate(images) if (own == each).all()) for each in stream.train.images]
    ]
    (rows,), stored = given, learner.method.memory.rows.numpy()
    assert rows.mislabelled is None and (rows.labels != true).mean() == 0.5
    assert learner.history[-1].buffer_purity == pytest.approx(100 * (rows.labels == true)[stored].mean())
    assert "buffer_purity" not in summarise(finish(small_learner("finetune", None, stream)).history)


@pytest.mark.parametrize("fields", [{"scenario": "blurry"}, {"shots": 5}, {"label_noise": 0.4}], ids=str)
def test_train_prints_the_streams_metrics_and_stores_a_model_that_names_the_classes(cli, tmp_path, fields):
    file = tmp_path / "run.yaml"
    file.write_text(
        str({"data": {"source": "digits", **fields}, "method": {"name": "er"}, "train": {"epochs": 1}})
    )
    code, printed, said = cli("train", file, "--seed", 3, "--output", tmp_path / "run")
    word = {"scenario": "Forgetting", "shots": "harmonic mean", "label_noise": "Buffer purity"}[
        next(iter(fields))
    ]
    assert code == 0 and word in printed and "On seed 3, the stream has" in said
    test = load_dataset(DataConfig(source="digits")).test
    right = lode_tune.load_model(tmp_path / "run").predict(test.images) == test.labels.astype(str)
    assert f"Pooled accuracy {100 * right.mean():.2f}" in printed
