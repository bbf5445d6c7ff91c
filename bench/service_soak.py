#!/usr/bin/env python3
"""Keeps a perchd under hits, compiles, evictions and short-lived clients, and prints what it holds."""

import argparse
import json
import subprocess
import sys
import time
from pathlib import Path

from measure import BenchError
from service_load import holdings, start_daemon, succeed
from suite import DEFAULT_BUILD, private_perch

SAMPLES = 10


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--build", type=Path, default=DEFAULT_BUILD, help="a finished build of Perch")
    parser.add_argument("--seconds", type=float, default=600)
    options = parser.parse_args()
    with private_perch(options.build) as perch:
        perch.environment["PERCH_CACHE_SIZE"] = "8M"
        module, process = start_daemon(perch)
        generator = [
            str(options.build / "bin/perch-bench-service"),
            *(str(module), "--server", f"unix:{perch.cache}/perchd.sock"),
            *("--seconds", str(options.seconds), "--peer-seconds", "0", "--pace", "500", "--compiles", "1"),
        ]
        with subprocess.Popen(generator) as load:
            start = time.monotonic()
            for sample in range(1, SAMPLES + 1):
                # The last sample comes while the load still runs.
                while time.monotonic() < start + options.seconds * (sample - 0.1) / SAMPLES:
                    succeed(perch, "status")
                    time.sleep(0.5)
                counts = json.loads(succeed(perch, "status", "--json"))
                files = sum(path.stat().st_size for path in perch.cache.glob("cache.db*"))
                print(
                    f"{time.monotonic() - start:4.0f} s: {holdings(process)}, {files / 1e6:.1f} MB on disk,"
                    f" {counts['compiled']} compiles, {counts['evictions']} evictions",
                    flush=True,
                )
        return load.returncode


if __name__ == "__main__":
    try:
        sys.exit(main())
    except BenchError as error:
        sys.exit(f"service_soak.py: {error}")
