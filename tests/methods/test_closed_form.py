"""The methods that solve for their head, against direct computations on all the data at once."""

import numpy as np
import pytest
import torch
from sklearn.linear_model import Ridge
from sklearn.metrics.pairwise import cosine_similarity, euclidean_distances
from sklearn.preprocessing import normalize

import lode_tune
from lode_tune.config.data_fields import DataConfig
from lode_tune.config.parsing import Document
from lode_tune.config.validation import validate_study
from lode_tune.data.sources import load_dataset
from lode_tune.data.stream import final_stream
from lode_tune.methods import find_method
from lode_tune.methods.ranpac import PENALTIES, best_penalty, held_out_errors
from lode_tune.metrics import summarise
from tests.support import finish, same_state, small_learner, small_stream, snapshot


def features_of(learner, rows):
    method = learner.method
    return method.network.features(method.data.unaugmented(torch.tensor(rows.images))).double().numpy()


@pytest.mark.parametrize(
    "changes", [{}, {"train.epochs": 3, "data.augment": "crop_flip", "train.batch_size": 7}]
)
def test_ncm_is_the_cosine_to_each_classs_mean(changes):
    learner = finish(small_learner("ncm", changes))
    train, scored = learner.stream.train, learner.stream.scored
    means = [features_of(learner, train)[train.labels == label].mean(axis=0) for label in range(6)]
    expected = cosine_similarity(features_of(learner, scored), means)
    np.testing.assert_allclose(learner.scores(scored.images), expected, atol=1e-5)


@pytest.mark.parametrize("penalty", [10, 1000])
def test_ranpac_is_ridge_regression_on_the_projected_features(penalty):
    learner = finish(small_learner("ranpac", {"method.penalty": penalty}))
    train, scored = learner.stream.train, learner.stream.scored
    projection = learner.method.network.head.projection.numpy()
    assert (
        projection.shape == (100, 200) and abs(projection.mean()) < 0.02 and abs(projection.std() - 1) < 0.02
    )
    seen, unseen = (np.maximum(features_of(learner, rows) @ projection, 0) for rows in (train, scored))
    expected = Ridge(penalty, fit_intercept=False).fit(seen, np.eye(6)[train.labels]).predict(unseen)
    np.testing.assert_allclose(learner.scores(scored.images), expected, atol=1e-3)


@pytest.mark.parametrize("width", [12, 60])
def test_ranpac_tries_each_penalty_on_the_last_fifth(width):
    rows, labels = np.random.default_rng(0).normal(size=(31, width)), np.eye(3)[np.arange(31) % 3]
    fits = (Ridge(each, fit_intercept=False).fit(rows[:24], labels[:24]) for each in PENALTIES)
    expected = [np.mean((fit.predict(rows[24:]) - labels[24:]) ** 2) for fit in fits]
    np.testing.assert_allclose(held_out_errors(torch.tensor(rows), torch.tensor(labels)), expected, rtol=1e-6)


@pytest.mark.parametrize(("size", "penalty"), [(1e-3, 1e-8), (1e9, 1e3), (1e30, 1e8)])
def test_ranpac_chooses_no_penalty_that_its_sums_would_round_away(size, penalty):
    assert best_penalty(torch.arange(17.0), size * torch.eye(4)) == penalty


def test_ranpacs_choice_resumes_and_is_not_moved_by_scoring_within_a_task():
    auto = {"method.penalty": "auto"}
    whole = small_learner("ranpac", auto, tasks_done=1)
    resumed = small_learner("ranpac", auto | {"train.evaluate_every": 7, "train.batch_size": 1})
    resumed.restore(whole.checkpoint())
    assert same_state(snapshot(finish(whole).method), snapshot(finish(resumed).method))


def test_fecam_takes_the_euclidean_distance_to_a_class_of_one_image():
    learner = finish(small_learner("fecam", stream=small_stream(rows=1)))
    train, scored = (
        normalize(features_of(learner, each)) for each in (learner.stream.train, learner.stream.scored)
    )
    expected = -euclidean_distances(scored, train, squared=True)
    np.testing.assert_allclose(learner.scores(learner.stream.scored.images), expected, atol=1e-5)


@pytest.mark.parametrize("method", ["fecam", "slda"])
def test_a_score_depends_on_its_image_alone_and_no_unseen_class_is_chosen(method):
    learner = small_learner(method, tasks_done=2)
    images = learner.stream.scored.images[::12]
    together, alone = learner.scores(images), torch.cat([learner.scores(image[None]) for image in images])
    torch.testing.assert_close(together, alone, rtol=1e-4, atol=1e-4 * float(together[:, :4].abs().max()))
    assert together.argmax(dim=1).max() == 3


@pytest.mark.parametrize(
    ("method", "trained", "stored", "flops"),
    [
        ("fecam", 2 * 10_100, 6 * (4 * 10_100 + 1), 2 * 144 * 100**2 + 6 * 9 * 100**3),
        ("slda", 606, 8 * (2 * 606 + 100**2), 2 * 144 * 100**2 + 3 * (2 * 100**3 // 3 + 2 * 6 * 100**2)),
    ],
)
def test_the_statistics_and_their_factorisations_are_paid_for(method, trained, stored, flops):
    costs, plain = (summarise(finish(small_learner(each)).history) for each in (method, "ncm"))
    assert costs["trained_parameters"] == trained
    assert costs["stored_bytes"] - stored == plain["stored_bytes"] - 4 * 2 * 600
    assert costs["train_flops"] - flops == plain["train_flops"] - 2 * 144 * 600


def test_simplecil_is_another_name_for_ncm():
    assert lode_tune.load_config({"data.source": "digits", "method.name": "SimpleCIL"}).method.name == "ncm"


@pytest.mark.parametrize("method", ["ncm", "ranpac", "fecam", "slda"])
def test_within_a_task_only_the_examples_so_far_count(method):
    learner = small_learner(method, {"train.evaluate_every": 1, "train.batch_size": 1}, small_stream(noise=5))
    curve = [accuracy for _, accuracy in learner.learn_task().anytime]
    assert curve[0] == 50 and curve[-1] == 100


@pytest.mark.parametrize(
    "fields", [{"method": {"name": "ncm"}}, {"method": {"name": "er"}, "model": {"frozen": True}}]
)
def test_random_weights_are_frozen_only_where_their_network_is_named(fields):
    study = {"data": {"source": "digits"}, "train": {"epochs": 1}, **fields}
    with pytest.raises(lode_tune.InputError, match="random weights"):
        lode_tune.train(study)
    assert lode_tune.train(study, overrides={"model.name": "mlp"}).matrix[0][0] > 50


@pytest.mark.parametrize(("given", "start"), [({}, "auto"), ({"penalty": 3e5}, 3e5)])
def test_ranpacs_default_search_has_the_authors_rule_and_the_start(given, start):
    values = {"data": {"source": "digits"}, "method": {"name": "ranpac", **given}}
    config = validate_study(Document(values, "test"), find_method).config
    assert config.method.settings["penalty"] == start
    assert {"auto", start, 1e6} <= set(config.search.space["method.penalty"])


@pytest.mark.parametrize(
    ("data", "chooses_again"),
    [({"tasks": 2}, True), ({"tasks": [9, 1]}, False), ({"tasks": 2, "shots": 1}, False)],
    ids=str,
)
def test_a_task_too_small_to_choose_ranpacs_penalty_keeps_the_earlier_choice(data, chooses_again):
    data = DataConfig(source="digits", **data).for_seed(1)
    stream = final_stream(load_dataset(data), data)
    learner, resumed = (small_learner("ranpac", {"method.penalty": "auto"}, stream, done) for done in (1, 0))
    first = learner.method.sums.errors.clone()
    resumed.restore(learner.checkpoint())
    assert first.all() and torch.equal(finish(resumed).method.sums.errors, first) != chooses_again
