"""The methods with adapters. docs/pretrained-methods.md lists the patches to their authors' code."""

import pytest
import torch

import lode_tune
from lode_tune import InputError
from lode_tune.errors import DivergedError
from lode_tune.methods import METHODS
from tests.methods.vit_traces import assert_matches, fill, in_the_traces_order
from tests.support import finish, small_config, small_learner, small_stream, snapshot
from tests.tiny_vit import DEPTH, WIDTH, weights

VIT = sum(each.size for each in weights().values())
ADAPTERS = DEPTH * (2 * 4 * WIDTH + 4 + WIDTH)  # one set, with a bottleneck of 4
TRAINING_HEAD = 2 * WIDTH + 1


def start_adapters(method, task):
    if task.index < len(method.adapter_sets):
        fill(method.training_head.weight, f"head {task.index}", 0.2)
        for block, adapter in enumerate(method.adapter_sets[-1]):
            fill(adapter.down.weight, f"down {task.index} {block}", 0.25)
            adapter.dropout.p = 0


def learned(method, changes=None):
    return finish(small_learner(method, changes, small_stream(4, 2, rows=3)))


def costs(learner):
    last = learner.history[-1]
    return last.parameters, [result.trained_parameters for result in learner.history], last.stored_bytes


def test_aper_matches_its_authors_code():
    assert_matches("aper", start_adapters)


def test_aper_steps_only_in_the_first_task_and_counts_its_means_as_trained():
    learner, means = learned("aper"), 4 * 2 * WIDTH
    assert [(result.batches, result.steps) for result in learner.history] == [(2, 2), (1, 0)]
    assert learner.setup.batches_by_task() == [2, 1]
    predicting = VIT + ADAPTERS + means
    assert costs(learner) == (predicting, [ADAPTERS + TRAINING_HEAD + means, means], 4 * (predicting + means))


def test_aper_without_adaptation_is_ncm():
    aper = learned("aper", {"train.lr": 1e-12})
    ncm, images = learned("ncm", {"model.name": aper.config.model.name}), aper.stream.scored.images
    torch.testing.assert_close(aper.scores(images), ncm.scores(images))


def test_aper_warns_of_a_rate_that_no_task_uses():
    config = small_config("aper", {"train.first_task": {"lr": 0.02, "epochs": 3}})
    assert list(METHODS["aper"].check(config)) == ["train.lr"]


def test_aper_has_dropout_in_training_alone():
    method = small_learner("aper", stream=small_stream(rows=1), tasks_done=1).method
    images = torch.ones(4, 3, 8, 8)
    fill(method.adapter_sets[0][0].up.weight, "up")
    for training in (True, False):
        assert torch.equal(method.train(training).adapted(images), method.adapted(images)) != training


def test_ease_matches_its_authors_code():
    assert_matches("ease", start_adapters)


def test_ease_keeps_its_old_adapters_and_counts_every_space():
    learner = small_learner("ease", {"train.weight_decay": 0.1}, small_stream(4, 2, rows=3), tasks_done=1)
    before, after = snapshot(learner.method.adapter_sets), snapshot(finish(learner).method.adapter_sets)
    assert all(torch.equal(before[name], after[name]) for name in before)
    prototypes = [2 * WIDTH, 4 * 2 * WIDTH]
    predicting = VIT + 2 * ADAPTERS + prototypes[1]
    trained = [ADAPTERS + TRAINING_HEAD + each for each in prototypes]
    assert costs(learner) == (predicting, trained, 4 * predicting)


def test_ease_is_not_scored_within_a_task():
    with pytest.raises(InputError, match="EASE makes its prototypes only at a task's end"):
        lode_tune.load_config({"data.source": "digits", "method.name": "ease", "train.evaluate_every": 3})


def test_ranpac_full_matches_its_authors_code():
    def start(method, task):
        start_adapters(method, task)
        fill(method.network.head.projection, "projection")
        method.shuffled = in_the_traces_order

    assert_matches("ranpac_full", start)


def test_ranpac_full_counts_both_its_adapters_and_its_solved_head_as_trained():
    head, gram = 24 * 4, 24 * 24
    predicting = VIT + ADAPTERS + WIDTH * 24 + head
    stored = 4 * (predicting + gram + head) + 8 * (17 + 1)  # and each penalty's error, with one count
    expected = predicting, [ADAPTERS + TRAINING_HEAD + head, head], stored
    assert costs(learned("ranpac_full")) == expected


def test_ranpac_full_diverges_if_its_last_step_wrecks_the_features():
    with pytest.raises(DivergedError, match="features are not finite in task 1"):
        learned("ranpac_full", {"train.lr": 1e30, "train.epochs": 1})
