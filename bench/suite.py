"""Finds the benchmark kernels, and builds them and their rivals."""

import argparse
import fnmatch
import re
import sys
from collections.abc import Collection
from pathlib import Path

from measure import call

BENCH = Path(__file__).resolve().parent
RIVALS = BENCH / "rivals"
KERNELS = {path.stem: path for path in sorted((BENCH / "kernels").glob("*.c"))}
# Those for the CPU alone, which have no rivals, run only when they are named.
SOURCES = KERNELS | {path.stem: path for path in sorted((BENCH / "irregular").glob("*.c"))}

sys.path.append(str(BENCH.parent / "tests/system"))
from harness import DEFAULT_BUILD, FORMS, Perch, find_cuda_file, private_perch  # noqa: E402

__all__ = ["DEFAULT_BUILD", "FORMS", "Perch", "find_cuda_file", "private_perch"]

CLANG = ["clang-22", "-fno-math-errno"]
# nvcc fuses multiplies and adds unless told not to, so Perch's GPU code gets the same leave.
GPU_FLAGS = ["-ffp-contract=fast"]


def parse_options(parser: argparse.ArgumentParser, known: Collection[str] = KERNELS) -> argparse.Namespace:
    """Adds what every script takes. `kernels` comes back as a list of names."""
    parser.add_argument("kernels", nargs="*", metavar="KERNEL", help="such as 'matmul*'; default: all")
    parser.add_argument("--build", type=Path, default=DEFAULT_BUILD, help="a finished build of Perch")
    parser.add_argument("--json", type=Path, metavar="FILE", help="also write the results here")
    options = parser.parse_args()
    patterns = options.kernels or [name for name in KERNELS if name in known]
    for pattern in patterns:
        if not fnmatch.filter(known, pattern):
            parser.error(f"no kernel matches '{pattern}'; there are {', '.join(known)}")
    options.kernels = [name for name in known if any(fnmatch.fnmatch(name, each) for each in patterns)]
    if not (options.build / "bin/perch").exists():
        parser.error(f"{options.build} holds no bin/perch; run scripts/demo or scripts/test first")
    for path in (options.json, getattr(options, "chart", None)):
        if path and (path.is_dir() or not path.parent.is_dir()):
            parser.error(f"cannot write {path}")
    return options


def find_libdevice(build: Path) -> Path | None:
    return find_cuda_file(build, "nvvm/libdevice/libdevice*.bc")


def needs_libdevice(name: str) -> bool:
    return "// needs libdevice" in SOURCES[name].read_text()


def rivals_from(library: str) -> list[str]:
    """The kernels that rivals/LIBRARY.c has a function for."""
    return re.findall(rf"^void {library}_(\w+)\(", (RIVALS / f"{library}.c").read_text(), re.MULTILINE)


def build_module(name: str, output: Path, flags: list[str]) -> Path:
    call(*CLANG, *FORMS["raw"], *flags, "-c", "-emit-llvm", SOURCES[name], "-o", output)
    return output


def build_native(name: str, output: Path, flags: list[str]) -> Path:
    call(*CLANG, SOURCES[name], *flags, "-o", output, "-lm")
    return output


def build_library(output: Path, *sources: str) -> Path:
    call(*CLANG, "-O2", "-shared", "-fPIC", *(RIVALS / source for source in sources), "-o", output)
    return output


def build_gpu_rivals(folder: Path) -> Path:
    return build_library(folder / "libgpu_rivals.so", "device.c", "by_hand.c", "cublas.c")


def build_opencl_rivals(folder: Path) -> Path:
    return build_library(folder / "libopencl_rivals.so", "opencl.c")


def build_hand_written(build: Path, folder: Path) -> dict[str, Path]:
    """PTX by each compiler at hand, nvcc's first. clang's also loads on drivers older than the toolkit."""
    source = RIVALS / "by_hand.cu"
    built = {}
    # conda-forge's nvcc comes without the headers.
    nvcc = find_cuda_file(build, "bin/nvcc")
    if nvcc and (nvcc.parents[1] / "include/cuda_runtime.h").exists():
        built["nvcc"] = folder / "by_hand.nvcc.ptx"
        call(nvcc, "--ptx", "-arch=compute_75", source, "-o", built["nvcc"])
    libdevice = find_libdevice(build)
    math = (
        ["-Xclang", "-mlink-builtin-bitcode", "-Xclang", str(libdevice)] if libdevice else ["-DNO_LIBDEVICE"]
    )
    target = ["--cuda-device-only", "--cuda-gpu-arch=sm_70", "--cuda-feature=+ptx64"]
    headers = ["-nocudainc", "-nocudalib", "-include", str(RIVALS / "without_toolkit.h")]
    built["clang"] = folder / "by_hand.clang.ptx"
    call(*CLANG, "-x", "cuda", "-O3", "-S", *target, *headers, *math, source, "-o", built["clang"])
    return built
