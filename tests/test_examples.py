"""The published exports are whole, come from the bundled studies, and are what the docs quote."""

import functools
import re
from statistics import fmean

import pytest
from scipy import stats

from lode_tune import load_config
from lode_tune.config.documents import read_documents
from lode_tune.config.run import flattened
from lode_tune.config.validation import validate_run
from lode_tune.methods import find_method
from lode_tune.results.export.best_yaml import verify_export
from tests.studies import ROOT

FROZEN = ("er", "lode-er", "derpp", "lode-derpp", "ncm", "ranpac")
ONLINE = ("er", "lode-er")
CARRIED = {label: ROOT / "examples/online-cifar100" / f"study-{label}.yaml" for label in ONLINE}
STREAMS = [
    f"{setting}-{label}"
    for setting in ("blurry", "long-tailed", "few-shot", "noisy")
    for label in ("er", "lode-er", "ncm")
    if (setting, label) != ("blurry", "lode-er")
]
# Each export's study, and the page that quotes it. A comparison's are named after their entries.
EXAMPLES = {
    "online-cifar10/best": ("online-cifar10-lode-er", "docs/reproduction.md"),
    **{f"online-cifar10/{label}": ("online-cifar10", "docs/reproduction.md") for label in ONLINE},
    "online-cifar100/best": ("online-cifar100-er", "docs/reproduction.md"),
    **{f"online-cifar100/{label}": (file, "docs/reproduction.md") for label, file in CARRIED.items()},
    "quickstart/best": ("quickstart", "README.md"),
    **{f"cifar100-frozen/{label}": ("cifar100-frozen", "docs/reproduction.md") for label in FROZEN},
    **{f"cifar100-streams/{cell}": ("cifar100-streams", "docs/streams.md") for cell in STREAMS},
}
MEAN_AND_DEVIATION = r"\d+\.\d\d ± \d+\.\d\d"
# The LODE paper's table 3, and ocl_survey's logs.
OTHERS_FIGURES = {"69.63 ± 1.41", "67.93 ± 2.04", "36.91 ± 1.38", "34.40 ± 1.13", "28.15 ± 1.22"}


def export_of(name):
    return ROOT / "examples" / f"{name}.yaml"


@functools.cache
def verified(name):
    return verify_export(export_of(name))


def arms_of(name):
    evidence = verified(name).evidence
    return [*filter(None, [evidence.table]), *evidence.replay.values()]


def figures_of(name):
    return {f"{arm.mean:.2f} ± {arm.std:.2f}" for arm in arms_of(name)}


@functools.cache
def start_of(name):
    """The study, or its entry, that an export came from."""
    documents = read_documents(EXAMPLES[name][0])
    return validate_run(documents.get(None) or documents[export_of(name).stem], find_method)


def differences(name):
    start = start_of(name)
    first, second = (
        flattened(each.model_dump(exclude={"evidence"})) for each in (start, load_config(export_of(name)))
    )
    return {path for path in first | second if first.get(path) != second.get(path)}


def test_every_example_is_listed():
    assert {path for path in (ROOT / "examples").rglob("*") if path.is_file()} == {
        *map(export_of, EXAMPLES),
        *CARRIED.values(),
    }


@pytest.mark.parametrize("label", ONLINE)
def test_the_studies_of_cifar100_take_the_winners_of_cifar10_as_they_are(label):
    carried, winner = load_config(CARRIED[label]), load_config(export_of(f"online-cifar10/{label}"))
    assert (carried.data.source, carried.data.tasks) == ("cifar100", 20)
    for section in ("model", "train", "method", "lode"):
        assert getattr(carried, section) == getattr(winner, section)
    tested, tuned = (verified(f"online-cifar{count}/{label}").evidence for count in (100, 10))
    assert tested.protocol.tuning == "other data"
    assert tested.protocol.inherited.values == tuned.winner.params
    assert tested.protocol.inherited.data == tuned.data.fingerprint != tested.data.fingerprint


@pytest.mark.parametrize("name", EXAMPLES)
def test_an_example_verifies_and_holds_no_absolute_path(cli, name):
    code, _, message = cli("verify", export_of(name))
    assert code == 0, message
    assert re.findall(r"""[\s"'][/~]\S+""", export_of(name).read_text("utf-8")) == []


@pytest.mark.parametrize("name", EXAMPLES)
def test_the_winner_is_the_bundled_study_with_its_searched_and_settled_values(name):
    export = verified(name)
    settled = {
        "train.compile",
        "train.precision",
        "train.threads",
        "train.fused_norm",
        "resources.gpu",
        "data.augment",
    }
    if export.evidence.numerics.core == 1:
        settled |= {"train.deterministic"}
    if "padding" not in export_of(name).read_text("utf-8"):
        settled |= {"data.padding"}  # both forms give 4 pixels on these images
    found = differences(name) - settled - {"data.source"}
    start, won = start_of(name), export.evidence.winner.params
    assert found == {path for path in export.evidence.protocol.space if won[path] != start.value_at(path)}


@pytest.mark.parametrize("name", EXAMPLES)
def test_its_page_quotes_the_recorded_scores(name):
    page = (ROOT / EXAMPLES[name][1]).read_text("utf-8")
    assert figures_of(name) <= set(re.findall(MEAN_AND_DEVIATION, page))
    is_repeated = verified(name).evidence.table is not None
    for arm in arms_of(name)[: 1 if is_repeated else None]:
        assert name == "quickstart/best" or " ".join(f"{score:.2f}" for score in arm.scores) in page


def test_every_accuracy_in_the_docs_comes_from_an_export():
    text = "".join(page.read_text("utf-8") for page in [ROOT / "README.md", *(ROOT / "docs").glob("*.md")])
    exported = {figure for name in EXAMPLES for figure in figures_of(name)}
    assert set(re.findall(MEAN_AND_DEVIATION, text)) - OTHERS_FIGURES == exported


@pytest.mark.parametrize(
    ("study", "baseline", "page"),
    [
        ("cifar100-frozen", "er", "README.md"),
        ("cifar100-frozen", "derpp", "README.md"),
        ("online-cifar10", "er", "README.md"),
        ("online-cifar10", "er", "docs/reproduction.md"),
        ("online-cifar100", "er", "README.md"),
        ("online-cifar100", "er", "docs/reproduction.md"),
    ],
)
def test_the_docs_quote_lodes_paired_gain(study, baseline, page):
    with_lode, without = (arms_of(f"{study}/{label}")[0].accuracy for label in (f"lode-{baseline}", baseline))
    low, high = stats.ttest_rel(with_lode, without).confidence_interval()
    gain = f"{(low + high) / 2:+.2f} [{low:+.2f}, {high:+.2f}]".replace("-", "−")
    assert gain in (ROOT / page).read_text("utf-8")


@pytest.mark.parametrize("cell", STREAMS)
def test_the_page_of_streams_quotes_each_streams_own_metrics(cell):
    arm, lines = (
        arms_of(f"cifar100-streams/{cell}")[0],
        (ROOT / "docs/streams.md").read_text("utf-8").splitlines(),
    )
    (row,) = (line for line in lines if line.startswith(f"| [{cell}]"))
    means = [f"{fmean(values):.2f}" for values in (arm.pooled_accuracy, *arm.stream_metrics.values())]
    assert re.findall(r"\d+\.\d\d", "".join(row.split("|")[5:])) == means
