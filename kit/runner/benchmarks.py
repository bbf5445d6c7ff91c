"""Times one benchmark kernel by Perch, by hand-written CUDA or OpenCL, and by cuBLAS."""

from __future__ import annotations

import glob
import json
import sys
import tempfile
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from measure import BenchError, Measurement, measure
from program import Setting

CALLS = "4"  # The first starts the driver, so the best of the others counts.
SMALL_SIZE = "40"
HAND_WRITTEN = {"cuda": "by_hand", "opencl": "opencl"}


@dataclass
class Times:
    kernel_seconds: float
    call_seconds: float  # With transfers from and to ordinary memory.


@dataclass
class Rivals:
    """What works on this machine. Each is None if nothing does, and `notes` says why."""

    compiler: str | None = None  # Of the hand-written kernels.
    cublas: str | None = None
    notes: list[str] = field(default_factory=list)


@dataclass
class Timing:
    name: str
    verdict: str = "ok"  # As for the other programs.
    detail: str = ""
    sizes: list[int] = field(default_factory=list)
    least_bytes: int = 0
    is_memory_bound: bool = False
    perch: Times | None = None
    by_hand: Times | None = None
    cublas: Times | None = None


class MissedRouteError(Exception):
    pass


def run(name: str, setting: Setting, arguments: list[str], variables: dict[str, str]) -> Measurement:
    return measure([setting.kit / name, *arguments], {**setting.environment, **variables}, setting.patience())


def run_rival(name: str, setting: Setting, arguments: list[str], rival: str, choice: str) -> Measurement:
    """`choice` is the compiler of the hand-written kernels, or the path of cuBLAS."""
    library = "lib/libopencl_rivals.so" if rival == "opencl" else "lib/libgpu_rivals.so"
    function = ["--rival", str(setting.kit / library), f"{rival}_{Path(name).name}"]
    ptx = setting.kit / f"lib/by_hand.{choice}.ptx"
    variables = {"BENCH_CUBLAS": choice} if rival == "cublas" else {"BENCH_PTX": str(ptx)}
    return run(name, setting, [*arguments, *function], variables)


def cublas_candidates() -> list[str]:
    """Those that the loader finds, then toolkits', then those that pip installs for PyTorch, CuPy or JAX."""
    folders = ["/usr/local/cuda*/lib64", f"{glob.escape(sys.prefix)}/lib"]
    folders += [f"{glob.escape(folder)}/nvidia/*/lib" for folder in sys.path]
    found = [Path(path).resolve() for folder in folders for path in glob.glob(f"{folder}/libcublas.so.??")]
    return [f"libcublas.so.{version}" for version in (13, 12, 11)] + sorted({str(path) for path in found})


def find_rivals(
    benchmarks: list[dict[str, Any]], setting: Setting, compilers: list[str], cublas: list[str]
) -> Rivals:
    """Tries each on a small problem, since a driver may be too old for what is installed beside it."""
    notes = []

    def first_that_works(rival: str, choices: list[str]) -> str | None:
        name = next((each["name"] for each in benchmarks if rival in each["rivals"]), None)
        if name is None:
            return None
        failures = []
        for choice in choices:
            try:
                run_rival(name, setting, [SMALL_SIZE, "simulator"], rival, choice)
                return choice
            except BenchError as error:
                failures.append(f"{rival} from {choice} does not work: {error}")
        notes.extend(failures)
        return None

    return Rivals(
        first_that_works(HAND_WRITTEN[setting.api], compilers), first_that_works("cublas", cublas), notes
    )


def run_perch(
    name: str, setting: Setting, arguments: list[str], variables: dict[str, str]
) -> tuple[Measurement, list[dict[str, Any]]]:
    with tempfile.TemporaryDirectory() as folder:
        result = run(name, setting, arguments, {**setting.offloading(name, Path(folder)), **variables})
        report = Path(folder, "report.json")
        regions = json.loads(report.read_text())["regions"] if report.exists() else []
    if not regions or any(region["runs"][setting.api] != sum(region["runs"].values()) for region in regions):
        reasons = [reason for region in regions for reason in region["fallbacks"]]
        raise MissedRouteError("; ".join(["a call did not run on the GPU", *reasons]))
    return result, regions


def take_times(timing: Timing, its_rivals: list[str], setting: Setting, rivals: Rivals) -> None:
    name = timing.name
    arguments = [SMALL_SIZE, "simulator", "--calls", "2"] if setting.simulated else ["gpu", "--calls", CALLS]
    whole, _ = run_perch(name, setting, arguments, {})
    timing.sizes, timing.least_bytes = whole.sizes, whole.least_bytes
    timing.is_memory_bound = whole.is_memory_bound
    # A run of its own, because timing the kernels keeps the copies from overlapping them.
    alone, regions = run_perch(name, setting, arguments, {"PERCH_TIME_KERNELS": "1"})
    if alone.hash != whole.hash:
        raise BenchError("the results differ from one run to the next")
    if not all(region.get("best_kernel_ms") for region in regions):
        raise MissedRouteError("the report has no kernel time")
    ours = Times(sum(region["best_kernel_ms"] for region in regions) / 1000, min(whole.seconds[1:]))

    def time_rival(rival: str, choice: str) -> Times:
        result = run_rival(name, setting, arguments, rival, choice)
        if result.hash != whole.hash:
            raise BenchError(f"Perch's results differ from those of {rival}")
        return Times(min(result.device_seconds[1:]), min(result.seconds[1:]))

    if rivals.compiler and HAND_WRITTEN[setting.api] in its_rivals:
        timing.by_hand = time_rival(HAND_WRITTEN[setting.api], rivals.compiler)
    timing.perch = ours
    if rivals.cublas and "cublas" in its_rivals:
        timing.cublas = time_rival("cublas", rivals.cublas)


def time_benchmark(benchmark: dict[str, Any], setting: Setting, rivals: Rivals) -> Timing:
    timing = Timing(benchmark["name"])
    try:
        if not setting.is_out_of_time():
            take_times(timing, benchmark["rivals"], setting, rivals)
            return timing
    except BenchError as error:
        timing.verdict, timing.detail = "WRONG", str(error)
    except MissedRouteError as error:
        timing.verdict, timing.detail = "missed", str(error)
    if setting.is_out_of_time():
        timing.verdict, timing.detail = "skipped", "out of time"
    return timing
