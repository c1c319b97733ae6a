"""What a single study's report says."""

import html
import math
import re
from dataclasses import replace

import plotly.io
import pytest

import lode_tune
from lode_tune.cli.tables import print_status
from lode_tune.report.advice import advice, result_warnings
from lode_tune.report.charts.learning import accuracy_by_task
from lode_tune.report.effects import effects
from lode_tune.report.frames import accuracies_frame, replay_frame
from lode_tune.report.pages.rendering import Live
from lode_tune.report.pages.study_page import write_figures, write_report
from lode_tune.report.paper import paper_figure
from lode_tune.report.sentences import opening_sentence
from lode_tune.report.tables.study import finalists_table, results_table
from tests.report.sample_studies import with_manifest, with_run, with_scores
from tests.studies import level, scripted, write_study


def page_text(study, tmp_path):
    page = write_report(study, tmp_path / "report.html").read_text("utf-8")
    page = re.sub(r"<(script|style)\b.*?</\1>", "", page, flags=re.DOTALL)
    return html.unescape(re.sub(r"<[^>]*>", " ", page))


def test_a_doubtful_study_is_warned_of_and_a_sound_one_is_not(doubtful, sound):
    notes = " ".join(advice(doubtful))
    for doubt in ("low edge", "barely learned", "lode.C has no visible", "resolve only", "didn't predict"):
        assert doubt in notes
    assert "lode.rho has no visible" not in notes and advice(sound) == []


def test_a_wider_range_is_advised_only_once_the_search_is_over(doubtful):
    assert "wider range" in " ".join(advice(doubtful))
    assert "wider range" not in " ".join(advice(replace(doubtful, selections=[])))


@pytest.mark.parametrize(
    ("path", "values", "is_advised"),
    [
        ("train.updates_per_batch", [1, 2, 3], False),
        ("train.updates_per_batch", [2, 3, 4], True),
        ("method.ema_update_rate", [1.0, 0.5, 0.1], False),
        ("method.ema_update_rate", [0.9, 0.5, 0.1], True),
    ],
)
def test_no_range_is_advised_beyond_a_fields_own_bound(tmp_path, path, values, is_advised):
    search = {"trials": 3, "finalists": 1, "sampler": "grid", "space": {path: values}}
    file = write_study(tmp_path, method={"name": "esmer"}, search=search)
    study = scripted(file, tmp_path, lambda job: level(80 if job.config.value_at(path) == values[0] else 50))
    assert ("wider range" in " ".join(advice(study))) == is_advised


@pytest.mark.parametrize(
    ("scores", "ends"), [([100, 100, 100, 100, 50], (67.64, 100)), ([0, 0, 0, 0, 50], (0, 32.36))]
)
def test_a_band_stays_within_what_an_accuracy_can_be(sound, scores, ends):
    band = accuracy_by_task({"a": with_scores(sound, scores).arm_runs()["tuned"]}, "test").figure["data"][0]
    at_the_end = sorted(y for x, y in zip(band["x"], band["y"], strict=True) if x == 5)
    assert at_the_end == pytest.approx(ends, abs=0.01)


def test_the_field_that_decides_the_score_has_nearly_all_the_importance(doubtful):
    assert {effect.path: effect.share for effect in effects(doubtful)}["lode.rho"] > 0.95


def test_the_opening_sentence_speaks_of_the_winners_values(sound):
    assert opening_sentence(sound) == (
        "The winner beats your starting values by 9.54 points; "
        "taking LODE out of the winner costs 20.00 points."
    )
    study = with_scores(with_scores(sound, [70, 71, 72, 73, 74]), [80, 82, 81, 84, 83], "start")
    assert opening_sentence(with_scores(study, [71, 69, 74, 70, 71], "coupled")) == (
        "The winner trails your starting values by 10.00 points; the effect of taking LODE out of the winner "
        "(-1.00 points) is within noise."
    )
    assert result_warnings(study)[0].startswith("The winner is worse than your starting values")


def test_arms_have_plain_names_and_show_their_values(sound):
    names = [row[0] for row in results_table(sound).texts()]
    assert names == ["tuned (rho=0.1)", "without LODE", "your starting values (rho=0.3)"]


def test_an_arm_with_a_failed_seed_has_no_mean_and_no_verdict(sound, tmp_path):
    failed = with_run(sound, sound.arm_runs()["coupled"][1].key, state="failed", reason="it diverged")
    assert results_table(failed).texts()[1] == ["without LODE", "failed (seed 2: it diverged)", "", "", ""]
    assert "out of the winner is unknown, because a run failed" in page_text(failed, tmp_path)


def test_a_study_without_lode_has_no_word_of_it(tmp_path):
    search = {"trials": 2, "space": {"train.lr": [0.1, 0.2]}}
    file = write_study(tmp_path, lode=None, search=search, replay={"against": ["coupled", "start"]})
    study = scripted(file, tmp_path, lambda job: level(50 + 100 * job.config.train.lr + job.seed % 2))
    assert re.findall("LODE|ρ|rho|coupled", page_text(study, tmp_path)) == []


def test_the_finalists_scores_explain_a_winner_that_did_not_score_highest(tmp_path):
    def rows_of(job):
        if job.config.lode.rho == 0.2:
            return level(72.59)
        return level(87.06 if job.key.startswith("trial") else 12.0)

    search = {"sampler": "grid", "trials": 2, "finalists": 2, "space": {"lode.rho": [0.1, 0.2]}}
    study = scripted(write_study(tmp_path, search=search), tmp_path, rows_of)
    assert [row[1:] for row in finalists_table(study).texts()] == [
        ["87.06", "12.00", "12.00", "37.02", ""],
        ["72.59", "72.59", "72.59", "72.59", "winner"],
    ]
    text = page_text(study, tmp_path)
    assert "scored highest in the search (87.06, against 72.59)" in text
    assert re.search(r"disagree widely on trial \d, .* 87.06, 12.00 and 12.00", text)


def test_groups_on_both_sides_of_the_test_split_are_warned_of_beside_the_result(sound):
    study = with_manifest(sound, data=sound.manifest.data.model_copy(update={"tested_in_trained_groups": 12}))
    (warning,) = set(result_warnings(study)) - set(result_warnings(sound))
    assert warning.startswith("For 12 of the") and "their group is in the training split" in warning


def test_copied_test_images_are_warned_of_beside_the_result(sound, tmp_path):
    study = with_manifest(sound, data=sound.manifest.data.model_copy(update={"copied_test_images": 12}))
    warning = f"12 of the {sound.manifest.data.test_rows} test images are copies of training images"
    table = results_table(study)
    assert all(warning in text for text in (page_text(study, tmp_path), table.markdown(), table.latex()))


def test_test_scores_from_before_the_winner_is_chosen_are_shown_nowhere(sound, tmp_path, capsys):
    study = with_scores(sound, [43.21] * 5, "start")
    study = with_run(study, study.arm_runs()["start"][0].key, state="running")
    print_status(study)
    assert "43.21" in capsys.readouterr().out
    searching = replace(with_manifest(study, outcome="unfinished"), selections=[], driven=True)
    print_status(searching)
    page = write_report(searching, tmp_path / "report.html", Live(1, "Searching.", tmp_path / "plotly.js"))
    frames = [frame(searching).to_string() for frame in (accuracies_frame, replay_frame)]
    assert "43.21" not in "".join([capsys.readouterr().out, page.read_text("utf-8"), *frames])


def test_python_gives_the_sentence_and_the_warnings(doubtful):
    study = lode_tune.load_study(doubtful.folder.path)
    assert study.verdict.startswith(
        "The effect of tuning was not measured; taking LODE out of the winner costs"
    )
    assert any("barely learned" in warning for warning in study.warnings)


def test_plotly_accepts_every_figure(doubtful, tmp_path):
    write_figures(doubtful, tmp_path / "figures")
    figures = {path.stem: plotly.io.read_json(path) for path in (tmp_path / "figures").iterdir()}
    assert len(figures) == 11 and [trace.name for trace in figures["each-task"].data][-1] == "task 5"
    assert figures["matrix"].data[0].colorbar.title.text == "test accuracy (%)"
    gain = -math.log10(doubtful.best.values["lode.rho"])
    assert figures["matrix"].data[0].z[-1][0] == pytest.approx(70 + gain + 0.015)


def test_the_papers_figure_stands_only_beside_the_papers_setting():
    def figure(*changes):
        return paper_figure(
            lode_tune.load_config("online-cifar10-lode-er", ["data.augment=crop_flip", *changes])
        )

    assert figure("train.lr=0.05") == "69.63 ± 1.41 (table 3)"
    assert figure("lode=null", "method.joint_forward=true") == "67.93 ± 2.04 (table 3)"
    assert figure("lode=null") is figure("method.memory_size=200") is figure("model.name=mlp") is None
