"""Default rates and ranges suit the fields that a file gives, and what a user states is kept."""

import pytest

from lode_tune.config.documents import read_document
from lode_tune.config.study_file import Range
from lode_tune.config.validation import validate_study
from lode_tune.errors import InputError
from lode_tune.methods import METHODS, ON_ANY_NETWORK, find_method
from lode_tune.training.preflight import review
from lode_tune.training.settling import settled
from lode_tune.training.setup import Setup
from tests.support import settled_study, small_stream

VIT = {"model.name": "timm:vit_tiny_patch16_224"}
RESNET = {"model.name": "timm:resnet18.a1_in1k"}
ADAM = {"train.optimizer": "adamw"}
WITH_A_RATE = [name for name in ON_ANY_NETWORK if METHODS[name].takes_steps]
OWN_METHODS = """
from lode_tune.methods.derpp import DerPlusPlus

class Inherits(DerPlusPlus):
    search_space = {**DerPlusPlus.search_space, "method.label_weight": {"low": 0.5, "high": 1}}

class States(DerPlusPlus):
    defaults = {"train.lr": 0.7}
    search_space = {"train.lr": {"low": 0.7, "high": 0.9, "log": True}}
"""


def checked(method, changes):
    document = read_document({"data": {"source": "digits"}, "method": {"name": method}}, changes)
    return validate_study(document, find_method)


def study(method, changes):
    return checked(method, changes).config


def rates(config):
    domain = config.search.space["train.lr"]
    return domain.low, config.train.lr, domain.high


@pytest.mark.parametrize(
    ("method", "changes", "expected"),
    [
        ("er", {}, (0.003, 0.1, 0.3)),
        ("derpp", {}, (0.003, 0.03, 0.3)),
        ("ucir", {}, (0.01, 0.03, 0.1)),
        ("pass", {}, (1e-4, 1e-3, 5e-3)),
        ("er", {"train.momentum": 0.9}, (3e-4, 0.01, 0.03)),
        ("ucir", {"train.momentum": 0}, (0.1, 0.3, 1)),
        ("ucir", ADAM, (1e-4, 1e-3, 1e-2)),
        ("pass", {"train.optimizer": "sgd"}, (9e-5, 9e-4, 9e-3)),
        ("er", VIT, (1e-4, 1e-3, 0.03)),
        ("er", RESNET, (0.001, 0.03, 0.3)),
        ("er", RESNET | ADAM, (2e-5, 5e-4, 5e-3)),
        ("er", VIT | ADAM | {"train.backbone_lr_scale": 0.1}, (1e-4, 1e-3, 1e-2)),
        ("er", VIT | ADAM | {"train.backbone_lr_scale": 0.001}, (3e-4, 3e-3, 0.05)),
        ("slca", VIT, (0.003, 0.01, 0.03)),
        ("slca", VIT | ADAM, (1e-4, 3e-3, 0.05)),  # its backbone takes a hundredth of that
        ("derpp", VIT | {"model.frozen": True}, (0.001, 0.01, 0.5)),
        ("derpp", VIT | ADAM | {"model.frozen": True}, (3e-4, 3e-3, 0.05)),
        ("er", ADAM | {"train.lr": "Auto", "search.space.train.lr": "auto"}, (1e-4, 1e-3, 1e-2)),
        ("er", ADAM | {"train.lr": 0.1}, (1e-4, 0.1, 0.3)),
        ("gdumb", {"model.name": "resnet18"}, (0.005, 0.05, 0.2)),
        ("gdumb", {"model.name": "mlp"}, (0.001, 0.01, 0.04)),
        ("er", ADAM | {"search.space.train.lr": {"low": 0.5, "high": 0.6}}, (0.5, 1e-3, 0.6)),
    ],
)
def test_the_rate_and_its_range(method, changes, expected):
    assert rates(study(method, changes)) == expected


@pytest.mark.parametrize("method", [name for name in WITH_A_RATE if name != "slca"])
def test_every_method_fine_tunes_a_vit_gently_with_adam(method):
    assert rates(study(method, VIT | ADAM)) == (1e-5, 1e-4, 1e-3)


def test_a_users_method_inherits_what_it_does_not_state(tmp_path):
    (tmp_path / "own.py").write_text(OWN_METHODS)
    inherits = study(f"{tmp_path}/own.py:Inherits", VIT | ADAM | {"method.logit_weight": 1})
    assert rates(inherits) == (1e-5, 1e-4, 1e-3) and inherits.search.space["method.logit_weight"].high == 3
    assert inherits.search.space["method.label_weight"] == Range(low=0.5, high=1)
    assert rates(study(f"{tmp_path}/own.py:States", VIT | ADAM)) == (0.7, 0.7, 0.9)


@pytest.mark.parametrize(
    ("method", "changes", "expected"),
    [
        ("er", {"optimizer": "adam"}, {"optimizer": "adam", "lr": 1e-3}),
        ("ucir", {"optimizer": "adam"}, {"optimizer": "adam", "lr": 1e-3, "momentum": 0}),
        ("er", {"optimizer": "adam", "lr": 0.5}, {"optimizer": "adam", "lr": 0.5}),
        ("er", {"epochs": 3}, {"epochs": 3}),
        ("er", {"lr": "auto"}, {"lr": 0.1}),
    ],
)
def test_a_first_task_gets_the_rate_of_its_own_optimiser(method, changes, expected):
    assert study(method, {"train.first_task": changes}).train.first_task == expected


def test_a_search_over_optimisers_reaches_the_rates_of_each():
    both = {"search.space.train.optimizer": ["sgd", "adam"]}
    assert study("er", both).search.space["train.lr"] == [1e-3, 0.1]
    assert rates(study("er", both | {"search.space.train.lr": "auto"})) == (1e-4, 0.1, 0.3)
    assert "train.lr" not in study("er", both | {"train.lr": 0.01}).search.space


def test_only_a_field_with_a_default_range_takes_auto():
    with pytest.raises(InputError, match="epochs: it has no default range"):
        study("er", {"search.space.train.epochs": "auto"})


@pytest.mark.parametrize(
    ("method", "path", "value", "expected"),
    [
        ("er", "lode.rho", 5, Range(low=0.005, high=15, log=True)),
        ("er", "lode.C", 0.25, Range(low=0.0833, high=8, log=True)),
        ("er", "lode.rho", 0, [0, 0.005, 0.0118, 0.0277, 0.0652, 0.153, 0.361, 0.85, 2]),
        ("esmer", "method.alpha", 0.5, Range(low=0, high=0.999, log=True)),
        ("esmer", "method.ema_update_rate", 1, Range(low=0.05, high=1, log=True)),
        ("tamil", "method.consistency_weight", 0.01, Range(low=0, high=0.3)),
        ("cls_er", "method.plastic_update_rate", 0.9, [0, 0.08, 0.3, 0.9, 1]),
        ("bic", "method.held_out", 0.6, [0.1, 0.2, 0.6, 0.9]),
        ("mir", "method.candidates", 40, [35, 40, 64, 160, 320]),
    ],
)
def test_a_default_domain_holds_the_files_value_with_room_within_bounds(method, path, value, expected):
    assert study(method, {path: value}).search.space[path] == expected


@pytest.mark.parametrize("examples", [24, 2000])
@pytest.mark.parametrize("method", WITH_A_RATE)
def test_no_default_lies_at_an_end_of_its_domain_unless_that_is_a_bound(method, examples):
    setup, dimensions = settled_study(checked(method, {}), small_stream(rows=examples))
    for each in dimensions:
        if type(own := setup.config.value_at(each.path)) in (int, float):
            at_a_bound = each.path in ("method.ema_update_rate", "method.decay") and own == 1
            assert each.holds(own) and min(each.ends) < own and (own < max(each.ends) or at_a_bound), each


def test_mirs_candidates_outnumber_a_large_replay_batch():
    assert study("mir", {"method.replay_batch": 128}).search.space["method.candidates"] == [140, 160, 320]
    assert study("mir", {"method.replay_batch": 200}).method.candidates == 1000


def test_esmer_skips_its_warm_up_online_unless_it_is_asked_for():
    assert [study("esmer", {"train.epochs": each}).method.warmup_epochs for each in (1, 2)] == [0, 1]
    with pytest.raises(InputError, match="store nothing"):
        study("esmer", {"train.epochs": 1, "method.warmup_epochs": 1})


@pytest.mark.parametrize(("rate", "warned"), [(0.1, True), (0.01, False), ("auto", False)])
def test_a_stated_rate_of_another_optimiser_gets_a_warning(caplog, rate, warned):
    caplog.set_level("WARNING", "lode_tune")
    review([settled(Setup.of(study("er", ADAM | {"train.lr": rate}), small_stream()))])
    assert ("far above the usual 0.0001 to 0.01 for adamw" in caplog.text) == warned
