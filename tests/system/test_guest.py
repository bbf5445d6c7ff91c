"""libperch in other people's processes, with the real daemon. The hosts are in tests/guest and bench."""

import json
import os
import re
import shutil
import signal
import subprocess
import time
from pathlib import Path

import pytest
from harness import TIMEOUT, emit_ir

GUEST = Path(__file__).parents[1] / "guest"


@pytest.fixture(scope="module")
def module(tmp_path_factory):
    return emit_ir(GUEST / "module.c", tmp_path_factory.mktemp("guest") / "module.ll", flags=["-fexceptions"])


@pytest.fixture(scope="module")
def warm(shared_perch, module):
    """Its cache holds the module, and that of `perch bench module`."""
    (shared_perch.folder / "30k.ll").write_text(shared_perch.command("bench", "module").stdout)
    for path in (module, shared_perch.folder / "30k.ll"):
        assert shared_perch.command("explain", path).returncode == 0
    return shared_perch


def run(perch, *words, **variables):
    done = subprocess.run(
        words, env=perch.environment | variables, capture_output=True, text=True, timeout=TIMEOUT, check=False
    )
    assert done.returncode == 0, done.stderr
    return done.stdout


def host(perch, name):
    path = perch.build / "tests/guest" / name
    if not path.exists() and name in ("private_sqlite_host", "exported_sqlite_host"):
        pytest.skip("there is no static SQLite")
    return path


def cost_command(perch, mode, count, module=None):
    program, library = perch.build / "bin/perch-bench-client", perch.build / "lib/libperch.so"
    return [program, library, module or perch.folder / "30k.ll", mode, str(count)]


def growth(figures, name, since="bare"):
    return figures["after"][name] - figures[since][name]


def daemon_of(perch):
    return int(re.search(r"process (\d+)", perch.command("status").stdout)[1])


def eventually(holds):
    deadline = time.monotonic() + 60
    while not holds():
        assert time.monotonic() < deadline
        time.sleep(0.05)


def test_a_hit_adds_one_thread_and_little_memory(warm):
    """How many pages of a library are resident is the kernel's choice, so those are left to the benchmark."""
    figures = json.loads(run(warm, *cost_command(warm, "footprint", 2)))
    assert growth(figures, "threads") <= 1 and growth(figures, "descriptors") == 0
    assert growth(figures, "private_kb") < 1024
    assert "libstdc++" not in run(warm, "ldd", warm.build / "lib/libperch.so")


def test_a_hit_starts_no_process(warm, tmp_path):
    strace = shutil.which("strace") or pytest.skip("there is no strace")
    assert warm.command("stop").returncode == 0
    run(
        warm,
        strace,
        "-f",
        "-o",
        tmp_path / "calls",
        "-e",
        "trace=%process,connect",
        *cost_command(warm, "footprint", 1),
    )
    calls = re.findall(r"^\d+ +(\w+)\((.*)", (tmp_path / "calls").read_text(), re.MULTILINE)
    started = [(name, "CLONE_THREAD" in rest) for name, rest in calls if not name.startswith("exit")]
    assert started in ([("execve", False), ("clone3", True)], [("execve", False), ("clone", True)])


def test_ten_thousand_modules_leave_the_process_flat(warm):
    figures = json.loads(run(warm, *cost_command(warm, "churn", 10_000)))
    assert growth(figures, "mappings", "before") <= 2  # The stack of a thread that ended meanwhile.
    assert growth(figures, "descriptors", "before") == 0
    assert growth(figures, "private_kb", "before") < 100  # Ten bytes a module.


def test_one_thread_serves_all_that_wait_for_a_stopped_daemon(perch, module):
    assert perch.command("explain", module).returncode == 0
    daemon = daemon_of(perch)
    os.kill(daemon, signal.SIGSTOP)
    try:
        figures = json.loads(run(perch, *cost_command(perch, "submit", 20, module)))
    finally:
        os.kill(daemon, signal.SIGCONT)
        perch.await_couriers()
    assert len(figures["microseconds"]) == 20 and growth(figures, "threads") == 1


def test_unloading_waits_for_every_kind_of_call(warm, module):
    run(warm, host(warm, "unloading_host"), module)


def test_a_host_with_llvm_protobuf_and_sqlite(perch, module):
    for source in ("daemon", "cache"):
        run(perch, host(perch, "crowded_host"), module, f'"source": "{source}"')


@pytest.mark.parametrize("scenario", ["own_database", "same_database"])
@pytest.mark.parametrize("copy", ["shared", "private", "exported"])
def test_a_hosts_sqlite_keeps_its_locks(warm, module, copy, scenario):
    run(warm, host(warm, f"{copy}_sqlite_host"), module, scenario)


@pytest.mark.parametrize("copy", ["shared", "exported"])
def test_a_hosts_single_threaded_sqlite_is_left_alone(warm, module, copy):
    run(warm, host(warm, f"{copy}_sqlite_host"), module, "single_threaded")


def test_a_host_that_forks_during_misses_and_hits(perch, module):
    run(perch, host(perch, "process_host"), module, "fork")


def test_a_host_that_exits_in_mid_compile_still_fills_the_cache(perch, gate, module):
    run(perch, host(perch, "process_host"), module, "exit")
    gate.wait_for_worker()
    gate.open()
    eventually(lambda: "kernel" in perch.command("cache", "list").stdout)
    run(perch, host(perch, "crowded_host"), module, '"source": "cache"')


def test_no_thread_reads_the_environment_behind_the_hosts_back(perch, module):
    """A miss, then a hit. Each also has threaded calls, and measures the machine."""
    report = perch.folder / "report.json"
    for source in ("daemon", "cache"):
        variables = {"PERCH_DEVICE": "cpu", "PERCH_REPORT": str(report), "PERCH_SPECIALISE": "off"}
        run(perch, host(perch, "process_host"), module, "setenv", **variables)
        assert json.loads(report.read_text())["source"] == source


def children_of(process):
    """The name and state of each."""
    stats = {}
    for path in Path("/proc").glob("[0-9]*/stat"):
        try:
            name, state, parent = re.match(r"\d+ \((.*)\) (\S) (\d+)", path.read_text(), re.DOTALL).groups()
        except (OSError, AttributeError):
            continue
        if int(parent) == process:
            stats[int(path.parent.name)] = (name, state)
    return stats


def test_a_subreaper_inherits_neither_courier_nor_daemon(perch, module):
    command = [host(perch, "process_host"), module, "orphans"]
    with subprocess.Popen(
        command, env=perch.environment, stdin=subprocess.PIPE, stdout=subprocess.PIPE
    ) as running:
        assert running.stdout.readline() == b"ready\n"
        daemon = daemon_of(perch)
        eventually(lambda: [state for _, state in children_of(running.pid).values()].count("S") == 1)
        children = children_of(running.pid)
        assert {name for name, _ in children.values()} == {"perch-keeper"}
        (keeper,) = (child for child, (_, state) in children.items() if state == "S")
        eventually(lambda: list(children_of(keeper)) == [daemon])
        assert "Seccomp:\t2" in Path(f"/proc/{keeper}/status").read_text()
    assert running.returncode == 0
    # The keeper holds the host's memory, so it must not stay for the daemon.
    eventually(lambda: not children_of(keeper))
    assert daemon_of(perch) == daemon


def test_process_1_inherits_neither(perch, module):
    unshare = ["unshare", "--user", "--map-current-user", "--pid", "--fork", "--mount-proc"]
    if subprocess.run([*unshare, "true"], capture_output=True, check=False).returncode != 0:
        pytest.skip("namespaces cannot be made here")
    done = subprocess.run(
        [*unshare, host(perch, "process_host"), module, "orphans"],
        env=perch.environment,
        input="",
        capture_output=True,
        text=True,
        timeout=TIMEOUT,
        check=False,
    )
    assert (done.returncode, done.stdout) == (0, "ready\n"), done.stderr
