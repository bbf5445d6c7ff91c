#!/usr/bin/env python3
"""Times calls on tiny arrays through Perch's function and through the original, in turn."""

import argparse
import statistics
import sys
from collections import defaultdict
from pathlib import Path

from measure import BenchError, call
from suite import BENCH, CLANG, DEFAULT_BUILD, FORMS, Perch, private_perch

ROUNDS = 5


def time_once(perch: Perch, module: Path, threads: int, disabled: bool) -> dict[str, float]:
    run = perch.run("--wait", module, str(threads), env={"PERCH_DISABLE": str(int(disabled))})
    if run.status != 0:
        raise BenchError(f"perch run failed: {run.stderr.strip()}")
    times = {}
    for name, nanoseconds, calls in map(str.split, run.stdout.decode().splitlines()):
        if not disabled and run.fallbacks(name) != {"too small": int(calls)}:
            raise BenchError(f"the report does not count the {calls} calls of {name} as too small")
        times[name] = float(nanoseconds)
    return times


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--build", type=Path, default=DEFAULT_BUILD, help="a finished build of Perch")
    with private_perch(parser.parse_args().build) as perch:
        module = perch.folder / "small_calls.bc"
        call(*CLANG, *FORMS["raw"], "-c", "-emit-llvm", BENCH / "small_calls.c", "-o", module)
        print("| Nest | Threads | Original, ns | Perch, ns | More, ns |\n| --- | --- | --- | --- | --- |")
        for threads in (1, 2):
            times: dict[str, dict[bool, list[float]]] = defaultdict(lambda: defaultdict(list))
            for disabled in [True, False] * ROUNDS:
                for name, time in time_once(perch, module, threads, disabled).items():
                    times[name][disabled].append(time)
            for name, both in times.items():
                original, ours = statistics.median(both[True]), statistics.median(both[False])
                print(f"| {name} | {threads} | {original:.1f} | {ours:.1f} | {ours - original:.1f} |")
    return 0


if __name__ == "__main__":
    try:
        sys.exit(main())
    except BenchError as error:
        sys.exit(f"small_calls.py: {error}")
