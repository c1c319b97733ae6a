"""A GPU's settings are plain flags of torch, so they can be read without a GPU."""

import pytest
import torch

from lode_tune.acceleration.arithmetic import gpu_arithmetic
from lode_tune.config.run import TrainConfig


def settings():
    backends = torch.backends
    return {
        "precision": (backends.cuda.matmul.fp32_precision, backends.cudnn.conv.fp32_precision),
        "benchmark": backends.cudnn.benchmark,
        "deterministic": (backends.cudnn.deterministic, torch.are_deterministic_algorithms_enabled()),
        "fused attention": backends.cuda.mem_efficient_sdp_enabled(),
        "fills new tensors": torch.utils.deterministic.fill_uninitialized_memory,
    }


@pytest.mark.parametrize(("precision", "flag"), [("fp32", "ieee"), ("tf32", "tf32"), ("bf16", "tf32")])
@pytest.mark.parametrize("deterministic", [True, False])
def test_the_gpus_settings_hold_only_while_training(precision, flag, deterministic):
    before = settings()
    with (
        pytest.raises(KeyError),
        gpu_arithmetic(TrainConfig(precision=precision, deterministic=deterministic)),
    ):
        during = settings()
        raise KeyError
    assert settings() == before
    assert during == {
        "precision": (flag, flag),
        "benchmark": not deterministic,
        "deterministic": (deterministic, deterministic),
        "fused attention": not deterministic,
        "fills new tensors": not deterministic,
    }
