"""Replaces the winner's stored test features by their t-SNE, once, so that any later report only draws it."""

import numpy as np

from lode_tune.files import write_atomically
from lode_tune.picture_data import FeaturePoints
from lode_tune.results.pictures import features_name, pictured_run, read_features
from lode_tune.results.snapshot import StudySnapshot

# A point costs about 2 ms, so a short study gets fewer of them.
FEWEST_POINTS, FEWEST_A_CLASS, TRAINED_IMAGES_A_POINT = 100, 3, 500
ITERATIONS = 400
PERPLEXITY, POINTS_A_NEIGHBOUR = 30, 10


def map_features(snapshot: StudySnapshot) -> None:
    run = pictured_run(snapshot)
    found = run and read_features(snapshot, run)
    if not run or not found or found.mapped:
        return
    trained = snapshot.manifest.data.training_rows * snapshot.config_of(run.values).train.epochs
    fewest = max(FEWEST_POINTS, FEWEST_A_CLASS * len(found.classes))
    count = max(fewest, len(snapshot.runs) * trained // TRAINED_IMAGES_A_POINT)
    mapped = t_sne(found, count).model_dump_json()
    write_atomically(snapshot.folder.pictures / features_name(run.key), mapped)


def t_sne(features: FeaturePoints, count: int) -> FeaturePoints:
    """Of the first `count` points."""
    from sklearn.manifold import TSNE
    from threadpoolctl import threadpool_limits  # type: ignore[import-untyped]

    points = np.array(features.points[:count])
    if np.ptp(points, axis=0).any():
        model = TSNE(
            perplexity=min(PERPLEXITY, max(1, len(points) / POINTS_A_NEIGHBOUR)),
            max_iter=ITERATIONS,
            random_state=0,
        )
        with threadpool_limits(1):  # on busy cores, its threads wait for one another for minutes
            places = model.fit_transform(np.pad(points, [(0, 0), (0, 1)]))  # it refuses a lone coordinate
    else:  # a dead network gives all images the same features
        places = np.zeros((len(points), 2))
    return features.model_copy(
        update={
            "points": places.astype(float).round(2).tolist(),
            "mapped": True,
            "labels": features.labels[:count],
            "is_new": features.is_new[:count],
        }
    )
