"""Runs a build of Perch as a user would, on the simulated driver and with a cache of its own."""

import json
import os
import shutil
import subprocess
import tempfile
import time
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

DEFAULT_BUILD = Path(__file__).resolve().parents[2] / "build"
TIMEOUT = 180

# How clang emits the IR: as a front end does, for debugging, and already vectorised and unrolled.
FORMS = {"raw": ["-O2", "-Xclang", "-disable-llvm-passes"], "O0": ["-O0", "-g"], "O3": ["-O3"]}

Argument = str | Path


def clang(source: Path, *arguments: Argument) -> None:
    driver = "clang++-22" if source.suffix == ".cpp" else "clang-22"
    subprocess.run([driver, "-w", "-fno-math-errno", source, *arguments], check=True, timeout=TIMEOUT)


def emit_ir(source: Path, module: Path, form: str = "raw", flags: Sequence[str] = ()) -> Path:
    clang(source, *FORMS[form], *flags, "-c" if module.suffix == ".bc" else "-S", "-emit-llvm", "-o", module)
    return module


def native_output(source: Path, flags: Sequence[str] = (), arguments: Sequence[str] = ()) -> bytes:
    """What the program prints when it is built without optimisation and without Perch."""
    with tempfile.TemporaryDirectory() as folder:
        program = Path(folder, "native")
        clang(source, "-O0", *flags, "-o", program, "-lm")
        return subprocess.run(
            [program, *arguments], stdout=subprocess.PIPE, check=True, timeout=TIMEOUT
        ).stdout


@dataclass(frozen=True)
class Run:
    status: int
    stdout: bytes
    stderr: str
    report: dict[str, Any]  # Empty if none was written.
    totals: dict[str, Any]  # The simulator's. Empty if it was never loaded.

    def regions(self, function: str = "kernel") -> list[dict[str, Any]]:
        return [region for region in self.report.get("regions", []) if region["function"] == function]

    def runs(self, route: str, function: str = "kernel") -> int:
        return sum(region["runs"][route] for region in self.regions(function))

    def total(self, counter: str, function: str = "kernel") -> int:
        return sum(region[counter] for region in self.regions(function))

    def max_threads(self, function: str = "kernel") -> int:
        return max((region["max_threads"] for region in self.regions(function)), default=0)

    def launched(self, function: str = "kernel") -> list[tuple[list[int], list[int]]]:
        """The grid and block of each kernel that ran."""
        kernels = [kernel for region in self.regions(function) for kernel in region["kernels"]]
        return [(kernel["grid"], kernel["block"]) for kernel in kernels if kernel["launches"]]

    def violations(self) -> int:
        """How often the simulator saw the driver or the device misused."""
        return int(self.totals["violations"]) if self.totals else 0

    def fallbacks(self, function: str = "kernel") -> Counter[str]:
        return sum((Counter(region["fallbacks"]) for region in self.regions(function)), Counter())


class Perch:
    def __init__(self, build: Path, folder: Path) -> None:
        self.build = build
        self.folder = folder
        self.cache = folder / "cache"
        self.program = build / "bin/perch"
        self.environment = {
            name: value for name, value in os.environ.items() if not name.startswith("PERCH_")
        }
        self.environment["PERCH_CACHE_DIR"] = str(self.cache)
        self.environment["PERCH_CUDA_LIBRARY"] = str(build / "sim/libcuda.so.1")
        self.launcher: Sequence[str] = ()  # A command that `perch run` runs under.

    def use_pocl(self) -> None:
        """It then builds only the kernels that are launched, once for all work-groups and all runs."""
        self.environment |= {
            "PERCH_OPENCL_DEVICE": "Portable Computing Language",
            "PERCH_OPENCL_CACHE": "0",
            "POCL_WORK_GROUP_SPECIALIZATION": "0",
            "POCL_CACHE_DIR": os.environ.get("POCL_CACHE_DIR", str(self.build / "pocl-cache")),
        }

    def use_oclgrind(self, build_options: str = "") -> None:
        """It writes what it finds to the standard error."""
        options = ["--max-errors", "20", *(["--build-options", build_options] if build_options else [])]
        self.launcher = ["oclgrind", "--data-races", "--uninitialized", "--check-api", *options]
        self.environment |= {"PERCH_OPENCL_DEVICE": "Oclgrind", "PERCH_OPENCL_CACHE": "0"}

    def script(self, name: str, body: str) -> str:
        """A shell script to stand in for one of the tools that Perch runs."""
        path = self.folder / name
        path.write_text(f"#!/bin/sh\n{body}\n")
        path.chmod(0o755)
        return str(path)

    def command(self, *arguments: Argument) -> subprocess.CompletedProcess[str]:
        return subprocess.run(
            [self.program, *arguments],
            env=self.environment,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
            errors="replace",
            timeout=TIMEOUT,
            check=False,
        )

    def await_couriers(self) -> None:
        """One that is still out would start the daemon again once that has been stopped."""
        wanted = f"perch-courier\0--cache-dir\0{self.cache}\0".encode()
        for process in Path("/proc").glob("[0-9]*/cmdline"):
            with suppress(OSError):
                while wanted in process.read_bytes():
                    time.sleep(0.05)

    def explain(self, *arguments: Argument) -> dict[str, Any]:
        done = self.command("explain", "--json", *arguments)
        assert done.returncode == 0, done.stderr
        return dict(json.loads(done.stdout))

    def run(self, *arguments: Argument, env: Mapping[str, str] | None = None) -> Run:
        """`perch run ARGUMENTS`, with its report and the simulator's totals."""
        with tempfile.TemporaryDirectory(dir=self.folder) as folder:
            report, totals = Path(folder, "report.json"), Path(folder, "totals.json")
            done = subprocess.run(
                [*self.launcher, self.program, "run", "--report", report, *arguments],
                env={**self.environment, "PERCH_SIM_STATS": str(totals), **(env or {})},
                stdin=subprocess.DEVNULL,
                capture_output=True,
                timeout=TIMEOUT,
                check=False,
            )
            stderr = done.stderr.decode(errors="replace")
            return Run(done.returncode, done.stdout, stderr, read_json(report), read_json(totals))

    def offload(self, *arguments: Argument, env: Mapping[str, str] | None = None) -> Run:
        """Runs on the device whatever may legally run there."""
        return self.run("--wait", "--force", "--device", "cuda", *arguments, env=env)


def launch_shapes(explained: Mapping[str, Any]) -> dict[str, set[tuple[int, ...]]]:
    """The blocks of each function's kernels, from `Perch.explain`."""
    shapes: dict[str, set[tuple[int, ...]]] = {}
    for region in explained["regions"]:
        shapes.setdefault(region["function"], set()).update(tuple(k["block"]) for k in region["kernels"])
    return shapes


def assert_refused(done: subprocess.CompletedProcess[str], *words: str) -> None:
    """The command did nothing but print one line with these words."""
    assert done.returncode in (1, 2) and not done.stdout, done.stderr
    assert done.stderr.count("\n") == 1 and all(word in done.stderr for word in words), done.stderr


def read_json(path: Path) -> dict[str, Any]:
    return dict(json.loads(path.read_text())) if path.exists() else {}


@contextmanager
def private_perch(build: Path) -> Iterator[Perch]:
    with tempfile.TemporaryDirectory(prefix="perch-") as folder:
        perch = Perch(build.resolve(), Path(folder))
        try:
            yield perch
        finally:
            perch.command("stop")


def find_cuda_file(build: Path, pattern: str) -> Path | None:
    """Looks in the usual toolkit folders without asking Perch, so that a fault in its search is no skip."""
    roots = [
        build / "cuda",
        *(Path(os.environ[name]) for name in ("CUDA_HOME", "CUDA_PATH") if name in os.environ),
    ]
    if ptxas := shutil.which("ptxas"):
        roots.append(Path(ptxas).resolve().parents[1])
    return next((path for root in (*roots, Path("/usr/local/cuda")) for path in root.glob(pattern)), None)
