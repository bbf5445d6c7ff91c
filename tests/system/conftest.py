import os
import signal
import time
from pathlib import Path

import pytest
from harness import DEFAULT_BUILD, emit_ir, find_cuda_file, native_output, private_perch

HERE = Path(__file__).parent


@pytest.fixture(scope="session")
def build():
    return Path(os.environ.get("PERCH_BUILD_DIR", DEFAULT_BUILD)).resolve()


@pytest.fixture
def perch(build):
    """An empty cache, and no daemon yet."""
    with private_perch(build) as fresh:
        yield fresh


@pytest.fixture(scope="module")
def shared_perch(build):
    with private_perch(build) as shared:
        yield shared


@pytest.fixture(scope="session")
def cases_perch(build):
    """The cases are compiled once for the tests of both routes."""
    with private_perch(build) as shared:
        yield shared


@pytest.fixture(scope="session")
def ptxas(build):
    return find_cuda_file(build, "bin/ptxas") or pytest.skip("no ptxas was found")


@pytest.fixture(scope="session")
def libdevice(build):
    return find_cuda_file(build, "nvvm/libdevice/libdevice*.bc") or pytest.skip("no libdevice was found")


class Program:
    def __init__(self, source, folder):
        self.source = source
        self.module = emit_ir(source, folder / f"{source.stem}.ll", flags=["-g"])

    def assert_right(self, run, *arguments):
        assert run.status == 0, run.stderr
        assert run.stdout == native_output(self.source, arguments=arguments)
        assert not run.violations(), run.stderr

    def assert_offloaded(self, run, *arguments):
        self.assert_right(run, *arguments)
        assert run.runs("cuda") > 0 and run.runs("original") == 0, run.report
        assert run.totals["max_working_threads"] >= 32


@pytest.fixture(scope="session")
def program(tmp_path_factory):
    return lambda path: Program(HERE / path, tmp_path_factory.mktemp("program"))


@pytest.fixture(scope="session")
def sized(program):
    return program("programs/sized.c")


@pytest.fixture(scope="session")
def steered(program):
    return program("programs/steered.c")


class Gate:
    """Holds each compile just before its end, by standing in for the linker."""

    def __init__(self, perch):
        self.arrivals = perch.folder / "arrivals"
        self.closed = perch.folder / "closed"
        self.arrivals.touch()
        self.closed.touch()
        perch.environment["PERCH_SANDBOX"] = "off"  # The linker signs in outside its own folder.
        perch.environment["PERCH_LINKER"] = perch.script(
            "linker",
            'cd "$(dirname "$0")"; echo $PPID >>arrivals; while [ -e closed ]; do sleep 0.02; done\n'
            'cd "$OLDPWD"; exec ld "$@"',
        )

    def workers(self):
        return [int(line) for line in self.arrivals.read_text().split()]

    def wait_for_worker(self):
        deadline = time.monotonic() + 60
        while not self.workers():
            assert time.monotonic() < deadline, "no compile reached the linker"
            time.sleep(0.02)
        return self.workers()[0]

    def kill_worker(self):
        worker = self.wait_for_worker()
        assert Path(f"/proc/{worker}/exe").resolve().name == "perch-worker"
        os.kill(worker, signal.SIGKILL)

    def open(self):
        self.closed.unlink(missing_ok=True)


@pytest.fixture
def gate(perch):
    held = Gate(perch)
    yield held
    held.open()
