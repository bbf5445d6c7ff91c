"""Logs, metrics, signals and the service manager."""

import json
import os
import re
import signal
import socket
import subprocess
import urllib.request

import pytest
from daemons import PATIENCE, eventually, finish, perchd_program

FORGERY = 'x\n2030-01-01 00:00:00.000 info: forged\r\x1b[2J\u2028"}\n' + "y" * 40_000


def log_a_forgery(daemon, log_format):
    """Both the module's own text and a path that the request names reach the log."""
    daemon.use_real_worker().start("--log-format", log_format)
    name = "".join(f"\\{byte:02X}" for byte in FORGERY.encode())
    assert daemon.compile(f'define void @f() {{ call void @"{name}"() ret void }}').returncode == 1
    daemon.compile("", {"PERCH_LIBDEVICE": "/" + FORGERY[:200]})
    eventually(lambda: "forged" in daemon.log())
    lines = daemon.log().splitlines()
    assert all(len(line) < 16_384 and "\x1b" not in line for line in lines)
    return lines


def test_a_module_cannot_forge_a_line_of_text(daemon):
    lines = log_a_forgery(daemon, "text")
    assert all(re.match(r"\d{4}-\d\d-\d\d \d\d:\d\d:\d\d\.\d{3} \w+: ", line) for line in lines)
    assert not any(line.startswith("2030") for line in lines)
    assert all(re.search(r" \w+: \[[\w-]+\] ", line) for line in lines if "forged" in line)


def test_a_module_cannot_forge_a_line_of_json(daemon):
    entries = [json.loads(line) for line in log_a_forgery(daemon, "json")]
    assert all({"time", "level", "message"} <= entry.keys() for entry in entries)
    assert all(entry["request"] for entry in entries if "forged" in entry["message"])


def test_the_lines_of_one_request_share_an_id(daemon):
    daemon.start("--log-format", "json")
    daemon.compile("crash")
    daemon.compile("fine")
    daemon.await_line("compiled in")
    entries = [json.loads(line) for line in daemon.log().splitlines()]
    of_crash = [entry["request"] for entry in entries if "assertion failed" in entry["message"]]
    (of_fine,) = [entry["request"] for entry in entries if "compiled in" in entry["message"]]
    assert len(of_crash) >= 2 and len(set(of_crash)) == 1 and of_fine not in of_crash


def scrape(daemon):
    address = daemon.await_line(r"metrics are at (http://127\.0\.0\.1:\d+/metrics)")[1]
    with urllib.request.build_opener(urllib.request.ProxyHandler({})).open(address, timeout=PATIENCE) as page:
        lines = page.read().decode().splitlines()
    return {line.rpartition(" ")[0]: float(line.rpartition(" ")[2]) for line in lines if line[0] != "#"}


def test_metrics_count_what_happened(daemon):
    daemon.start("--metrics-listen", "127.0.0.1:0", "--jobs", "1")
    for order in ("first", "second", "crash", "reject"):
        daemon.compile(order)
    daemon.compile("first", {"PERCH_CACHE_DIR": str(daemon.folder / "elsewhere")})
    waiting = [daemon.order("gated 1"), daemon.order("gated 2")]
    eventually(lambda: daemon.status()["queued"] == 1 and daemon.status()["compiling"] == 1)

    metrics = scrape(daemon)
    expected = {
        'perch_requests_total{outcome="hit"}': 1,
        'perch_requests_total{outcome="compiled"}': 2,
        'perch_requests_total{outcome="rejected"}': 1,
        'perch_failures_total{reason="crash"}': 1,
        'perch_failures_total{reason="busy"}': 0,
        'perch_queued{priority="awaited"}': 1,
        "perch_compiling": 1,
        "perch_cache_entries": 2,
    }
    assert {name: metrics[name] for name in expected} == expected
    assert metrics['perch_compile_seconds_bucket{le="+Inf"}'] == metrics["perch_compile_seconds_count"] >= 2
    assert metrics["process_resident_memory_bytes"] > 1 << 20
    daemon.open_gate()
    assert [finish(client).returncode for client in waiting] == [0, 0]


def test_a_metrics_port_in_use_is_refused(daemon):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        address = f"127.0.0.1:{taken.getsockname()[1]}"
        assert f"cannot serve metrics at {address}" in daemon.refusal("--metrics-listen", address)
    assert not daemon.socket.exists()


def begin_draining(daemon, order):
    client = daemon.order(order)
    eventually(daemon.workers)
    daemon.send(signal.SIGTERM)
    daemon.await_line("draining")
    return client


def test_sigterm_lets_a_compile_end_and_takes_no_more(daemon):
    client = begin_draining(daemon.start("--drain-time", "600"), "gated")
    eventually(lambda: daemon.status()["draining"])
    assert daemon.compile("late").returncode == 1
    daemon.open_gate()
    assert finish(client).stdout == "gated"
    assert daemon.wait() == 0 and not daemon.socket.exists()
    assert daemon.compile("gated").stdout == "gated" and len(daemon.workers()) == 1


def test_a_miss_during_a_drain_goes_to_the_successor(daemon):
    client = begin_draining(daemon.start("--drain-time", "600"), "gated")
    eventually(lambda: daemon.status()["draining"])
    late = daemon.order("late", {"PERCH_SERVER": ""})
    try:
        with pytest.raises(subprocess.TimeoutExpired):
            late.wait(0.5)
        daemon.open_gate()
        assert [finish(client).stdout, finish(late).stdout] == ["gated", "late"]
        assert daemon.wait() == 0 and daemon.status()["compiled"] == 1
    finally:
        daemon.perch("stop")


@pytest.mark.parametrize("second_signal", [False, True])
def test_a_drain_ends_at_its_limit_or_a_second_signal(daemon, second_signal):
    client = begin_draining(daemon.start("--drain-time", "600" if second_signal else "0.2"), "hang")
    if second_signal:
        daemon.send(signal.SIGTERM)
    assert daemon.wait() == 0
    assert "stopped" in finish(client).stderr


def activate(daemon, listener):
    """Starts it as sd_listen_fds(3) describes."""
    script = f'LISTEN_PID=$$ LISTEN_FDS=1 exec "$0" 3<&{listener.fileno()}'
    daemon.launch("bash", "-c", script, perchd_program(daemon.build), pass_fds=[listener.fileno()])


@pytest.mark.parametrize("name", ["cache/perchd.sock", "elsewhere.sock"])
def test_an_activated_socket_outlives_the_daemon(daemon, name):
    daemon.cache.mkdir(mode=0o700)
    daemon.socket = daemon.folder / name
    daemon.environment["NOTIFY_SOCKET"] = str(daemon.folder / "notify")
    daemon.environment["WATCHDOG_USEC"] = "3600000000"
    with (
        socket.socket(socket.AF_UNIX) as listener,
        socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as manager,
    ):
        listener.bind(str(daemon.socket))
        listener.listen()
        inode = os.stat(daemon.socket).st_ino
        manager.bind(daemon.environment["NOTIFY_SOCKET"])
        manager.settimeout(PATIENCE)
        for order in ("first", "second"):
            client = daemon.order(order)
            activate(daemon, listener)
            assert [manager.recv(999), manager.recv(999)] == [b"READY=1", b"WATCHDOG=1"]
            assert finish(client).stdout == order
            assert daemon.perch("status", env={"PERCH_SERVER": ""}).returncode == 0
            daemon.send(signal.SIGTERM)
            assert manager.recv(999).startswith(b"STOPPING=1\n")
            assert daemon.wait() == 0
            assert os.stat(daemon.socket).st_ino == inode


def test_stop_waits_for_the_daemon_and_not_for_its_manager(daemon):
    daemon.cache.mkdir(mode=0o700)
    with socket.socket(socket.AF_UNIX) as listener:
        listener.bind(str(daemon.socket))
        listener.listen()
        activate(daemon, listener)
        daemon.await_line("listens at unix:")
        stopped = daemon.perch("stop")
        assert stopped.returncode == 0, stopped.stderr
        assert daemon.wait() == 0


def test_an_activated_tcp_socket_is_refused(daemon):
    with socket.create_server(("127.0.0.1", 0)) as listener:
        activate(daemon, listener)
        assert daemon.wait() == 1
    assert "must be a listening Unix stream socket" in daemon.log()
