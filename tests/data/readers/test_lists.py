"""Lists of paths, in the spellings that people save, with their splits, domains and groups."""

import numpy as np
import pytest
import yaml

from lode_tune import InputError, load_config
from lode_tune.config.data_fields import DataConfig
from lode_tune.data.readers import list_files
from lode_tune.data.sources import load_dataset
from lode_tune.data.stream import final_stream, search_stream
from lode_tune.data.summary import copied_test_images
from lode_tune.tracking.run_contents import params
from lode_tune.training.identity import identity
from tests.data.images import comparable, contents, fill, noise, save

ROWS = [
    (f"{split}/{name}/{number}.png", name, split)
    for split in ("train", "test")
    for name in ("red fox", "wren")
    for number in range(4)
]


def table(rows=ROWS, header="path,label,split", delimiter=","):
    return "".join(f"{line}\n" for line in [header.replace(",", delimiter), *map(delimiter.join, rows)])


@pytest.fixture
def folder(tmp_path, load):
    fill(tmp_path, "train/red fox", "train/wren", "test/red fox", "test/wren")
    return load()


@pytest.fixture
def listed(tmp_path, load):
    def loaded(text, **fields):
        (tmp_path / "list.csv").write_bytes(text.encode() if isinstance(text, str) else text)
        return load("list.csv", **fields)

    return loaded


def test_every_spelling_gives_the_folders_data(tmp_path, folder, listed):
    spellings = {
        "plain": table(),
        "semicolons": table(delimiter=";"),
        "tabs": table(delimiter="\t"),
        "spaces after commas": table(delimiter=", "),
        "spaces and quotes": table([[f'"{text}"' for text in row] for row in ROWS], delimiter=" "),
        "a byte-order mark and CRLF": "\ufeff" + table().replace("\n", "\r\n"),
        "backslashes": table().replace("/", "\\"),
        "other case": table(header="File Name,LABEL,Split").replace(",test", ",Test"),
        "empty rows": "\n" + table().replace("\n", "\n,,\n\n"),
        "no header": table(header=""),
        "no header, label first": table([row[::-1] for row in ROWS], ""),
        "no header and no label": table([row[::2] for row in ROWS], ""),
        "another order": table(ROWS[::-1]),
        "a title and a comment": "Image and label list\n" + table() + "# the end\n",
        "pandas' index": table([(str(n), *row) for n, row in enumerate(ROWS)], ",path,label,split"),
        "NumPy's header": "# " + table(),
        "dots": table([(f"./{path}", *rest) for path, *rest in ROWS]),
        "whole paths": table([(str(tmp_path / path), *rest) for path, *rest in ROWS]),
        "a third split": table() + "gone.png,wren,val\n",
        "an unlabelled test split": table().replace(",test", ",val") + "gone.png,,test\n",
    }
    assert [name for name, text in spellings.items() if listed(text).fingerprint != folder.fingerprint] == []


def test_numbered_labels_follow_a_path_with_spaces(folder, listed):
    dataset = listed("".join(f"{path} {'1.00e+01' if name == 'wren' else '9.0'}\n" for path, name, _ in ROWS))
    assert dataset.classes == ("9", "10")
    assert contents(dataset, "train", "test")["10"] == contents(folder, "train", "test")["wren"]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (table() + "gone.png,wren,train\n", r"line 18: there is no image .*gone\.png"),
        (table() + "train/wren/0.png,wren,test\n", r"line 18: .* is in .*line 6 too"),
        (table() + "a.png,,train\n", "line 18: it has no label"),
        (table() + "a.png,NA,train\n", "line 18: it has no label"),
        (table() + ",wren,train\n", "line 18: it has no path"),
        (table() + "a.png,wren\n", "line 18: its split is ''"),
        (table() + "a.png,wren,1\n", "line 18: its split is '1'"),
        (table() + "a.png,Wren,train\n", "line 18: the label 'Wren' is spelled 'wren' in .*line 6"),
        (table() + "a.png,fox,red,train\n", "line 18: it has 4 values, but line 1 has 3"),
        (table() + 'a.png,"wren,train\n', "line 18: .*Check its double quotes"),
        (table() + 'a.png,"x,train\nb.png,x",train\n', "line 18: a quoted value runs over"),
        (table(header="path,class,category"), "'class' and 'category' could each be the label"),
        (table(header="id,breed,part"), "line 1: expected a header"),
        ("a.png,wren,clip1\n", "line 1: it is not clear which value is which"),
        (table().replace(",train", ",val"), "no training split"),
        (table([]), "names no images"),
        ("", "line 1: expected a header"),
        (table().replace("wren", "rené").encode("latin-1"), "line 6: this is not UTF-8"),
        (table().encode("utf-16-le"), "line 1: it holds a zero byte"),
    ],
    ids=range(19),
)
@pytest.mark.usefixtures("folder")
def test_a_faulty_list_is_refused_with_its_line_before_an_image_is_read(listed, caplog, text, message):
    with pytest.raises(InputError, match=message):
        listed(text)
    assert "Reading" not in caplog.text


@pytest.mark.usefixtures("folder")
def test_limits_and_fields_of_other_sources(listed, monkeypatch):
    assert listed(table() + "gone.png,owl,train\n", classes=["wren", "red fox"]).classes[0] == "owl"
    with pytest.raises(InputError, match="test_folder would have no effect, because the source is a list"):
        listed(table(), test_folder="none")
    monkeypatch.setattr(list_files, "MOST_BYTES", 100)
    with pytest.raises(InputError, match="the limit for a list"):
        listed(table())


def videos(root, group=lambda name, number: f"{name}{number // 3}"):
    fill(root, "a", "b", count=24)
    return [(f"{name}/{n}.png", name, group(name, n)) for name in "ab" for n in range(24)]


@pytest.mark.parametrize("group", [lambda name, n: f"{name}{n // 3}", lambda _, n: f"patient {n // 2}"])
def test_a_group_stays_on_one_side_of_every_split(tmp_path, listed, group):
    rows = videos(tmp_path, group)
    dataset = listed(table(rows, "path,label,group"))
    pixels = fill(tmp_path, "a", "b", count=24)
    group_of = {pixels[name][n].tobytes(): group(name, n) for name in "ab" for n in range(24)}
    held_out = set()
    for seed in range(5):
        config = DataConfig(source=".", tasks=2, validation=0.2, split_seed=seed, train_on_validation=False)
        search, final = search_stream(dataset, config), final_stream(dataset, config)
        train, validation, test, trained_at_last = (
            {group_of[image.tobytes()] for image in part.images}
            for part in (search.train, search.scored, final.scored, final.train)
        )
        assert len(train) + len(validation) + len(test) == len(train | validation | test)
        assert train == trained_at_last and len(final.scored) == 12
        held_out.add(frozenset(validation))
    assert len(held_out) > 1


def test_groups_are_part_of_the_data_but_are_no_copies(tmp_path, listed, warnings):
    rows = [(*row, "test" if int(row[0][2:-4]) > 18 else "train") for row in videos(tmp_path)]
    grouped = listed(table(rows, "path,label,group,split"))
    assert "line 21: the group 'a6' is in the training split too" in warnings()
    assert copied_test_images(grouped, DataConfig(source=".")) == 0
    trained = {row[2] for row in rows if row[3] == "train"}
    assert grouped.tested_in_trained_groups == sum(row[3] == "test" and row[2] in trained for row in rows) > 0
    assert listed(table(rows, "path,label,video,split")).fingerprint != grouped.fingerprint
    assert "not using the column(s) video" in warnings()


def test_a_class_of_one_group_is_refused_and_an_empty_group_is_none(tmp_path, listed):
    with pytest.raises(InputError, match="class 'a' has 24 training images that are all in one group"):
        listed(table(videos(tmp_path, lambda name, _: name), "path,label,group"))
    assert len(listed(table(videos(tmp_path, lambda *_: ""), "path,label,group")).test) == 12


def test_a_list_gives_domains_as_a_folder_does(tmp_path, load, listed):
    places = [f"{domain}/{split}/{name}" for domain in "xyz" for split in ("train", "test") for name in "ab"]
    fill(tmp_path, *places)
    rows = [(f"{place}/{n}.png", *place.split("/")) for place in places for n in range(4)]
    text = table(rows, "path,domain,split,label")
    for fields in ({"scenario": "domain"}, {"scenario": "domain", "domains": ["x", "z"]}):
        assert listed(text, **fields).fingerprint == load(**fields).fingerprint
    assert listed(text).domains == ()
    held_out = listed(
        text.replace(",x,test", ",w,test").replace(",y,test", ",,test").replace(",z,test", ",,test"),
        scenario="domain",
    )
    assert held_out.test.domains is None
    with pytest.raises(InputError, match="line 10: no training example has the domain 'w'"):
        listed(text.replace(",x,test", ",w,test"), scenario="domain")
    with pytest.raises(InputError, match="line 2: it has no domain"):
        listed(text.replace("domain", "place"), scenario="domain")


def yaml_lists(root):
    """In the form of ImageNet-R's, whose paths begin with folders that only their authors have."""
    images = fill(root / "images", "n01", "n02")
    for split, numbers in (("train", [3, 0, 1]), ("test", [2])):
        paths = [f"data/imagenet-r/{name}/{n}.png" for n in numbers for name in ("n02", "n01")]
        (root / f"{split}.yaml").write_text(yaml.dump({"data": paths, "targets": [1, 0] * len(numbers)}))
    study = "data: {source: images, train_list: train.yaml, test_list: test.yaml}\nmethod: {name: er}\n"
    (root / "study.yaml").write_text(study)
    return images


def test_two_lists_split_a_folder_and_may_move_with_it(tmp_path):
    images, configs = yaml_lists(tmp_path / "here"), [load_config(tmp_path / "here" / "study.yaml")]
    dataset = load_dataset(configs[0].data)
    assert contents(dataset, "test") == comparable({"0": images["n01"][2:3], "1": images["n02"][2:3]})
    assert len(dataset.train) == 6
    (tmp_path / "here").rename(tmp_path / "there")
    configs.append(load_config(tmp_path / "there" / "study.yaml"))
    assert load_dataset(configs[1].data).fingerprint == dataset.fingerprint
    assert identity(configs[0]) == identity(configs[1]) and params(configs[0]) == params(configs[1])


@pytest.mark.parametrize(
    ("test_list", "overrides", "message"),
    [
        ("data: [n01/0.png]\ntargets: [0]", {}, r"test.yaml, line 1: .* is in .*train.yaml, line 5 too"),
        ("data: [n01/2.png]\ntargets: []", {}, "It has 1 and 0"),
        ("data: [n01/2.png", {}, "not valid YAML"),
        ("", {"data.test_list": "gone.txt"}, "there is no list file"),
        ("", {"data.train_list": None}, "test_list needs train_list"),
        ("", {"data.test_folder": "n01"}, "the lists give the split"),
        ("", {"data.source": "digits"}, "train_list would have no effect"),
    ],
)
def test_faulty_lists_beside_a_folder_are_refused(tmp_path, test_list, overrides, message):
    yaml_lists(tmp_path)
    (tmp_path / "test.yaml").write_text(test_list)
    with pytest.raises(InputError, match=message):
        load_dataset(load_config(tmp_path / "study.yaml", overrides).data)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"\0\0\0\x18ftypheic" + bytes(40), "it is a HEIC image"),
        (b"version https://git-lfs.github.com/spec/v1\n", "it is only Git LFS's pointer"),
        (noise(0).astype(np.float64), r"no TIFF of 1 channel\(s\) of 64-bit floats"),
    ],
    ids=range(3),
)
@pytest.mark.usefixtures("folder")
def test_a_sound_file_is_refused_for_what_it_is(tmp_path, listed, content, message):
    file = tmp_path / "odd.tif"
    _ = file.write_bytes(content) if isinstance(content, bytes) else save(file, content)
    with pytest.raises(InputError, match=f"can't use .*odd.tif: .*{message}"):
        listed(table() + "odd.tif,wren,train\n")
