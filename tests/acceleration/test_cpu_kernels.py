"""The C++ kernels compute what torch does."""

import functools

import pytest
import torch
import torch.nn.functional as F

from lode_tune.acceleration import cpu_kernels
from lode_tune.models.backbones import ResNet
from lode_tune.training.setup import Setup
from lode_tune.training.step_options import should_compile
from tests.support import finish, need, same_state, small_config, small_learner, small_stream, snapshot

RESNET = {"model.name": "reduced-resnet18", "train.threads": 1}


def assert_near(found, expected, tolerance=1e-4):
    assert (found - expected).norm() <= tolerance * expected.norm()


@pytest.mark.parametrize("channels", [8, 12, 16, 20, 28, 40, 64, 96, 160])
@pytest.mark.parametrize("shape", [(1, 1, 1), (3, 2, 2), (2, 7, 5), (5, 16, 16), (1, 33, 4)])
def test_the_convolution_kernel_matches_torch(channels, shape):
    need("c++")
    torch.manual_seed(0)
    maps = torch.randn(shape[0], channels, *shape[1:], requires_grad=True)
    weight, pull = torch.randn(channels, channels, 3, 3, requires_grad=True), torch.randn_like(maps)
    ours, plain = cpu_kernels.convolve(maps, weight), F.conv2d(maps, weight, padding=1)
    assert_near(ours, plain)
    for pair in zip(
        *(torch.autograd.grad(each, (maps, weight), pull) for each in (ours, plain)), strict=True
    ):
        assert_near(*pair)


@pytest.mark.parametrize("channels", [4, 10, 18])
def test_the_convolution_kernel_refuses_channels_that_it_would_read_past(channels):
    with pytest.raises(ValueError, match="can't convolve"):
        cpu_kernels.convolve(torch.zeros(1, channels, 4, 4), torch.zeros(channels, channels, 3, 3))


@pytest.mark.skipif(torch.backends.cpu.get_cpu_capability() != "AVX512", reason="it needs both widths")
def test_wide_and_narrow_vectors_give_the_same_bits(monkeypatch):
    need("c++")

    def features_and_gradients():
        torch.manual_seed(0)
        network = ResNet(3, 20, compiled=True)
        features = network(torch.randn(7, 3, 18, 18), (4, 3))[0]
        return [features, *torch.autograd.grad(features.sin().sum(), list(network.parameters()))]

    wide = features_and_gradients()
    monkeypatch.setattr(cpu_kernels, "FLAGS", (*cpu_kernels.FLAGS, "-mno-avx512f"))
    monkeypatch.setattr(cpu_kernels, "_library", functools.cache(cpu_kernels._library.__wrapped__))
    assert all(map(torch.equal, wide, features_and_gradients()))


@pytest.mark.parametrize("compiled", [False, True])
def test_merged_parts_equal_one_pass_each(compiled):
    need("c++")
    torch.manual_seed(0)
    plain, merged = ResNet(3, 16, compiled=False).double(), ResNet(3, 16, compiled)
    merged.load_state_dict(plain.state_dict())
    images, pull, sizes = torch.randn(12, 3, 16, 16), torch.randn(12, 128), (5, 3, 4)
    expected = torch.cat([plain(part.double(), (len(part),))[0] for part in images.split(sizes)])
    found = merged(images, sizes)[0]
    expected.backward(pull.double())
    found.backward(pull)
    assert_near(found, expected)
    for ours, theirs in zip(merged.parameters(), plain.parameters(), strict=True):
        assert_near(ours.grad, theirs.grad, 2e-2)  # a ReLU at its kink may fall either way
    for ours, theirs in zip(merged.buffers(), plain.buffers(), strict=True):
        assert_near(ours.double(), theirs.double())


def test_a_compiled_run_resumes_bit_for_bit_and_builds_once():
    need("c++")
    changes = {**RESNET, "train.compile": True, "train.epochs": 1}
    whole, resumed = finish(small_learner("derpp", changes)), small_learner("derpp", changes)
    resumed.restore(small_learner("derpp", changes, tasks_done=1).checkpoint())
    assert same_state(snapshot(whole.method), snapshot(finish(resumed).method))
    assert cpu_kernels._library.cache_info().currsize == 1 and cpu_kernels._library.cache_info().hits > 100


def test_auto_compiles_only_where_it_pays():
    need("c++")
    config, stream = small_config("er", {**RESNET, "train.compile": "auto"}), small_stream()
    assert not should_compile(Setup.of(config, stream), False)
    assert should_compile(Setup.of(config, stream), False, sequences_a_worker=1000)
    assert not should_compile(Setup.of(config.with_values({"model.name": "mlp"}), stream), False, 1000)


def test_without_a_compiler_the_run_is_eager(monkeypatch, caplog):
    monkeypatch.setenv("CXX", "/no/such/compiler")
    monkeypatch.setattr(cpu_kernels, "_library", cpu_kernels._library.__wrapped__)
    monkeypatch.setattr(cpu_kernels, "obstacle", cpu_kernels.obstacle.__wrapped__)
    assert not should_compile(
        Setup.of(small_config("er", {**RESNET, "train.compile": True}), small_stream()), False
    )
    assert "no working C++ compiler" in caplog.text
