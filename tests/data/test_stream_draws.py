"""What holds of each harder stream, on every seed."""

import functools

import numpy as np
import pytest

import lode_tune
from lode_tune.config.data_fields import DataConfig
from lode_tune.config.stream_fields import Blurry
from lode_tune.data.dataset import Dataset, Rows
from lode_tune.data.kinds import Kind
from lode_tune.data.stream import final_stream, require_test_rows, search_stream
from lode_tune.data.stream_draws import blurred
from lode_tune.errors import InputError

STREAMS = {
    "blurry": {"scenario": "blurry"},
    "ordered tail": {"long_tail": {"ratio": 0.1}},
    "shuffled tail": {"long_tail": {"ratio": 0.1, "order": "shuffled"}},
    "few shots": {"shots": 5, "tasks": {"first": 12, "then": 2}, "class_order": "per_seed"},
    "noise": {"label_noise": 0.4},
    "all that combine": {
        "scenario": "blurry",
        "label_noise": 0.2,
        "long_tail": {"ratio": 0.3, "order": "shuffled"},
    },
}
SEEDS = range(8)


@functools.cache
def numbered(classes=20, each=40, tested=3):
    """Sorted by class, as a folder is. An example is a vector of its number and its true class."""

    def rows(count, start):
        labels, numbers = np.repeat(np.arange(classes), count), start + np.arange(classes * count)
        vectors = np.stack([numbers, labels], axis=1).astype(np.float32)[:, None, None]
        return Rows(vectors, labels, groups=numbers, kind=Kind.VECTORS)

    return Dataset(rows(each, 0), rows(tested, classes * each), tuple(map(str, range(classes))))


def data(seed=0, **fields):
    return DataConfig(**{"source": "x.npz", "validation": 0.25} | fields).for_seed(seed)


def numbers(rows):
    return rows.images[:, 0, 0, 0].astype(int)


def true_classes(rows):
    return rows.images[:, 0, 0, 1].astype(int)


def given_classes(stream, rows):
    return np.array(stream.classes, int)[rows.labels]


def contents(stream):
    return [
        sorted(zip(numbers(stream.train)[each], given_classes(stream, stream.train)[each], strict=True))
        for each in (task.examples for task in stream.single_tasks)
    ]


@pytest.mark.parametrize("fields", STREAMS.values(), ids=STREAMS)
def test_no_image_appears_twice_and_the_test_set_is_untouched(fields):
    dataset = numbered()
    for seed in SEEDS:
        final, search = (build(dataset, data(seed, **fields)) for build in (final_stream, search_stream))
        for stream in (final, search):
            shown = np.concatenate([numbers(stream.train)[task.examples] for task in stream.single_tasks])
            assert len(set(shown)) == len(shown) == len(stream.train)
            assert set(shown).isdisjoint(numbers(stream.scored))
        assert np.array_equal(final.scored.images, dataset.test.images)
        assert np.array_equal(given_classes(final, final.scored), dataset.test.labels)
        assert np.bincount(true_classes(search.scored)).tolist() == [10] * 20
        assert numbers(search.scored).max() < len(dataset.train)


@pytest.mark.parametrize("fields", STREAMS.values(), ids=STREAMS)
def test_the_seed_alone_decides_the_stream(fields):
    def drawn(seed, **changes):
        return contents(final_stream(numbered(), data(seed, **fields | changes)))

    assert drawn(1) == drawn(1, split_seed=7) != drawn(2)
    assert drawn(1, stream_seed=5, class_order=3) == drawn(2, stream_seed=5, class_order=3)


@pytest.mark.parametrize("fields", STREAMS.values(), ids=STREAMS)
def test_a_search_on_the_first_tasks_has_a_prefix_of_the_stream(fields):
    whole, first = (search_stream(numbered(), data(3, **fields), count) for count in (None, 2))
    assert contents(first) == contents(whole)[:2] and len(first.train) == sum(map(len, contents(first)))
    assert set(first.scored.labels) == set(range(whole.tasks[1].stop))


def test_long_tailed_cifar_100_has_10847_images_in_either_order():
    cifar = numbered(100, 500, 1)
    ordered, shuffled = (
        final_stream(cifar, data(long_tail={"order": order}, tasks={"first": 50, "then": 10}))
        for order in ("ordered", "shuffled")
    )
    sizes = np.bincount(ordered.train.labels).tolist()
    assert (sum(sizes), sum(sizes[:50])) == (10_847, 9_901)
    assert (sizes[:4], sizes[-3:]) == ([500, 477, 455, 434], [5, 5, 5])
    assert np.array_equal(numbers(ordered.train), numbers(shuffled.train))
    assert shuffled.classes[:5] == ("68", "56", "78", "8", "23")
    search = search_stream(cifar, data(long_tail={}, validation=0.1))
    assert np.bincount(search.train.labels).tolist() == [min(size, 450) for size in sizes]


def test_an_ordered_tail_follows_the_class_order_and_leaves_each_class_an_image():
    stream = final_stream(numbered(), data(4, long_tail={"ratio": 0.001}, class_order="per_seed"))
    sizes = np.bincount(stream.train.labels).tolist()
    assert sizes == sorted(sizes, reverse=True) and (sizes[0], sizes[-1], len(sizes)) == (40, 1, 20)


def test_the_validation_images_are_not_taken_from_the_shots():
    for build, base in ((final_stream, 40), (search_stream, 30)):
        stream = build(numbered(), data(1, **STREAMS["few shots"]))
        assert np.bincount(stream.train.labels).tolist() == [base] * 12 + [5] * 8


@pytest.mark.parametrize("rate", [0.2, 0.4, 0.6])
def test_the_noise_rate_is_exact_in_each_class_and_tasks_go_by_the_noisy_labels(rate):
    for seed in SEEDS:
        final, search = (
            build(numbered(), data(seed, label_noise=rate)) for build in (final_stream, search_stream)
        )
        for stream, rows, each in (
            (final, final.train, 40),
            (search, search.train, 30),
            (search, search.scored, 10),
        ):
            wrong = given_classes(stream, rows) != true_classes(rows)
            assert np.bincount(true_classes(rows)[wrong]).tolist() == [round(rate * each)] * 20
        assert np.array_equal(final.train.mislabelled, final.train.labels != true_classes(final.train))
        first = final.single_tasks[0].examples
        assert set(final.train.labels[first]) == {0, 1, 2, 3} and true_classes(final.train)[first].max() > 15


def test_a_wrong_label_is_any_other_class_alike():
    rows = final_stream(numbered(4, 3000, 1), data(label_noise=0.6, tasks=2)).train
    counts = np.bincount(4 * true_classes(rows) + rows.labels).reshape(4, 4)
    assert np.abs(counts[~np.eye(4, dtype=bool)] - 600).max() < 80  # four deviations


def test_validation_has_one_noise_for_each_split_unless_it_is_clean():
    first, second = (search_stream(numbered(), data(seed, label_noise=0.4)).scored for seed in (1, 2))
    assert np.array_equal(first.labels, second.labels) and first.mislabelled is None
    clean = search_stream(numbered(), data(label_noise=0.4, clean_validation=True))
    assert np.array_equal(clean.scored.labels, true_classes(clean.scored))
    assert clean.train.mislabelled.mean() == 0.4


@pytest.mark.parametrize("rate", [0.1, 0.2, 0.4])
def test_validation_is_as_noisy_with_two_images_a_class(rate):
    stream = search_stream(numbered(), data(label_noise=rate, validation=0.05))
    is_wrong = stream.scored.labels != true_classes(stream.scored)
    assert is_wrong.mean() == rate and len(set(stream.scored.labels[~is_wrong])) == 20


@pytest.mark.parametrize(
    ("classes", "tasks", "share", "disjoint"), [(100, 5, 0.53, 50), (10, 10, 0.5, 5), (10, 5, 0.9, 9)]
)
def test_the_disjoint_classes_are_about_as_many_as_were_asked_for(classes, tasks, share, disjoint):
    dataset, spread = numbered(classes), set()
    for seed in range(20):
        rows = blurred(dataset.train, classes, tasks, Blurry(disjoint=share, moved=1), seed)
        spread |= {label for label in range(classes) if len(set(rows.tasks[rows.labels == label])) > 1}
    assert spread == set(range(disjoint, classes))


def test_under_noise_an_examples_position_says_nothing_of_its_true_class():
    rows = final_stream(numbered(), data(label_noise=0.4)).train
    assert abs(np.corrcoef(np.arange(len(rows)), true_classes(rows))[0, 1]) < 0.15  # four deviations


def test_a_blurry_stream_moves_only_its_share_of_the_blurry_classes():
    def owners(seed, moved):
        config = data(seed, scenario="blurry", blurry={"moved": moved})
        stream = final_stream(numbered(), config)
        for task in stream.single_tasks:
            assert set(task.classes) <= set(stream.train.labels[task.examples]) <= set(task.seen)
        return stream.train.tasks

    labels, moves = numbered().train.labels, []
    for seed in SEEDS:
        still, moved = owners(seed, 0), owners(seed, 0.1)
        assert all(len(set(still[labels == label])) == 1 for label in range(20))
        disjoint = np.random.RandomState(seed).permutation(20)[:10]
        assert all(len(set(moved[labels == label])) == 1 for label in disjoint)
        moves.append(sum(40 - np.bincount(moved[labels == label]).max() for label in range(20)))
    assert 20 < max(moves) <= 40  # a tenth of 400, of which some return to their own task


@pytest.mark.parametrize(("disjoint", "tasks"), [(0, 5), (0.5, 3), (1, 3), (1, 20), (0.5, 1)])
def test_a_blurry_stream_shows_every_image_and_never_begins_with_an_empty_task(disjoint, tasks):
    for seed in SEEDS:
        config = data(seed, scenario="blurry", blurry={"disjoint": disjoint, "moved": 1}, tasks=tasks)
        stream = final_stream(numbered(), config)
        assert (len(stream.train), len(stream.tasks), stream.tasks[-1].stop) == (800, tasks, 20)
        assert len(stream.single_tasks[0].examples)
        assert disjoint < 1 or len(set(zip(stream.train.labels, stream.train.tasks, strict=True))) == 20


@pytest.mark.parametrize(
    ("fields", "message"),
    [
        ({"shots": 31}, "class '0' has only 30 training image"),
        ({"shots": 5, "tasks": 1}, "there is only one"),
        ({"label_noise": 0.96}, "a class would lose all of its validation images"),
        ({"label_noise": 0.6, "long_tail": {}}, "would lose all of its 1 training image"),
    ],
)
def test_a_stream_that_the_data_cannot_give_is_refused(fields, message):
    with pytest.raises(InputError, match=message):
        search_stream(numbered(), data(**fields))


def test_a_blurry_stream_needs_test_images_of_every_class():
    whole = numbered()
    dataset = Dataset(whole.train, whole.test.take(whole.test.labels != 7), whole.classes)
    with pytest.raises(InputError, match="class '7' has no test images"):
        require_test_rows(dataset, data(scenario="blurry"))


@pytest.mark.parametrize(
    ("fields", "message"),
    [
        ({"blurry": {"moved": 0.2}}, "Set scenario to blurry"),
        ({"scenario": "blurry", "tasks": [5, 5]}, "Give tasks as a number"),
        ({"scenario": "blurry", "long_tail": {}}, "Set long_tail.order to shuffled"),
        ({"scenario": "blurry", "shots": 5}, "tasks that own their classes"),
        ({"scenario": "domain", "long_tail": {}}, "every domain has them all"),
        ({"long_tail": {"ratio": 100}}, r"data.long_tail.ratio: .* Did you mean 0.01\?"),
        ({"long_tail": {"order": "shuffled"}, "class_order": "natural"}, "would be the ordered one"),
        ({"shots": 5, "label_noise": 0.2}, "label_noise would change the number of images"),
        ({"label_noise": "40%"}, r"Did you mean 0.4\?"),
    ],
)
def test_fields_that_cannot_go_together_are_refused(fields, message):
    with pytest.raises(InputError, match=message):
        lode_tune.load_config({"data": {"source": "digits", **fields}, "method.name": "er"})
