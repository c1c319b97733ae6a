"""`replay.vary`, and what a study takes over from the export that it extends."""

import pytest

from lode_tune.config.evidence import to_yaml
from lode_tune.errors import InputError
from lode_tune.report.charts.variations import variation_charts
from lode_tune.report.tables.variations import variations_table
from lode_tune.results.export.best_yaml import build_export
from lode_tune.results.phrases import shown_arms
from lode_tune.study.preparation import check
from tests.studies import level, scripted, write_study

GRID = {"sampler": "grid", "trials": 2, "space": {"lode.rho": [0.1, 1.0]}}


def rows_of(job):
    lode = job.config.lode
    return level(50 + 10 * lode.rho + lode.C * (1 + job.seed % 2) - 7 * (lode.weights == "swapped"))


@pytest.fixture(scope="module")
def varied(tmp_path_factory):
    folder, vary = tmp_path_factory.mktemp("varied"), {"lode.c": [4, 1, 0.25], "lode.weights": ["swapped"]}
    sections = {
        "search": GRID | {"seed": 3, "training_seed": 50},
        "replay": {"seeds": [7, 8], "vary": vary},
        "resources": {"cpu": 0.5, "tries": 7},
    }
    study = scripted(write_study(folder, **sections), folder, rows_of)
    study.folder.export_file.write_text(to_yaml(build_export(study, {})))
    return study


def test_the_winner_is_tested_with_one_field_changed_at_a_time(varied):
    assert {name: (arm.changes, arm.accuracy) for name, arm in varied.arms().items()} == {
        "tuned": ({}, [62, 61]),
        "lode.C=4.0": ({"lode.C": 4}, [68, 64]),
        "lode.C=1.0": ({}, [62, 61]),
        "lode.C=0.25": ({"lode.C": 0.25}, [60.5, 60.25]),
        "lode.weights=swapped": ({"lode.weights": "swapped"}, [55, 54]),
    }
    assert sum(run.stage == "replay" for run in varied.runs.values()) == 8
    assert list(shown_arms(varied)) == ["tuned"]


def test_numbers_give_a_curve_and_choices_a_row(varied):
    (chart,) = variation_charts(varied)
    (line,) = (trace for trace in chart.figure["data"] if trace.get("name") == "mean")
    assert line["y"] == [60.375, 61.5, 66]
    assert variations_table(varied).texts()[-1] == [
        "lode.weights=swapped",
        "54.50 ± 0.71",
        "-7.00",
        "[-7.00, -7.00]",
    ]


def test_a_varied_choice_drops_what_only_the_winners_choice_needs(tmp_path):
    space = {"train.optimizer": ["sgd", "adam"], "train.momentum": [0.5], "train.lr": [0.03]}
    search = {"space": space, "when": {"train.momentum": {"train.optimizer": "sgd"}}, "sampler": "grid"}
    file = write_study(tmp_path, search=search, replay={"vary": {"train.optimizer": ["adamw"]}})
    study = scripted(file, tmp_path, lambda job: level(50 + job.config.train.momentum))
    assert study.arms()["train.optimizer=adamw"].changes == {"train.optimizer": "adamw", "train.momentum": 0}


@pytest.mark.parametrize(
    ("sections", "message"),
    [
        ({"replay": {"vary": {"data.tasks": [2]}}}, "only train, method and lode fields can be varied"),
        ({"replay": {"vary": {"lode.roh": [2]}}}, "replay.vary.lode.roh: lode has no field 'roh' to vary"),
        ({"replay": {"vary": {"lode.rho": [-1]}}}, "replay.vary.lode.rho"),
        ({"replay": {"vary": {"lode.rho": {"low": 0, "high": 1}}}}, "replay.vary: it should be a valid list"),
        (
            {
                "replay": {"vary": {"train.optimizer": ["adam"]}},
                "search": {"space": {"train.momentum": [0, 0.9]}},
            },
            "at train.momentum = 0.9, train.optimizer = adam",
        ),
    ],
)
def test_a_value_that_could_not_run_is_refused_before_the_search(tmp_path, sections, message):
    with pytest.raises(InputError) as refusal:
        check(write_study(tmp_path, **sections), ())
    assert message in str(refusal.value)


def extending(varied, tmp_path, text):
    (tmp_path / "next.yaml").write_text(f"extends: {varied.folder.export_file}\n{text}")
    return scripted(tmp_path / "next.yaml", tmp_path, rows_of)


def test_a_study_that_extends_an_export_keeps_its_seeds_and_resources(varied, tmp_path):
    study = extending(varied, tmp_path, "search: {space: {}}\nreplay: {against: []}")
    config, protocol = study.manifest.config, build_export(study, {})["evidence"]["protocol"]
    assert (config.replay.seeds, config.search.seed, config.search.training_seed) == ([7, 8], 3, 50)
    assert config.resources == varied.manifest.config.resources
    assert (protocol["tuning"], protocol["inherited"]["values"]) == ("inherited", {"lode.rho": 1.0})
