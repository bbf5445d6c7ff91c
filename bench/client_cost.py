#!/usr/bin/env python3
"""Measures what libperch costs a host with a module of 30 KB, beside each target."""

import argparse
import json
import math
import os
import re
import signal
import statistics
import sys
from pathlib import Path
from typing import Any

from measure import BenchError, call, print_table
from suite import DEFAULT_BUILD, Perch, private_perch

SUBMITS = 2000
MODULES = 10_000


def run_host(perch: Perch, mode: str, count: int) -> dict[str, Any]:
    words = [
        perch.build / "bin/perch-bench-client",
        perch.build / "lib/libperch.so",
        perch.folder / "module.ll",
    ]
    return dict(json.loads(call(*words, mode, str(count), environment=perch.environment)))


def growth(figures: dict[str, Any], name: str, since: str = "bare") -> int:
    return int(figures["after"][name] - figures[since][name])


def submit_row(state: str, figures: dict[str, Any]) -> list[str]:
    times = sorted(figures["microseconds"])
    p99 = times[math.ceil(0.99 * len(times)) - 1]
    detail = f"median {statistics.median(times):.0f}, first {figures['microseconds'][0]:.0f}"
    return [f"Submit's p99, daemon {state}", f"{p99:.0f} µs ({detail})", "under 100 µs"]


def submit_rows(perch: Perch) -> list[list[str]]:
    """With an absent daemon, the first submit starts one. It is then kept busy by those that follow."""
    perch.command("stop")
    rows = [submit_row("absent", run_host(perch, "submit", SUBMITS))]
    rows.append(submit_row("busy", run_host(perch, "submit", SUBMITS)))
    found = re.search(r"process (\d+)", perch.command("status").stdout)
    if not found:
        raise BenchError("no daemon was started")
    os.kill(int(found[1]), signal.SIGSTOP)
    try:
        stopped = run_host(perch, "submit", SUBMITS)
    finally:
        os.kill(int(found[1]), signal.SIGCONT)
        perch.await_couriers()
    threads = [f"Threads added by {SUBMITS:,} pending modules", str(growth(stopped, "threads")), "at most 1"]
    return [*rows, submit_row("stopped", stopped), threads]


def hit_rows(perch: Perch) -> list[list[str]]:
    output = call(
        perch.program, "bench", "cache", "--json", "--min-hit-rate", "1", environment=perch.environment
    )
    median = {entry["name"].split("/")[0]: entry["real_time"] for entry in json.loads(output)["benchmarks"]}
    ratio = f"{median['ccache'] / median['sqlite']:.1f} times" if "ccache" in median else "no ccache"
    return [
        ["A hit in a fresh process", f"{median['sqlite'] / 1e6:.2f} ms", "about 1 ms"],
        ["Faster than a ccache hit", ratio, "at least 4 times"],
        ["A second instance", f"{median['memo'] / 1e3:.0f} µs", "under 200 µs"],
    ]


def memory_rows(perch: Perch) -> list[list[str]]:
    run_host(perch, "footprint", 1)  # Fills the cache.
    hit = run_host(perch, "footprint", 1)
    churn = run_host(perch, "churn", MODULES)
    total, private = (growth(hit, name) * 1024 / 1e6 for name in ("resident_kb", "private_kb"))
    resident = f"{total:.2f} MB ({private:.2f} private)"
    left = ", ".join(
        f"{growth(churn, name, 'before'):+} {unit}"
        for name, unit in [("private_kb", "KiB"), ("mappings", "mappings"), ("descriptors", "descriptors")]
    )
    return [
        ["Resident memory added to a C host", resident, "under 3 MB"],
        ["Threads added", str(growth(hit, "threads")), "at most 1"],
        [f"After {MODULES:,} loads, calls and unloads", left, "flat"],
        ["perch_enter and perch_leave", f"{run_host(perch, 'mark', 10_000_000)['nanoseconds']:.1f} ns", ""],
    ]


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--build", type=Path, default=DEFAULT_BUILD, help="a finished build of Perch")
    with private_perch(parser.parse_args().build) as perch:
        (perch.folder / "module.ll").write_text(call(perch.program, "bench", "module"))
        print_table(
            [["What", "Measured", "Target"], *hit_rows(perch), *memory_rows(perch), *submit_rows(perch)]
        )
    return 0


if __name__ == "__main__":
    try:
        sys.exit(main())
    except BenchError as error:
        sys.exit(f"client_cost.py: {error}")
