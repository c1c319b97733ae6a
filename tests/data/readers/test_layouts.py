"""Which folders are taken for splits and classes, and which layouts are refused."""

import re

import pytest

from lode_tune import InputError
from lode_tune.config.data_fields import DataConfig
from lode_tune.data.sources import load_dataset
from tests.data.images import comparable, contents, fill, noise, save

CLASSES = ("cat", "dog")


def split(root, folder, classes=CLASSES):
    images = fill(root, *(f"{folder}/{name}" for name in classes))
    return comparable(dict(zip(classes, images.values(), strict=True)))


@pytest.mark.parametrize(
    ("train", "test"),
    [
        ("train", "eval"),
        ("train", "dev"),
        ("train", "test_set"),
        ("train", "held-out"),
        ("Training Set", "TestSet"),
        ("cars_train", "cars_test"),
        ("seg_train/seg_train", "seg_test/seg_test"),
        ("archive/train2017", "archive/val2017"),
    ],
)
def test_splits_are_found_under_their_usual_names(tmp_path, load, caplog, warnings, train, test):
    expected = split(tmp_path, train), split(tmp_path, test)
    dataset = load()
    assert (contents(dataset, "train"), contents(dataset, "test")) == expected and not warnings()
    assert f"training images are in {tmp_path / train}." in caplog.text
    assert f"test images are in {tmp_path / test.split('/')[0]}" in caplog.text


DOUBTFUL = {
    "splits without classes": (["cars_train", "cars_test"], "splits would be taken for classes"),
    "unpacked splits": (["cars_train/cars_train", "cars_test/cars_test"], "splits would be taken"),
    "a test folder among classes": (["cat", "dog", "test"], "the name of test/"),
    "no training split": (["test/cat", "test/dog", "fit/cat", "fit/dog"], "the name of test/"),
    "domains": (["photo/cat", "photo/dog", "sketch/cat", "sketch/dog"], "look like domains"),
    "domains in a split": (["train/a/cat", "train/a/dog", "train/b/cat", "train/b/dog"], "look like domains"),
    "splits in each class": (["cat/train", "cat/test", "dog/train", "dog/test"], "hold its own splits"),
    "splits in a class named train": (["train/train", "train/test", "test_tube/test"], "splits would be"),
    "images beside masks": (["images/cat", "images/dog", "masks"], "train_folder to 'images'"),
    "tasks": (["task1", "task2"], "parts of the data"),
    "an unknown split": (["train/cat", "train/dog", "query/cat", "query/dog"], "test_folder to 'query'"),
    "two test splits": (["train/cat", "train/dog", "test_a/cat", "test_b/cat"], "could be the test split"),
    "two training splits": (["train1/a", "train1/b", "train2/a", "train2/b"], "could be the training split"),
    "only unlabelled test images": (["train/cat", "train/dog", "test"], "have no labels"),
    "a misspelt test class": (["train/cat", "train/dog", "test/cat", "test/dogs"], "Did you mean 'dog'"),
}


@pytest.mark.parametrize("layout", DOUBTFUL)
def test_a_doubtful_layout_is_refused_with_its_path_and_likely_cause(tmp_path, load, layout):
    folders, cause = DOUBTFUL[layout]
    fill(tmp_path, *folders)
    with pytest.raises(InputError, match=f"{re.escape(str(tmp_path))}.*{cause}"):
        load()


@pytest.mark.parametrize(
    ("layout", "fields", "classes", "test_images"),
    [
        ("a test folder among classes", {"train_folder": "."}, ("cat", "dog", "test"), 3),
        ("domains", {"train_folder": "."}, ("photo", "sketch"), 4),
        ("domains", {"train_folder": "photo", "test_folder": "sketch"}, CLASSES, 8),
        ("images beside masks", {"train_folder": "images"}, CLASSES, 2),
        ("an unknown split", {"test_folder": "query"}, CLASSES, 8),
        ("two test splits", {"test_folder": "test_b"}, CLASSES, 4),
        ("only unlabelled test images", {"test_folder": "none"}, CLASSES, 2),
    ],
)
def test_the_way_out_that_a_refusal_offers_works(tmp_path, load, layout, fields, classes, test_images):
    fill(tmp_path, *DOUBTFUL[layout][0])
    dataset = load(**fields)
    assert (dataset.classes, len(dataset.test)) == (classes, test_images)


@pytest.mark.parametrize("classes", [("bus", "train"), ("flask", "test_tube"), ("invalid", "valid")])
def test_a_class_may_be_named_like_a_split(tmp_path, load, classes):
    alone = split(tmp_path, "alone", classes)
    assert contents(load("alone"), "train", "test") == alone
    expected = split(tmp_path, "split/train", classes), split(tmp_path, "split/test", classes)
    assert (contents(load("split"), "train"), contents(load("split"), "test")) == expected


@pytest.mark.parametrize("unlabelled", ["test", "test/images", "test/unknown"])
def test_an_unlabelled_test_folder_gives_way_to_a_labelled_one(tmp_path, load, caplog, unlabelled):
    split(tmp_path, "train")
    fill(tmp_path, unlabelled)
    assert split(tmp_path, "valid") == contents(load(), "test")
    assert "not using test/" in caplog.text


def test_a_file_servers_thumbnails_are_ignored(tmp_path, load, warnings):
    expected = split(tmp_path, "train"), split(tmp_path, "test")
    fill(tmp_path, "@eaDir", "#recycle/cat", "train/@eaDir", "train/cat/@eaDir/0.png", "test/@eaDir/cat")
    dataset = load()
    assert (contents(dataset, "train"), contents(dataset, "test")) == expected and not warnings()


@pytest.mark.parametrize("place", ["val/images", "val/images/{}", "val/{}", "val/{}/images"])
@pytest.mark.parametrize("annotated", [True, False])
def test_tiny_imagenet_takes_its_order_from_wnids_however_val_is_sorted(tmp_path, place, annotated):
    root, order = tmp_path / "tiny-imagenet-200", ("n03", "n01", "n02")
    fill(root, "test/images", *(f"train/{name}/images" for name in order))
    (root / "wnids.txt").write_text("\r\n".join(order))
    for number, name in enumerate(order):
        save(root / place.format(name) / f"val_{number}.png", noise(number))
    if annotated:
        lines = (f"val_{number}.png\t{name}\t0\t0\t7\t7\n" for number, name in enumerate(order))
        (root / "val" / "val_annotations.txt").write_text("".join(lines))
    config = DataConfig(source="tiny-imagenet", root=str(tmp_path))
    if place == "val/images" and not annotated:
        with pytest.raises(InputError, match="have no labels"):
            load_dataset(config)
        return
    dataset = load_dataset(config)
    assert dataset.classes == order
    assert contents(dataset, "test") == comparable({name: [noise(n)] for n, name in enumerate(order)})


FAULTS = {
    "empty": lambda root: (root / "train" / "bad").mkdir(),
    "broken": lambda root: save(root / "train" / "bad" / "0.png", noise(0)).write_text("no image"),
    "in the test split alone": lambda root: fill(root, "test/bad"),
}


@pytest.mark.parametrize("fault", FAULTS)
def test_a_fault_counts_only_in_a_class_that_is_in_use(tmp_path, load, fault):
    expected = split(tmp_path, "train"), split(tmp_path, "test")
    FAULTS[fault](tmp_path)
    dataset = load(classes=list(CLASSES))
    assert (contents(dataset, "train"), contents(dataset, "test")) == expected
    with pytest.raises(InputError, match="bad"):
        load()


def test_a_class_too_small_to_split_can_be_left_out(tmp_path, load):
    expected = split(tmp_path, ".")
    fill(tmp_path, "lone", count=1)
    assert contents(load(classes=list(CLASSES)), "train", "test") == expected
    with pytest.raises(InputError, match="'lone' has one training image"):
        load()


def test_a_folder_whose_name_ends_in_a_space_can_be_chosen(tmp_path, load, caplog):
    fill(tmp_path, "cat ", "dog", "fox")
    load(classes=["cat ", "dog"])
    assert "test images: cat , dog." in caplog.text


def test_a_reading_field_that_could_do_nothing_is_refused():
    with pytest.raises(InputError, match=r"data\.test_folder would have no effect"):
        load_dataset(DataConfig(source="digits", test_folder="none"))
