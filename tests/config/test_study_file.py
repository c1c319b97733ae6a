"""Study files as people type them."""

import json
import re

import pytest
import yaml

import lode_tune
from lode_tune import InputError, load_config
from lode_tune.config.documents import read_documents
from lode_tune.config.validation import validate_study
from lode_tune.methods import METHODS, find_method
from lode_tune.study.preparation import prepare

CLEAN = """\
data: {source: cifar100, root: /home/me/data}
train:
  epochs: 30
  lr: 0.001
method:
  name: derpp
lode: {rho: 0.05, C: 2}
search:
  space:
    lode.C: {low: 0.25, high: 8, log: true}
"""


@pytest.fixture
def read(tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", "/home/me")

    def checked(content, overrides=()):
        (tmp_path / "s.yaml").write_bytes(content.encode() if isinstance(content, str) else content)
        return validate_study(read_documents(tmp_path / "s.yaml", overrides)[None], find_method).config

    return checked


SPELLINGS = {
    "byte-order mark": CLEAN.encode("utf-8-sig"),
    "CRLF": CLEAN.replace("\n", "\r\n"),
    "UTF-16": CLEAN.encode("utf-16"),
    "big-endian UTF-16": ("\ufeff" + CLEAN).encode("utf-16-be"),
    "tabs between words": CLEAN.replace(": ", ":\t").replace(", ", ",\t").replace("30", "30\t# epochs"),
    "a tab on an empty line": CLEAN.replace("train:", "\t\ntrain:"),
    "minified JSON": json.dumps(yaml.safe_load(CLEAN), separators=(",", ":")),
    "exponent": CLEAN.replace("0.001", "1e-3"),
    "quoted number": CLEAN.replace("0.001", "'0.001'").replace("30", '"30"'),
    "30.0": CLEAN.replace("30", "30.0"),
    "DER++": CLEAN.replace("derpp", "DER++"),
    "CIFAR-100": CLEAN.replace("cifar100", "CIFAR-100"),
    "c": CLEAN.replace("C:", "c:"),
    "home": CLEAN.replace("/home/me", "~"),
    "JSON": json.dumps(yaml.safe_load(CLEAN), indent="\t"),
}


@pytest.mark.parametrize("spelling", SPELLINGS)
def test_another_spelling_gives_the_clean_result(read, spelling):
    assert read(SPELLINGS[spelling]) == read(CLEAN)


@pytest.mark.parametrize("values", ["[0.5,1,2]", "[1,2,0.5]", "[0.5,1, 2]", "[8,2,4]", "[0,1]"])
def test_a_minified_list_is_read_without_complaint(read, caplog, values):
    config = read(CLEAN.replace("{low: 0.25, high: 8, log: true}", values))
    assert config.search.space["lode.C"] == json.loads(values) and not caplog.text


@pytest.mark.parametrize(("values", "meant"), [("[0,05]", "0.05"), ("[0,5, 1,25]", "0.5")])
def test_a_list_that_seems_to_hold_decimal_commas_is_warned_of(read, caplog, values, meant):
    read(CLEAN.replace("{low: 0.25, high: 8, log: true}", values))
    assert re.search(rf"s\.yaml, line 10: .*Did you mean {meant}\?", caplog.text)


@pytest.mark.parametrize("quote", ["'", '"'])
@pytest.mark.parametrize("name", ["genre:\xa0chat", "a:\tb", "a,\tb", "a\t# b"])
def test_a_quoted_class_name_is_never_altered(read, quote, name):
    classes = f"[{quote}{name}{quote}, b]"
    assert read(CLEAN.replace("cifar100", f"cifar100, classes: {classes}")).data.classes == [name, "b"]
    assert read(CLEAN, [f"data.classes={classes}"]).data.classes == [name, "b"]


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (CLEAN.replace("derpp", "derpp  # é").encode("cp1252"), "line 6: this is not UTF-8 text"),
        (CLEAN.encode("utf-16-le"), "Save it as UTF-8.*byte-order mark"),
        (CLEAN.encode("utf-32"), "Save it as UTF-8"),
        (CLEAN.replace("  ", "\xa0\xa0"), "line 3: .*no-break space"),
        (CLEAN.replace("  lr", "\xa0 lr"), "line 4: .*no-break space"),
        (CLEAN.replace(": ", ":\xa0"), "no-break space"),
        (CLEAN.replace("lr: ", "lr:\xa0"), "no-break space"),
        (CLEAN.replace("name: ", "name:\xa0"), "line 5: .*no-break space"),
        (CLEAN.replace("rho: ", "rho:\xa0"), "line 7: .*no-break space"),
        (CLEAN.replace("lode:", "\xa0\nlode:"), "no-break space"),
        (CLEAN.replace("/home/me/data", '"C:\\Users\\me"'), "line 1: .*Windows path in single quotes"),
        (f"```yaml\n{CLEAN}```", "line 1: .*Markdown"),
        ('{\n  // mine\n  "name": "a"\n}', "line 3: .*begins with #"),
        ('{\n  // note: mine\n  "name": "a"\n}', "line 3: .*begins with #"),
        (CLEAN + "---\n" + CLEAN, "line 11: .*holds one study"),
        (CLEAN + 'name: "\\ud83d"', "line 11: .*half a character"),
        (CLEAN.replace("derpp", "derpp\x1b"), r"line 6: .*U\+001B"),
    ],
    ids=lambda value: str(value)[-20:],
)
def test_text_that_yaml_cannot_read_as_meant_is_refused_with_the_cause(read, content, cause):
    with pytest.raises(InputError, match=cause):
        read(content)


@pytest.mark.parametrize(
    ("assignment", "expected"),
    [
        ("data.classes=[cat]", "data.classes: the list should have at least 2 values, but it has 1."),
        ("data.class_order=[]", "data.class_order: the list should have at least 2 values, but it has 0."),
        ("data.pixel_range=[0, 1, 2]", "pixel_range: the list should have at most 2 values, but it has 3."),
        ("replay.seeds=[]", "replay.seeds: the list should have at least 1 value, but it has 0."),
        (f"replay.seeds={[*range(1001)]}", "the list should have at most 1,000 values, but it has 1,001."),
        ("search.space.train.lr=[]", "train.lr: the list should have at least 1 value, but it has 0."),
        ("data.source=''", "data.source: it can't be empty."),
    ],
    ids=lambda value: value[:20],
)
def test_a_value_of_the_wrong_length_is_told_the_right_one(read, assignment, expected):
    with pytest.raises(InputError) as refusal:
        read(CLEAN, [assignment])
    assert str(refusal.value).endswith(expected)


def test_json_escapes_are_joined(read):
    assert read(json.dumps({**yaml.safe_load(CLEAN), "name": "é 🙂"})).name == "é 🙂"


@pytest.mark.parametrize(
    ("old", "new", "expected"),
    [
        ("0.001", "0,001", "line 4: train.lr: .*Did you mean 0.001"),
        ("0.05", "0,05", "line 7: lode.rho: .*Did you mean 0.05"),
        ("30", "yes", "line 3: train.epochs: .*Did you mean"),
        ("30", "true", "line 3: train.epochs: .*Did you mean"),
        ("30", "30.5", "line 3: train.epochs"),
        ("0.001", ".nan", "line 4: train.lr"),
        ("  lr:", "  epochs: 2\n  lr:", "line 4: train.epochs: given twice.*Did you mean"),
        ("epochs", "epoch", "line 3: train.epoch: .*Did you mean 'epochs'"),
        ("derpp", "derp", "line 6: method.name: .*Did you mean 'derpp'"),
        ("derpp", "icarl", "line 7: lode: LODE can't join icarl: it mixes"),
        ("low: 0.25", "low: -1", "line 10: search.space.lode.c: .*greater than or equal to 0"),
        ("low: 0.25", "low: 9", "line 10: .*low must be below high"),
        ("lode.C: {low: 0.25", "train.momentum: {low: 0.25", "line 10: .*less than 1"),
        ("lode.C", "method.alpha", "line 10: .*derpp has no field 'alpha'"),
        ("lode.C", "rho", "line 10: .*Did you mean 'lode.rho'"),
        ("search:", "search:\n  trials: 1000000", "line 9: search.trials"),
        ("search:", "search:\n  training_seed: 1", "replay.seeds: the search trains with"),
        ("search:", "search:\n  sampler: grid", "a grid needs a list"),
        ("search:", "search:\n  protocol: {first_tasks: 1}", "first_tasks"),
        ("30", "!!python/object/apply:os.getpid []", "line 3: .*not supported"),
        ("  lr", "\tlr", "line 4: .*Indent with spaces"),
        ("data:", "format: 99\ndata:", "Upgrade lode-tune"),
        ("data:", "extends: s.yaml\ndata:", "in a circle"),
    ],
)
def test_ambiguity_is_refused_with_its_place(read, old, new, expected):
    with pytest.raises(InputError, match=re.compile(rf"s\.yaml.*{expected}", re.IGNORECASE)):
        read(CLEAN.replace(old, new))


ALIASES = "a0: &a0 [1, 1]\n" + "".join(f"a{n + 1}: &a{n + 1} [*a{n}, *a{n}, *a{n}]\n" for n in range(25))


@pytest.mark.parametrize(
    ("content", "limit"),
    [
        ("#" * (1 << 21), "1 MiB"),
        ("a: " + "[" * 5000, "32 levels"),
        (ALIASES, "100,000"),
        ("a: &a [*a]", "32 levels"),
    ],
    ids=["size", "nesting", "aliases", "loop"],
)
def test_limits(read, content, limit):
    with pytest.raises(InputError, match=limit):
        read(content)


def test_extends_merges_and_paths_start_from_their_own_file(tmp_path, read):
    (tmp_path / "base").mkdir()
    (tmp_path / "base" / "b.yaml").write_text("name: base\n" + CLEAN.replace("cifar100", "x.npz"))
    config = read("extends: base/b.yaml\ntrain: {lr: 0.5}", ["lode.rho=1", "method.name=ER"])
    assert (config.name, config.data.source) == ("s", str(tmp_path / "base" / "x.npz"))
    assert (config.train.epochs, config.train.lr, config.lode.rho, config.method.name) == (30, 0.5, 1, "er")


def test_esmer_refuses_a_range_whose_end_would_store_nothing(read):
    with pytest.raises(InputError, match=r"train\.epochs = 1: .*store nothing"):
        read(CLEAN.replace("derpp", "esmer"), ["search.space.train.epochs={low: 1, high: 5}"])


def test_a_short_run_is_warned_of_its_averaged_network(caplog):
    caplog.set_level("WARNING", "lode_tune")
    prepare("quickstart", ())
    assert not caplog.text
    prepare("quickstart", ["search.space.method.alpha=[0.9, 0.9999]", "method.ema_update_rate=0.05"])
    assert "method.alpha: 0.9999 can't act" in caplog.text and "ema_update_rate: at 0.05" in caplog.text


def test_a_compare_entry_can_be_taken_away():
    assert set(read_documents("table1-cifar100-500")) - set(read_documents("table8-10-tasks")) == {
        "joint",
        "finetune",
        "scr",
    }


@pytest.mark.parametrize("method", METHODS)
def test_data_and_a_methods_name_are_a_study(read, method):
    space = read(f"data: {{source: digits}}\nmethod: {{name: {method}}}").search.space
    assert bool(space) == (method != "ncm")  # which has nothing to tune


def test_a_config_names_no_python_but_a_file():
    with pytest.raises(InputError, match="there is no method"):
        load_config("quickstart", {"method.name": "os:system"})


RETIRED = [
    ("er", "data.reader_version", 2, 1),
    ("er", "train.short_batch", "join", "keep"),
    ("er", "train.first_task.short_batch", "Join", "keep"),
    ("er", "train.frozen_mode", "eval", "train"),
    ("er", "train.fast_draws", True, False),
    ("MIR", "method.lookahead_skips_frozen", True, False),
    ("podnet", "method.require_maps", True, False),
    ("podnet", "method.balance_batch_norm", True, False),
    ("bic", "method.hold_out_from_start", True, False),
    ("CLS-ER", "method.separate_consistency_pass", True, False),
    ("pass", "method.augment_prototypes", True, False),
    ("er", "search.lag", "auto", None),
]


@pytest.mark.parametrize(("method", "path", "today", "other"), RETIRED)
def test_a_retired_field_is_taken_only_at_the_value_that_the_code_now_has(method, path, today, other):
    study = {"data": {"source": "digits"}, "method": {"name": method}}
    assert lode_tune.load_config(study | {path: today}) == lode_tune.load_config(study)
    with pytest.raises(lode_tune.InputError, match=rf"{path}: .* Remove it"):
        lode_tune.load_config(study | {path: other})


@pytest.mark.parametrize("key", ["<<train", "7", "train.<lr", "data.7"])
def test_an_unknown_key_that_looks_like_a_tag_or_an_index_is_named(read, key):
    with pytest.raises(InputError, match=f"line 11: {key}: there is no such field"):
        read(f"{CLEAN}{key}: 1\n")
