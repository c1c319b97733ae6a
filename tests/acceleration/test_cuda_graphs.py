"""How a capture fails and what it reuses, against stand-ins with torch's signatures. CUDA is not tested."""

import gc
from unittest import mock

import pytest
import torch

from lode_tune.acceleration import cuda_graphs
from lode_tune.acceleration.cuda_graphs import capture_cuda

CALLED = ("synchronize", "empty_cache", "graph_pool_handle", "stream", "current_device")
ROWS = torch.arange(3)


@pytest.fixture
def cuda(monkeypatch):
    cuda = mock.Mock()
    for name in (*CALLED, "get_sync_debug_mode", "set_sync_debug_mode"):
        cuda.attach_mock(mock.create_autospec(getattr(torch.cuda, name), mock.MagicMock()), name)
        monkeypatch.setattr(torch.cuda, name, getattr(cuda, name))
    cuda.stream.return_value.__exit__.return_value = False
    cuda.get_sync_debug_mode.return_value = 0
    cuda.generator.device = torch.device("cpu")

    class Graph:
        def __getattr__(self, name):
            return getattr(cuda, name)

    monkeypatch.setattr(torch.cuda, "CUDAGraph", Graph)
    monkeypatch.setattr(torch.cuda, "Stream", object)
    monkeypatch.setattr(torch._C, "_cuda_endAllocateToPool", cuda.end_pool, raising=False)
    monkeypatch.setattr(cuda_graphs, "_idle_streams", [])
    monkeypatch.setattr(cuda_graphs, "_broken_graphs", [])
    return cuda


def test_a_replay_sees_the_new_examples_and_leaves_the_first_ones_alone(cuda):
    replay = capture_cuda(cuda.step, ROWS, cuda.generator)
    assert replay(ROWS + 5) is cuda.step.return_value and cuda.replay.called
    assert cuda.step.call_args.args[0].tolist() == [5, 6, 7] and ROWS.tolist() == [0, 1, 2]


@pytest.mark.parametrize(("version", "registers"), [("2.9.1+cu128", True), ("2.14.0", False), ("3.0", False)])
def test_the_generator_is_registered_only_where_torch_needs_it(version, registers, cuda, monkeypatch):
    monkeypatch.setattr(torch, "__version__", torch.torch_version.TorchVersion(version))
    capture_cuda(cuda.step, ROWS, cuda.generator)
    assert cuda.register_generator_state.called == registers


def test_a_step_that_waits_for_the_gpu_never_reaches_a_capture(cuda):
    cuda.step.side_effect = RuntimeError("called a synchronizing CUDA operation")
    with pytest.raises(RuntimeError, match="synchronizing"):
        capture_cuda(cuda.step, ROWS, cuda.generator)
    assert not cuda.capture_begin.called
    assert [call.args for call in cuda.set_sync_debug_mode.call_args_list] == [("error",), (0,)]


def test_a_broken_capture_frees_the_generator_and_is_not_tried_again(cuda):
    cuda.capture_end.side_effect = RuntimeError("operation failed due to a previous error during capture")
    with pytest.raises(RuntimeError, match="previous error"):
        capture_cuda(cuda.step, ROWS, cuda.generator)
    cuda.generator.graphsafe_set_state.assert_called_once_with(cuda.generator.clone_state.return_value)
    assert cuda.end_pool.called
    with pytest.raises(RuntimeError, match="earlier capture"):
        capture_cuda(cuda.step, ROWS, cuda.generator)


def test_two_live_graphs_never_share_a_stream(cuda):
    replays = [capture_cuda(cuda.step, ROWS, cuda.generator) for _ in range(2)]
    del replays[0]
    gc.collect()
    replays.append(capture_cuda(cuda.step, ROWS, cuda.generator))
    first, second, third = (call.args[0] for call in cuda.stream.call_args_list)
    assert first is not second and third is first
