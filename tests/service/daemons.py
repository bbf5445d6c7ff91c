"""Starts perchd as an operator would, and talks to it through the command line."""

import json
import os
import re
import signal
import subprocess
import time
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any, TypeVar

PATIENCE = 60

T = TypeVar("T")
Argument = str | Path


def eventually(condition: Callable[[], T]) -> T:
    deadline = time.monotonic() + PATIENCE
    while not (value := condition()):
        assert time.monotonic() < deadline, "the condition never held"
        time.sleep(0.02)
    return value


def perchd_program(build: Path) -> Path:
    return build / "bin/perchd"


def clean_environment() -> dict[str, str]:
    kept = {name: value for name, value in os.environ.items() if not name.startswith("PERCH_")}
    return {**kept, "PERCH_CONFIG": "none"}


class Daemon:
    """A daemon with a folder of its own. Its worker is the stand-in, which takes each module for an order."""

    def __init__(self, build: Path, folder: Path) -> None:
        folder.mkdir(mode=0o700)
        self.build = build
        self.folder = folder
        self.cache = folder / "cache"
        self.socket = self.cache / "perchd.sock"
        self.environment = {
            **clean_environment(),
            "PERCH_CACHE_DIR": str(self.cache),
            "PERCH_WORKER": str(build / "tests/daemon/stand_in_worker"),
            "STAND_IN_FOLDER": str(folder),
        }
        self.process: subprocess.Popen[bytes] | None = None

    def use_real_worker(self) -> "Daemon":
        self.environment["PERCH_WORKER"] = str(self.build / "bin/perch-worker")
        return self

    def launch(self, *command: Argument, **options: Any) -> "Daemon":
        with (self.folder / "log").open("wb") as log:
            self.process = subprocess.Popen(
                command, env=self.environment, stdin=subprocess.DEVNULL, stderr=log, **options
            )
        return self

    def start(self, *flags: Argument) -> "Daemon":
        """Returns once it listens."""
        self.launch(perchd_program(self.build), *flags)
        self.await_line("listens at unix:")
        return self

    def refusal(self, *flags: Argument) -> str:
        """The one line with which it declines to start."""
        self.launch(perchd_program(self.build), *flags)
        assert self.wait() in (1, 2), self.log()
        return self.log().splitlines()[-1]

    def log(self) -> str:
        return (self.folder / "log").read_text(errors="replace")

    def await_line(self, pattern: str) -> re.Match[str]:
        def found() -> re.Match[str] | None:
            alive = self.process is not None and self.process.poll() is None
            match = re.search(pattern, self.log())
            assert match or alive, self.log()
            return match

        match = eventually(found)
        assert match
        return match

    def send(self, number: int) -> None:
        assert self.process
        self.process.send_signal(number)

    def wait(self) -> int:
        assert self.process
        return self.process.wait(PATIENCE)

    def end(self) -> None:
        if self.process:
            self.send(signal.SIGCONT)
            self.send(signal.SIGINT)
            self.wait()
            assert "Sanitizer" not in self.log(), self.log()

    def begin(self, *arguments: Argument, env: Mapping[str, str] | None = None) -> subprocess.Popen[str]:
        """Starts `perch ARGUMENTS`, with this daemon as its server."""
        return subprocess.Popen(
            [self.build / "bin/perch", *arguments],
            env={**self.environment, "PERCH_SERVER": f"unix:{self.socket}", **(env or {})},
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            text=True,
            errors="replace",
        )

    def perch(
        self, *arguments: Argument, env: Mapping[str, str] | None = None
    ) -> subprocess.CompletedProcess[str]:
        return finish(self.begin(*arguments, env=env))

    def order(self, text: str, env: Mapping[str, str] | None = None) -> subprocess.Popen[str]:
        """Asks for a module that holds `text`. The stand-in's artifact makes the command print it again."""
        module = self.folder / f"module-{time.monotonic_ns()}"
        module.write_text(text)
        return self.begin("compile", "--emit", "host-ir", module, env=env)

    def compile(self, text: str, env: Mapping[str, str] | None = None) -> subprocess.CompletedProcess[str]:
        return finish(self.order(text, env))

    def status(self) -> dict[str, Any]:
        done = self.perch("status", "--json")
        assert done.returncode == 0, done.stderr
        return dict(json.loads(done.stdout))

    def workers(self) -> list[int]:
        """The process of each run of the stand-in so far."""
        runs = self.folder / "runs"
        return [int(line.split()[0]) for line in runs.read_text().splitlines()] if runs.exists() else []

    def open_gate(self) -> None:
        """Lets the orders that start with "gated" end."""
        (self.folder / "gate").touch()


def finish(process: subprocess.Popen[str]) -> subprocess.CompletedProcess[str]:
    stdout, stderr = process.communicate(timeout=PATIENCE)
    return subprocess.CompletedProcess(process.args, process.returncode, stdout, stderr)
