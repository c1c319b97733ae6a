"""The lists that archives bring, and which published data set a split is."""

import hashlib
from pathlib import Path

import numpy as np
import pytest

from lode_tune import InputError
from lode_tune.data.readers import known_splits
from lode_tune.data.readers.known_splits import LAMDA_TEST_COUNTS, known_as
from lode_tune.data.readers.listing import Listing
from lode_tune.study.closed import Closed
from lode_tune.study.preparation import check, prepare
from tests.data.images import comparable, contents, fill
from tests.studies import write_study

NAMES = "001.Albatross", "002.Auklet"
TESTED = 1, 2  # of each class's four images


def cub(root):
    images = fill(root / "images", *NAMES)
    (root / "parts").mkdir()
    entries = list(enumerate([(name, n) for name in NAMES for n in range(4)], 1))
    (root / "images.txt").write_text("".join(f"{key} {name}/{n}.png\n" for key, (name, n) in entries))
    flags = [f"{key} {int(n not in TESTED)}\n" for key, (_, n) in entries]
    (root / "train_test_split.txt").write_text("".join(reversed(flags)))
    return images


def food(root):
    images = fill(root / "images", *NAMES)
    for file in list(root.rglob("*.png")):
        file.rename(file.with_suffix(".jpg"))
    (root / "meta").mkdir()
    (root / "meta" / "classes.txt").write_text("\n".join(NAMES))
    for split, numbers in (("train", (0, 3)), ("test", TESTED)):
        (root / "meta" / f"{split}.txt").write_text(
            "".join(f"{name}/{n}\n" for name in NAMES for n in numbers)
        )
    return images


@pytest.mark.parametrize("write", [cub, food])
def test_an_archives_own_split_is_used_however_the_source_names_it(
    tmp_path, load, monkeypatch, caplog, write
):
    images = write(tmp_path / "archive")
    monkeypatch.setitem(known_splits.BY_COUNTS, (2, 4, 4), "a famous split")
    ways = [load(), load("archive"), load("archive/images"), load("archive", train_folder="images")]
    assert "the split is the archive's own" in caplog.text and "This is a famous split." in caplog.text
    assert contents(ways[0], "test") == comparable(
        {name: [images[name][n] for n in TESTED] for name in NAMES}
    )
    assert {(each.fingerprint, each.known_as) for each in ways} == {(ways[0].fingerprint, "a famous split")}
    quarter = load("archive/images", test_folder="none")
    assert len(quarter.test) == 2 and quarter.fingerprint != ways[0].fingerprint


def test_a_study_that_held_out_a_quarter_of_cub_still_finds_its_own_data(tmp_path):
    cub(tmp_path)
    file = write_study(tmp_path, data={"source": "images", "tasks": 2})
    earlier = prepare(file, ["data.test_folder=none"])[None].new_manifest()
    stored = earlier.model_copy(update={"config": earlier.config.with_values({"data.test_folder": "auto"})})
    assert (
        Closed(**vars(check(file, ())[None]), stored=stored).dataset().fingerprint == stored.data.fingerprint
    )


def test_cub_with_a_part_missing_is_refused(tmp_path, load):
    cub(tmp_path)
    (tmp_path / "images" / NAMES[1] / "0.png").unlink()
    with pytest.raises(InputError, match=r"images\.txt, line 5: there is no image"):
        load()
    (tmp_path / "train_test_split.txt").write_text("1 1\n")
    with pytest.raises(InputError, match="gives no 0 or 1 for line 2"):
        load()


def test_domainnet_in_both_scenarios_and_one_domain_of_it(tmp_path, load):
    classes = "anvil", "t-shirt", "The_Eiffel_Tower"  # in the order of their labels
    for domain in ("clipart", "painting", "real"):
        fill(tmp_path / domain, *classes)
        for split, numbers in (("train", (0, 1, 3)), ("test", (2,))):
            lines = [f"{domain}/{name}/{n}.png {classes.index(name)}\n" for name in classes for n in numbers]
            lacks = "t-shirt" if (domain, split) == ("painting", "train") else "nothing"
            (tmp_path / f"{domain}_{split}.txt").write_text(
                "".join(line for line in lines if lacks not in line)
            )
    by_domain, merged, one = load(scenario="domain"), load(), load("real")
    assert by_domain.classes == merged.classes == one.classes == classes
    assert np.bincount(by_domain.train.domains).tolist() == [9, 6, 9]
    assert np.bincount(by_domain.test.domains).tolist() == [3, 3, 3]
    assert [(len(each.train), len(each.test)) for each in (merged, one)] == [(24, 9), (9, 3)]
    (tmp_path / "real_test.txt").unlink()
    with pytest.raises(InputError, match=r"but not real_train\.txt and real_test\.txt"):
        load(scenario="domain")
    assert load(scenario="domain", domains=["clipart", "painting"]).domains == ("clipart", "painting")


def listing(names, train, test):
    """So many paths in each class."""
    splits = (
        {name: [Path(name, f"{split}.jpg")] * int(count) for name, count in zip(names, counts, strict=True)}
        for split, counts in enumerate((train, test))
    )
    return Listing(tuple(names), *splits)


def digest(lines):
    return hashlib.sha256("".join(sorted(f"{line}\n" for line in lines)).encode()).hexdigest()


WNIDS = [f"n{1440764 + number:08}" for number in range(200)]


def test_imagenet_rs_splits_are_told_apart_although_their_totals_agree(monkeypatch):
    even, tested = listing(WNIDS, [120] * 200, [30] * 200), np.zeros(200)
    tested[np.random.RandomState(1993).permutation(200)[::10]] = LAMDA_TEST_COUNTS
    assert "in LAMDA's split" in known_as(listing(WNIDS, [120] * 200, tested), [0, 1])
    assert "neither" in known_as(even, [0, 1])
    digests = tuple(digest([f"{name}/{n}.jpg" for name in WNIDS] * each) for n, each in enumerate((120, 30)))
    monkeypatch.setattr(known_splits, "CODA_DIGESTS", digests)
    assert "the split of CODA-Prompt" in known_as(even, [0, 1])


def test_imagenet_100_is_told_by_the_classes_in_use(monkeypatch):
    whole = listing([*WNIDS[:199], "n01855672"], [1] * 200, [1] * 200)
    monkeypatch.setattr(known_splits, "PYCIL_CLASSES_DIGEST", digest(WNIDS[50:150]))
    assert "of PyCIL" in known_as(whole, list(range(50, 150)))
    assert "of PODNet" in known_as(whole, [*range(99), 199])
    assert "neither" in known_as(whole, list(range(100)))
    assert known_as(whole, list(range(200))) is None
