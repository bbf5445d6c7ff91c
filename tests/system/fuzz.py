#!/usr/bin/env python3
"""Runs random nests on the simulator, the CPU or OpenCL, and compares every byte with a native build."""

import argparse
import os
import re
import signal
import subprocess
import sys
import tempfile
from collections import Counter
from collections.abc import Iterable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

from harness import DEFAULT_BUILD, FORMS, Perch, Run, emit_ir, native_output, private_perch
from nest_program import Program, function_name, make_program, nest_of
from random_choices import random_choices
from transformations import plans_by_function, transformations

FLAGS = ["-ffp-contract=off"]
NESTS_PER_MODULE = 8
DEVICES = ("cuda", "cpu")
# A hung compile is a failure, and should not hold up the later seeds for long.
SETTINGS = {"PERCH_TIME_LIMIT": os.environ.get("PERCH_TIME_LIMIT", "60"), "PERCH_THREADS": "3"}


@dataclass(frozen=True)
class Setup:
    form: str = "raw"
    choices: bool = False  # Each nest gets random sizes.
    devices: tuple[str, ...] = DEVICES


@dataclass(frozen=True)
class Verdict:
    seed: int
    kind: str  # "parallel", "one thread", "fell back", "declined" or "FAILED".
    detail: str = ""
    transformations: frozenset[str] = frozenset()  # Those in the code that ran.


class WrongError(Exception):
    """A module's run went wrong."""


def find_fault(program: Program, expected: bytes, run: Run) -> str | None:
    if run.status != 0:
        return f"exit status {run.status}: {run.stderr.strip()[-300:]}"
    if run.report.get("artifact") not in ("compiled", "cached"):
        return f"no artifact: {run.report.get('error')}"
    if run.violations():
        return f"the simulator objects: {run.stderr.strip()[-300:]}"
    if run.stderr:
        return f"it complains: {run.stderr.strip()[:300]}"
    start = 0
    for dump in program.dumps:
        ours, theirs = (output[start : start + dump.size] for output in (run.stdout, expected))
        if ours != theirs:
            byte = next(k for k in range(dump.size) if ours[k : k + 1] != theirs[k : k + 1])
            return f"{dump.what} differs at byte {byte}"
        start += dump.size
    return None if run.stdout == expected else "there is extra output"


def route_taken(function: str, run: Run) -> tuple[str, str]:
    if run.runs("cuda", function) or run.runs("opencl", function):
        return "parallel" if run.max_threads(function) > 1 else "one thread", ""
    if run.runs("cpu", function):
        return "parallel" if any(r["cpu"]["threaded"] for r in run.regions(function)) else "one thread", ""
    if run.regions(function):
        return "fell back", ", ".join(run.fallbacks(function))
    return "declined", ""


def compile_module(perch: Perch, module: Path, seeds: list[int], setup: Setup) -> tuple[list[str], str]:
    """Returns the options and the plan. A nest whose choices are refused goes without."""
    plain = ["--force", *(["--reassociate"] if nest_of(seeds[0]).reassociate else [])]
    plain += ["--gpu-arch", "opencl"] if "opencl" in setup.devices else []
    choices = {function_name(seed): random_choices(seed) for seed in seeds if setup.choices}
    while True:
        aimed = " ".join(f"@{function} {text}" for function, text in choices.items())
        options = [*plain, *(["--choices", aimed] if aimed else [])]
        done = perch.command("compile", "--emit", "plan", *options, module)
        if done.returncode == 0:
            return options, done.stdout
        refused = re.search(r"nest_\d+", done.stderr)
        if not refused or choices.pop(refused[0], None) is None:
            raise WrongError(f"no artifact: {done.stderr.strip()[-300:]}")


def run_module(perch: Perch, seeds: list[int], setup: Setup) -> list[Verdict]:
    program = make_program(seeds)
    runs = []
    with tempfile.TemporaryDirectory() as folder:
        source = Path(folder, "nests.c")
        source.write_text(program.source)
        expected = native_output(source, FLAGS)
        module = emit_ir(source, source.with_suffix(".bc"), setup.form, FLAGS)
        options, plan = compile_module(perch, module, seeds, setup)
        for device in setup.devices:
            runs.append(perch.run("--wait", "--device", device, *options, module))
            if fault := find_fault(program, expected, runs[-1]):
                raise WrongError(f"{device}: {fault}")

    plans = plans_by_function(plan)
    verdicts = []
    for seed in seeds:
        function = function_name(seed)
        found = {name for run in runs for name in transformations(plans[function], run.regions(function))}
        if f"@{function} " in options[-1] and found:
            found.add("chosen sizes")
        verdicts.append(Verdict(seed, *route_taken(function, runs[0]), frozenset(found)))
    return verdicts


def check(perch: Perch, seeds: list[int], setup: Setup) -> list[Verdict]:
    """Checks the nests in one module, and each alone if that fails."""
    perch.environment |= SETTINGS
    try:
        return run_module(perch, seeds, setup)
    except subprocess.TimeoutExpired as timeout:
        fault = f"no answer in {timeout.timeout:.0f} s"
    except WrongError as wrong:
        fault = str(wrong)
    if len(seeds) == 1:
        return [Verdict(seeds[0], "FAILED", fault)]
    alone = [verdict for seed in seeds for verdict in check(perch, [seed], setup)]
    if any(verdict.kind == "FAILED" for verdict in alone):
        return alone
    return [Verdict(seed, "FAILED", f"only in one module with {seeds}: {fault}") for seed in seeds]


def modules_of(seeds: Iterable[int]) -> list[list[int]]:
    """The nests of a module share its options."""
    alike: dict[bool, list[int]] = {}
    for seed in seeds:
        alike.setdefault(nest_of(seed).reassociate, []).append(seed)
    return [
        own[k : k + NESTS_PER_MODULE] for own in alike.values() for k in range(0, len(own), NESTS_PER_MODULE)
    ]


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("first", type=int, help="the first seed; those from 100000 on give idioms")
    parser.add_argument("count", type=int, nargs="?", default=1, help="how many seeds")
    parser.add_argument("--build", type=Path, default=DEFAULT_BUILD)
    parser.add_argument("--form", choices=FORMS, default="raw", help="how clang emits the IR")
    parser.add_argument("--device", choices=(*DEVICES, "opencl"), help="run on this one only; opencl is PoCL")
    parser.add_argument("--oclgrind", action="store_true", help="run on Oclgrind, with its checks")
    parser.add_argument("--choices", action="store_true", help="give each nest random tile and other sizes")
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
    exercised: Counter[str] = Counter()
    device = "opencl" if options.oclgrind else options.device
    setup = Setup(options.form, options.choices, (device,) if device else DEVICES)
    with private_perch(options.build) as perch, ThreadPoolExecutor(options.jobs) as pool:
        if options.oclgrind:
            perch.use_oclgrind()
        elif device == "opencl":
            perch.use_pocl()
        for verdicts in pool.map(lambda module: check(perch, module, setup), modules_of(seeds)):
            for verdict in verdicts:
                tally[verdict.kind] += 1
                exercised.update(verdict.transformations)
                if verdict.kind == "FAILED":
                    saved = (options.save or options.build / "fuzz") / f"{function_name(verdict.seed)}.c"
                    saved.parent.mkdir(parents=True, exist_ok=True)
                    note = f"// choices: {random_choices(verdict.seed)}\n" if options.choices else ""
                    saved.write_text(note + make_program([verdict.seed]).source)
                    print(f"seed {verdict.seed}: FAILED: {verdict.detail} ({saved})", flush=True)
                elif options.verbose and verdict.kind != "parallel":
                    print(f"seed {verdict.seed}: {verdict.kind} {verdict.detail}", flush=True)
    print(f"{len(seeds)} nests: " + ", ".join(f"{count} {kind}" for kind, count in tally.most_common()))
    for name, count in sorted(exercised.items()):
        print(f"{count:6} {name}")
    return 1 if tally["FAILED"] else 0


if __name__ == "__main__":
    sys.exit(main())
