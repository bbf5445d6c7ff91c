#!/usr/bin/env python3
"""Times Perch's OpenCL kernels beside straightforward hand-written ones, on the device that `--device opencl`
uses. On PoCL these are times of a CPU, and say nothing about a GPU."""

import argparse
import json
import os
import re
import sys
from dataclasses import asdict, dataclass
from pathlib import Path
from statistics import geometric_mean

import suite
from measure import BenchError, call, measure, print_table
from suite import Perch

TIMEOUT = 300
CALLS = ["--calls", "5"]  # The first builds the kernels, so the best of the others counts.


@dataclass(frozen=True)
class Times:
    sizes: list[int]
    perch_kernels: float  # Each is in seconds.
    by_hand_kernels: float
    perch_call: float
    by_hand_call: float


def choose_device(perch: Perch) -> str:
    """Makes both sides use the same one, and returns its name."""
    perch.environment["PERCH_DEVICE"] = "opencl"
    for name in ("PERCH_OPENCL_DEVICE", "PERCH_OPENCL_LIBRARY"):
        if os.environ.get(name):
            perch.environment[name] = os.environ[name]
    listing = call(perch.program, "doctor", environment=perch.environment)
    found = re.search(r"use device (\d+:\d+), (.*)", listing)
    if not found:
        raise BenchError("there is no OpenCL device to use; see PERCH_DEVICE=opencl perch doctor")
    perch.environment["PERCH_OPENCL_DEVICE"] = found[1]
    return found[2]


def compare(perch: Perch, name: str, rivals: Path, size: str) -> Times:
    module = suite.build_module(name, perch.folder / f"{name}.bc", suite.GPU_FLAGS)
    report = perch.folder / "report.json"
    ours = measure(
        [perch.program, "run", "--wait", "--force", "--report", report, module, size, *CALLS],
        {**perch.environment, "PERCH_TIME_KERNELS": "1"},
        TIMEOUT,
    )
    regions = [each for each in json.loads(report.read_text())["regions"] if any(each["runs"].values())]
    if not regions or any(each["runs"]["opencl"] != sum(each["runs"].values()) for each in regions):
        raise BenchError(f"it did not run on OpenCL alone: {[each['fallbacks'] for each in regions]}")
    program = suite.build_native(name, perch.folder / name, ["-O2"])
    theirs = measure([program, size, *CALLS, "--rival", rivals, f"opencl_{name}"], perch.environment, TIMEOUT)
    if ours.hash != theirs.hash:
        raise BenchError("the results differ from the hand-written kernel's")
    return Times(
        ours.sizes,
        sum(each["best_kernel_ms"] for each in regions) / 1000,
        min(theirs.device_seconds[1:]),
        min(ours.seconds[1:]),
        min(theirs.seconds[1:]),
    )


def cells_of(times: Times) -> list[str]:
    return [
        " by ".join(map(str, times.sizes)),
        f"{times.perch_kernels * 1000:.2f}",
        f"{times.by_hand_kernels * 1000:.2f}",
        f"{times.by_hand_kernels / times.perch_kernels:.2f}",
        f"{times.by_hand_call / times.perch_call:.2f}",
    ]


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--size", choices=["simulator", "cpu", "gpu"], default="cpu", help="default: cpu")
    options = suite.parse_options(parser, suite.rivals_from("opencl"))
    results = {}
    failures = []
    with suite.private_perch(options.build) as perch:
        device = choose_device(perch)
        rivals = suite.build_opencl_rivals(perch.folder)
        for name in options.kernels:
            try:
                results[name] = compare(perch, name, rivals, options.size)
            except BenchError as error:
                failures.append(f"{name}: {error}")
    print(f"OpenCL on {device}. A ratio is the hand-written time over Perch's.\n")
    heading = ["Kernel", "Sizes", "Perch, ms", "By hand, ms", "Kernels alone", "With transfers"]
    print_table([heading, *([name, *cells_of(times)] for name, times in results.items())])
    if results:
        mean = geometric_mean(each.by_hand_kernels / each.perch_kernels for each in results.values())
        print(f"\nGeometric mean, kernels alone: {mean:.2f}")
    if options.json:
        kernels = {name: asdict(times) for name, times in results.items()}
        document = {"device": device, "kernels": kernels, "failures": failures}
        options.json.write_text(json.dumps(document, indent=1) + "\n")
    for failure in failures:
        print(failure, file=sys.stderr)
    return 1 if failures else 0


if __name__ == "__main__":
    try:
        sys.exit(main())
    except BenchError as fault:
        sys.exit(str(fault))
