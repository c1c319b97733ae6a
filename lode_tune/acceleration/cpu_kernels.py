"""Builds the C++ kernels for this CPU, checks them against torch, and offers them to autograd."""

import ctypes
import functools
import os
import shlex
import subprocess
import tempfile
import time
from pathlib import Path
from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor, nn

SOURCES = [str(Path(__file__).with_name(name)) for name in ("cpu_convolution.cpp", "cpu_batch_norm.cpp")]
FLAGS = ("-O3", "-std=c++17", "-march=native", "-ffp-contract=fast", "-shared", "-fPIC")
WIDEST_VECTOR = 16  # in channels

_unreported_seconds: list[float] = []


class KernelError(RuntimeError):
    pass


def _compiler() -> list[str]:
    return shlex.split(os.environ.get("CXX") or "c++")


@functools.cache
def compiler_version() -> str:
    printed = subprocess.run([*_compiler(), "--version"], capture_output=True, text=True, check=False).stdout
    return printed.strip().partition("\n")[0] or "unknown"


@functools.cache
def _library() -> ctypes.CDLL:
    """Each process builds its own, because a shared cache could hand it to another kind of CPU."""
    with tempfile.TemporaryDirectory() as folder:
        target = os.path.join(folder, "cpu_kernels.so")
        try:
            subprocess.run(
                [*_compiler(), *FLAGS, *SOURCES, "-o", target], check=True, capture_output=True, text=True
            )
            return ctypes.CDLL(target)
        except (OSError, subprocess.CalledProcessError) as error:
            detail = (getattr(error, "stderr", None) or str(error)).strip().splitlines()[0]
            raise KernelError(f"there is no working C++ compiler ({detail})") from None


@functools.cache
def obstacle() -> str | None:
    """Why the kernels can't be used here, or None once they have matched torch's results."""
    started = time.perf_counter()
    try:
        return _check()
    finally:
        _unreported_seconds.append(time.perf_counter() - started)


def take_build_seconds() -> float:
    """The time that building took. Only the first caller gets it, so that it is counted once."""
    return _unreported_seconds.pop() if _unreported_seconds else 0.0


def _check() -> str | None:
    generator = torch.Generator().manual_seed(0)
    maps, weight = (torch.randn(shape, generator=generator) for shape in ((3, 20, 9, 10), (20, 20, 3, 3)))
    inputs, outcomes = (maps.requires_grad_(), weight.requires_grad_()), []
    try:
        with torch.enable_grad():
            ours = normalise(convolve(maps, weight), nn.BatchNorm2d(20), (3,), maps, relu=False)
            for result in (ours, nn.BatchNorm2d(20)(F.conv2d(maps, weight, padding=1)) + maps):
                outcomes.append((result, *torch.autograd.grad(result.sin().sum(), inputs)))
    except KernelError as error:
        return str(error)
    agree = all((left - right).norm() < 1e-4 * right.norm() for left, right in zip(*outcomes, strict=True))
    return None if agree else "the compiled kernels disagree with torch on this machine"


def handles(channels: int) -> bool:
    """The channels must fill batch norm's vector, and the products take four of them at a time."""
    return channels >= 8 and channels % 4 == 0


def convolve(maps: Tensor, weight: Tensor) -> Tensor:
    """`conv2d(maps, weight, padding=1)` for a 3 × 3 filter with as many outputs as inputs."""
    channels = maps.shape[1]
    if not handles(channels) or weight.shape != (channels, channels, 3, 3):
        raise ValueError(f"the kernel can't convolve {tuple(maps.shape)} with {tuple(weight.shape)}")
    if (missing := WIDEST_VECTOR - channels) > 0:
        maps, weight = (
            F.pad(maps, (0, 0, 0, 0, 0, missing)),
            F.pad(weight, (0, 0, 0, 0, 0, missing, 0, missing)),
        )
        return convolve(maps, weight)[:, :channels]
    result: Tensor = _Convolve.apply(_laid_out(maps), _laid_out(weight))
    return result


def normalise(
    maps: Tensor, norm: nn.BatchNorm2d, sizes: tuple[int, ...], shortcut: Tensor | None, relu: bool
) -> Tensor:
    """Training-mode batch norm of each part, then the shortcut's sum and the ReLU."""
    fits = handles(maps.shape[1]) and maps.shape[1] == norm.num_features and sum(sizes) == len(maps)
    if not fits or (shortcut is not None and shortcut.shape != maps.shape):
        raise ValueError(f"the kernel can't normalise {tuple(maps.shape)} in parts of {sizes}")
    added = None if shortcut is None else _laid_out(shortcut)
    result: Tensor = _Normalise.apply(_laid_out(maps), added, norm.weight, norm.bias, norm, sizes, relu)
    return result


def _laid_out(tensor: Tensor) -> Tensor:
    if tensor.dtype != torch.float32 or not tensor.is_cpu:
        raise ValueError("the kernels take float32 tensors on the CPU")
    return tensor.contiguous(memory_format=torch.channels_last)


def _call(name: str, tensors: list[Tensor | None], *numbers: int) -> None:
    pointers = (ctypes.c_void_p(None if tensor is None else tensor.data_ptr()) for tensor in tensors)
    getattr(_library(), name)(*pointers, *map(ctypes.c_long, numbers))


def _parts(tensor: Tensor | None, sizes: tuple[int, ...]) -> Any:
    return [None] * len(sizes) if tensor is None else tensor.split_with_sizes(sizes)


class _Convolve(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, maps: Tensor, weight: Tensor) -> Tensor:
        images, channels, height, width = maps.shape
        ctx.shape, result = (images, height, width, channels), torch.empty_like(maps)
        ctx.save_for_backward(maps, weight)
        _call("convolve", [maps, weight, result], *ctx.shape, False)
        return result

    @staticmethod
    @torch.autograd.function.once_differentiable
    def backward(ctx: Any, gradient: Tensor) -> Any:
        maps, weight = ctx.saved_tensors
        gradient, to_maps, to_weight = _laid_out(gradient), torch.empty_like(maps), torch.empty_like(weight)
        _call("convolve", [gradient, weight, to_maps], *ctx.shape, True)
        _call("weight_gradient", [maps, gradient, to_weight], *ctx.shape)
        return to_maps, to_weight


class _Normalise(torch.autograd.Function):
    @staticmethod
    def forward(
        ctx: Any,
        maps: Tensor,
        shortcut: Tensor | None,
        weight: Tensor,
        bias: Tensor,
        norm: nn.BatchNorm2d,
        sizes: tuple[int, ...],
        relu: bool,
    ) -> Tensor:
        channels = maps.shape[1]
        result, statistics = torch.empty_like(maps), maps.new_empty(len(sizes), 2 * channels)
        for part, added, out, own in zip(
            *(_parts(each, sizes) for each in (maps, shortcut, result)), statistics, strict=True
        ):
            tensors = [part, added, weight, bias, norm.running_mean, norm.running_var, own, out]
            _call("normalise", tensors, part.numel() // channels, channels, relu)
        ctx.sizes, ctx.has_shortcut = sizes, shortcut is not None
        ctx.save_for_backward(maps, result if relu else None, weight, statistics)
        return result

    @staticmethod
    @torch.autograd.function.once_differentiable
    def backward(ctx: Any, gradient: Tensor) -> Any:
        maps, result, weight, statistics = ctx.saved_tensors
        channels = maps.shape[1]
        to_maps, to_shortcut = torch.empty_like(maps), torch.empty_like(maps) if ctx.has_shortcut else None
        to_weight, to_bias = torch.zeros_like(weight), torch.zeros_like(weight)
        split = (
            _parts(each, ctx.sizes) for each in (_laid_out(gradient), maps, result, to_maps, to_shortcut)
        )
        for incoming, part, out, to_part, to_added, own in zip(*split, statistics, strict=True):
            tensors = [incoming, part, out, weight, own, to_part, to_added, to_weight, to_bias]
            _call("normalise_gradient", tensors, part.numel() // channels, channels)
        return to_maps, to_shortcut, to_weight, to_bias, None, None, None
