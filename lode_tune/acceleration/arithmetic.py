"""The process-wide settings that decide a run's last bits. They are held only while it trains."""

import hashlib
import warnings
from collections.abc import Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager, nullcontext
from typing import Any

import torch
from torch.nn.attention import SDPBackend, sdpa_kernel

from lode_tune.acceleration.heap import room_on_the_heap
from lode_tune.config.run import TrainConfig

EVERY_ATTENTION = [
    SDPBackend.FLASH_ATTENTION, SDPBackend.EFFICIENT_ATTENTION, SDPBackend.CUDNN_ATTENTION, SDPBackend.MATH,
]  # fmt: skip


def derived_seed(seed: int, purpose: str) -> int:
    """Independent random streams from one seed, so that no task depends on how much an earlier one drew."""
    return int.from_bytes(hashlib.sha256(f"{seed}/{purpose}".encode()).digest()[:7])


@contextmanager
def arithmetic(train: TrainConfig, device: torch.device, seed: int) -> Iterator[None]:
    """Set the threads and the GPU's options, and seed the generator that initialisation and dropout use."""
    on_gpu = device.type == "cuda"
    with ExitStack() as stack:
        stack.enter_context(torch.random.fork_rng([device] if on_gpu else []))
        torch.default_generator.manual_seed(seed)
        stack.callback(torch.set_num_threads, torch.get_num_threads())
        torch.set_num_threads(1 if train.threads == "auto" else train.threads)
        if on_gpu:
            torch.cuda.manual_seed(seed)
        stack.enter_context(gpu_arithmetic(train) if on_gpu else room_on_the_heap())
        yield


@contextmanager
def gpu_arithmetic(train: TrainConfig) -> Iterator[None]:
    """Apply train.precision and train.deterministic, and put the caller's settings back afterwards."""
    cudnn: Any = torch.backends.cudnn
    with ExitStack() as stack:
        _hold_tf32(stack, train.precision != "fp32")  # a card without TF32 ignores it
        # Benchmark mode picks each convolution's algorithm by timing, so two runs may pick differently.
        _hold(stack, cudnn, "benchmark", not train.deterministic)
        if train.deterministic:
            _hold(stack, cudnn, "deterministic", True)
            # An operation with no deterministic kernel warns, so that a user's network still trains.
            stack.callback(torch.set_deterministic_debug_mode, torch.get_deterministic_debug_mode())
            torch.set_deterministic_debug_mode("warn")
            # In that mode the fused attention kernels only warn too, and their gradients go on varying.
            stack.enter_context(sdpa_kernel(SDPBackend.MATH))
            _hold(stack, torch.utils.deterministic, "fill_uninitialized_memory", False)  # a launch a tensor
            # Older versions of torch ask for this variable, although each stream has its own cuBLAS
            # workspace. Setting it would make a result depend on whether the caller had used CUDA before.
            stack.enter_context(warnings.catch_warnings())
            warnings.filterwarnings("ignore", ".*CUBLAS_WORKSPACE_CONFIG=")
        yield


def fused_attention() -> AbstractContextManager[object]:
    """For a pass that takes no gradient. It repeats all the same, and needs no matrix of tokens by tokens."""
    backends: Any = torch.backends
    return nullcontext() if backends.cuda.mem_efficient_sdp_enabled() else sdpa_kernel(EVERY_ATTENTION)


def _hold_tf32(stack: ExitStack, allowed: bool) -> None:
    """Torch has older and newer flags for TF32, and the older ones can't be read while the two disagree."""
    backends: Any = torch.backends
    on_gpu = (backends.cuda.matmul, backends.cudnn.conv, backends.cudnn.rnn)
    for operations in (*on_gpu, backends.mkldnn.matmul):
        _hold(stack, operations, "fp32_precision", "ieee")
    stack.callback(torch.set_float32_matmul_precision, torch.get_float32_matmul_precision())
    try:
        cudnn_allowed = backends.cudnn.allow_tf32
    except RuntimeError:  # it disagrees with "ieee"
        cudnn_allowed = True
    stack.callback(setattr, backends.cudnn, "allow_tf32", cudnn_allowed)
    backends.cuda.matmul.allow_tf32 = backends.cudnn.allow_tf32 = allowed
    for operations in on_gpu:
        operations.fp32_precision = "tf32" if allowed else "ieee"


def _hold(stack: ExitStack, owner: object, name: str, value: object) -> None:
    stack.callback(setattr, owner, name, getattr(owner, name))
    setattr(owner, name, value)
