"""Identical images stay on one side of every split that we make."""

from dataclasses import replace

import numpy as np
import pytest

from lode_tune import InputError
from lode_tune.config.data_fields import DataConfig
from lode_tune.data.mapped import MappedImages
from lode_tune.data.readers import cache
from lode_tune.data.splitting import joined, stratified_sample
from lode_tune.data.stream import final_stream, search_stream
from tests.data.images import noise, save


@pytest.fixture
def arrays(tmp_path, load):
    """Loads the images with these numbers, of which equal ones are copies."""

    def loaded(numbers, labels, domains=None, **fields):
        others = {} if domains is None else {"domain_train": domains}
        np.savez(tmp_path / "a.npz", x_train=[noise(n) for n in numbers], y_train=labels, **others)
        return load("a.npz", scenario="class" if domains is None else "domain", **fields)

    return loaded


def pixels(rows):
    return {image.tobytes() for image in rows.images}


def section(**fields):
    return DataConfig(**{"source": "a.npz", "tasks": 2, "validation": 0.2} | fields)


def test_files_that_are_there_three_times_give_the_usual_shares_and_no_leak(tmp_path, load, warnings):
    for number in range(120):
        save(tmp_path / "ab"[number % 2] / f"{number}.{'bmp' if number < 40 else 'png'}", noise(number % 40))
    dataset = load()
    stream = search_stream(dataset, section())
    parts = stream.train, stream.scored, dataset.test
    assert [np.bincount(rows.labels).tolist() for rows in parts] == [[36, 36], [9, 9], [15, 15]]
    assert sum(len(pixels(rows)) for rows in parts) == 40 and not warnings()


@pytest.mark.parametrize("scenario", ["class", "domain"])
@pytest.mark.parametrize("seed", range(5))
def test_copies_in_other_classes_and_domains_follow(arrays, scenario, seed):
    numbers, rows = np.random.RandomState(seed).randint(0, 150, 240), np.arange(240)
    by_domain = scenario == "domain"
    dataset = arrays(numbers, rows % (2 if by_domain else 4), rows // 120 if by_domain else None)
    data = section(scenario=scenario, split_seed=seed, train_on_validation=False)
    whole, first = search_stream(dataset, data), search_stream(dataset, data, first_tasks=1)
    parts = whole.train, whole.scored, dataset.test
    assert sum(len(pixels(rows)) for rows in parts) == len(set(numbers))
    assert abs(len(dataset.test) - 60) <= 4 and abs(len(whole.scored) - 36) <= 4
    assert np.array_equal(first.scored.images, whole.scored.images[whole.scored_by(0)])
    assert np.array_equal(final_stream(dataset, data).train.images, whole.train.images)


@pytest.mark.parametrize("seed", [None, 3])
def test_without_copies_the_first_of_a_frozen_shuffle_are_taken_and_one_copy_moves_few(seed):
    strata, expected = np.repeat([0, 2, 5], [2, 10, 40]), np.zeros(52, bool)
    for stratum, count in ((0, 1), (2, 2), (5, 10)):
        generator = np.random.RandomState([stratum] if seed is None else [stratum, seed, 1])
        expected[generator.permutation(np.flatnonzero(strata == stratum))[:count]] = True
    assert np.array_equal(stratified_sample(strata, np.arange(52), 0.25, seed), expected)
    for original in range(51):
        chosen = stratified_sample(strata, np.append(np.arange(51), original), 0.25, seed)
        assert chosen[original] == chosen[51] and (chosen != expected).sum() <= 4
        assert np.bincount(strata[chosen])[[0, 2, 5]].tolist() == [1, 2, 10]


@pytest.mark.parametrize("seed", range(8))
def test_an_image_with_very_many_copies_does_not_swamp_the_sample(seed):
    groups = np.minimum(np.arange(200), 100)
    chosen = stratified_sample(np.zeros(200, int), groups, 0.25, seed)
    assert chosen.sum() == chosen[:100].sum() == 50


def test_a_class_gives_one_group_of_ordinary_size_where_all_exceed_its_share():
    groups = np.repeat([6, 7, 8, 9], [30, 9, 5, 6])

    def taken(seed):
        return tuple(groups[stratified_sample(np.zeros(50, int), groups, 0.02, seed)])

    assert set(map(taken, range(30))) == {(7,) * 9, (8,) * 5, (9,) * 6}
    assert taken(None) == (8,) * 5


@pytest.mark.parametrize("seed", range(8))
def test_the_larger_of_two_groups_is_left_to_train_on(seed):
    assert stratified_sample(np.zeros(200, int), np.repeat([1, 2], [24, 176]), 0.05, seed).sum() == 24


def test_features_and_mapped_images_are_split_as_the_images_with_no_pixel_read(arrays, monkeypatch):
    monkeypatch.setattr(cache, "MOST_BYTES_IN_MEMORY", 0)
    numbers, data = np.arange(120) % 40, section(normalise="none")
    expected = search_stream(arrays(numbers, numbers % 2), data).scored.groups
    mapped = arrays(numbers, numbers % 2, image_size=12)
    assert isinstance(mapped.train.images, MappedImages)
    monkeypatch.setattr(MappedImages, "_file", property(lambda self: pytest.fail("the file was read")))
    # Rounding can give copies different features.
    features = np.random.default_rng(0).random((len(mapped.train), 1, 1, 3), np.float32)
    for dataset in (mapped, replace(mapped, train=replace(mapped.train, images=features))):
        stream = search_stream(dataset, data)
        assert np.array_equal(stream.scored.groups, expected)
        assert not np.isin(stream.train.groups, expected).any()


def test_a_class_of_one_repeated_image_is_refused_only_if_it_is_in_use(arrays):
    numbers, labels = [*range(16), 0, 0, 0], [0] * 8 + [1] * 8 + [2] * 3
    with pytest.raises(InputError, match=r"class '2' has 3 training images that are all copies of one.*test"):
        arrays(numbers, labels)
    without = arrays(numbers[:16], labels[:16])
    assert np.array_equal(arrays(numbers, labels, classes=[0, 1]).test.images, without.test.images)


def test_a_class_that_cannot_spare_a_validation_image_is_refused_only_if_it_is_searched_on(arrays):
    dataset = arrays([*range(8), 8, 8, 8, 9], [0] * 8 + [1] * 4)
    assert len(search_stream(dataset, section(), first_tasks=1).scored) == 1
    with pytest.raises(InputError, match=r"class '1' has 3 .* copies of one.*validation"):
        search_stream(dataset, section())


def test_copies_that_no_split_can_part_are_refused(arrays):
    with pytest.raises(InputError, match="only images whose copies other classes need"):
        arrays([0, 1, 1, 2, 2, 0], [0, 0, 1, 1, 2, 2])


def test_a_copy_ties_two_groups_together():
    digests, groups = np.array([5, 7, 7, -3, 9, 8]), np.array([0, 0, 1, 1, 2, 3])
    assert joined(digests, groups).tolist() == [-3, -3, -3, -3, 9, 8]
