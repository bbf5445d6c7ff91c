#!/usr/bin/env python3
"""Runs each program of this kit as it was written and on the GPU, and compares and times the two."""

from __future__ import annotations

import argparse
import fnmatch
import json
import os
import subprocess
import sys
from collections import Counter
from dataclasses import asdict
from pathlib import Path

from device import Device, NoDeviceError, find_device
from program import Result, Setting, check_program

KIT = Path(__file__).resolve().parent
ROW = "{:38}{:8}{:>9}{:>9}{:>13}{:>10}{:>10}  {}"


def working_environment(driver: str) -> dict[str, str]:
    """The bundled C++ runtime needs a recent glibc. On an older one, the machine's own runtime may do."""
    environment = {name: value for name, value in os.environ.items() if not name.startswith("PERCH_")}
    environment["PERCH_CUDA_LIBRARY"] = driver
    inherited = [os.environ["LD_LIBRARY_PATH"]] if os.environ.get("LD_LIBRARY_PATH") else []
    probe = [sys.executable, "-c", "import ctypes; ctypes.CDLL('libperch_kit_loader.so')"]
    for folders in (["lib", "lib/cxx"], ["lib"]):
        environment["LD_LIBRARY_PATH"] = ":".join([str(KIT / folder) for folder in folders] + inherited)
        done = subprocess.run(probe, env=environment, capture_output=True, text=True, check=False)
        if done.returncode == 0:
            return environment
    sys.exit(f"libperch does not load here: {done.stderr.strip().splitlines()[-1]}")


def print_heading(device: Device) -> None:
    print(
        f"{device.name}: compute capability {device.compute_capability},"
        f" CUDA {device.cuda_version}, driver {device.driver_version}"
    )
    if device.simulated:
        print("This is the simulator, not a GPU: answers and routes are checked, and nothing is timed.")
    else:
        print("GPU times include transfers. Those marked * are of a whole process, with the driver's start.")
    print(
        ROW.format(
            "program", "verdict", "GPU runs", "launches", "original ms", "GPU ms", "speed-up", ""
        ).rstrip()
    )


def print_row(result: Result) -> None:
    times = ["-", "-", "-"]
    if result.original_seconds and result.gpu_seconds:
        mark = "*" if result.timed == "process" else ""
        times[:2] = [
            f"{seconds * 1000:.2f}{mark}" for seconds in (result.original_seconds, result.gpu_seconds)
        ]
        if result.timed == "call":
            times[2] = f"{result.original_seconds / result.gpu_seconds:.2f}"
    note = result.detail or ", ".join(f"{reason}: {count}" for reason, count in result.fallbacks.items())
    print(
        ROW.format(result.name, result.verdict, result.gpu_runs, result.launches, *times, note).rstrip(),
        flush=True,
    )


def summarise(results: list[Result]) -> tuple[bool, str]:
    verdicts = Counter(result.verdict for result in results)
    passed = verdicts["ok"] == len(results)
    text = f"{verdicts['ok']} of {len(results)} hold; "
    text += f"{verdicts['WRONG']} wrong, {verdicts['missed']} missed their route"
    random = [result for result in results if result.name.startswith("random/")]
    if random:
        # No one random nest must be offloaded, but a batch that mostly is not proves little.
        nests = sum(result.functions for result in random)
        parallel = sum(result.functions_in_parallel for result in random)
        passed = passed and 2 * parallel > nests
        text += f"; {parallel} of {nests} random nests ran in parallel, and most must"
    return passed, text


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("patterns", nargs="*", metavar="PATTERN", help="such as 'timing/*'; default: all")
    parser.add_argument(
        "--json", type=Path, default=Path("gpu-kit.json"), metavar="FILE", help="default: %(default)s"
    )
    parser.add_argument(
        "--driver", type=Path, metavar="PATH", help="a library to use in place of libcuda.so.1"
    )
    parser.add_argument("--timeout", type=float, default=300, help="seconds for one run")
    options = parser.parse_args()
    manifest = json.loads((KIT / "kit.json").read_text())
    patterns = options.patterns or ["*"]
    programs = [p for p in manifest["programs"] if any(fnmatch.fnmatch(p["name"], each) for each in patterns)]
    if not programs:
        parser.error(f"no program matches {' or '.join(patterns)}")
    if not os.access(options.json.parent, os.W_OK):
        parser.error(f"cannot write {options.json}; choose a file with --json")

    driver = str(options.driver.resolve()) if options.driver else "libcuda.so.1"
    try:
        device = find_device(driver)
    except NoDeviceError as error:
        sys.exit(str(error))
    setting = Setting(KIT, working_environment(driver), device.simulated, options.timeout)

    print_heading(device)
    results = []
    for program in programs:
        results.append(check_program(program, setting))
        print_row(results[-1])
    passed, summary = summarise(results)
    document = {
        "perch": manifest["perch"],
        "cpu_level": manifest["cpu_level"],
        "device": asdict(device),
        "passed": passed,
        "programs": [asdict(result) for result in results],
    }
    options.json.write_text(json.dumps(document, indent=1) + "\n")
    print(f"{'PASSED' if passed else 'FAILED'} on {device.name}: {summary}. Wrote {options.json}.")
    return 0 if passed else 1


if __name__ == "__main__":
    sys.exit(main())
