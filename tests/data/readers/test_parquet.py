"""Parquet files as Hugging Face writes them."""

import json

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from lode_tune import InputError, train
from lode_tune.data import dataset as dataset_module
from lode_tune.data.readers import parquet
from tests.data.images import fill

NAMES = ["wren", "Cardigan", "cardigan"]
VECTORS = np.random.default_rng(0).normal(size=(24, 5)).astype(np.float32)
LABELS = np.arange(24) % 3


def write(file, names=None, **columns):
    table = pa.table(columns)
    if names:
        features = {"label": {"names": names, "_type": "ClassLabel"}}
        table = table.replace_schema_metadata({"huggingface": json.dumps({"info": {"features": features}})})
    file.parent.mkdir(parents=True, exist_ok=True)
    pq.write_table(table, file, row_group_size=5)


def write_vectors(file, names=NAMES, **changes):
    columns = {"embedding": list(VECTORS), "label": LABELS} | changes
    write(file, names, **{name: values for name, values in columns.items() if values is not None})


@pytest.fixture(autouse=True)
def small_parts(monkeypatch):
    monkeypatch.setattr(parquet, "ROWS_A_PART", dict.fromkeys(parquet.ROWS_A_PART, 7))


def test_a_folder_a_list_and_parquet_give_the_same_matrix(tmp_path, load):
    names, lines = list("abcd"), ["path,label,split"]
    for split, shards in (("train", 2), ("test", 1)):
        fill(tmp_path / "folder" / split, *names, count=6)
        rows = [(f"folder/{split}/{name}/{n}.png", name) for n in range(6) for name in names]
        lines += [f"{path},{name},{split}" for path, name in rows]
        for index, part in enumerate(np.array_split(rows, shards)):
            write(
                tmp_path / "hub" / "data" / f"{split}-0000{index}-of-0000{shards}.parquet",
                names,
                image=[{"bytes": (tmp_path / path).read_bytes(), "path": None} for path, _ in part],
                label=[names.index(name) for _, name in part],
            )
    (tmp_path / "list.csv").write_text("\n".join(lines))
    sources = "folder", "list.csv", "hub"
    run = {"method": {"name": "er"}, "train": {"epochs": 1}, "resources": {"gpu": 0}}
    results = [train({"data": {"source": str(tmp_path / each), "tasks": 2}, **run}) for each in sources]
    assert results[0].matrix == results[1].matrix == results[2].matrix
    assert len({load(each).fingerprint for each in sources}) == 1
    assert len({load(each, classes=["b", "d"]).fingerprint for each in sources}) == 1


@pytest.mark.parametrize(
    "kind", [pa.list_(pa.float32()), pa.list_(pa.float32(), 5), pa.large_list(pa.float64())]
)
def test_vectors_take_their_classes_names_from_the_metadata(tmp_path, load, kind):
    write_vectors(tmp_path / "train.parquet", embedding=pa.array(VECTORS.tolist(), kind))
    write_vectors(tmp_path / "validation" / "0000.parquet", embedding=list(-VECTORS))
    write_vectors(tmp_path / "test.parquet", label=[-1] * 24)
    dataset, by_class = load(), np.argsort(LABELS, kind="stable")
    assert dataset.classes == tuple(NAMES) and np.array_equal(dataset.train.labels, LABELS[by_class])
    assert np.array_equal(dataset.train.images[:, 0, 0], VECTORS[by_class])
    assert np.array_equal(dataset.test.images, -dataset.train.images)


def test_one_file_may_have_columns_for_the_split_the_domain_and_the_group(tmp_path, load):
    split, domain = np.repeat(["train", "test"], 12), np.tile(np.repeat(["x", "y"], 6), 2)
    write_vectors(tmp_path / "all.parquet", None, split=split, domain=domain, group=np.arange(24) // 3)
    dataset = load("all.parquet", scenario="domain")
    assert (dataset.classes, dataset.domains, len(dataset.test)) == (("0", "1", "2"), ("x", "y"), 12)
    assert len(set(dataset.train.groups)) == 4


def test_a_split_column_is_never_overruled_by_the_files_name(tmp_path, load):
    file, split = tmp_path / "data" / "train-00000-of-00001.parquet", np.repeat(["train", "test"], 12)
    write_vectors(file, split=split)
    assert load().fingerprint == load(file.relative_to(tmp_path)).fingerprint and len(load().test) == 12
    write_vectors(tmp_path / "data" / "test-00000-of-00001.parquet")
    with pytest.raises(InputError, match="row 12: its split is 'test', but the file's name says train"):
        load()
    write_vectors(file, split=["Training"] * 24)
    assert len(load().train) == len(load().test) == 24


@pytest.mark.parametrize(
    ("files", "message"),
    [
        ({"train": ["train2017", "val2017"]}, "row 0: its split is 'train2017'"),
        ({"train": [0, 2]}, "row 0: its split is '0'"),
        ({"train": ["train", "test_seen"], "test": ["test"] * 2}, "row 12: its split is 'test_seen', but"),
        ({"train": ["train"] * 2, "test": ["test", "val"]}, "row 12: its split is 'val', but"),
    ],
)
def test_a_split_column_that_cannot_be_followed_is_refused(tmp_path, load, files, message):
    for name, splits in files.items():
        write_vectors(tmp_path / f"{name}.parquet", split=np.repeat(splits, 12))
    with pytest.raises(InputError, match=message):
        load()


def test_classes_of_one_name_keep_their_places(tmp_path, load):
    write_vectors(tmp_path / "train.parquet", ["crane", "crane", "ant"])
    assert load().classes == ("crane (0)", "crane (1)", "ant")


def changed(values, row, value):
    return [value if index == row else each for index, each in enumerate(values.tolist())]


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"embedding": changed(VECTORS, 17, [0, 0, np.nan, 0, 0])}, r"holds nan at \[17, 2\]"),
        ({"embedding": changed(VECTORS, 17, [0, None, 0, 0, 0])}, r"holds nan at \[17, 1\]"),
        ({"embedding": changed(VECTORS, 17, [1.0])}, "row 17: its vector has 1 values, but the first has 5"),
        ({"embedding": changed(VECTORS, 0, None)}, "row 0: its vector has 0 values"),
        ({"label": changed(LABELS, 9, None)}, "row 9: it has no label"),
        ({"label": changed(LABELS, 9, 3)}, "row 9: its label is 3, but the file's metadata has 3 names"),
        ({"label": [[0, 1]] * 24}, "needs one number or name a row"),
        ({"label": None}, "no column named label"),
        ({"image": [b"x"] * 24}, "'embedding' and 'image' could each be the input"),
        ({"embedding": None, "text": ["x"] * 24}, r"no column of image bytes .* text \(string\)"),
        ({"embedding": None, "image": [b"x"] * 24}, "can't decode .*a.parquet, row 0"),
        ({"embedding": None, "image": [b"x"] * 23 + [None]}, "row 23: it holds no image"),
    ],
)
def test_a_faulty_table_is_refused_with_the_place(tmp_path, load, changes, message):
    write_vectors(tmp_path / "a.parquet", **changes)
    with pytest.raises(InputError, match=message):
        load("a.parquet")


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda content: content[:-100], "is cut off after"),
        (lambda content: content[:4] + bytes(60) + content[64:], "is damaged"),
        (lambda content: b"", "is not a plain parquet file"),
        (lambda content: b"version https://git-lfs.github.com/spec/v1\n", "is only Git LFS's pointer"),
    ],
)
def test_a_spoiled_file_is_refused_by_name(tmp_path, load, spoil, message):
    write_vectors(file := tmp_path / "a.parquet")
    file.write_bytes(spoil(file.read_bytes()))
    with pytest.raises(InputError, match=f"a.parquet {message}"):
        load()


@pytest.mark.parametrize(
    ("files", "message"),
    [
        (["train-00000-of-00003", "train-00002-of-00003"], "one of 3 shards, but there are 2"),
        (["full/train", "mini/train"], "seem to belong to different data sets"),
        (["train", "test_seen", "test_unseen"], "seem to belong to different data sets"),
        (["train", "extra"], "extra.parquet: its name gives no split"),
    ],
)
def test_files_that_are_not_one_whole_data_set_are_refused(tmp_path, load, files, message):
    for name in files:
        write_vectors(tmp_path / f"{name}.parquet")
    with pytest.raises(InputError, match=message):
        load()


def test_vectors_that_would_not_fit_are_refused(tmp_path, load, monkeypatch):
    write_vectors(tmp_path / "a.parquet")
    monkeypatch.setattr(dataset_module, "_machine_memory", lambda: 3 * VECTORS.nbytes - 3)
    with pytest.raises(InputError, match="the limit is"):
        load()


def test_a_table_among_class_folders_leaves_them_the_source(tmp_path, load):
    fill(tmp_path, "a", "b")
    write_vectors(tmp_path / "linked" / "metadata.parquet")
    for name in "ab":
        (tmp_path / "linked" / name).symlink_to(tmp_path / name)
    assert load("linked").classes == ("a", "b")
