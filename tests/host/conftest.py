import json
import os
import subprocess
from dataclasses import dataclass
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[2]
BUILD = Path(os.environ.get("PERCH_BUILD_DIR", ROOT / "build"))
RAW = ["-O2", "-Xclang", "-disable-llvm-passes"]


@dataclass
class Workspace:
    """A folder with its own cache and daemon, where the driver is the simulator."""

    folder: Path
    environment: dict
    root: Path = ROOT
    build: Path = BUILD

    def command(self, *words, env=None, **options):
        words = [str(word) for word in words]
        options.setdefault("cwd", self.folder)
        return subprocess.run(
            words, env=self.environment | (env or {}), capture_output=True, text=True, timeout=240, **options
        )

    def run(self, *words, **options):
        return self.command(BUILD / "bin/perch-run", *words, **options)

    def write(self, name, text):
        (self.folder / name).write_bytes(text if isinstance(text, bytes) else text.encode())
        return self.folder / name

    def clang(self, source, *flags):
        source = Path(__file__).parent / "programs" / source
        compiler = "clang++-22" if source.suffix == ".cpp" else "clang-22"
        subprocess.run([compiler, "-fno-math-errno", source, *flags], check=True, cwd=self.folder)

    def module(self, source, flags=RAW):
        self.clang(source, *flags, "-c", "-emit-llvm", "-o", "module.bc")
        return self.folder / "module.bc"

    def native(self, source, *arguments):
        self.clang(source, "-o", "native", "-lm")
        return self.command(self.folder / "native", *arguments)

    def report(self, name="report.json"):
        return json.loads((self.folder / name).read_text())

    def runs(self, function, route):
        regions = self.report()["regions"]
        return sum(region["runs"][route] for region in regions if region["function"] == function)


def make_workspace(folder, **variables):
    environment = {name: value for name, value in os.environ.items() if not name.startswith("PERCH_")}
    environment["PERCH_CACHE_DIR"] = str(folder / "cache")
    environment["PERCH_CUDA_LIBRARY"] = str(BUILD / "sim/libcuda.so.1")
    return Workspace(folder, environment | variables)


@pytest.fixture
def alone(tmp_path):
    """Perch is switched off, which leaves the JIT."""
    return make_workspace(tmp_path, PERCH_DISABLE="1")


@pytest.fixture
def perch(tmp_path):
    workspace = make_workspace(tmp_path)
    yield workspace
    workspace.command(BUILD / "bin/perch", "stop")
