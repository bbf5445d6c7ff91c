#!/usr/bin/env python3
"""Times calls on tiny arrays through Perch and in a native build at -O3, in turn."""

import argparse
import statistics
import sys
from pathlib import Path

from measure import BenchError, call
from suite import BENCH, CLANG, DEFAULT_BUILD, FORMS, Perch, private_perch

ROUNDS = 5


def times_in(output: str) -> dict[str, float]:
    return {name: float(nanoseconds) for name, nanoseconds, _ in map(str.split, output.splitlines())}


def through_perch(perch: Perch, module: Path, threads: int) -> str:
    run = perch.run("--wait", module, str(threads))
    if run.status != 0:
        raise BenchError(f"perch run failed: {run.stderr.strip()}")
    for name, _, calls in map(str.split, run.stdout.decode().splitlines()):
        if run.fallbacks(name) != {"too small": int(calls)}:
            raise BenchError(f"{name} was called {calls} times, but the report has {run.fallbacks(name)}")
    return run.stdout.decode()


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--build", type=Path, default=DEFAULT_BUILD, help="a finished build of Perch")
    with private_perch(parser.parse_args().build) as perch:
        module = perch.folder / "small_calls.bc"
        call(*CLANG, *FORMS["raw"], "-c", "-emit-llvm", BENCH / "small_calls.c", "-o", module)
        native = perch.folder / "native"
        call(*CLANG, "-O3", "-pthread", BENCH / "small_calls.c", "-o", native)
        print("| Nest | Threads | Original, ns | Perch, ns | More, ns |\n| --- | --- | --- | --- | --- |")
        for threads in (1, 2):
            rounds = [
                (times_in(call(native, str(threads))), times_in(through_perch(perch, module, threads)))
                for _ in range(ROUNDS)
            ]
            for name in rounds[0][0]:
                original, ours = (statistics.median(pair[side][name] for pair in rounds) for side in (0, 1))
                print(f"| {name} | {threads} | {original:.1f} | {ours:.1f} | {ours - original:.1f} |")
    return 0


if __name__ == "__main__":
    try:
        sys.exit(main())
    except BenchError as error:
        sys.exit(f"small_calls.py: {error}")
