#!/usr/bin/env python3
"""Kills perchd and its workers at random moments under load, then checks the answers and the cache."""

import argparse
import itertools
import json
import os
import random
import signal
import sqlite3
import statistics
import subprocess
import tempfile
import threading
import time
from collections import Counter
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, suppress
from dataclasses import dataclass, field
from pathlib import Path

from daemons import Daemon, eventually

MARK = 987654321
LENGTH = 1000
SOURCE = f"""
int printf(const char*, ...);
long cells[{LENGTH}];
__attribute__((noinline)) void kernel(long n) {{
  for (long i = 0; i < n; i++)
    cells[i] = i * {MARK};
}}
int main(void) {{
  kernel({LENGTH});
  printf("%ld %ld", cells[1], cells[{LENGTH} - 1]);
}}
"""


@dataclass
class Tally:
    kills: Counter[str] = field(default_factory=Counter)
    artifacts: list[str] = field(default_factory=list)  # As each host's report has it.
    acknowledged: list[Callable[[], bool]] = field(default_factory=list)  # Each asks again.
    unanswered: list[Callable[[], bool]] = field(default_factory=list)
    recoveries: list[float] = field(default_factory=list)
    waiting_hosts: list[float] = field(default_factory=list)
    other_hosts: list[float] = field(default_factory=list)


class Clients:
    """Each number gives a module of its own, so another key's artifact would print the wrong answer."""

    def __init__(self, daemon: Daemon) -> None:
        self.daemon = daemon
        self.numbers = itertools.count(2)
        self.tally = Tally()
        emit = ["clang-22", "-xc", "-", "-O2", "-Xclang", "-disable-llvm-passes", "-S", "-emit-llvm", "-o-"]
        self.template = subprocess.run(emit, input=SOURCE, capture_output=True, text=True, check=True).stdout

    def host(self, number: int, wait: bool) -> str:
        with tempfile.TemporaryDirectory(dir=self.daemon.folder) as folder:
            module, report = Path(folder, "module.ll"), Path(folder, "report.json")
            module.write_text(self.template.replace(str(MARK), str(number)))
            flags = ["--force", "--device", "cpu", "--report", str(report), *(["--wait"] if wait else [])]
            start = time.monotonic()
            done = self.daemon.perch("run", *flags, module)
            (self.tally.waiting_hosts if wait else self.tally.other_hosts).append(time.monotonic() - start)
            assert (done.returncode, done.stdout) == (0, f"{number} {number * (LENGTH - 1)}"), done
            seen = json.loads(report.read_text())
        if wait and seen["artifact"] in ("compiled", "cached"):
            assert [region["runs"]["cpu"] for region in seen["regions"]] == [1], seen
        self.tally.artifacts.append(seen["artifact"])
        return str(seen["artifact"])

    def compile(self, number: int, cache: Path) -> bool:
        """A module with no loop takes little time, so it keeps the database busy."""
        done = self.daemon.perch(
            "explain", "--json", self.plain_module(number), env={"PERCH_CACHE_DIR": str(cache)}
        )
        assert done.returncode == 0 or done.stderr.count("\n") == 1, done
        return done.returncode == 0

    def plain_module(self, number: int) -> Path:
        module = self.daemon.folder / f"plain-{number}.ll"
        module.write_text(f"define i64 @f() {{ ret i64 {number} }}")
        return module

    def note(self, ask: Callable[[], bool]) -> None:
        (self.tally.acknowledged if ask() else self.tally.unanswered).append(ask)

    def new_program(self) -> None:
        number = next(self.numbers)
        self.note(lambda: self.host(number, wait=True) in ("compiled", "cached"))

    def new_plain_module(self) -> None:
        number = next(self.numbers)
        self.note(lambda: self.compile(number, self.daemon.cache))

    def earlier_module(self) -> None:
        time.sleep(0.1)
        if self.tally.acknowledged:
            assert random.choice(self.tally.acknowledged)(), "an acknowledged entry was not served"

    def hasty_host(self) -> None:
        time.sleep(0.5)
        self.host(next(self.numbers), wait=False)


def workers_of(daemon: Daemon) -> list[int]:
    assert daemon.process
    found: list[int] = []
    for children in Path(f"/proc/{daemon.process.pid}/task").glob("*/children"):
        with suppress(OSError):
            found += map(int, children.read_text().split())
    return found


def kill_worker(daemon: Daemon) -> bool:
    with suppress(IndexError, ProcessLookupError):
        os.kill(random.choice(workers_of(daemon)), signal.SIGKILL)
        return True
    return False


def kill_daemon(daemon: Daemon) -> None:
    daemon.send(signal.SIGKILL)
    assert daemon.wait() == -signal.SIGKILL and "Sanitizer" not in daemon.log(), daemon.log()


def kill_under_load(clients: Clients, kills: int) -> None:
    daemon, tally, ended = clients.daemon, clients.tally, threading.Event()
    elsewhere = daemon.folder / "no cache"  # So that a hit has to come from the daemon.
    assert clients.compile(0, elsewhere)
    clients.new_program()

    def repeat(step: Callable[[], None]) -> None:
        while not ended.is_set():
            step()

    steps = (clients.new_program, clients.new_plain_module, clients.earlier_module, clients.hasty_host)
    with ThreadPoolExecutor(len(steps)) as pool:
        load = [pool.submit(repeat, step) for step in steps]
        try:
            for turn in range(kills):
                # Over a whole host's time, so that on any machine the kills fall in every phase.
                time.sleep(random.uniform(0, 2 * statistics.mean(tally.waiting_hosts[-20:])))
                if turn % 2:
                    eventually(lambda: kill_worker(daemon))
                    tally.kills["worker"] += 1
                    continue
                kill_daemon(daemon)
                start = time.monotonic()
                daemon.start()
                assert clients.compile(0, elsewhere), "the new daemon did not serve"
                tally.recoveries.append(time.monotonic() - start)
                tally.kills["daemon"] += 1
        finally:
            ended.set()
        for client in load:
            client.result()


def check_aftermath(clients: Clients) -> None:
    daemon, tally = clients.daemon, clients.tally
    kill_daemon(daemon)
    # With no daemon, only the database can answer.
    assert all(ask() for ask in tally.acknowledged), "an acknowledged entry was lost"
    with closing(sqlite3.connect(daemon.cache / "cache.db")) as database:
        assert database.execute("PRAGMA integrity_check").fetchall() == [("ok",)]
    assert not list(daemon.cache.glob("*corrupt*"))
    daemon.start()
    assert all(ask() for ask in tally.unanswered[-10:]), "a kill was remembered as the module's fault"


def time_hosts_while_stopped(clients: Clients, hosts: int) -> dict[str, float]:
    """The median seconds of a host that misses, with the daemon stopped and with it running."""
    medians = {}
    for state, number in (("stopped", signal.SIGSTOP), ("running", signal.SIGCONT)):
        clients.daemon.send(number)
        for _ in range(hosts):
            artifact = clients.host(next(clients.numbers), wait=False)
            assert state == "running" or artifact == "pending"
        medians[state] = statistics.median(clients.tally.other_hosts[-hosts:])
    return medians


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("kills", type=int, nargs="?", default=200)
    parser.add_argument("--build", type=Path, default=Path(__file__).resolve().parents[2] / "build")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        daemon = Daemon(options.build.resolve(), Path(folder, "daemon")).use_real_worker()
        try:
            clients = Clients(daemon.start())
            tally = clients.tally
            kill_under_load(clients, options.kills)
            print(f"kills: {dict(tally.kills)}\nhosts, all right: {dict(Counter(tally.artifacts))}")
            print(f"acknowledged: {len(tally.acknowledged)}; unanswered: {len(tally.unanswered)}")
            for name in ("recoveries", "waiting_hosts", "other_hosts"):
                times = getattr(tally, name)
                print(f"{name}: median {statistics.median(times):.3f} s, longest {max(times):.3f} s")
            check_aftermath(clients)
            print("no acknowledged entry was lost, and the database is intact")
            for state, seconds in time_hosts_while_stopped(clients, 20).items():
                print(f"a host that misses, with the daemon {state}: median {seconds:.3f} s")
        finally:
            daemon.end()


if __name__ == "__main__":
    main()
