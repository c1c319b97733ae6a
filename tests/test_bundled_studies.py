"""The bundled studies and the default search spaces give every method a fair chance."""

import functools
import json

import pytest

from lode_tune.config.documents import bundled_studies, read_documents
from lode_tune.config.parsing import Document
from lode_tune.config.validation import CheckedStudy, space_of, validate_cells, validate_study
from lode_tune.methods import METHODS, find_method
from lode_tune.report.paper import paper_figure
from tests.support import settled_study, small_stream

TABLES = [name for name in bundled_studies() if name.startswith("table")]
# Table 2 is an ablation at the paper's own values, and searches nothing.
COMPARISONS_OF_METHODS = [name for name in TABLES if not name.startswith("table2")]


@functools.cache
def entries(name):
    return validate_cells(read_documents(name), find_method)


def with_defaults(method):
    values = {"data": {"source": "digits"}, "model": {"name": "mlp"}, "method": {"name": method}}
    study = validate_study(Document(values, "test"), find_method)
    setup, dimensions = settled_study(study, small_stream())
    return CheckedStudy(study.config.with_values(setup.config.meaning() | space_of(dimensions)), dimensions)


def on_cifar(study):
    return settled_study(study, small_stream(rows=1, side=32, channels=3))[0].config


def starts_outside_the_space(study):
    return [each.path for each in study.dimensions if not each.holds(study.config.value_at(each.path))]


@pytest.mark.parametrize("name", bundled_studies())
def test_every_bundled_study_is_valid_and_compares_on_equal_terms(name):
    configs = [study.config for study in entries(name).values()]
    settings = {each.placement and each.placement.setting for each in read_documents(name).values()}
    assert len({(each.search.trials, each.data, tuple(each.replay.seeds)) for each in configs}) == len(
        settings
    )
    assert len({json.dumps([each.meaning(), list(each.search.space)]) for each in configs}) == len(configs)


@pytest.mark.parametrize("name", bundled_studies())
def test_a_studys_starting_values_lie_in_its_own_search_space(name):
    outside = {label: starts_outside_the_space(study) for label, study in entries(name).items()}
    assert {label: paths for label, paths in outside.items() if paths} == {}


@pytest.mark.parametrize("method", METHODS)
def test_a_default_space_holds_the_learning_rate_and_the_defaults(method):
    study = with_defaults(method)
    has_a_rate = find_method(method)[1].takes_steps
    assert ("train.lr" in study.config.search.space) == has_a_rate and starts_outside_the_space(study) == []


@pytest.mark.parametrize("name", COMPARISONS_OF_METHODS)
def test_every_method_of_a_table_searches_at_least_its_default_fields(name):
    for label, study in entries(name).items():
        wanted = {"train.lr", *find_method(study.config.method.name)[1].search_space}
        wanted |= {"lode.rho", "lode.C"} if study.config.lode else set()
        wanted |= {"train.updates_per_batch"} if name.startswith("table3") else set()
        assert wanted == set(study.config.search.space), label


@pytest.mark.parametrize("name", TABLES)
def test_every_row_of_a_table_shows_the_papers_figure_wherever_its_search_ends(name):
    for label, study in entries(name).items():
        start = on_cifar(study)
        figure = paper_figure(start)
        # dashboards/paper.csv has no figure for LODE (ESMER) in table 8.
        assert (figure is None) == (name.startswith("table8") and label == "lode-esmer"), label
        for dimension in study.dimensions:
            assert {paper_figure(start.with_values({dimension.path: end})) for end in dimension.ends} == {
                figure
            }


def test_table_7_has_the_papers_two_figures():
    configs = [on_cifar(study) for study in entries("table7").values()]
    assert [paper_figure(each) for each in configs] == ["47.45 ± 0.37 (table 7)", "50.49 ± 0.22 (table 7)"]
    assert paper_figure(configs[0].with_values({"train.epochs": 5})) is None


@pytest.mark.parametrize("name", ["table1-tiny-500", "table1-tiny-5120"])
def test_joint_starts_from_the_authors_learning_rate_on_tiny_imagenet(name):
    assert entries(name)["joint"].config.train.lr == 0.03


@pytest.mark.parametrize("name", bundled_studies())
def test_a_bundled_study_states_the_published_moving_average(name):
    for label, study in entries(name).items():
        left_open = {field for field, value in study.config.method.settings.items() if value == "auto"}
        assert left_open <= {"penalty"}, label  # for RanPAC, auto is the published rule
