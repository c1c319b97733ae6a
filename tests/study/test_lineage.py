"""What an export and a report claim for values that an earlier study has tuned."""

import json

import numpy as np
import pytest

from lode_tune.config.evidence import to_yaml
from lode_tune.report.comparison.entries import Entry, unequal_terms
from lode_tune.report.pages.study_page import write_report
from lode_tune.results.export.best_yaml import build_export, verify_export
from lode_tune.tracking.parent_run import progress_tags
from tests.studies import level, scripted, write_study
from tests.support import patterns

NOTHING = {"space": {}}
TWO_OF_C = {"sampler": "grid", "trials": 2, "finalists": 1, "space": {"lode.C": [1, 2]}}
TUNED_ON = {"classes": [0, 1, 2, 3], "tasks": 2}
APART = {"classes": [6, 7, 8, 9], "tasks": 2}


def exported(file):
    study = scripted(file, file.parent, lambda job: level(60 + job.config.lode.rho + job.config.lode.C, 2))
    study.folder.export_file.write_text(to_yaml(build_export(study, {})))
    return study


def extending(study, place, **sections):
    values = {"extends": str(study.folder.export_file), "replay": {"against": []}, **sections}
    (file := place / f"after-{study.name}.yaml").write_text(json.dumps(values))
    return exported(file)


def protocol_of(study):
    return verify_export(study.folder.export_file).evidence.protocol


@pytest.fixture(scope="module")
def first(tmp_path_factory):
    search = {"sampler": "grid", "trials": 3, "space": {"lode.rho": [0.1, 0.5, 1.0]}}
    return exported(write_study(tmp_path_factory.mktemp("first"), "first", data=TUNED_ON, search=search))


@pytest.fixture
def patterned(tmp_path):
    images, labels = patterns(classes=4, rows=40)
    np.savez(path := tmp_path / "patterns.npz", x_train=images, y_train=labels)
    return {"source": str(path)}


@pytest.mark.parametrize(
    ("data", "tuning"),
    [
        ({}, "inherited"),
        ({"image_size": 16}, "inherited"),
        ({"classes": [3, 4, 5, 6]}, "inherited"),
        (APART, "other data"),
    ],
    ids=str,
)
def test_data_are_other_only_if_the_search_saw_none_of_them(first, tmp_path, data, tuning):
    study = extending(first, tmp_path, search=NOTHING, data=data)
    assert (protocol_of(study).tuning, protocol_of(study).inherited.trials) == (tuning, 3)
    write_report(study, page := tmp_path / "page.html")
    text = page.read_text("utf-8")
    assert ("with values tuned in first, on other data" in text) == (tuning == "other data")
    assert ("first may have been tuned on this data" in text) == (tuning == "inherited")


def test_a_chain_remembers_every_study_whose_values_remain(first, tmp_path, patterned):
    assert protocol_of(extending(first, tmp_path, search=NOTHING, data=patterned)).tuning == "other data"
    (place := tmp_path / "chain").mkdir()
    second = extending(first, place, search=TWO_OF_C, data=patterned)
    third = extending(second, place, search=NOTHING, data={"source": "digits"})
    assert third.manifest.tuned_on_its_data == ["first"]
    back = protocol_of(third)
    assert (back.tuning, back.inherited.trials) == ("inherited", 5)
    assert back.inherited.values == {"lode.rho": 1.0, "lode.C": 2}


@pytest.mark.parametrize(
    ("tested_on", "tuning"), [([0, 1, 4, 5], "transfer and inherited"), ([4, 5], "transfer")], ids=str
)
@pytest.mark.parametrize("way", ["extends", "searched again", "start_from"])
def test_a_protocol_is_not_claimed_whole_for_values_that_saw_the_tested_data(
    first, tmp_path, way, tested_on, tuning
):
    search = {"trials": 2, "protocol": {"transfer": {"source": "digits", **APART}}}
    data = {"classes": tested_on, "tasks": 2}
    if way == "extends":
        study = extending(first, tmp_path, search=TWO_OF_C | search, data=data)
    elif way == "searched again":
        study = extending(first, tmp_path, search=search | {"space": {"lode.rho": [1.0, 2.0]}}, data=data)
    else:
        search |= {"start_from": [str(first.folder.path)]}
        study = exported(write_study(tmp_path, search=search, data=data))
    assert protocol_of(study).tuning == tuning


def test_inherited_trials_count_as_effort(first, tmp_path):
    more = extending(first, tmp_path, search=TWO_OF_C)
    less = exported(write_study(tmp_path, "less", data=TUNED_ON, search=TWO_OF_C))
    (note,) = unequal_terms([Entry("more", more), Entry("less", less)])
    assert "the earlier trials that the search began from: 0, 3" in note
    search = {"trials": 3, "space": {"lode.C": [1, 2, 3]}}
    search |= {"start_from": [str(more.folder.path), str(more.folder.export_file)]}
    later = exported(write_study(tmp_path, "later", data=TUNED_ON, search=search))
    assert [each.trials for each in protocol_of(later).start_from] == [5, 5]


def test_a_study_that_is_reached_in_two_ways_counts_once(first, tmp_path):
    search = {"trials": 2, "space": {"lode.C": [1, 2]}, "start_from": [str(first.folder.path)]}
    both = extending(first, tmp_path, search=search | {"finalists": 1})
    assert progress_tags(both.manifest, "FINISHED", None)["budget.earlier_trials"] == "3"
    assert protocol_of(extending(both, tmp_path, search=NOTHING)).inherited.trials == 5


def test_entries_that_search_nothing_differ_by_what_they_inherit(first, tmp_path):
    second = extending(first, tmp_path, search=TWO_OF_C)
    (place := tmp_path / "kept").mkdir()
    entries = [Entry(each.name, extending(each, place, search=NOTHING)) for each in (first, second)]
    (note,) = unequal_terms(entries)
    assert "the earlier trials that the search began from: 3, 5" in note


def test_a_study_that_searches_nothing_claims_nothing_for_its_validation_labels(first, tmp_path):
    assert protocol_of(extending(first, tmp_path, search=NOTHING, data={"label_noise": 0.4})).validation == []
