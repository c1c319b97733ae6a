"""What `auto` becomes. The card is a stand-in, which reports a capability and the self-check's verdict."""

import pytest
import torch

from lode_tune.acceleration import fused_norm
from lode_tune.acceleration.devices import CPU, GPU
from lode_tune.config.run import TrainConfig
from lode_tune.errors import InputError
from lode_tune.training.setup import Setup
from lode_tune.training.step_options import require_step_options, settle_step_options
from tests.support import small_config, small_stream


@pytest.fixture
def card(monkeypatch):
    def install(capability=(8, 0), obstacle=None):
        monkeypatch.setattr(torch.cuda, "get_device_capability", lambda _: capability)
        monkeypatch.setattr(fused_norm, "obstacle", lambda *_: obstacle)

    install()
    return install


def settled(device, changes=None, method="er"):
    config = small_config(method, {"model.name": "resnet18", "train.compile": "auto", **(changes or {})})
    values = settle_step_options(Setup.of(config, small_stream()), device)
    return values["train.compile"], values["train.fused_norm"], values["train.precision"]


def test_a_recent_card_gets_every_option(card):
    assert settled(GPU) == (True, True, "tf32")


def test_a_card_without_tf32_and_the_cpu_get_fp32(card, caplog):
    card(capability=(7, 5))
    assert settled(GPU) == (True, True, "fp32")
    assert settled(CPU) == (False, False, "fp32") and not caplog.text


def test_explicit_values_stay(card):
    changes = {"train.compile": False, "train.fused_norm": False, "train.precision": "bf16"}
    assert settled(GPU, changes) == (False, False, "bf16")


def test_options_that_do_not_apply_are_left_off_silently(card, caplog):
    assert settled(GPU, {"model.name": "mlp"}, "mir") == (False, False, "tf32") and not caplog.text


def test_a_failed_self_check_leaves_the_fused_norm_off_with_a_warning(card, caplog):
    card(obstacle="it disagrees")
    assert settled(GPU) == (True, False, "tf32") and "it disagrees" in caplog.text


def test_a_worker_without_the_studys_kernels_refuses_to_train(card):
    require_step_options(TrainConfig(fused_norm=True), GPU)
    card(obstacle="it disagrees")
    require_step_options(TrainConfig(fused_norm=False), GPU)
    with pytest.raises(InputError, match="it disagrees"):
        require_step_options(TrainConfig(fused_norm=True), GPU)
