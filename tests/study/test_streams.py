"""The harder streams in a study: its cells, its pairing, its export and its pages."""

from dataclasses import replace

import numpy as np
import pytest

import lode_tune
from lode_tune.config.parsing import Placement
from lode_tune.report.comparison.paper_table import paper_table
from lode_tune.report.comparison.verdict import Ranking
from lode_tune.report.pages.study_page import write_report
from lode_tune.report.paper import paper_figure
from lode_tune.results.export.authors_cli import to_flags
from lode_tune.results.export.best_yaml import build_export, verify_export
from lode_tune.study.driver import run_studies
from lode_tune.study.preparation import check, prepare
from tests.report.sample_studies import renamed, sound_study, with_config, with_manifest
from tests.studies import assert_tracked, mlflow_runs, write_study

STREAMS = [{"scenario": "blurry"}, {"long_tail": {}}, {"shots": 5}, {"label_noise": 0.4}]
RATES = {"train.lr": [0.03, 0.1]}
CELLS = {
    "lode": None,
    "search": {"space": RATES, "trials": 2, "repeats": 1},
    "compare": {"ER": {}, "LODE": {"lode": {"rho": 0.1}}, "MIR": {"method": {"name": "mir"}}},
    "across": {"blurry": {"data": {"scenario": "blurry"}}, "plain": {}},
}


@pytest.fixture(scope="module")
def sound(tmp_path_factory):
    return sound_study(tmp_path_factory.mktemp("sound"))


def test_a_refused_cell_says_why_and_the_others_run(tmp_path, sound):
    checked = check(write_study(tmp_path, **CELLS), ())
    assert list(checked) == ["blurry-ER", "plain-ER", "plain-LODE", "plain-MIR"]
    studies = [
        with_manifest(renamed(sound, each.name), placement=each.document.placement)
        for each in checked.values()
    ]
    table = paper_table(Ranking(studies))
    assert [[row[0], row[1]] for row in table.texts()[1:]] == [
        ["LODE", "needs task boundaries"],
        ["MIR", "needs task boundaries"],
    ]
    assert all("needs task boundaries" in text for text in table.by_suffix().values())
    assert any(note.startswith("In blurry, LODE is refused: LODE weighs") for note in table.notes)


@pytest.mark.parametrize("overrides", [["compare.ER=null"], ["across=null", "data.scenario=blurry"]])
def test_a_refusal_that_no_table_could_show_stops_the_command(tmp_path, overrides):
    with pytest.raises(lode_tune.InputError, match="a blurry stream gives no"):
        check(write_study(tmp_path, **CELLS), overrides)


@pytest.mark.parametrize("fields", STREAMS, ids=str)
def test_entries_are_paired_only_on_one_stream(sound, fields):
    def on(name, **data):
        return renamed(with_config(sound, {f"data.{key}": value for key, value in data.items()}), name)

    first = on("first", **fields)
    assert Ranking([first, on("same", **fields)]).pairs
    for other in (on("plain"), on("fixed", **fields, stream_seed=0)):
        assert "they differ in their stream" in Ranking([first, other]).notes()[0]
    is_paired = bool(Ranking([first, on("clean", **fields, clean_validation=True)]).pairs)
    assert is_paired == ("label_noise" not in fields)


@pytest.mark.parametrize(
    ("fields", "words"),
    [
        ({"scenario": "blurry"}, "before the tasks are blurred"),
        ({"long_tail": {}}, "before the tail is cut"),
        ({"shots": 5}, "not among their shots"),
        ({"label_noise": 0.4}, "as noisy as the training labels"),
        ({"label_noise": 0.4, "clean_validation": True}, "true labels that the learner lacks"),
    ],
    ids=str,
)
def test_the_export_says_what_validation_knew(sound, fields, words):
    study = with_config(sound, {f"data.{key}": value for key, value in fields.items()})
    (sentence,) = build_export(study, {})["evidence"]["protocol"]["validation"]
    assert words in sentence and sentence in Ranking([study, renamed(study, "other")]).notes()


@pytest.mark.parametrize("fields", STREAMS, ids=str)
def test_no_figure_or_command_of_the_plain_stream_stands_for_a_harder_one(fields):
    plain = lode_tune.load_config(
        "cifar100-lode-derpp", {"data.augment": "crop_flip", "model.name": "resnet18"}
    )
    harder = plain.with_values({f"data.{key}": value for key, value in fields.items()})
    assert paper_figure(plain) and to_flags(plain) and paper_figure(harder) is None
    with pytest.raises(lode_tune.InputError, match=f"data.{next(iter(fields))} must be"):
        to_flags(harder)


@pytest.mark.parametrize("fields", STREAMS, ids=str)
@pytest.mark.parametrize("first_tasks", [None, 2])
def test_runs_share_a_copy_of_their_images_only_if_they_have_the_same(tmp_path, fields, first_tasks):
    search = {"space": RATES, "protocol": {"first_tasks": first_tasks}}
    study = prepare(write_study(tmp_path, data=fields, lode=None, search=search), ())[None]
    for final in (False, True):
        first, second = (study.stream(final, seed) for seed in (1, 2))
        pairs = (first.train, second.train), (first.scored, second.scored)
        is_same = all(np.array_equal(ours.images, theirs.images) for ours, theirs in pairs)
        assert is_same == (study.images_key(final, 1, None) == study.images_key(final, 2, None))


def test_a_blurry_stream_with_an_empty_task_can_be_timed(tmp_path):
    data = {"scenario": "blurry", "tasks": 10, "blurry": {"moved": 0}}
    study = prepare(write_study(tmp_path, data=data, lode=None, search={"space": RATES}), ())[None]
    assert any(not len(task.examples) for task in study.stream(False).single_tasks)
    setup = study.timing_setup(False)
    assert len(setup.stream.train) == len(study.stream(False).train)
    assert all(len(task.examples) for task in setup.tasks)


def test_the_few_shot_metrics_reach_the_export_the_table_and_the_page(sound, tmp_path):
    def with_novel(run):
        later = [each.model_copy(update={"novel_accuracy": each.accuracy / 3}) for each in run.history[1:]]
        return run.model_copy(update={"history": [run.history[0], *later]})

    runs = {key: with_novel(run) for key, run in sound.runs.items()}
    study = replace(with_config(sound, {"data.shots": 5}), runs=runs)
    tuned = build_export(study, {})["evidence"]["replay"]["tuned"]
    assert tuned["stream_metrics"]["harmonic_mean"] == pytest.approx(np.array(tuned["accuracy"]) / 2)
    cells = [
        with_manifest(study, placement=Placement("ER", "few")),
        with_manifest(sound, placement=Placement("ER", "plain")),
    ]
    titles = paper_table(Ranking(cells)).full_titles()
    assert "few: harmonic mean" in titles and "plain: harmonic mean" not in titles
    page = write_report(study, tmp_path / "page.html").read_text()
    assert "Pooled accuracy after each task" in page and "not among their shots" in page


@pytest.mark.usefixtures("local_ray")
def test_a_study_on_a_drawn_stream_survives_a_stop_and_each_seed_reruns(tmp_path, cli):
    data = {"scenario": "blurry", "label_noise": 0.2, "long_tail": {"ratio": 0.2, "order": "shuffled"}}
    across = {"hard": {"data": data, "train": {"evaluate_every": 8}}}
    file = write_study(tmp_path, **CELLS | {"across": across}, data={"tasks": 3})
    folder = tmp_path / "studies" / "small-hard-ER"

    def stop_within_a_replay(update):
        if (update.run.stage, len(update.run.history)) == ("replay", 2):
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        run_studies(file, folder.parent, listener=stop_within_a_replay)
    code, printed, message = cli("run", file, "--workspace", folder.parent)
    assert code == 0 and "needs task boundaries" in printed, message
    assert_tracked(folder)
    assert all("buffer_purity" in run.data.metrics for run in mlflow_runs(folder)[2])
    assert "hard: buffer purity" in (folder.parent / "small.csv").read_text()
    tuned = verify_export(folder / "best.yaml").evidence.replay["tuned"]
    assert list(lode_tune.load_study(folder).replay["buffer_purity"]) == tuned.stream_metrics["buffer_purity"]
    for seed in tuned.seeds:
        assert "again, exactly" in cli("verify", folder / "best.yaml", "--rerun", "--seed", seed)[1]
    assert "The accuracy matrix" not in (folder / "report.html").read_text()
    code, _, message = cli(
        "run", file, "--workspace", folder.parent, "--set", "across.hard.data.label_noise=0.3"
    )
    assert code == 2 and "data.label_noise: 0.2 -> 0.3" in message
