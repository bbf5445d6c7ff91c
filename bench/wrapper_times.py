#!/usr/bin/env python3
"""Measures what `perch cc`, `perch c++` and `perch fc` add to a compile that hits or has no loops."""

import argparse
import os
import shutil
import statistics
import sys
import tempfile
import time
from collections.abc import Mapping, Sequence
from pathlib import Path

from measure import BenchError, call, print_table

ROOT = Path(__file__).resolve().parents[1]
COMPILERS = {".c": ("clang-22", "cc"), ".cpp": ("clang++-22", "c++"), ".f90": ("flang-22", "fc")}
SOURCES = ["make/image.c", "make/filters.c", "frames.c", "cmake/geometry.cpp", "fortran/plate.f90"]
ALLOWED_SHARE = 0.10
ALLOWED_SECONDS = 0.060


def median_seconds(
    commands: Sequence[Sequence[str | Path]], environment: Mapping[str, str], rounds: int
) -> list[float]:
    """In turns, after a first round that fills the cache."""
    times: list[list[float]] = [[] for _ in commands]
    for _ in range(1 + rounds):
        for command, own in zip(commands, times, strict=True):
            start = time.perf_counter()
            call(*command, environment=environment)
            own.append(time.perf_counter() - start)
    return [statistics.median(own[1:]) for own in times]


def compare(perch: Path, source: Path, flags: str, environment: Mapping[str, str], rounds: int) -> list[str]:
    compiler, wrapper = COMPILERS[source.suffix]
    arguments: list[str | Path] = [*flags.split(), "-c", source, "-o", "output.o"]
    commands: list[list[str | Path]] = [
        [compiler, *arguments],
        [perch, wrapper, "--perch-strict", *arguments],
    ]
    plain, wrapped = median_seconds(commands, environment, rounds)
    return [
        f"{source.name} {flags}",
        "yes" if b"perch.image" in Path("output.o").read_bytes() else "no",
        *(f"{seconds * 1000:.0f}" for seconds in (plain, wrapped, wrapped - plain)),
        f"{(wrapped - plain) / max(ALLOWED_SHARE * plain, ALLOWED_SECONDS):.0%}",
    ]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--build", type=Path, default=ROOT / "build")
    parser.add_argument("--rounds", type=int, default=7)
    parser.add_argument("sources", nargs="*", type=Path, help="default: files from examples/")
    options = parser.parse_args()
    if options.rounds < 1 or any(source.suffix not in COMPILERS for source in options.sources):
        parser.error(f"give at least one round, and sources that end in {', '.join(COMPILERS)}")
    perch = options.build.resolve() / "bin/perch"
    examples = [ROOT / "examples" / name for name in SOURCES]
    sources = [source.resolve() for source in options.sources] or [
        source for source in examples if shutil.which(COMPILERS[source.suffix][0])
    ]

    rows = [["File", "Nests", "Plain, ms", "Wrapped, ms", "Added, ms", "Of the target"]]
    with tempfile.TemporaryDirectory() as folder:
        os.chdir(folder)
        environment = {name: value for name, value in os.environ.items() if not name.startswith("PERCH_")}
        environment |= {"PERCH_CACHE_DIR": f"{folder}/cache", "PERCH_LIBDEVICE": "none"}
        try:
            for source in sources:
                rows += [
                    compare(perch, source, flags, environment, options.rounds) for flags in ("-O2", "-O0 -g")
                ]
        finally:
            call(perch, "stop", environment=environment)
    print_table(rows)


if __name__ == "__main__":
    try:
        main()
    except BenchError as error:
        sys.exit(f"wrapper_times: {error}")
