#!/usr/bin/env python3
"""Times the benchmark kernels on the CPU, side by side: Perch, clang, clang with Polly, and OpenBLAS."""

import argparse
import ctypes.util
import hashlib
import json
import os
import random
import re
import sys
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from dataclasses import asdict, dataclass, field
from functools import partial
from pathlib import Path
from statistics import geometric_mean, median

import chart
import suite
from measure import BenchError, call, measure, print_table
from suite import Perch

NATIVE = ["-O3", "-march=native"]
POLLY = [*NATIVE, "-mllvm", "-polly"]
PARALLEL = [*POLLY, "-mllvm", "-polly-parallel", "-mllvm", "-polly-vectorizer=stripmine", "-l:libgomp.so.1"]
PLAIN = "-O3"
CLANG_BUILDS = {PLAIN: NATIVE, "Polly": POLLY, "Polly parallel": PARALLEL}
LARGE_PRODUCT = ("matmul_double", "2048")  # Against OpenBLAS alone: plain clang would take minutes.
TIMEOUT = 120

Command = list[str | Path]


@dataclass
class Row:
    kernel: str
    sizes: list[int] = field(default_factory=list)
    samples: dict[str, list[float]] = field(default_factory=dict)  # By build: seconds, one for each round.
    hashes: dict[str, str] = field(default_factory=dict)
    failures: dict[str, str] = field(default_factory=dict)
    routes: dict[str, int] = field(default_factory=dict)  # Of Perch's calls in the last round.

    def seconds(self, *builds: str) -> float | None:
        """The least of the builds' medians."""
        return min((median(self.samples[name]) for name in builds if name in self.samples), default=None)

    def speed_up(self, *builds: str) -> float | None:
        ours, theirs = self.seconds("Perch"), self.seconds(*builds)
        return theirs / ours if ours and theirs else None

    def fail(self, build: str, reason: str) -> None:
        self.failures[build] = reason
        self.samples.pop(build, None)


def build_with_clang(folder: Path, name: str, flags: list[str]) -> Path:
    """Polly is slow to compile a matrix product, so a program is kept under a hash of all that made it."""
    recipe: Command = [suite.SOURCES[name], *flags]
    inputs = call(*suite.CLANG, "-E", "-dD", *recipe) + call(*suite.CLANG, "--version") + " ".join(flags)
    program = folder / f"{name}-{hashlib.sha256(inputs.encode()).hexdigest()[:16]}"
    if not program.exists():
        folder.mkdir(exist_ok=True)
        suite.build_native(name, program.with_suffix(f".{os.getpid()}"), flags).rename(program)
    return program


def prepare(perch: Perch, openblas: Path | None, name: str) -> dict[str, Command]:
    module = suite.build_module(name, perch.folder / f"{name}.bc", ["-march=native"])
    commands: dict[str, Command] = {
        "Perch": [perch.program, "run", "--wait", "--report", perch.folder / "report.json", module]
    }
    for build, flags in CLANG_BUILDS.items():
        commands[build] = [build_with_clang(perch.build / "clang-builds", name, flags)]
    if openblas and name in suite.rivals_from("openblas"):
        commands["OpenBLAS"] = [*commands[PLAIN], "--rival", openblas, f"openblas_{name}"]
    return commands


def take_sample(perch: Perch, row: Row, build: str, command: Command) -> None:
    try:
        result = measure(command, perch.environment, TIMEOUT)
    except BenchError as error:
        row.fail(build, str(error))
        return
    finally:
        if build == "Perch":
            perch.command("stop")  # So that no compile in the background slows a rival.
    # The first call starts threads and touches pages.
    row.samples.setdefault(build, []).append(median(result.seconds[1:]))
    row.sizes = result.sizes
    if row.hashes.setdefault(build, result.hash) != result.hash:
        row.fail(build, "the results differ from one run to the next")
    if build == "Perch":
        regions = json.loads((perch.folder / "report.json").read_text())["regions"]
        row.routes = dict(sum((Counter(region["runs"]) for region in regions), Counter()))


def run_rounds(perch: Perch, contests: list[tuple[Row, dict[str, Command]]], rounds: int) -> None:
    for number in range(1, rounds + 1):
        print(f"Round {number} of {rounds}", file=sys.stderr, flush=True)
        for row, commands in contests:
            for build in random.sample(list(commands), len(commands)):
                if build not in row.failures:
                    take_sample(perch, row, build, commands[build])
    for row, _ in contests:
        reference = next((build for build in (PLAIN, "OpenBLAS") if build in row.hashes), None)
        for build, found in row.hashes.items():
            if reference and found != row.hashes[reference]:
                row.fail(build, f"the results differ from those of {reference}")


def time_all(options: argparse.Namespace, threads: int) -> list[Row]:
    with suite.private_perch(options.build) as perch:
        del perch.environment["PERCH_CUDA_LIBRARY"]
        perch.environment["CUDA_VISIBLE_DEVICES"] = ""
        perch.environment["OPENBLAS_NUM_THREADS"] = perch.environment["OMP_NUM_THREADS"] = str(threads)
        openblas = None
        if ctypes.util.find_library("openblas") or "BENCH_OPENBLAS" in os.environ:
            openblas = suite.build_library(perch.folder / "libopenblas_rival.so", "openblas.c")
        else:
            print("OpenBLAS is left out: install libopenblas0, or set BENCH_OPENBLAS", file=sys.stderr)
        size = "simulator" if options.small else "cpu"
        repeat = ["--calls", "2", "--milliseconds", "1" if options.small else "200"]
        contests = []
        print("Building", file=sys.stderr, flush=True)
        with ThreadPoolExecutor(threads) as pool:
            prepared = list(pool.map(partial(prepare, perch, openblas), options.kernels))
        for name, commands in zip(options.kernels, prepared, strict=True):
            contests.append(
                (Row(name), {build: [*words, size, *repeat] for build, words in commands.items()})
            )
            if name == LARGE_PRODUCT[0] and openblas:
                large = ["300" if options.small else LARGE_PRODUCT[1], "--calls", "4"]
                contests.append(
                    (Row(name), {build: commands[build] + list(large) for build in ("Perch", "OpenBLAS")})
                )
        run_rounds(perch, contests, options.rounds)
    return [row for row, _ in contests]


def summarise(rows: list[Row]) -> dict[str, float | None]:
    over_best = [ratio for row in rows if (ratio := row.speed_up(*CLANG_BUILDS))]
    over_plain = [ratio for row in rows if (ratio := row.speed_up(PLAIN))]
    large = [row for row in rows if PLAIN not in row.samples and PLAIN not in row.failures]
    return {
        "geometric mean over the best clang build (target 1.5)": geometric_mean(over_best)
        if over_best
        else None,
        "geometric mean over -O3": geometric_mean(over_plain) if over_plain else None,
        "least over -O3 (target 0.95)": min(over_plain, default=None),
        "large double product over OpenBLAS (target 0.8)": large[0].speed_up("OpenBLAS") if large else None,
    }


def figure(value: float | None, scale: float = 1) -> str:
    return "-" if value is None else f"{value * scale:.2f}"


def print_rows(rows: list[Row]) -> None:
    builds = ["Perch", *CLANG_BUILDS, "OpenBLAS"]
    table = [["Kernel", "Sizes", *builds, "Over -O3", "Over best clang", "Over OpenBLAS", "Perch's calls"]]
    for row in rows:
        times = ["FAILED" if build in row.failures else figure(row.seconds(build), 1000) for build in builds]
        ratios = [row.speed_up(PLAIN), row.speed_up(*CLANG_BUILDS), row.speed_up("OpenBLAS")]
        routes = ", ".join(f"{route} {count}" for route, count in row.routes.items()) or "no region"
        table.append([row.kernel, " by ".join(map(str, row.sizes)), *times, *map(figure, ratios), routes])
    print_table(table)


def draw_chart(rows: list[Row], title: str) -> str:
    bars = {}
    for row in rows:
        if (over_plain := row.speed_up(PLAIN)) and (over_best := row.speed_up(*CLANG_BUILDS)):
            bars[row.kernel] = [over_plain, over_plain / over_best]
    if not bars:
        raise BenchError("there is nothing to draw")
    bars = dict(sorted(bars.items(), key=lambda entry: -entry[1][0]))
    bars["geometric mean"] = [geometric_mean(column) for column in zip(*bars.values(), strict=True)]
    return chart.draw(title, ["Perch", "The best of clang and its two Polly builds"], bars)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--small", action="store_true", help="tiny sizes, only to try the script")
    parser.add_argument("--chart", type=Path, metavar="FILE", help="draw the speed-ups as SVG")
    options = suite.parse_options(parser, suite.SOURCES)
    if options.rounds < 1:
        parser.error("--rounds must be at least 1")
    threads = len(os.sched_getaffinity(0))
    model = re.search(r"^model name\s*: (.*)", Path("/proc/cpuinfo").read_text(), re.MULTILINE)
    machine = f"{model.group(1) if model else 'an unknown CPU'}, {threads} threads"

    rows = time_all(options, threads)
    print(f"Milliseconds for one call on {machine}: medians of {options.rounds} interleaved rounds.\n")
    print_rows(rows)
    summary = summarise(rows)
    print(*(f"\nPerch's speed, {name}: {figure(ratio)}" for name, ratio in summary.items()), sep="")
    failures = [f"{row.kernel}, {build}: {why}" for row in rows for build, why in row.failures.items()]
    for failure in failures:
        print(failure, file=sys.stderr)
    if options.json:
        document = {"machine": machine, "summary": summary, "kernels": [asdict(row) for row in rows]}
        options.json.write_text(json.dumps(document, indent=1) + "\n")
    if options.chart:
        options.chart.write_text(draw_chart(rows, f"Speed-up over clang-22 -O3 -march=native on {machine}"))
    return 1 if failures else 0


if __name__ == "__main__":
    try:
        sys.exit(main())
    except BenchError as fault:
        sys.exit(str(fault))
