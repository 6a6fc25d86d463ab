"""Compile AITER's own Triton kernels, unchanged, without a GPU: build_triton.py OUTDIR.

Run by fetch-corpus, with Triton and AITER importable. Only types and tile sizes are chosen here.
Triton asks for LDS at dispatch, not in the kernel descriptor, so each file name ends in the byte
count: `.lds<N>`.
"""

import importlib
import importlib.util
import os
import sys
import types
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple
from unittest.mock import MagicMock

import triton
from triton.backends.compiler import GPUTarget

# An argument's value if it is a constant, or else its type.
Arguments = dict[str, Any]


class Job(NamedTuple):
    name: str
    kernel: str
    targets: Sequence[str]
    element: str
    warps: int
    stages: int
    arguments: Arguments


def gemm(m: int, n: int, k: int, **more: Any) -> Arguments:
    tiles = {"BLOCK_SIZE_M": m, "BLOCK_SIZE_N": n, "BLOCK_SIZE_K": k, "GROUP_K": k, "GROUP_N": n, "GROUP_SIZE_M": 4}
    split = {"NUM_KSPLIT": 1, "SPLITK_BLOCK_SIZE": 4096, "EVEN_K": True, "SKIP_REDUCE": False}
    grid = {"GRID_MN": 256, "NUM_XCDS": 8}
    epilogue = {"activation": "", "use_activation": False, "ADD_BIAS": True, "HAS_BIAS": True}
    memory = {"cache_modifier": "", "stride_ak": 1, "stride_bk": 1, "stride_cn": 1}
    return {**tiles, **split, **grid, **epilogue, **memory, **more}


def attention(m: int, n: int, d: int) -> Arguments:
    tiles = {"BLOCK_M": m, "BLOCK_N": n, "BLOCK_DMODEL": d, "Lk": d, "kv_group_num": 4, "IS_CAUSAL": True}
    return {**tiles, "sm_scale": "fp32", "B_Start_Loc": "*i32", "B_Seqlen": "*i32"}


ALL = ["gfx90a", "gfx942", "gfx950", "gfx1100", "gfx1151", "gfx1201", "gfx1250"]
BIG_LDS = ["gfx950", "gfx1250"]
FP8_TYPE = {"gfx942": "fp8e4b8", "gfx950": "fp8e4nv", "gfx1201": "fp8e4nv", "gfx1250": "fp8e4nv"}
FP8 = list(FP8_TYPE)

ROWS: Arguments = {"BLOCK_SIZE": 2048, "USE_BLOCKED": True, "NUM_PRGMS": 256, "epsilon": "fp32", "eps": "fp32"}
ROWS |= {"rsigma_ptr": "*fp32", "mean_ptr": "*fp32", "rstd_ptr": "*fp32"}
SCALED = {"a_scale_ptr": "*fp32", "b_scale_ptr": "*fp32", "bias_ptr": "*bf16", "c_ptr": "*bf16"}
MX = {"c_ptr": "*bf16", "stride_ask": 1, "stride_bsk": 1}
TOP = {"M": 1024, "K": 8, "BLOCK": 1024, "FILL_VALUE": -3e38, "OUT_I": "*i64"}

GEMM = "gemm_a16w16._gemm_a16_w16_kernel"
ATOMIC = "gemm_a16w16_atomic._gemm_a16_w16_atomic_kernel"
A8 = "gemm_a8w8._gemm_a8w8_kernel"
BLOCKSCALE = "gemm_a8w8_blockscale._gemm_a8w8_blockscale_kernel"
FP4 = "gemm_afp4wfp4._gemm_afp4_wfp4_kernel"
ATTENTION = "prefill_attention._fwd_kernel"

JOBS = [
    Job("gemm-f16-64", GEMM, ALL, "fp16", 4, 2, gemm(64, 64, 32, EVEN_K=False)),
    Job("gemm-bf16-128", GEMM, ALL, "bf16", 4, 2, gemm(128, 128, 64)),
    Job("gemm-f32-64", GEMM, ALL, "fp32", 4, 2, gemm(64, 64, 16)),
    Job("gemm-f16-256", GEMM, BIG_LDS, "fp16", 8, 2, gemm(256, 256, 64)),
    Job("gemm-bf16-128-deep", GEMM, BIG_LDS, "bf16", 4, 2, gemm(128, 128, 128)),
    Job("gemm-atomic", ATOMIC, ALL, "bf16", 4, 2, gemm(32, 64, 64, NUM_KSPLIT=4)),
    Job("gemm-i8", A8, ALL, "i8", 4, 2, gemm(128, 128, 64, **SCALED)),
    Job("gemm-fp8", A8, FP8, "fp8", 4, 2, gemm(128, 128, 128, **SCALED)),
    Job("gemm-fp8-256", A8, BIG_LDS, "fp8", 8, 2, gemm(256, 256, 128, **SCALED)),
    Job("gemm-fp8-blockscale", BLOCKSCALE, FP8, "fp8", 4, 2, gemm(64, 128, 128, **SCALED)),
    Job("gemm-mxfp4", FP4, BIG_LDS, "u8", 4, 2, gemm(64, 64, 256, **MX)),
    Job("gemm-mxfp4-256", FP4, BIG_LDS, "u8", 8, 2, gemm(256, 256, 256, **MX)),
    Job("attention-f16-d64", ATTENTION, ALL, "fp16", 4, 1, attention(64, 64, 64)),
    Job("attention-bf16-d128", ATTENTION, ALL, "bf16", 4, 1, attention(128, 64, 128)),
    Job("attention-bf16-d128-deep", ATTENTION, BIG_LDS, "bf16", 8, 2, attention(256, 128, 128)),
    Job("softmax", "softmax._softmax_kernel_online", ALL, "fp32", 4, 2, ROWS),
    Job("rmsnorm", "rmsnorm._rms_norm_kernel", ALL, "bf16", 4, 2, ROWS),
    Job("layernorm", "norm._layernorm_kernel", ALL, "fp16", 4, 2, ROWS),
    Job("topk", "topk._topk_kernel", ALL, "fp32", 4, 1, TOP),
]


def bypass_package_set_up() -> None:
    """AITER's __init__ files want PyTorch and a GPU; its kernels need neither."""
    spec = importlib.util.find_spec("aiter")
    if not spec or not spec.origin:
        sys.exit("build_triton.py: AITER is not importable; run this through scripts/fetch-corpus")
    for name in ("aiter", "aiter.ops", "aiter.ops.triton"):
        sys.modules[name] = types.ModuleType(name)
        sys.modules[name].__path__ = [str(Path(spec.origin).parent.parent / name.replace(".", "/"))]
    sys.modules["torch"] = sys.modules["aiter.ops.triton.utils._triton.arch_info"] = MagicMock()


def source(job: Job, gfx: str) -> Any:
    """The job's kernel, with a type or a value for each of its arguments."""
    module, name = job.kernel.split(".")
    function = getattr(importlib.import_module("aiter.ops.triton._triton_kernels." + module), name)
    while not isinstance(function, triton.JITFunction):
        function = function.fn
    tensors = {"Q", "V", "Out", "X", "OUT_V"} | ({"K"} if job.kernel == ATTENTION else set())
    pointer = "*" + (FP8_TYPE[gfx] if job.element == "fp8" else job.element)
    signature, constants, hints = {}, {}, {}
    for i, param in enumerate(function.params):
        kind = job.arguments.get(param.name, pointer if param.name.endswith("_ptr") or param.name in tensors else "i32")
        if param.is_constexpr or not isinstance(kind, str):
            constants[param.name], kind = job.arguments[param.name], "constexpr"
        elif kind != "fp32":  # As Triton's launcher marks aligned tensors under 2 GiB.
            hints[i,] = [["tt.divisibility", 16]] + [["tt.pointer_range", 32]] * (kind[0] == "*")
        signature[param.name] = kind
    return triton.compiler.ASTSource(function, signature, constants, hints)


def main() -> None:
    os.environ["TRITON_DISABLE_LINE_INFO"] = "1"  # Line tables would hold the temporary path.
    bypass_package_set_up()
    for job in JOBS:
        for gfx in job.targets:
            target = GPUTarget("hip", gfx, 64 if gfx.startswith("gfx9") else 32)
            options = {"num_warps": job.warps, "num_stages": job.stages}
            built = triton.compile(source(job, gfx), target=target, options=options)
            path = Path(sys.argv[1], gfx, f"{job.name}.lds{built.metadata.shared}.co")
            path.parent.mkdir(exist_ok=True)
            path.write_bytes(built.asm["hsaco"])


if __name__ == "__main__":
    main()
