#!/usr/bin/env python3
"""Times the compile of a module of twenty functions: cold, and after each kind of edit."""

import argparse
import re
import statistics
import sys
import time
from pathlib import Path

from measure import BenchError, call
from suite import CLANG, DEFAULT_BUILD, FORMS, Perch, private_perch

FUNCTIONS = 20
TARGET = 5
PARAMETERS = "int my_n, double my_a[my_n][my_n], double my_b[my_n][my_n], double my_c[my_n][my_n]"
ROWS = "for (int i = 1; i < my_n - 1; i++)\n"
CELLS = ROWS + "for (int j = 1; j < my_n - 1; j++)\n"

# FACTOR differs in each function, so that no two share a part.
NESTS = [
    ROWS + "my_a[0][i] += FACTOR * my_gain * my_b[0][i];",
    CELLS + "for (int k = 0; k < my_n; k++)\nmy_c[i][j] += FACTOR * my_a[i][k] * my_b[k][j];",
    CELLS + "my_b[i][j] = FACTOR * (my_a[i - 1][j] + my_a[i + 1][j] + my_a[i][j - 1] + my_a[i][j + 1]);",
    CELLS + "my_c[0][i] += FACTOR * my_a[i][j] * my_b[0][j];",
    CELLS + "my_b[j][i] = my_a[i][j] + FACTOR;",
]


def program(edited: int | None = None) -> str:
    text = "double my_gain;\n"
    for index in range(FUNCTIONS):
        factor = index + (2.75 if index == edited else 2.25)
        nest = NESTS[index % len(NESTS)].replace("FACTOR", str(factor))
        text += f"void my_function{index}({PARAMETERS}) {{\n{nest}\n}}\n"
    return text


def parts_compiled(perch: Perch) -> int:
    found = re.search(r"parts compiled\s+(\d+)", perch.command("status").stdout)
    return int(found[1]) if found else 0


def compile_text(perch: Perch, name: str, text: str) -> tuple[float, int]:
    """The seconds that `perch compile` takes, and the parts that it has to make."""
    source = perch.folder / f"{name}.c"
    source.write_text(text)
    module = source.with_suffix(".bc")
    call(*CLANG, *FORMS["raw"], "-g", "-c", "-emit-llvm", source, "-o", module)
    before = parts_compiled(perch)
    start = time.perf_counter()
    done = perch.command("compile", "--emit", "artifact", "-o", source.with_suffix(".perch"), module)
    seconds = time.perf_counter() - start
    if done.returncode != 0 or done.stderr:
        raise BenchError(f"perch compile failed: {done.stderr.strip()}")
    return seconds, parts_compiled(perch) - before


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--build", type=Path, default=DEFAULT_BUILD, help="a finished build of Perch")
    parser.add_argument("--rounds", type=int, default=3, choices=range(1, 101), metavar="N")
    parser.add_argument("--check", action="store_true", help=f"fail if an edit gains under {TARGET} times")
    options = parser.parse_args()
    steps = {
        "Cold": ("module", program()),
        "One function edited: the lightest": ("module", program(edited=10)),
        "One function edited: the heaviest": ("module", program(edited=11)),
        "Everything renamed": ("renamed", program().replace("my_", "your_")),
        "Lines shifted": ("module", program().replace("\n", "\n\n")),
    }
    samples: dict[str, list[tuple[float, int]]] = {step: [] for step in steps}
    with private_perch(options.build) as perch:
        for _ in range(options.rounds):
            perch.command("cache", "clear")  # It also starts the daemon.
            for step, (name, text) in steps.items():
                samples[step].append(compile_text(perch, name, text))

    print("| Compile | Parts compiled | Seconds | Times faster than cold |\n| --- | --- | --- | --- |")
    gains = {}
    for step, own in samples.items():
        gains[step] = statistics.median(c[0] / s[0] for c, s in zip(samples["Cold"], own, strict=True))
        print(f"| {step} | {own[0][1]} | {statistics.median(s[0] for s in own):.2f} | {gains[step]:.1f} |")
    slow = [step for step, gain in gains.items() if step != "Cold" and gain < TARGET]
    if options.check and slow:
        raise BenchError(f"under {TARGET} times faster than cold: {'; '.join(slow)}")
    return 0


if __name__ == "__main__":
    try:
        sys.exit(main())
    except BenchError as error:
        sys.exit(f"edits.py: {error}")
