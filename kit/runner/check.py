#!/usr/bin/env python3
"""Checks this kit's programs on the GPU, and times its benchmarks beside hand-written kernels and cuBLAS."""

from __future__ import annotations

import argparse
import fnmatch
import json
import os
import subprocess
import sys
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from dataclasses import asdict
from functools import partial
from pathlib import Path
from typing import Any

from benchmarks import Rivals, Timing, cublas_candidates, find_rivals, time_benchmark
from device import Device, Driver, NoDeviceError, copy_bandwidth, find_device
from opencl import OpenclDevice, find_opencl_device
from program import Result, Setting, check_program
from targets import find_targets, print_targets, print_times

KIT = Path(__file__).resolve().parent
ROW = "{:38}{:8}{:>9}{:>9}  {}"


def working_environment(variables: dict[str, str]) -> dict[str, str]:
    """The bundled C++ runtime needs a recent glibc. On an older one, the machine's own runtime may do."""
    environment = {name: value for name, value in os.environ.items() if not name.startswith("PERCH_")}
    environment.update(variables)
    inherited = [os.environ["LD_LIBRARY_PATH"]] if os.environ.get("LD_LIBRARY_PATH") else []
    probe = [sys.executable, "-c", "import ctypes; ctypes.CDLL('libperch_kit_loader.so')"]
    for folders in (["lib", "lib/cxx"], ["lib"]):
        environment["LD_LIBRARY_PATH"] = ":".join([str(KIT / folder) for folder in folders] + inherited)
        done = subprocess.run(probe, env=environment, capture_output=True, text=True, check=False)
        if done.returncode == 0:
            return environment
    sys.exit(f"libperch does not load here: {done.stderr.strip().splitlines()[-1]}")


def check_programs(programs: list[dict[str, Any]], setting: Setting, one_at_a_time: bool) -> list[Result]:
    print(ROW.format("program", "verdict", "GPU runs", "launches", "").rstrip())
    results = []
    # Nearly all of a program's time is the driver's start.
    with ThreadPoolExecutor(1 if one_at_a_time else min(4, os.cpu_count() or 1)) as pool:
        for result in pool.map(partial(check_program, setting=setting), programs):
            note = result.detail or ", ".join(f"{why}: {count}" for why, count in result.fallbacks.items())
            print(
                ROW.format(result.name, result.verdict, result.gpu_runs, result.launches, note).rstrip(),
                flush=True,
            )
            results.append(result)
    return results


def time_benchmarks(
    benchmarks: list[dict[str, Any]], setting: Setting, driver: Driver | None, rivals: Rivals
) -> tuple[list[Timing], dict[str, object]]:
    """Returns the times, and the rest of what the JSON file says about them."""
    bandwidth = None
    try:
        bandwidth = copy_bandwidth(driver, 1 << (16 if setting.simulated else 29)) if driver else None
    except NoDeviceError as error:
        rivals.notes.append(f"the copy bandwidth was not measured: {error}")
    timings = []
    for benchmark in benchmarks:
        timings.append(time_benchmark(benchmark, setting, rivals))
        print(
            ROW.format(timings[-1].name, timings[-1].verdict, "", "", timings[-1].detail).rstrip(), flush=True
        )

    stand_in = "the simulator's interpreter" if driver else "a CPU"
    subject = f"{stand_in} at tiny sizes, NOT GPU TIMES" if setting.simulated else "the GPU"
    print(f"\nMilliseconds of {subject}: kernels alone (and with transfers).")
    print(f"Hand-written kernels: {rivals.compiler or 'none'}. cuBLAS: {rivals.cublas or 'none'}.", end=" ")
    print(
        f"Copy bandwidth: {f'{bandwidth / 1e9:.0f} GB/s' if bandwidth else 'unknown'}.",
        *rivals.notes,
        "",
        sep="\n",
    )
    print_times(timings, bandwidth)
    print()
    targets = find_targets(timings, bandwidth, setting.simulated)
    print_targets(targets)
    return timings, {
        "times_are_of": subject,
        "copy_bytes_per_second": bandwidth,
        "rivals": asdict(rivals),
        "targets": [asdict(target) for target in targets],
    }


def summarise(results: list[Result], timings: list[Timing]) -> tuple[bool, str]:
    verdicts = Counter([result.verdict for result in results] + [timing.verdict for timing in timings])
    count = len(results) + len(timings)
    passed = verdicts["ok"] == count
    text = f"{verdicts['ok']} of {count} hold; "
    text += (
        f"{verdicts['WRONG']} wrong, {verdicts['missed']} missed their route, {verdicts['skipped']} skipped"
    )
    random = [result for result in results if result.name.startswith("random/")]
    if random:
        # No one random nest must be offloaded, but a batch that mostly is not proves little.
        nests = sum(result.functions for result in random)
        parallel = sum(result.functions_in_parallel for result in random)
        passed = passed and 2 * parallel > nests
        text += f"; {parallel} of {nests} random nests ran in parallel, and most must"
    return passed, text


def make_parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("patterns", nargs="*", metavar="PATTERN", help="such as 'bench/*'; default: all")
    parser.add_argument(
        "--json", type=Path, default=Path("gpu-kit.json"), metavar="FILE", help="default: %(default)s"
    )
    parser.add_argument(
        "--driver",
        type=Path,
        metavar="PATH",
        help="a library to use in place of libcuda.so.1 or libOpenCL.so.1",
    )
    parser.add_argument("--opencl-device", metavar="P:D", help="default: the first that is not a CPU")
    parser.add_argument(
        "--cublas", type=Path, metavar="PATH", help="default: the first that is found and works"
    )
    parser.add_argument("--timeout", type=float, default=60, help="seconds for one run")
    parser.add_argument("--budget", type=float, default=570, help="seconds in all; what is left is skipped")
    return parser


def open_cuda(options: argparse.Namespace) -> tuple[Driver, Device]:
    driver = Driver(str(options.driver.resolve()) if options.driver else "libcuda.so.1")
    device = find_device(driver)
    print(
        f"{device.name}: compute capability {device.compute_capability},"
        f" CUDA {device.cuda_version}, driver {device.driver_version}"
    )
    if device.simulated:
        print("This is the simulator, not a GPU: answers and routes are checked, and its times mean nothing.")
    return driver, device


def open_opencl(options: argparse.Namespace) -> tuple[dict[str, str], OpenclDevice]:
    """Returns the variables that choose the device, too."""
    library = str(options.driver.resolve()) if options.driver else "libOpenCL.so.1"
    device = find_opencl_device(library, options.opencl_device)
    print(f"{device.name}: {device.version}, driver {device.driver_version}")
    if device.is_cpu:
        print("This is a CPU, not a GPU: answers and routes are checked, at tiny sizes.")
    return {"PERCH_OPENCL_LIBRARY": library, "PERCH_OPENCL_DEVICE": device.place}, device


def main() -> int:
    parser = make_parser()
    options = parser.parse_args()
    deadline = time.monotonic() + options.budget
    manifest = json.loads((KIT / "kit.json").read_text())
    patterns = options.patterns or ["*"]
    programs, benchmarks = (
        [entry for entry in manifest[kind] if any(fnmatch.fnmatch(entry["name"], each) for each in patterns)]
        for kind in ("programs", "benchmarks")
    )
    if not programs and not benchmarks:
        parser.error(f"no program matches {' or '.join(patterns)}")
    if not os.access(options.json.parent, os.W_OK):
        parser.error(f"cannot write {options.json}; choose a file with --json")

    driver = None
    device: Device | OpenclDevice
    try:
        if manifest["api"] == "opencl":
            variables, device = open_opencl(options)
            simulated, one_at_a_time = device.is_cpu, False
        else:
            driver, device = open_cuda(options)
            variables = {"PERCH_CUDA_LIBRARY": driver.path}
            simulated, one_at_a_time = device.simulated, device.is_exclusive
    except NoDeviceError as error:
        sys.exit(str(error))
    setting = Setting(
        KIT, working_environment(variables), manifest["api"], simulated, options.timeout, deadline
    )

    results = check_programs(programs, setting, one_at_a_time)
    timings: list[Timing] = []
    figures: dict[str, object] = {}
    if benchmarks:
        usual = [] if simulated or not driver else cublas_candidates()
        cublas = [str(options.cublas.resolve())] if options.cublas else usual
        rivals = find_rivals(benchmarks, setting, manifest["compilers"], cublas)
        timings, figures = time_benchmarks(benchmarks, setting, driver, rivals)
    passed, summary = summarise(results, timings)
    document = {
        "perch": manifest["perch"],
        "cpu_level": manifest["cpu_level"],
        "device": asdict(device),
        "passed": passed,
        "programs": [asdict(result) for result in results],
        "benchmarks": [asdict(timing) for timing in timings],
        **figures,
    }
    options.json.write_text(json.dumps(document, indent=1) + "\n")
    print(f"{'PASSED' if passed else 'FAILED'} on {device.name}: {summary}. Wrote {options.json}.")
    return 0 if passed else 1


if __name__ == "__main__":
    sys.exit(main())
