#!/usr/bin/env python3
"""Runs examples/frames.c twice, and shows the miss, the swap, the hit, the kernels and the routes."""

import argparse
import json
import os
import shlex
import subprocess
import sys
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path
from typing import Any

FRAMES = 12
TOOL_VARIABLES = {"PERCH_LIBDEVICE", "PERCH_PTXAS", "PERCH_LINKER"}


@dataclass
class Demo:
    build: Path
    simulate: bool

    @property
    def force(self) -> list[str]:
        """The simulator is slow, so it gets small images, which Perch would rightly keep on the CPU."""
        return ["--force"] if self.simulate else []

    def perch(self, *words: str) -> list[str]:
        print(f"$ {shlex.join(['perch', *words])}", flush=True)
        return [str(self.build / "bin/perch"), *words]


@dataclass
class Run:
    frame_ms: list[float]
    checksum: str
    report: dict[str, Any]

    def fallbacks(self) -> set[str]:
        return {reason for region in self.report["regions"] for reason in region["fallbacks"]}

    def gpu_runs(self) -> int:
        return sum(region["runs"]["cuda"] for region in self.report["regions"])

    def swapped_frames(self) -> int:
        """The report counts only the calls that reached the artifact."""
        return max((sum(region["runs"].values()) for region in self.report["regions"]), default=0)


def heading(text: str) -> None:
    print(f"\n== {text} ==", flush=True)


def run_example(demo: Demo, period_ms: int) -> Run:
    """Prints the program's output and Perch's log as they come, each line with its time."""
    size = 64 if demo.simulate else 384
    command = demo.perch(
        "run", *demo.force, "--report", "report.json", "frames.ll", *map(str, (size, FRAMES, period_ms))
    )
    frame_ms, checksum = [], ""
    start = time.monotonic()
    with subprocess.Popen(
        command,
        env=os.environ | {"PERCH_LOG": "info"},
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
    ) as program:
        for line in program.stdout or ():
            print(f"{time.monotonic() - start:7.3f} s  {line}", end="", flush=True)
            if line.startswith("frame "):
                frame_ms.append(float(line.split()[2]))
            elif line.startswith("checksum "):
                checksum = line.split()[1]
    if program.returncode != 0:
        sys.exit(f"demo: the example ended with status {program.returncode}")
    return Run(frame_ms, checksum, json.loads(Path("report.json").read_text()))


def print_routes(run: Run, device: str) -> None:
    print(f"\nThe artifact was {run.report['artifact']}.")
    for region in run.report["regions"]:
        routes = []
        if count := region["runs"]["cuda"]:
            moved = (region["bytes_to_device"] + region["bytes_to_host"]) / 1e6
            routes.append(
                f"{count} on the {device} ({region['launches']} launches"
                f" of up to {region['max_threads']} threads, {moved:.1f} MB moved)"
            )
        routes += [f"{count} on the CPU ({reason})" for reason, count in region["fallbacks"].items()]
        print(f"  {region['function']:10} {', '.join(routes) or 'not called'}")


def print_launches(demo: Demo) -> None:
    command = demo.perch("compile", *demo.force, "--emit", "plan", "frames.ll")
    for line in subprocess.check_output(command, text=True).splitlines():
        if line.startswith(("region ", "  kernel perch_")):
            print(line)
    print("... and each region's guard, accesses and transfers. The grid follows the sizes of each call.")


def print_ptx(demo: Demo) -> None:
    ptx = subprocess.check_output(demo.perch("compile", *demo.force, "--emit", "ptx", "frames.ll"), text=True)
    saved = demo.build / "examples/frames.ptx"
    saved.write_text(ptx)
    lines = [line for line in ptx.splitlines() if line.strip() and not line.lstrip().startswith("//")]
    print("\n".join(lines[:48]))
    print(f"... {ptx.count('.entry')} kernels in all, saved as {saved}")


def print_verdict(demo: Demo, first: Run, second: Run) -> None:
    print(f"Both runs gave the checksum {first.checksum}.")
    if demo.simulate:
        print("The kernels ran on the SIMULATOR, on this CPU. No time above is a GPU's.")
        return
    print(
        f"A frame took {first.frame_ms[0]:.1f} ms on the host's own unoptimised code,"
        f" and {second.frame_ms[-1]:.1f} ms on Perch's."
    )
    if second.gpu_runs():
        print(f"{second.gpu_runs()} calls of the second run went to the GPU.")
    elif second.fallbacks() & {"no driver", "no device"}:
        print(
            "There is no GPU here, so no kernel ran: Perch's code is the same loops, optimised for the CPU."
        )
        print("To run the PTX all the same, on a simulator: scripts/demo --simulate")
    else:
        print("No call went to a GPU, for the reasons above: Perch's code ran the loops on the CPU.")


def show(demo: Demo) -> None:
    device = "simulator" if demo.simulate else "GPU"
    heading("This machine" + (", with the SIMULATOR in place of a GPU" if demo.simulate else ""))
    subprocess.run(demo.perch("doctor"), check=False)

    heading("First run, a miss: the program starts at once, and perchd compiles in the background")
    first = run_example(demo, period_ms=400)
    print_routes(first, device)
    if swapped := first.swapped_frames():
        print(f"The swap came in time for frame {FRAMES - swapped + 1} of {FRAMES}.")
    else:
        print("The program ended before a swap. The compile goes on without it.")

    heading("What became of each loop")
    subprocess.run(demo.perch("explain", *demo.force, "frames.ll"), check=True)
    heading("The launch configuration")
    print_launches(demo)
    heading("The PTX")
    print_ptx(demo)

    heading("Second run, a hit: the artifact comes from the cache, and no daemon is needed")
    subprocess.run(demo.perch("stop"), check=True)
    second = run_example(demo, period_ms=150)
    print_routes(second, device)
    if first.checksum != second.checksum or second.report["artifact"] != "cached":
        sys.exit("demo: the second run should have been a hit, with the first one's checksum")

    heading("In short")
    print_verdict(demo, first, second)


def main() -> None:
    parser = argparse.ArgumentParser(prog="scripts/demo", description=__doc__, allow_abbrev=False)
    parser.add_argument(
        "--simulate", action="store_true", help="run the kernels on the tests' simulated driver"
    )
    parser.add_argument(
        "--build",
        type=Path,
        default=Path(__file__).resolve().parents[1] / "build",
        help="use this finished build",
    )
    options = parser.parse_args()
    build = options.build.resolve()
    if not (build / "examples/frames.ll").exists():
        parser.error(f"{build} holds no finished build")

    for name in {name for name in os.environ if name.startswith("PERCH_")} - TOOL_VARIABLES:
        del os.environ[name]
    if options.simulate:
        os.environ["PERCH_CUDA_LIBRARY"] = str(build / "sim/libcuda.so.1")
    with tempfile.TemporaryDirectory(prefix="perch-demo-") as folder:
        os.environ["PERCH_CACHE_DIR"] = f"{folder}/cache"  # Empty, so that the first run is a miss.
        os.chdir(folder)
        Path("frames.ll").symlink_to(build / "examples/frames.ll")
        try:
            show(Demo(build, options.simulate))
        except subprocess.CalledProcessError as error:
            sys.exit(f"demo: perch {error.cmd[1]} failed")
        finally:
            subprocess.run([build / "bin/perch", "stop"], capture_output=True, check=False)


if __name__ == "__main__":
    main()
