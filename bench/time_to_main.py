#!/usr/bin/env python3
"""Measures the time from starting `perch run` on a cache miss to the program's main, beside lli-22."""

import argparse
import json
import os
import random
import statistics
import subprocess
import sys
import tempfile
import time
import uuid
from collections.abc import Callable
from dataclasses import asdict, dataclass
from pathlib import Path

TARGET = 1.10
NESTS = {"small": 1, "large": 60}
BASELINE = "lli-22"

NEST = """
void nest_{index}(long n, double a[n][n], double b[n][n], double c[n][n]) {{
  for (long i = 0; i < n; i++)
    for (long j = 0; j < n; j++)
      for (long k = 0; k < n; k++)
        c[i][j] += {index} * a[i][k] * b[k][j];
}}
"""

# It stays until its input ends, so that the harness can see what it has started.
MAIN = """
#include <stdio.h>
#include <time.h>
int main(void) {
  struct timespec now;
  clock_gettime(CLOCK_MONOTONIC, &now);
  printf("%ld\\n", now.tv_sec * 1000000000 + now.tv_nsec);
  fflush(stdout);
  return getchar() != EOF;
}
"""


@dataclass
class Row:
    module: str
    module_bytes: int
    host: str
    median_ms: float
    quartiles_ms: tuple[float, float]
    ratio: float  # The median, over the rounds, of this host's time over the baseline's in the same round.


def make_ir(nests: int) -> str:
    source = "".join(NEST.format(index=index + 2) for index in range(nests)) + MAIN
    command = [
        "clang-22",
        "-O2",
        "-Xclang",
        "-disable-llvm-passes",
        "-S",
        "-emit-llvm",
        "-x",
        "c",
        "-",
        "-o",
        "-",
    ]
    return subprocess.run(command, input=source, stdout=subprocess.PIPE, text=True, check=True).stdout


def milliseconds_to_main(command: list[str], meanwhile: Callable[[], None] = lambda: None) -> float:
    time.sleep(0.1)  # Lets the processes of the sample before finish exiting.
    start = time.clock_gettime_ns(time.CLOCK_MONOTONIC)
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as program:
        assert program.stdout is not None
        reached = program.stdout.readline()
        if not reached:
            sys.exit(f"{command[0]} did not reach main")
        meanwhile()
    return (int(reached) - start) / 1e6


class Hosts:
    """Takes one sample of each kind. No daemon or worker outlives a sample, so none disturbs the next."""

    def __init__(self, perch: Path, folder: Path) -> None:
        self.perch = str(perch)
        self.folder = folder

    def fresh(self, ir: str) -> str:
        """The key covers the module's bytes, so a new comment makes a miss."""
        path = self.folder / "module.ll"
        path.write_text(f"{ir}; {uuid.uuid4()}\n")
        return str(path)

    def await_daemon(self) -> None:
        deadline = time.monotonic() + 30
        while b" is running" not in subprocess.check_output([self.perch, "status"]):
            if time.monotonic() > deadline:
                sys.exit("the miss started no daemon; run perch doctor")
            time.sleep(0.02)

    def stop_daemon(self) -> None:
        subprocess.run([self.perch, "stop"], capture_output=True, check=False)

    def lli(self, ir: str) -> float:
        return milliseconds_to_main([BASELINE, self.fresh(ir)])

    def miss(self, ir: str) -> float:
        report = self.folder / "report.json"
        try:
            sample = milliseconds_to_main(
                [self.perch, "run", "--report", str(report), self.fresh(ir)], self.await_daemon
            )
        finally:
            self.stop_daemon()
        if (state := json.loads(report.read_text())["artifact"]) not in ("pending", "compiled"):
            sys.exit(f"expected a miss, but the artifact was {state}")
        return sample

    def miss_with_daemon(self, ir: str) -> float:
        subprocess.run(
            [self.perch, "run", "--wait", self.fresh("define void @main() { ret void }\n")], check=True
        )
        return self.miss(ir)


def measure(hosts: Hosts, module: str, rounds: int) -> list[Row]:
    ir = make_ir(NESTS[module])
    kinds = {
        BASELINE: hosts.lli,
        "perch run, daemon up": hosts.miss_with_daemon,
        "perch run, no daemon": hosts.miss,
    }
    for take in kinds.values():
        take(ir)  # Fills the page cache.
    samples: dict[str, list[float]] = {name: [] for name in kinds}
    for _ in range(rounds):
        for name in random.sample(list(kinds), len(kinds)):
            samples[name].append(kinds[name](ir))

    rows = []
    for name, times in samples.items():
        low, median, high = statistics.quantiles(times, n=4, method="inclusive")
        ratio = statistics.median(ours / base for ours, base in zip(times, samples[BASELINE], strict=True))
        rows.append(Row(module, len(ir), name, median, (low, high), ratio))
    return rows


def print_table(rows: list[Row]) -> None:
    print(f"{'module':16}{'host':24}{'median ms':>10}{'quartiles':>18}{'ratio':>8}")
    for row in rows:
        module = f"{row.module}, {row.module_bytes // 1000} KB"
        quartiles = f"{row.quartiles_ms[0]:.1f} to {row.quartiles_ms[1]:.1f}"
        verdict = f"  over {TARGET:.2f}" if row.ratio > TARGET else ""
        print(f"{module:16}{row.host:24}{row.median_ms:10.1f}{quartiles:>18}{row.ratio:8.2f}{verdict}")


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--perch", type=Path, default=Path(__file__).resolve().parents[1] / "build/bin/perch")
    parser.add_argument("--rounds", type=int, default=30)
    parser.add_argument("--module", choices=NESTS, action="append", help="default: all")
    parser.add_argument("--json", action="store_true", help="print JSON in place of the table")
    parser.add_argument("--check", action="store_true", help=f"fail if a ratio is over {TARGET:.2f}")
    options = parser.parse_args()
    if options.rounds < 2:
        parser.error("--rounds must be at least 2")
    if not os.access(options.perch, os.X_OK):
        parser.error(f"{options.perch} is not built; run scripts/test")

    with tempfile.TemporaryDirectory() as folder:
        for name in [name for name in os.environ if name.startswith("PERCH_")]:
            del os.environ[name]
        os.environ["PERCH_CACHE_DIR"] = f"{folder}/cache"
        hosts = Hosts(options.perch.resolve(), Path(folder))
        try:
            rows = [
                row for module in options.module or NESTS for row in measure(hosts, module, options.rounds)
            ]
        finally:
            hosts.stop_daemon()

    if options.json:
        print(json.dumps([asdict(row) for row in rows], indent=2))
    else:
        print_table(rows)
    return int(options.check and any(row.ratio > TARGET for row in rows))


if __name__ == "__main__":
    sys.exit(main())
