"""Emits CUDA source as device IR, and finds what there is of a toolkit."""

import os
import subprocess
from pathlib import Path

from conftest import BUILD, ROOT

TOOLKITS = [Path(os.environ.get("CUDA_HOME", "/usr/local/cuda")), BUILD / "cuda"]
HEADERS = next((root for root in TOOLKITS if (root / "include/curand_mtgp32_kernel.h").exists()), None)
LIBDEVICE = next((path for root in TOOLKITS for path in root.glob("nvvm/libdevice/libdevice*.bc")), None)
BARE = ["-nocudainc", "-nocudalib", "--cuda-path=/nonexistent", "--cuda-feature=+ptx70"]


def emit(source, module, *flags, headers=False):
    toolkit = [f"--cuda-path={HEADERS}"] if headers else BARE
    target = [] if any("gpu-arch" in flag for flag in flags) else ["--cuda-gpu-arch=sm_70"]
    form = ["-c" if module.suffix == ".bc" else "-S", "-emit-llvm", "-o", module]
    command = ["clang-22", "-x", "cuda", "--cuda-device-only", "-w", *toolkit, *target, *flags, *form, source]
    subprocess.run(command, check=True)
    return module


def emit_text(folder, text, *flags, **options):
    source = folder / "own.cu"
    source.write_text(f'#include "{ROOT}/examples/cuda/prelude.h"\n{text}\n')
    return emit(source, folder / "own.ll", "-O1", *flags, **options)
