"""A GPU's settings are plain flags of torch, so they can be read without a GPU."""

import pytest
import torch

from lode_tune.acceleration.arithmetic import gpu_arithmetic
from lode_tune.config.run import TrainConfig
from lode_tune.models.vit import Inserts
from tests.support import small_learner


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


@pytest.mark.parametrize("reason", [None, "scoring", "weights", "images", "inserts"])
def test_a_vit_keeps_the_fused_attention_unless_a_gradient_passes_through_it(reason):
    backbone, found = small_learner("l2p").method.network.backbone, []
    backbone.module.blocks[0].norm1.register_forward_hook(lambda *_: found.append(settings()))
    backbone.requires_grad_(reason in ("scoring", "weights"))
    images = torch.zeros(1, 3, *backbone.module.patch_embed.img_size, requires_grad=reason == "images")
    inserts = Inserts(prompts=[torch.zeros(1, backbone.width)]) if reason == "inserts" else None
    with gpu_arithmetic(TrainConfig(deterministic=True)), torch.set_grad_enabled(reason != "scoring"):
        backbone(images, [1], inserts=inserts)
        assert not settings()["fused attention"]
    (during,) = found
    assert during["fused attention"] == (reason in (None, "scoring"))
    assert during["deterministic"] == (True, True)


def older_flags():
    getters = (
        lambda: torch.backends.cuda.matmul.allow_tf32,
        lambda: torch.backends.cudnn.allow_tf32,
        torch.get_float32_matmul_precision,
    )
    found = []
    for getter in getters:
        try:
            found.append(getter())
        except RuntimeError:
            found.append("unreadable")
    return found


@pytest.mark.parametrize("precision", ["fp32", "tf32"])
@pytest.mark.parametrize(
    "callers_choice",
    [
        lambda: None,
        lambda: torch.set_float32_matmul_precision("medium"),
        lambda: setattr(torch.backends.cudnn, "allow_tf32", False),
        lambda: setattr(torch.backends.cuda.matmul, "fp32_precision", "tf32"),
        lambda: setattr(torch.backends.cudnn.conv, "fp32_precision", "ieee"),
    ],
)
def test_torchs_older_flags_answer_while_training_whichever_the_caller_set(precision, callers_choice):
    allowed = precision == "tf32"
    with gpu_arithmetic(TrainConfig(precision="fp32")):  # undoes the caller's choice after the test
        torch.backends.cudnn.allow_tf32 = True
        callers_choice()
        before = older_flags(), settings(), torch.backends.mkldnn.matmul.fp32_precision
        with gpu_arithmetic(TrainConfig(precision=precision)):
            assert older_flags() == [allowed, allowed, "high" if allowed else "highest"]
            with torch.backends.cudnn.flags(enabled=False):
                assert not torch.backends.cudnn.enabled
        assert (older_flags(), settings(), torch.backends.mkldnn.matmul.fp32_precision) == before
