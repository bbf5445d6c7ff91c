import json
import os
import subprocess
import sys
import tempfile
import textwrap
from pathlib import Path

import pytest

PACKAGE = Path(__file__).resolve().parents[1]
ROOT = PACKAGE.parents[1]
BUILD = Path(os.environ.get("PERCH_BUILD_DIR", ROOT / "build")).resolve()
sys.path[:0] = [str(PACKAGE), str(ROOT / "bench/python")]


@pytest.fixture(scope="session", autouse=True)
def private_daemon():
    """With a short path, which a socket needs."""
    with tempfile.TemporaryDirectory(prefix="perch-") as folder, pytest.MonkeyPatch.context() as patch:
        for name in [name for name in os.environ if name.startswith(("PERCH_", "NUMBA_"))]:
            patch.delenv(name)
        patch.setenv("PERCH_HOME", str(BUILD))
        patch.setenv("PERCH_CACHE_DIR", f"{folder}/cache")
        patch.setenv("PERCH_CUDA_LIBRARY", str(BUILD / "sim/libcuda.so.1"))
        patch.setenv("PERCH_FORCE", "1")
        patch.setenv("PERCH_THREADS", "3")
        yield
        subprocess.run([BUILD / "bin/perch", "stop"], capture_output=True, check=False)


@pytest.fixture
def use_route(monkeypatch):
    """Functions that are compiled from now on take this route."""
    from perch import library

    def use(route):
        monkeypatch.setenv("PERCH_DEVICE", route)
        library.client.cache_clear()
        library._keeper.cache_clear()

    return use


@pytest.fixture
def script(tmp_path):
    """Runs a program in a process of its own, and returns the JSON that it prints."""

    def run(text, *arguments, warnings=0, **variables):
        path = tmp_path / "program.py"
        if not path.exists() or path.read_text() != textwrap.dedent(text):
            path.write_text(textwrap.dedent(text))
        environment = os.environ | {"PYTHONPATH": str(PACKAGE), "PERCH_DEVICE": "cpu"} | variables
        command = [sys.executable, "-W", "always::RuntimeWarning", path, *arguments]
        done = subprocess.run(
            command, env=environment, capture_output=True, text=True, timeout=300, check=False
        )
        assert done.returncode == 0, done.stderr
        assert done.stderr.count("PerchWarning") == warnings and (warnings or not done.stderr), done.stderr
        return json.loads(done.stdout) | {"stderr": done.stderr}

    return run
