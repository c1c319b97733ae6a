"""What decides a run's last bits apart from its config: the processor and the libraries' versions."""

import functools
import os
import platform
import re
from contextlib import suppress
from pathlib import Path

import torch

from lode_tune.acceleration import cpu_kernels, fused_norm
from lode_tune.config.run import TrainConfig

# These change which kernels cuBLAS and cuDNN choose.
GPU_VARIABLES = ("CUBLAS_WORKSPACE_CONFIG", "NVIDIA_TF32_OVERRIDE")


def describe(device: torch.device) -> str:
    if device.type == "cuda":
        return f"cuda ({torch.cuda.get_device_name(device)})"
    # The instruction set alone won't do: torch's libraries also choose their kernels by maker and model.
    return f"cpu ({_processor()}, {torch.backends.cpu.get_cpu_capability()})"


def arithmetic_versions(train: TrainConfig, device: torch.device) -> dict[str, str]:
    versions = {"torch": str(torch.__version__)}
    if train.compile is True and device.type == "cpu":
        versions["compiler"] = "none" if cpu_kernels.obstacle() else cpu_kernels.compiler_version()
    if device.type == "cuda":
        versions |= {
            "CUDA": str(torch.version.cuda),
            "cuDNN": str(torch.backends.cudnn.version()),
            # Random draws and sums are divided among the multiprocessors, whose count a name doesn't fix.
            "multiprocessor count": str(torch.cuda.get_device_properties(device).multi_processor_count),
            **{name: os.environ.get(name, "unset") for name in GPU_VARIABLES},
        }
        if train.fused_norm is True:
            unusable = fused_norm.obstacle(device, train.precision == "bf16")
            versions["Triton"] = "none" if unusable else fused_norm.triton_version()
    return versions


def name_processor(cpuinfo: str) -> str | None:
    fields = dict(re.findall(r"^(model name|cpu family|model)\s*: *(.+)", cpuinfo, re.MULTILINE))
    if "model name" not in fields:
        return None
    # Virtual machines give several generations one name, such as "AMD EPYC". The numbers tell them apart.
    numbers = [f"{key.split()[-1]} {fields[key]}" for key in ("cpu family", "model") if key in fields]
    return " ".join([*fields["model name"].split(), *numbers])


@functools.cache
def _processor() -> str:
    with suppress(OSError):
        if name := name_processor(Path("/proc/cpuinfo").read_text()):
            return name
    return platform.processor() or platform.machine()
