import json
import os
import shutil
import subprocess
import tempfile
from collections import Counter
from dataclasses import dataclass
from pathlib import Path

import pytest

HERE = Path(__file__).resolve().parent
ROOT = HERE.parents[1]
BUILD = Path(os.environ.get("PERCH_BUILD_DIR", ROOT / "build")).resolve()
PERCH = BUILD / "bin/perch"
CLEAN = {name: value for name, value in os.environ.items() if not name.startswith("PERCH_")}


@dataclass
class Run:
    output: str
    report: dict

    def runs(self, route):
        """By function, with those that have none left out."""
        counts = Counter()
        for region in self.report.get("regions", []):
            counts[region["function"]] += region["runs"][route]
        return +counts


@dataclass
class Project:
    """A folder with copies of programs/, on a build machine whose PATH has perch."""

    folder: Path
    cache: Path
    root: Path = ROOT
    build: Path = BUILD

    def attempt(self, *words, env=None, **options):
        build_machine = CLEAN | {
            "PERCH_CACHE_DIR": str(self.cache),
            "PATH": f"{PERCH.parent}:{CLEAN['PATH']}",
        }
        return self._start(words, build_machine | (env or {}), options)

    def do(self, *words, **options):
        """The command must succeed, and print no warning."""
        done = self.attempt(*words, **options)
        assert (done.returncode, done.stderr) == (0, "")
        return done.stdout

    def run(self, *words, device=None, env=None):
        """On a machine that has nothing of Perch's. With a device, all that may run there does."""
        report = self.folder / "report.json"
        report.unlink(missing_ok=True)
        home = self.folder / "home"
        home.mkdir(exist_ok=True)
        variables = {"HOME": str(home), "PATH": "/nonexistent", "PERCH_CUDA_LIBRARY": "/nonexistent"}
        if device:
            variables |= {"PERCH_FORCE": "1", "PERCH_DEVICE": device, "PERCH_REPORT": str(report)}
        if device == "cuda":
            variables["PERCH_CUDA_LIBRARY"] = str(BUILD / "sim/libcuda.so.1")
        done = self._start(words, variables | (env or {}), {})
        assert (done.returncode, done.stderr) == (0, "")
        assert not list(home.iterdir())
        return Run(done.stdout, json.loads(report.read_text()) if report.exists() else {})

    def bytes_of(self, name):
        return (self.folder / name).read_bytes()

    def write(self, name, text):
        (self.folder / name).write_text(text, newline="")

    def _start(self, words, variables, options):
        options.setdefault("cwd", self.folder)
        words = [str(word) for word in words]
        return subprocess.run(words, env=variables, capture_output=True, text=True, timeout=300, **options)


@pytest.fixture(scope="module")
def cache():
    with tempfile.TemporaryDirectory(prefix="perch-") as folder:
        yield Path(folder, "cache")
        subprocess.run(
            [PERCH, "stop"], env=CLEAN | {"PERCH_CACHE_DIR": f"{folder}/cache"}, capture_output=True
        )


@pytest.fixture
def project(tmp_path, cache):
    return Project(shutil.copytree(HERE / "programs", tmp_path / "project"), cache)


@pytest.fixture
def fresh_project(tmp_path):
    """In a folder of another name, with an empty cache of its own."""
    with tempfile.TemporaryDirectory(prefix="perch-") as folder:
        project = Project(shutil.copytree(HERE / "programs", tmp_path / "elsewhere"), Path(folder, "cache"))
        yield project
        project.attempt("perch", "stop")


@pytest.fixture
def flang():
    return shutil.which("flang-22") or pytest.skip("flang-22 is not installed")
