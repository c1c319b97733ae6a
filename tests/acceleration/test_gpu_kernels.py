"""The Triton kernels compile for real cards. That needs no card, but a process without the interpreter."""

import os
import subprocess
import sys

import pytest
import torch

from lode_tune.acceleration import fused_norm

triton = pytest.importorskip("triton")

TYPES = {torch.float32: "*fp32", torch.bfloat16: "*bf16", torch.int32: "*i32", int: "i32", float: "fp32"}
# Between them, these take every branch of the kernels, with both types of map.
VARIANTS = ((torch.float32, 64, True), (torch.bfloat16, 20, False))


def compile_for(capability):
    """Runs a layer forwards and backwards, with each launch replaced by a compilation for its arguments."""
    from triton.backends.compiler import GPUTarget

    def compile_launch(name, grid, *arguments):
        kernel = getattr(fused_norm._kernels(), name)
        values = dict(zip(kernel.arg_names, arguments, strict=True))
        flags = {key: value for key, value in values.items() if type(value) is bool}
        signature = {
            key: "constexpr" if key in flags else TYPES[getattr(value, "dtype", type(value))]
            for key, value in values.items()
        }
        # A real launch tells the compiler which addresses and integers are multiples of 16.
        aligned = {
            (index,): [["tt.divisibility", 16]]
            for index, value in enumerate(arguments)
            if torch.is_tensor(value) or (type(value) is int and value % 16 == 0)
        }
        compiled = triton.compile(
            triton.compiler.ASTSource(kernel, signature, flags, aligned),
            target=GPUTarget("cuda", capability, 32),
            options={"num_warps": fused_norm.WARPS},
        )
        assert compiled.asm["cubin"] and f".target sm_{capability}" in compiled.asm["ptx"]
        assert "tt.atomic" not in compiled.asm["ttir"]
        assert compiled.metadata.shared <= 48 << 10  # which every card has
        print(name)

    fused_norm._launch = compile_launch
    for dtype, channels, ending in VARIANTS:
        maps = torch.zeros(4, channels, 2, 2, dtype=dtype, requires_grad=True)
        norm = torch.nn.BatchNorm2d(channels)
        fused_norm.normalise(maps, norm, (2, 2), maps if ending else None, ending).sum().backward()


@pytest.mark.slow
@pytest.mark.parametrize("capability", [80, 90])
def test_every_kernel_compiles_ahead_of_time(capability, tmp_path, pytestconfig):
    environment = os.environ | {"TRITON_INTERPRET": "0", "TRITON_HOME": str(tmp_path)}
    command = [sys.executable, "-c", f"import {__name__} as test; test.compile_for({capability})"]
    done = subprocess.run(command, env=environment, cwd=pytestconfig.rootpath, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    kernels = ["sum_maps", "normalise_maps", "sum_gradients", "pass_gradients_back"]
    assert done.stdout.split() == kernels * len(VARIANTS)
