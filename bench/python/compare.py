"""Times njit, njit with hand-placed prange, and perch.jit side by side, and checks their answers.

bench/python/run [KERNEL...]
"""

import argparse
import os
import statistics
import subprocess
import sys
import tempfile
import time
import timeit
from collections import Counter
from pathlib import Path
from typing import Any

import numba
import numpy as np
import perch
from kernels import KERNELS, Kernel, arguments_for

# Either side's threads spin for a while after a call, and would take a core from the next contestant.
SETTLE_SECONDS = 0.02


def timed(function: Any, inputs: tuple[Any, ...]) -> tuple[float, list[Any]]:
    """The seconds that a call takes on copies of the inputs, and what it leaves."""
    arguments = [each.copy() if isinstance(each, np.ndarray) else each for each in inputs]
    time.sleep(SETTLE_SECONDS)
    start = time.perf_counter()
    result = function(*arguments)
    seconds = time.perf_counter() - start
    return seconds, [each for each in (result, *arguments) if isinstance(each, np.ndarray)]


def agree(got: list[Any], wanted: list[Any], exact: bool) -> bool:
    tolerance = 0 if exact else 1e-11
    return all(np.allclose(a, b, tolerance, tolerance / 100) for a, b in zip(got, wanted, strict=True))


def compare(kernel: Kernel, rounds: int) -> tuple[list[float], str]:
    """The best time of each contestant, and the routes that Perch took."""
    jitted = perch.jit(kernel.function)
    contestants = [numba.njit(kernel.function), numba.njit(parallel=True)(kernel.function), jitted]
    for contestant in reversed(contestants):
        contestant(*arguments_for(kernel, 48))
    jitted.wait()

    inputs = arguments_for(kernel, kernel.size)
    best = [float("inf")] * len(contestants)
    for turn in range(rounds):
        answers = {}
        # Whoever goes first gets memory that the last round freed, and so no page faults for its result.
        for i in ((turn + step) % len(contestants) for step in range(len(contestants))):
            seconds, answers[i] = timed(contestants[i], inputs)
            best[i] = min(best[i], seconds)
        if not agree(answers[1], answers[0], False) or not agree(answers[2], answers[0], kernel.exact):
            sys.exit(f"{kernel.function.__name__}: the answers differ")
    runs = sum((Counter(region["runs"]) for region in jitted.report()["regions"]), Counter[str]())
    return best, ", ".join(f"{route} {count}" for route, count in runs.items()) or "Numba's code"


def scale(x: Any) -> None:
    for i in range(len(x)):
        x[i] *= 1.0000001


def call_costs() -> list[float]:
    """The nanoseconds of a call from Python on four elements, with njit and with Perch's code swapped in."""
    x, calls = np.ones(4), 20_000
    contestants = [numba.njit(scale), perch.jit(scale)]
    for contestant in contestants:
        contestant(x)
    contestants[1].wait()
    if not contestants[1].report()["replaced"]:
        sys.exit(contestants[1].explain())
    timers = [timeit.Timer("f(x)", globals={"f": contestant, "x": x}) for contestant in contestants]
    times = [[timer.timeit(calls) for timer in timers] for _ in range(30)]
    return [min(column) / calls * 1e9 for column in zip(*times, strict=True)]


def print_table(kernels: list[Kernel], rounds: int) -> None:
    print(
        f"{'kernel':16}{'njit ms':>10}{'prange ms':>11}{'perch ms':>10}{'x njit':>8}{'x prange':>10}  routes"
    )
    ratios = []
    for kernel in kernels:
        (plain, threaded, mine), routes = compare(kernel, rounds)
        ratios.append((plain / mine, threaded / mine))
        times = f"{plain * 1e3:10.1f}{threaded * 1e3:11.1f}{mine * 1e3:10.1f}"
        print(f"{kernel.function.__name__:16}{times}{plain / mine:8.2f}{threaded / mine:10.2f}  {routes}")
    for title, summary in (("geometric mean", statistics.geometric_mean), ("least", min)):
        over_njit, over_prange = map(summary, zip(*ratios, strict=True))
        print(f"{title:47}{over_njit:8.2f}{over_prange:10.2f}")
    plain, mine = call_costs()
    print(f"a small call: njit {plain:.0f} ns, perch.jit {mine:.0f} ns, added {mine - plain:.0f} ns")


def main() -> None:
    names = [kernel.function.__name__ for kernel in KERNELS]
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("kernels", nargs="*", metavar="KERNEL", help=", ".join(names))
    parser.add_argument("--rounds", type=int, default=7)
    options = parser.parse_args()
    if unknown := set(options.kernels) - set(names):
        parser.error(f"there is no kernel called {min(unknown)}")
    if options.rounds < 1:
        parser.error("--rounds must be at least 1")

    with tempfile.TemporaryDirectory(prefix="perch-") as folder:
        os.environ["PERCH_CACHE_DIR"] = f"{folder}/cache"
        try:
            print_table(
                [k for k in KERNELS if k.function.__name__ in (options.kernels or names)], options.rounds
            )
        finally:
            subprocess.run(
                [Path(os.environ["PERCH_HOME"], "bin/perch"), "stop"], capture_output=True, check=False
            )


if __name__ == "__main__":
    main()
