#!/usr/bin/env python3
"""Makes one folder that checks and times Perch on a machine with only a GPU's driver and Python 3."""

import argparse
import fnmatch
import json
import os
import re
import shutil
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import partial
from pathlib import Path

sys.path.append(str(Path(__file__).resolve().parents[1] / "bench"))
import suite
from measure import BenchError, call

ROOT = Path(__file__).resolve().parents[1]
SIZE_LIMIT = 40_000_000
CPU_LEVEL = "x86-64-v2"
NESTS_PER_PROGRAM = 8
MANIFEST = "kit.json"
LOADER = "kit/libperch_kit_loader.so"
THREADS = "lib/libperch-threads.so"  # libperch opens it when a call first needs threads.
RIVALS = {"cuda": ["by_hand", "cublas"], "opencl": ["opencl"]}
GLIBC = re.compile(r"(ld-linux.*|lib(c|m|dl|rt|pthread))\.so")
CXX_RUNTIME = re.compile(r"lib(stdc\+\+|gcc_s)\.so")


@dataclass(frozen=True)
class Source:
    group: str  # "cases", "random", "example" or "bench".
    path: Path

    @property
    def name(self) -> str:
        return f"{self.group}/{self.path.stem}"


def collect_sources(scratch: Path, seed: int, nests: int) -> list[Source]:
    cases = ROOT / "tests/system/cases"
    sources = [Source("cases", path) for path in sorted([*cases.glob("*.c"), *cases.glob("*.cpp")])]
    for first in range(seed, seed + nests, NESTS_PER_PROGRAM):
        count = min(NESTS_PER_PROGRAM, seed + nests - first)
        path = scratch / f"seeds_{first}_to_{first + count - 1}.c"
        path.write_text(call(sys.executable, ROOT / "tests/system/fuzz.py", "--show", str(first), str(count)))
        sources.append(Source("random", path))
    sources.append(Source("example", ROOT / "examples/cuda/photo.cu"))
    return sources + [Source("bench", path) for path in suite.KERNELS.values()]


def build_example(build: Path, kit: Path, gpu_arch: str, source: Source) -> None:
    """The host of some hand-written kernels, which loads their artifact itself."""
    program = kit / source.name
    program.parent.mkdir()
    shutil.copy(build / "examples/perch-example-cuda", program)
    target = ["--gpu-arch", gpu_arch]
    module = build / f"examples/{source.path.stem}.ll"
    call(build / "bin/perch", "compile", "--emit", "artifact", *target, "-o", f"{program}.artifact", module)


def build_program(build: Path, kit: Path, scratch: Path, gpu_arch: str, source: Source) -> None:
    """Makes NAME.artifact, and NAME, which is the original program with a place to swap the artifact in."""
    if source.group == "example":
        build_example(build, kit, gpu_arch, source)
        return
    clang = "clang++-22" if source.path.suffix == ".cpp" else "clang-22"
    module = scratch / f"{source.group}-{source.path.stem}.bc"
    exposed = module.with_suffix(".exposed.bc")
    program = kit / source.name
    program.parent.mkdir(exist_ok=True)

    front_end = ["-w", "-fno-math-errno", f"-march={CPU_LEVEL}", "-O2", "-Xclang", "-disable-llvm-passes"]
    if source.group == "random":
        front_end.append("-ffp-contract=off")
    elif source.group == "bench":
        front_end += suite.GPU_FLAGS
    target = ["--cpu-level", CPU_LEVEL, "--gpu-arch", gpu_arch]
    # A benchmark has large arrays to fill and check. The rest need a reference that no optimiser has touched.
    level = "-O2" if source.group == "bench" else "-O0"
    link = [
        f"-L{build / 'kit'}",
        "-lperch_kit_loader",
        "-lm",
        "-Wl,--export-dynamic-symbol=perch_kit_table",
        "-s",
    ]
    try:
        call(clang, *front_end, "-c", "-emit-llvm", source.path, "-o", module)
        call(
            build / "bin/perch",
            "compile",
            "--emit",
            "artifact",
            "--force",
            *target,
            "-o",
            f"{program}.artifact",
            module,
        )
        call(build / "kit/perch-kit-expose", module, exposed)
        call(clang, level, exposed, "-o", program, "-Wl,--no-as-needed", *link)
    except BenchError as error:
        raise BenchError(f"{source.name}: {error}") from None


def describe(source: Source, has_libdevice: bool) -> dict[str, object]:
    if source.group == "example":
        return {"name": source.name, "expect": "launches", "functions": []}
    text = source.path.read_text()
    if "// also: needs libdevice" in text and not has_libdevice:
        print(f"There is no libdevice, so {source.name} stays on the CPU, and only its answer is checked.")
        return {"name": source.name, "expect": "right", "functions": ["kernel"]}
    if source.group == "random":
        return {
            "name": source.name,
            "expect": "right",
            "functions": sorted(set(re.findall(r"\bnest_\d+", text))),
        }
    return {
        "name": source.name,
        "expect": text.splitlines()[0].removeprefix("// expect: "),
        "functions": ["kernel"],
    }


def describe_benchmark(source: Source, api: str) -> dict[str, object]:
    rivals = [rival for rival in RIVALS[api] if source.path.stem in suite.rivals_from(rival)]
    return {"name": source.name, "rivals": rivals}


def bundle_libraries(build: Path, kit: Path) -> None:
    """The C++ runtime goes apart, as it needs a newer glibc than the rest; the runner may leave it out."""
    (kit / "lib/cxx").mkdir(parents=True)
    listing = ""
    for library in (build / LOADER, build / THREADS):
        shutil.copy(library, kit / "lib")
        listing += call("ldd", library)
    for name, path in dict(re.findall(r"^\s*(\S+) => (.+) \(0x", listing, re.MULTILINE)).items():
        if not GLIBC.match(name):
            shutil.copy(path, kit / ("lib/cxx" if CXX_RUNTIME.match(name) else "lib") / name)


def make_kit(options: argparse.Namespace, kit: Path, scratch: Path) -> str:
    sources = collect_sources(scratch, options.seed, options.random_nests)
    if options.only:
        sources = [s for s in sources if any(fnmatch.fnmatch(s.name, pattern) for pattern in options.only)]
    api = "opencl" if options.gpu_arch.startswith("opencl") else "cuda"
    if api == "opencl":
        sources = [source for source in sources if source.group != "example"]
    elif not suite.find_libdevice(options.build):
        for source in [s for s in sources if s.group == "bench" and suite.needs_libdevice(s.path.stem)]:
            print(f"There is no libdevice, so {source.name} is left out.")
            sources.remove(source)
    if not sources:
        raise BenchError(f"no program matches {' or '.join(options.only)}")

    kit.mkdir()
    build_one = partial(build_program, options.build, kit, scratch, options.gpu_arch)
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        for count, _ in enumerate(pool.map(build_one, sources), 1):
            print(f"[{count}/{len(sources)}] {sources[count - 1].name}", flush=True)
    bundle_libraries(options.build, kit)
    if api == "opencl":
        suite.build_opencl_rivals(kit / "lib")
        compilers = ["the OpenCL driver"]
    else:
        suite.build_gpu_rivals(kit / "lib")
        compilers = list(suite.build_hand_written(options.build, kit / "lib"))
    for script in [*(ROOT / "kit/runner").glob("*.py"), ROOT / "bench/measure.py"]:
        shutil.copy(script, kit)
    has_libdevice = api == "opencl" or not re.search(
        r"^libdevice +none$", call(options.build / "bin/perch", "status"), re.MULTILINE
    )
    version = call(options.build / "bin/perch", "--version").strip()
    manifest = {
        "perch": version,
        "api": api,
        "cpu_level": CPU_LEVEL,
        "programs": [describe(source, has_libdevice) for source in sources if source.group != "bench"],
        "benchmarks": [describe_benchmark(source, api) for source in sources if source.group == "bench"],
        "compilers": compilers,
    }
    (kit / MANIFEST).write_text(json.dumps(manifest, indent=1) + "\n")

    size = sum(path.stat().st_size for path in kit.rglob("*") if path.is_file())
    if size > SIZE_LIMIT:
        raise BenchError(f"the kit takes {size / 1e6:.1f} MB, over the limit of {SIZE_LIMIT / 1e6:.0f} MB")
    return f"{len(sources)} programs, {size / 1e6:.1f} MB"


def main() -> int:
    parser = argparse.ArgumentParser(prog="gpu-kit", description=__doc__)
    parser.add_argument("--build", type=Path, default=ROOT / "build", help="a finished build of Perch")
    parser.add_argument(
        "-o", "--output", type=Path, help="default: BUILD/gpu-kit; an earlier kit is replaced"
    )
    parser.add_argument(
        "--gpu-arch", default="sm_70", metavar="TARGET", help="sm_NN, or opencl; default: %(default)s"
    )
    parser.add_argument("--seed", type=int, default=1, help="the seed of the first random nest")
    parser.add_argument("--random-nests", type=int, default=96, metavar="COUNT")
    parser.add_argument("--only", action="append", metavar="PATTERN", help="such as 'cases/matrix*'")
    options = parser.parse_args()
    options.build = options.build.resolve()
    output = options.output or options.build / "gpu-kit"
    if not (options.build / LOADER).exists():
        parser.error(f"{options.build} holds no {LOADER}; use scripts/gpu-kit, which builds it")
    if (
        output.exists()
        and not (output / MANIFEST).exists()
        and (not output.is_dir() or any(output.iterdir()))
    ):
        parser.error(f"{output} exists and is not a kit")

    with tempfile.TemporaryDirectory(prefix="perch-kit-") as folder:
        scratch = Path(folder)
        os.environ["PERCH_CACHE_DIR"] = str(scratch / "cache")
        # A program holds several random nests, and one slow compile on a busy machine would lose the kit.
        os.environ.setdefault("PERCH_TIME_LIMIT", "900")
        try:
            summary = make_kit(options, scratch / "kit", scratch)
            shutil.rmtree(output, ignore_errors=True)
            shutil.move(scratch / "kit", output)
        except (BenchError, OSError) as error:
            print(f"gpu-kit: {error}", file=sys.stderr)
            return 1
        finally:
            subprocess.run([options.build / "bin/perch", "stop"], capture_output=True, check=False)
    print(f"{output}: {summary}. Copy it to the GPU machine, and run: python3 {output.name}/check.py")
    return 0


if __name__ == "__main__":
    sys.exit(main())
