"""A daemon that passes its misses on."""

import json
import re
import signal
import subprocess
from pathlib import Path

import pytest
from daemons import PATIENCE, eventually, finish
from network import fleet_of, free_port, free_ports

TUNABLE = Path(__file__).parents[1] / "system/programs/tunable.c"


@pytest.fixture
def laptop(new_daemon, credentials):
    """Has no worker, and is patient with a loaded machine."""
    daemon = new_daemon()
    daemon.environment |= credentials.user
    daemon.environment |= {
        "PERCH_WORKER": str(daemon.folder / "absent"),
        "PERCH_UPSTREAM_TIMEOUT": str(PATIENCE),
    }
    return daemon


def test_a_machine_with_no_worker_gets_direct_hits(daemon, laptop, credentials):
    laptop.environment |= {"PERCH_UPSTREAMS": credentials.serve(daemon), "PERCH_LISTEN": "tls://127.0.0.1:0"}
    on_demand = {"PERCH_SERVER": ""}
    try:
        assert laptop.compile("module", on_demand).stdout == "module"
        assert fleet_of(laptop)["upstream_results"] == 1 and len(daemon.workers()) == 1
        assert "not\\nIR" in laptop.compile("reject", on_demand).stderr
        assert re.search("at tls://.*SIGABRT", laptop.compile("crash", on_demand).stderr)
        assert "do not name one" in laptop.compile("x", {**on_demand, "PERCH_LIBDEVICE": __file__}).stderr
    finally:
        laptop.perch("stop", env=on_demand)
    request = re.search(r"\[(\w+)\] \w+: compiled in", daemon.log())[1]
    assert f"[{request}]" in (laptop.cache / "perchd.log").read_text()
    daemon.end()
    assert laptop.compile("module").stdout == "module" and not laptop.socket.exists()


def test_an_upstreams_failure_ends_when_it_forgets_it(daemon, laptop, credentials):
    laptop.start("--upstreams", credentials.serve(daemon))
    assert "SIGABRT" in laptop.compile("crash").stderr
    assert laptop.compile("crash").stderr.count("remembered") == 1 and len(daemon.workers()) == 1
    assert daemon.perch("cache", "clear").returncode == 0
    assert "remembered" not in laptop.compile("crash").stderr and len(daemon.workers()) == 2


def test_upstreams_are_tried_in_order_and_used_again_when_they_return(new_daemon, laptop, credentials):
    first, second = new_daemon(), new_daemon()
    addresses = [f"tls://127.0.0.1:{free_port()}", credentials.serve(second)]
    laptop.start("--upstreams", ",".join(addresses))
    assert laptop.compile("one").stdout == "one" and len(second.workers()) == 1
    assert [peer["fault"] for peer in fleet_of(laptop)["upstreams"]] == ["refused the connection", ""]

    second.end()
    error = laptop.compile("two").stderr
    assert all(f"{address} refused the connection" in error for address in addresses)
    credentials.serve(first, at=addresses[0])
    assert laptop.compile("two").stdout == "two" and len(first.workers()) == 1


def test_a_machine_with_a_worker_compiles_when_its_upstream_hangs(new_daemon, daemon, credentials):
    local = new_daemon()
    local.environment |= credentials.user
    local.start("--upstreams", credentials.serve(daemon), "--upstream-timeout", "0.3")
    daemon.send(signal.SIGSTOP)
    assert local.compile("module").stdout == "module" and len(local.workers()) == 1
    assert fleet_of(local)["upstreams"][0]["fault"] == "does not answer"

    daemon.send(signal.SIGCONT)
    orders = iter(range(10_000))
    eventually(lambda: local.compile(str(next(orders))) and daemon.workers())


def test_an_upstream_that_dies_in_a_compile_costs_nothing(new_daemon, laptop, credentials):
    first, second = new_daemon(), new_daemon()
    laptop.start("--upstreams", f"{credentials.serve(first)},{credentials.serve(second)}")
    client = laptop.order("gated")
    eventually(first.workers)
    first.send(signal.SIGKILL)
    first.wait()
    first.open_gate()
    second.open_gate()
    assert finish(client).stdout == "gated" and len(second.workers()) == 1


def test_priority_is_passed_on(daemon, laptop, credentials):
    laptop.start("--upstreams", credentials.serve(daemon, "--jobs", "1"), "--jobs", "1")
    blocker = laptop.order("gated")
    eventually(daemon.workers)
    client = laptop.order("gated too")  # So that it cannot end in the blocker's place during the stop.
    eventually(lambda: daemon.status()["queued_awaited"] == 1)
    client.kill()
    finish(client)
    eventually(lambda: [daemon.status()[name] for name in ("queued_awaited", "queued")] == [0, 1])
    client = laptop.order("gated too")
    eventually(lambda: daemon.status()["queued_awaited"] == 1)

    laptop.end()
    assert "stopped" in finish(client).stderr and "stopped" in finish(blocker).stderr
    eventually(lambda: daemon.status()["waiting_calls"] == 0)


@pytest.mark.parametrize("size", [1, 3])
def test_a_loop_of_upstreams_is_broken(new_daemon, credentials, size):
    ring = [new_daemon() for _ in range(size)]
    addresses = [f"tls://127.0.0.1:{port}" for port in free_ports(size)]
    for index, daemon in enumerate(ring):
        daemon.environment |= {**credentials.user, "PERCH_UPSTREAM_TIMEOUT": str(PATIENCE)}
        credentials.serve(daemon, "--upstreams", addresses[(index + 1) % size], at=addresses[index])
    clients = [daemon.order("module") for daemon in ring]
    assert [finish(client).stdout for client in clients] == ["module"] * size
    assert any("leads back to this daemon" in daemon.log() for daemon in ring)


def test_a_machine_with_no_worker_runs_and_specialises_real_code(daemon, laptop, credentials):
    module, report = laptop.folder / "tunable.ll", laptop.folder / "report.json"
    unoptimised = ["-O2", "-Xclang", "-disable-llvm-passes", "-fno-math-errno", "-S", "-emit-llvm"]
    subprocess.run(["clang-22", *unoptimised, TUNABLE, "-o", module], check=True, timeout=PATIENCE)
    address = credentials.serve(daemon.use_real_worker())
    laptop.start("--upstreams", address)
    command = ["run", "--wait", "--force", "--device", "cpu", "--report", report, module, "37", "37", "37"]
    expected = laptop.perch(*command, env={"PERCH_DISABLE": "1"}).stdout

    def runs_a_variant(machine, env):
        assert machine.perch(*command, env=env).stdout == expected != ""
        regions = json.loads(report.read_text())["regions"]
        assert any(region["runs"]["cpu"] for region in regions)
        return any("variant" in region for region in regions)

    eventually(lambda: runs_a_variant(laptop, {"PERCH_SPECIALISE": "eager"}))
    assert not runs_a_variant(daemon, {"PERCH_SPECIALISE": "off"})

    # A host that calls the server itself, and the doctor on both kinds of machine.
    direct = {"PERCH_SERVER": address, "PERCH_CACHE_DIR": str(laptop.folder / "unused")}
    assert not runs_a_variant(laptop, direct | {"PERCH_SPECIALISE": "eager"})
    for env in ({}, direct):
        assert "another machine compiled a trial loop" in laptop.perch("doctor", env=env).stdout
    daemon.end()
    assert "refused the connection" in laptop.perch("doctor").stdout
