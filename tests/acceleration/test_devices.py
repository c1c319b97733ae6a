import pytest
import torch

from lode_tune.acceleration import devices
from lode_tune.acceleration.devices import CPU, choose_device
from lode_tune.errors import InputError
from tests.support import small_config


@pytest.fixture(params=["Apple", "can't use one here"])
def reason(request, monkeypatch):
    """A Mac, or a card that torch counts but can't run a kernel on. Gives words of the message."""
    monkeypatch.setattr(devices.os, "environ", {})
    if request.param == "Apple":
        monkeypatch.setattr(devices.platform, "system", lambda: "Darwin")
        monkeypatch.setattr(devices.platform, "machine", lambda: "arm64")
    else:

        def no_kernel(*_, **__):
            raise RuntimeError("CUDA error: no kernel image is available for execution on the device")

        monkeypatch.setattr(torch.cuda, "device_count", lambda: 1)
        monkeypatch.setattr(torch, "ones", no_kernel)
    return request.param


def test_auto_says_why_it_takes_the_cpu(reason, caplog):
    assert choose_device(small_config("er")) == CPU
    assert reason in caplog.text and "Training runs on the CPU" in caplog.text


def test_a_gpu_that_was_asked_for_is_never_replaced_by_the_cpu(reason):
    with pytest.raises(InputError, match=reason):
        choose_device(small_config("er", {"resources.gpu": 0.5}))


def test_the_cpu_is_taken_silently_when_it_was_asked_for(reason, caplog):
    assert choose_device(small_config("er", {"resources.gpu": 0})) == CPU and not caplog.text


def test_the_cpu_is_taken_silently_when_no_gpu_is_visible(caplog):
    assert choose_device(small_config("er")) == CPU and not caplog.text
