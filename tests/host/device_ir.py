"""Emits CUDA source as device IR, and finds what there is of a toolkit."""

import os
import subprocess
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
BUILD = Path(os.environ.get("PERCH_BUILD_DIR", ROOT / "build"))
TOOLKITS = [Path(os.environ.get("CUDA_HOME", "/usr/local/cuda")), BUILD / "cuda"]
HEADERS = next((root for root in TOOLKITS if (root / "include/curand_mtgp32_kernel.h").exists()), None)
LIBDEVICE = next((path for root in TOOLKITS for path in root.glob("nvvm/libdevice/libdevice*.bc")), None)
BARE = ["-nocudainc", "-nocudalib", "--cuda-path=/nonexistent", "--cuda-feature=+ptx70"]


def emit(source: Path, module: Path, *flags: str, headers: bool = False) -> Path:
    toolkit = [f"--cuda-path={HEADERS}"] if headers else BARE
    target = [] if any("gpu-arch" in flag for flag in flags) else ["--cuda-gpu-arch=sm_70"]
    form = ["-c" if module.suffix == ".bc" else "-S", "-emit-llvm", "-o", str(module)]
    command = ["clang-22", "-x", "cuda", "--cuda-device-only", "-w", *toolkit, *target, *flags, *form]
    subprocess.run([*command, source], check=True)
    return module


def emit_text(folder: Path, text: str, *flags: str, headers: bool = False) -> Path:
    source = folder / "own.cu"
    source.write_text(f'#include "{ROOT}/examples/cuda/prelude.h"\n{text}\n')
    return emit(source, folder / "own.ll", "-O1", *flags, headers=headers)
