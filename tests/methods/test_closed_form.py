"""SimpleCIL and RanPAC's head, against direct computations on all the data at once."""

import numpy as np
import pytest
import torch
from sklearn.linear_model import Ridge
from sklearn.metrics.pairwise import cosine_similarity

import lode_tune
from tests.support import finish, small_learner, small_stream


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


@pytest.mark.parametrize("method", ["ncm", "ranpac"])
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
