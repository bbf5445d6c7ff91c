"""Installs a build, and uses the installation as someone with no checkout would."""

import json
import os
import shutil
import subprocess
import tempfile
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
DEPLOY = ROOT / "deploy"
C_HOST = [ROOT / "examples/c_api/host.c", ROOT / "examples/c_api/blend.c"]
PATIENCE = 600

Argument = str | Path


def call(
    *command: Argument, env: Mapping[str, str] | None = None, cwd: Path | None = None, timeout: int = PATIENCE
) -> str:
    done = subprocess.run(
        command,
        env=env,
        cwd=cwd,
        stdin=subprocess.DEVNULL,
        capture_output=True,
        text=True,
        timeout=timeout,
        check=False,
    )
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def missing(*programs: str) -> bool:
    return not all(shutil.which(program) for program in programs)


def install(build: Path, prefix: Path, *components: str) -> Path:
    for choice in [["--component", name] for name in components] or [[]]:
        call("cmake", "--install", build, "--prefix", prefix, *choice)
    return prefix


def library_folder(prefix: Path) -> Path:
    return next(prefix.rglob("libperch.so")).parent


def files_in(folder: Path) -> list[Path]:
    return [path for path in folder.rglob("*") if path.is_file() and not path.is_symlink()]


def is_elf(path: Path) -> bool:
    with path.open("rb") as file:
        return file.read(4) == b"\x7fELF"


@dataclass
class User:
    """Has `prefix`/bin on PATH, a cache of their own, and no GPU."""

    prefix: Path
    folder: Path
    environment: dict[str, str]

    def call(self, *command: Argument, **variables: str) -> str:
        return call(*command, env=self.environment | variables, cwd=self.folder)

    def assert_offloads(self, *command: Argument, **variables: str) -> str:
        """Runs a program, whose every nest must take the CPU route, and gives what it printed."""
        report = self.folder / "report.json"
        report.unlink(missing_ok=True)
        forced = {"PERCH_FORCE": "1", "PERCH_DEVICE": "cpu", "PERCH_REPORT": str(report)}
        output = self.call(*command, **forced, **variables)
        regions = json.loads(report.read_text())["regions"]
        assert regions and all(each["runs"]["cpu"] and not each["fallbacks"] for each in regions), regions
        return output

    def assert_hosts(self, program: Path, module: Path, **variables: str) -> None:
        """`program` is the C API's example."""
        total = sum(3 * i + 1 for i in range(10000))
        assert f"replacement: gain 3, sum {total}\n" in self.assert_offloads(program, module, **variables)


@contextmanager
def user_of(prefix: Path) -> Iterator[User]:
    with tempfile.TemporaryDirectory(prefix="perch-") as folder:
        environment = {
            "PATH": f"{prefix}/bin:{os.environ['PATH']}",
            "HOME": folder,
            "LC_ALL": "C.UTF-8",
            "PERCH_CACHE_DIR": f"{folder}/cache",
            "PERCH_CUDA_LIBRARY": f"{folder}/absent",
        }
        user = User(prefix, Path(folder), environment)
        try:
            yield user
        finally:
            user.call("perch", "stop")
