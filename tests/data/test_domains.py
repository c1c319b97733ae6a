"""The layouts of domains, a test set that they all share, their order, and the classes that they lack."""

from dataclasses import replace

import numpy as np
import pytest

from lode_tune import InputError
from lode_tune.config.data_fields import DataConfig
from lode_tune.data.stream import final_stream, require_test_rows, search_stream
from lode_tune.methods import METHODS, find_method
from tests.data.images import comparable, contents, fill, noise
from tests.support import finish, small_learner, small_stream

DOMAINS = DataConfig(source=".", scenario="domain")


def filled(root, *places):
    """Two classes in each place. Gives the images as `contents` would."""
    images = fill(root, *(f"{place}/{name}" for place in places for name in "ab"))
    return comparable({name: [x for place in places for x in images[f"{place}/{name}"]] for name in "ab"})


@pytest.mark.parametrize(
    ("tests", "unused", "named"),
    [
        (["test"], [], "auto"),
        (["Test Set"], ["val", "dev"], "auto"),
        (["held-out"], [], "auto"),
        (["validation"], [], "auto"),
        (["test/s3", "test/s7"], [], "auto"),
        (["test/s3"], [], "auto"),
        (["val"], ["test"], "val"),
        (["s3"], [], "s3"),
        (["s3"], [], "../s3"),
        (["test_sessions"], [], "test_sessions"),
        (["test/s3"], ["test/s7"], "test/s3"),
        (["../elsewhere"], [], "../elsewhere"),
    ],
)
def test_a_test_folder_beside_the_domains_scores_them_all(tmp_path, load, tests, unused, named):
    train, test = filled(tmp_path / "data", "s1", "s2"), filled(tmp_path / "data", *tests)
    filled(tmp_path / "data", *unused)
    dataset = load("data", scenario="domain", test_folder=named)
    assert dataset.domains == ("s1", "s2")
    assert (contents(dataset, "train"), contents(dataset, "test")) == (train, test)
    require_test_rows(dataset, DOMAINS)
    final, search = final_stream(dataset, DOMAINS), search_stream(dataset, DOMAINS)
    assert [final.scored_by(task).sum() for task in (0, 1)] == [len(final.scored)] * 2 == [8 * len(tests)] * 2
    assert [search.scored_by(task).sum() for task in (0, 1)] == [2, 2] and len(search.scored) == 4


@pytest.mark.parametrize(
    ("own", "beside", "named", "shared"),
    [
        ("val", "test", "auto", True),
        ("test", "test", "auto", True),
        ("test", "val", "auto", False),
        ("val", "test", "val", False),
    ],
)
def test_the_better_name_decides_between_the_domains_own_and_a_shared_folder(
    tmp_path, load, own, beside, named, shared
):
    train = filled(tmp_path, "s1/train", "s2/train")
    tests = filled(tmp_path, f"s1/{own}", f"s2/{own}"), filled(tmp_path, beside)
    dataset = load(scenario="domain", test_folder=named)
    assert (contents(dataset, "train"), contents(dataset, "test")) == (train, tests[shared])
    assert (dataset.test.domains is None) == shared


def test_a_test_folder_that_is_turned_down_is_still_not_trained_on(tmp_path, load):
    images = filled(tmp_path, "s1", "s2")
    fill(tmp_path, "test")
    with pytest.raises(InputError, match="test has no class folders, so its images have no labels"):
        load(scenario="domain")
    assert contents(load(scenario="domain", test_folder="none"), "train", "test") == images


def test_a_name_that_could_be_either_is_refused_until_the_user_says(tmp_path, load):
    filled(tmp_path, "office", "street", "test_lab")
    with pytest.raises(InputError, match="test_lab/ could be a domain or a test split"):
        load(scenario="domain")
    assert load(scenario="domain", train_folder=".").domains == ("office", "street", "test_lab")


def test_a_test_folder_inside_one_domain_is_refused(tmp_path, load):
    filled(tmp_path, "s1", "s2", "s1/held")
    with pytest.raises(InputError, match="lies in the domain s1"):
        load(scenario="domain", test_folder="s1/held")


def save_arrays(folder, domains, **others):
    images, labels = np.stack([noise(n) for n in range(20)]), np.arange(20) % 2
    splits = {"x_train": images[:16], "y_train": labels[:16], "x_test": images[16:], "y_test": labels[16:]}
    np.savez(folder / "a.npz", **splits, domain_train=np.repeat(domains, 16 // len(domains)), **others)


@pytest.mark.parametrize("others", [{}, {"domain_test": [3, 3, 7, 7]}])
def test_test_arrays_of_no_training_domain_score_them_all(tmp_path, load, others):
    save_arrays(tmp_path, [1, 2], **others)
    stream = final_stream(load("a.npz", scenario="domain"), DOMAINS)
    assert [stream.scored_by(task).tolist() for task in (0, 1)] == [[True] * 4] * 2


@pytest.mark.parametrize(
    ("domains", "others", "message"),
    [
        ([1, 2], {"domain_test": [1, 2, 3, 3]}, "the domain 3, which domain_train lacks"),
        (["s1", "test"], {}, "the domain 'test', which would be trained on"),
    ],
)
def test_arrays_that_mix_held_out_domains_with_others_are_refused(tmp_path, load, domains, others, message):
    save_arrays(tmp_path, domains, **others)
    with pytest.raises(InputError, match=message):
        load("a.npz", scenario="domain")


@pytest.mark.parametrize("names", [["s1", "s2", "s10", "t"], ["-10", "-2", "3", "20"]])
def test_domains_arrive_in_the_order_of_their_numbers(tmp_path, load, names):
    save_arrays(tmp_path, names)
    stream = final_stream(load("a.npz", scenario="domain"), DOMAINS)
    assert stream.train.domains.tolist() == np.repeat(range(4), 4).tolist()


def test_classes_keep_their_alphabetical_order(tmp_path, load):
    fill(tmp_path, "s2/o2", "s2/o10", "s10/o2", "s10/o10")
    assert final_stream(load(scenario="domain"), DOMAINS).classes == ("o10", "o2")


@pytest.mark.parametrize(
    ("layout", "fields"),
    [
        ("{domain}/{split}/{name}", {}),
        ("archive/inner/{domain}/{split}/{name}", {}),
        ("{domain}/images/{split}/{name}", {}),
        ("{split}/{domain}/{name}", {}),
        ("archive/{split}/{domain}/{name}", {}),
        ("{split}/{domain}/{name}", {"train_folder": "train", "test_folder": "test"}),
        ("{domain}/{split}/{name}", {"train_folder": "train", "test_folder": "test"}),
        ("{domain}/{split}/{name}", {"train_folder": "train"}),
    ],
)
def test_a_domain_may_lack_a_class_or_be_left_out_in_every_layout(tmp_path, load, caplog, layout, fields):
    places = [(domain, split, name) for domain in "xyz" for split in ("train", "test") for name in "abc"]
    places = [each for each in places if each not in (("x", "train", "a"), ("x", "train", "b"))]
    folders = {layout.format(domain=d, split=s, name=n): (d, s, n) for d, s, n in places}
    truth = {
        image.tobytes(): folders[f] for f, images in fill(tmp_path, *folders).items() for image in images
    }
    for domains, classes in (("xyz", "abc"), ("xz", "ac")):
        dataset = load(scenario="domain", domains=list(domains), classes=list(classes), **fields)
        found = {
            image.tobytes(): (dataset.domains[domain], split, dataset.classes[label])
            for split, rows in (("train", dataset.train), ("test", dataset.test))
            for image, label, domain in zip(rows.images, rows.labels, rows.domains, strict=True)
        }
        assert found == {
            key: each for key, each in truth.items() if each[0] in domains and each[2] in classes
        }
        assert "The domain x has no training images of a" in caplog.text
    with pytest.raises(InputError, match="the domain x has no training image of a class in use"):
        load(scenario="domain", classes=["a", "b"], **fields)


def test_what_stands_beside_the_domains(tmp_path, load):
    filled(tmp_path, "s1", "s2")
    fill(tmp_path, "s2/c", count=1)
    (tmp_path / "lists").mkdir()
    (tmp_path / "lists" / "notes.txt").touch()
    (tmp_path / "wnids.txt").write_text("b\nc\na\n")
    dataset = load(scenario="domain")
    assert (dataset.domains, dataset.classes) == (("s1", "s2"), ("b", "c", "a"))
    assert len(contents(dataset, "train")["c"]) == 1 and len(search_stream(dataset, DOMAINS).scored) == 4
    (tmp_path / "broken").mkdir()
    with pytest.raises(InputError, match=r"broken has no class folders.*data\.domains"):
        load(scenario="domain")
    assert load(scenario="domain", domains=["s2", "s1"]).fingerprint == dataset.fingerprint
    with pytest.raises(InputError, match="there is no domain 's3'"):
        load(scenario="domain", domains=["s1", "s3"])


def test_a_domain_is_left_out_of_arrays(tmp_path, load):
    save_arrays(tmp_path, [1, 2, 3, 4], domain_test=[1, 2, 3, 4])
    dataset = load("a.npz", scenario="domain", domains=[2, 4])
    assert dataset.domains == ("2", "4") and dataset.test.domains.tolist() == [0, 1]
    assert np.array_equal(dataset.train.images, [noise(n) for n in (4, 5, 6, 7, 12, 13, 14, 15)])


@pytest.mark.parametrize("method", [name for name in METHODS if not find_method(name)[1].no_domains])
def test_a_method_learns_from_domains_that_lack_classes(method):
    stream = small_stream(classes=3, tasks=1, rows=8)
    domains = np.arange(24) % 2
    train = replace(stream.train, domains=domains).take(stream.train.labels != 2 * domains)
    stream = replace(stream, train=train, tasks=stream.tasks * 2)
    learner = finish(small_learner(method, {"data.scenario": "domain", "train.epochs": 1}, stream))
    assert learner.scores(stream.scored.images).isfinite().all()
