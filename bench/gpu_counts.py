#!/usr/bin/env python3
"""Prints the simulator's counts for each benchmark kernel beside those of its hand-written CUDA, and the
registers and spills that ptxas reports. None of these is a GPU time."""

import argparse
import json
import re
import subprocess
import sys
from dataclasses import asdict, dataclass
from pathlib import Path

import suite
from measure import BenchError, Measurement, call, measure, print_table
from suite import Perch

ARCHITECTURES = ["sm_80", "sm_90"]
SECTOR_BYTES = 32
TIMEOUT = 180


@dataclass(frozen=True)
class Counts:
    result: Measurement
    totals: dict[str, int]  # The simulator's.

    @property
    def sectors(self) -> int:
        return self.totals["global_load_sectors"] + self.totals["global_store_sectors"]

    @property
    def traffic(self) -> float:
        """Sectors moved, over those of the arrays that the kernel must read and write."""
        return self.sectors * SECTOR_BYTES / self.result.least_bytes


@dataclass(frozen=True)
class Resources:
    """The most that any one kernel of a module needs."""

    registers: int
    spilled_bytes: int


def count(perch: Perch, command: list[str | Path], variables: dict[str, str]) -> Counts:
    path = perch.folder / "totals.json"
    path.unlink(missing_ok=True)
    result = measure(command, {**perch.environment, "PERCH_SIM_STATS": str(path), **variables}, TIMEOUT)
    if not path.exists():
        raise BenchError("it did not use the GPU")
    totals = json.loads(path.read_text())
    if totals["violations"]:
        raise BenchError("the simulator reported a violation")
    return Counts(result, totals)


def count_perch(perch: Perch, module: Path, sizes: list[str]) -> Counts:
    report = perch.folder / "report.json"
    options = ["--wait", "--force", "--device", "cuda", "--report", str(report)]
    counts = count(perch, [perch.program, "run", *options, module, *sizes], {})
    regions = json.loads(report.read_text())["regions"]
    if not regions or any(region["runs"]["cuda"] != sum(region["runs"].values()) for region in regions):
        raise BenchError(f"it did not run on the GPU alone: {[each['fallbacks'] for each in regions]}")
    return counts


def count_by_hand(perch: Perch, name: str, rivals: Path, ptx: Path, sizes: list[str]) -> Counts:
    program = suite.build_native(name, perch.folder / name, ["-O0"])
    return count(perch, [program, *sizes, "--rival", rivals, f"by_hand_{name}"], {"BENCH_PTX": str(ptx)})


def find_resources(perch: Perch, module: Path, ptxas: Path) -> dict[str, Resources]:
    """Of the default PTX, which a driver would assemble for its card in the same way."""
    text = call(perch.program, "compile", "--force", "--emit", "ptx", module, environment=perch.environment)
    logs = dict.fromkeys(ARCHITECTURES, "")
    path = perch.folder / "kernels.ptx"
    for unit in re.split(r"^(?=\.version )", text, flags=re.MULTILINE)[1:]:
        path.write_text(unit)
        for architecture in ARCHITECTURES:
            words: list[str | Path] = [ptxas, "-v", f"-arch={architecture}", path, "-o", f"{path}.cubin"]
            done = subprocess.run(words, capture_output=True, text=True, check=False)
            if done.returncode != 0:
                raise BenchError(f"ptxas failed: {' '.join(done.stderr.split())}")
            logs[architecture] += done.stderr

    def most(pattern: str, log: str) -> int:
        if not (found := re.findall(pattern, log)):
            raise BenchError("ptxas reported no kernel")
        return max(map(int, found))

    return {
        architecture: Resources(most(r"Used (\d+) registers", log), most(r"(\d+) bytes spill", log))
        for architecture, log in logs.items()
    }


def cells_of(ours: Counts, by_hand: Counts, resources: dict[str, Resources]) -> list[str]:
    totals = ours.totals
    return [
        " by ".join(map(str, ours.result.sizes)),
        f"{totals['launches']:,}",
        f"{ours.sectors:,}",
        f"{ours.traffic:.2f}",
        f"{ours.sectors / by_hand.sectors:.2f}",
        f"{totals['shared_accesses']:,}",
        f"{totals['shared_bank_conflicts']:,}, {totals['shared_phase_conflicts']:,}",
        f"{totals['thread_instructions'] / by_hand.totals['thread_instructions']:.2f}",
        ", ".join(str(each.registers) for each in resources.values()) or "-",
        ", ".join(str(each.spilled_bytes) for each in resources.values()) or "-",
    ]


def main() -> int:
    options = suite.parse_options(argparse.ArgumentParser(description=__doc__))
    ptxas = suite.find_cuda_file(options.build, "bin/ptxas")
    heading = "Kernel|Sizes|Launches|Sectors|/ arrays|/ by hand|Shared|Conflicts|Instructions / by hand"
    rows = [[*heading.split("|"), "Registers", "Spills"]]
    results: dict[str, object] = {}
    failures = []
    with suite.private_perch(options.build) as perch:
        rivals = suite.build_gpu_rivals(perch.folder)
        compiler, ptx = next(iter(suite.build_hand_written(options.build, perch.folder).items()))
        for name in options.kernels:
            try:
                module = suite.build_module(name, perch.folder / f"{name}.bc", suite.GPU_FLAGS)
                ours = count_perch(perch, module, ["simulator"])
                by_hand = count_by_hand(perch, name, rivals, ptx, ["simulator"])
                if ours.result.hash != by_hand.result.hash:
                    raise BenchError("the results differ from the hand-written kernel's")
                resources = find_resources(perch, module, ptxas) if ptxas else {}
            except BenchError as error:
                failures.append(f"{name}: {error}")
                continue
            rows.append([name, *cells_of(ours, by_hand, resources)])
            results[name] = {
                "sizes": ours.result.sizes,
                "least_bytes": ours.result.least_bytes,
                "perch": ours.totals,
                "by_hand": by_hand.totals,
                "ptxas": {architecture: asdict(each) for architecture, each in resources.items()},
            }
    print(f"Counts on the simulator, not GPU times. The hand-written kernels were built by {compiler}.")
    print("Conflicts are by warp, then by phase. Registers and spilled bytes are for sm_80, then sm_90.\n")
    print_table(rows)
    if options.json:
        options.json.write_text(json.dumps({"kernels": results, "failures": failures}, indent=1) + "\n")
    for failure in failures:
        print(failure, file=sys.stderr)
    return 1 if failures else 0


if __name__ == "__main__":
    try:
        sys.exit(main())
    except BenchError as fault:
        sys.exit(str(fault))
