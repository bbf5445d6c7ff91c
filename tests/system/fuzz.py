#!/usr/bin/env python3
"""Runs random affine nests through Perch on the simulator, and compares every byte with a native build."""

import argparse
import os
import signal
import subprocess
import sys
import tempfile
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

from harness import DEFAULT_BUILD, FORMS, Perch, Run, emit_ir, native_output, private_perch
from nest_program import Program, function_name, make_program

FLAGS = ["-ffp-contract=off"]
NESTS_PER_MODULE = 8
# A hung compile is a failure, and should not hold up the later seeds for long.
LIMITS = {"PERCH_TIME_LIMIT": os.environ.get("PERCH_TIME_LIMIT", "60")}


@dataclass(frozen=True)
class Verdict:
    seed: int
    kind: str  # "parallel", "one thread", "fell back", "declined" or "FAILED".
    detail: str = ""


def find_fault(program: Program, expected: bytes, run: Run) -> str | None:
    if run.status != 0:
        return f"exit status {run.status}: {run.stderr.strip()[-300:]}"
    if run.report.get("artifact") not in ("compiled", "cached"):
        return f"no artifact: {run.report.get('error')}"
    if run.violations():
        return f"the simulator objects: {run.stderr.strip()[-300:]}"
    start = 0
    for dump in program.dumps:
        ours, theirs = (output[start : start + dump.size] for output in (run.stdout, expected))
        if ours != theirs:
            byte = next(k for k in range(dump.size) if ours[k : k + 1] != theirs[k : k + 1])
            return f"{dump.what} differs at byte {byte}"
        start += dump.size
    return None if run.stdout == expected else "there is extra output"


def route_taken(seed: int, run: Run) -> Verdict:
    function = function_name(seed)
    if run.runs("cuda", function):
        return Verdict(seed, "parallel" if run.max_threads(function) > 1 else "one thread")
    if run.regions(function):
        return Verdict(seed, "fell back", ", ".join(run.fallbacks(function)))
    return Verdict(seed, "declined")


def check(perch: Perch, seeds: list[int], form: str) -> list[Verdict]:
    """Checks the nests in one module, and each alone if that fails."""
    program = make_program(seeds)
    with tempfile.TemporaryDirectory() as folder:
        source = Path(folder, "nests.c")
        source.write_text(program.source)
        expected = native_output(source, FLAGS)
        try:
            module = emit_ir(source, source.with_suffix(".bc"), form, FLAGS)
            run = perch.offload(module, env=LIMITS)
            fault = find_fault(program, expected, run)
        except subprocess.TimeoutExpired as timeout:
            fault = f"no answer in {timeout.timeout:.0f} s"
    if fault is None:
        return [route_taken(seed, run) for seed in seeds]
    if len(seeds) == 1:
        return [Verdict(seeds[0], "FAILED", fault)]
    alone = [verdict for seed in seeds for verdict in check(perch, [seed], form)]
    if any(verdict.kind == "FAILED" for verdict in alone):
        return alone
    return [Verdict(seed, "FAILED", f"only in one module with {seeds}: {fault}") for seed in seeds]


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("first", type=int, help="the first seed")
    parser.add_argument("count", type=int, nargs="?", default=1, help="how many seeds")
    parser.add_argument("--build", type=Path, default=DEFAULT_BUILD)
    parser.add_argument("--form", choices=FORMS, default="raw", help="how clang emits the IR")
    parser.add_argument("--jobs", type=int, default=os.cpu_count())
    parser.add_argument("--save", type=Path, help="the folder for failing programs (default: BUILD/fuzz)")
    parser.add_argument("--show", action="store_true", help="print the program and run nothing")
    parser.add_argument("--verbose", action="store_true", help="list each nest that is not run in parallel")
    options = parser.parse_args()
    seeds = list(range(options.first, options.first + options.count))
    if options.show:
        print(make_program(seeds).source, end="")
        return 0
    if not (options.build / "bin/perch").exists():
        parser.error(f"{options.build} holds no bin/perch; run scripts/test, or pass --build")

    signal.signal(signal.SIGTERM, signal.default_int_handler)  # Unwinding stops the daemon.
    tally: Counter[str] = Counter()
    modules = [seeds[k : k + NESTS_PER_MODULE] for k in range(0, len(seeds), NESTS_PER_MODULE)]
    with private_perch(options.build) as perch, ThreadPoolExecutor(options.jobs) as pool:
        for verdicts in pool.map(lambda module: check(perch, module, options.form), modules):
            for verdict in verdicts:
                tally[verdict.kind] += 1
                if verdict.kind == "FAILED":
                    saved = (options.save or options.build / "fuzz") / f"{function_name(verdict.seed)}.c"
                    saved.parent.mkdir(parents=True, exist_ok=True)
                    saved.write_text(make_program([verdict.seed]).source)
                    print(f"seed {verdict.seed}: FAILED: {verdict.detail} ({saved})", flush=True)
                elif options.verbose and verdict.kind != "parallel":
                    print(f"seed {verdict.seed}: {verdict.kind} {verdict.detail}", flush=True)
    print(f"{len(seeds)} nests: " + ", ".join(f"{count} {kind}" for kind, count in tally.most_common()))
    return 1 if tally["FAILED"] else 0


if __name__ == "__main__":
    sys.exit(main())
