#!/usr/bin/env python3
"""Measures a fresh perchd's hits over gRPC, alone and beside compiles, and what it holds afterwards."""

import argparse
import os
import re
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from measure import BenchError, call
from suite import DEFAULT_BUILD, Perch, private_perch

SETTLING = 3  # Seconds. The daemon trims its heap after one.


def succeed(perch: Perch, *arguments: str | Path) -> str:
    done = perch.command(*arguments)
    if done.returncode != 0:
        raise BenchError(f"perch {arguments[0]} failed: {done.stderr.strip()}")
    return done.stdout


def start_daemon(perch: Perch) -> tuple[Path, str]:
    """Has it compile the benchmarks' module. Returns that, and the daemon's process."""
    module = perch.folder / "module.ll"
    module.write_text(succeed(perch, "bench", "module"))
    succeed(perch, "explain", module)
    return module, re.findall(r"process (\d+)", succeed(perch, "status"))[0]


def holdings(process: str) -> str:
    facts = dict(re.findall(r"(\w+):\s+(\d+)", Path(f"/proc/{process}/status").read_text()))
    resident, private = (int(facts[name]) * 1024 / 1e6 for name in ("VmRSS", "RssAnon"))
    descriptors = len(os.listdir(f"/proc/{process}/fd"))
    memory = f"{resident:.1f} MB resident ({private:.1f} private)"
    return f"{memory}, {facts['Threads']} threads, {descriptors} descriptors"


def show_idle(process: str, when: str) -> None:
    time.sleep(SETTLING)
    print(f"Idle {when}: {holdings(process)}\n", flush=True)


@contextmanager
def service(build: Path, nice: int) -> Iterator[tuple[Perch, Path, str]]:
    """Not on demand: that daemon has a session of its own, and the kernel may divide the cores by session."""
    with private_perch(build) as perch:
        flags = ["--config", "none", "--log-level", "off", "--worker-nice", str(nice)]
        with subprocess.Popen([build / "bin/perchd", *flags], env=perch.environment) as daemon:
            try:
                while not (perch.cache / "perchd.sock").exists():
                    if daemon.poll() is not None:
                        raise BenchError("perchd did not start")
                    time.sleep(0.05)
                yield perch, *start_daemon(perch)
            finally:
                daemon.terminate()


def apply_loads(perch: Perch, module: Path, seconds: str, loads: dict[str, list[str]]) -> None:
    generator = [perch.build / "bin/perch-bench-service", module]
    common = ["--server", f"unix:{perch.cache}/perchd.sock", "--seconds", seconds, "--peer-seconds", seconds]
    for title, flags in loads.items():
        print(f"{title}\n{call(*generator, *common, *flags)}", flush=True)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--build", type=Path, default=DEFAULT_BUILD, help="a finished build of Perch")
    parser.add_argument("--seconds", default="5", help="for each server under each load")
    options = parser.parse_args()
    compiles = ["--compiles", str(2 * min(os.cpu_count() or 1, 8))]

    with service(options.build, nice=5) as (perch, module, process):
        show_idle(process, "after one compile")
        loads: dict[str, list[str]] = {
            "Hits alone": [],
            "Hits alone, on more keys than fit in memory": ["--keys", "160"],
            "While compiles fill every worker": compiles,
        }
        apply_loads(perch, module, options.seconds, loads)
        show_idle(process, "after those")

        module.write_text(module.read_text() + f"; {'x' * 1021}\n" * 65536)
        succeed(perch, "explain", module)
        show_idle(process, "after a module of 64 MiB")

    with service(options.build, nice=19) as (perch, module, _):
        loads = {
            "While compiles fill every worker, with worker-nice 19": compiles,
            "The same, at 2,500 a second": [*compiles, "--pace", "2500"],
            "The same, at 5,000 a second": [*compiles, "--pace", "5000"],
        }
        apply_loads(perch, module, options.seconds, loads)
    return 0


if __name__ == "__main__":
    try:
        sys.exit(main())
    except BenchError as error:
        sys.exit(f"service_load.py: {error}")
