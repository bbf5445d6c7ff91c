"""Replicas that share a real Redis."""

import re
import shutil
import signal
from pathlib import Path

import pytest
from daemons import PATIENCE, eventually, finish
from network import Redis, fleet_of, write_secret


@pytest.fixture
def redis(tmp_path):
    server = Redis(tmp_path)
    yield server.start()
    server.kill()


@pytest.fixture
def shared(redis, tmp_path):
    """Nothing times out or expires by itself, however loaded the machine."""
    return {
        "PERCH_REDIS": redis.url(),
        "PERCH_REDIS_PASSWORD_FILE": str(write_secret(tmp_path / "password", Redis.PASSWORD + "\n")),
        "PERCH_KEY_FILE": str(write_secret(tmp_path / "key", "the team's key " * 3)),
        "PERCH_REDIS_TIMEOUT": str(PATIENCE),
        "PERCH_REDIS_LEASE": "600",
        "PERCH_PTXAS": "none",
    }


@pytest.fixture
def replica(new_daemon, shared):
    def start(*flags):
        daemon = new_daemon()
        daemon.environment |= shared
        daemon.start(*flags).await_line("sharing results through Redis")
        return daemon

    return start


def is_sharing(daemon):
    return not fleet_of(daemon)["redis"]["fault"]


def compiles(*replicas):
    return [len(replica.workers()) for replica in replicas]


def await_lease(daemon, order):
    client = daemon.order(order)
    eventually(lambda: fleet_of(daemon)["lease_waits"])
    return client


def test_64_clients_of_three_replicas_cause_one_compile(replica, redis):
    replicas = [replica() for _ in range(3)]
    clients = [replicas[index % 3].order("gated") for index in range(64)]
    eventually(lambda: sum(daemon.status()["waiting_calls"] for daemon in replicas) == 64)
    eventually(lambda: sum(fleet_of(daemon)["lease_waits"] for daemon in replicas) == 2)
    for daemon in replicas:
        daemon.open_gate()
    assert [finish(client).stdout for client in clients] == ["gated"] * 64
    assert sorted(compiles(*replicas)) == [0, 0, 1]
    assert sorted(fleet_of(daemon)["redis_hits"] for daemon in replicas) == [0, 1, 1]
    totals = [daemon.perch("cache", "stats").stdout for daemon in replicas]
    assert sorted(re.search(r"compiles +(\d+)", text)[1] for text in totals) == ["0", "0", "1"]

    (entry,) = redis.entries()
    assert 0 < int(redis.ask("TTL", entry)) <= 7 * 86400 and not redis.leases()
    for daemon in replicas:
        daemon.end()
        assert daemon.compile("gated").stdout == "gated" and Redis.PASSWORD not in daemon.log()


@pytest.mark.parametrize("blow", [signal.SIGKILL, signal.SIGSTOP, signal.SIGINT])
def test_another_replica_takes_over_from_the_holder(replica, redis, blow):
    holder = replica("--redis-lease", "600" if blow == signal.SIGINT else "2")
    others = [replica(), replica()]
    lost = holder.order("gated")
    eventually(holder.workers)
    clients = [await_lease(daemon, "gated") for daemon in others]
    holder.send(blow)
    eventually(lambda: sum(compiles(*others)))
    lease = redis.ask("GET", *redis.leases())

    # The old holder ends without releasing what is no longer its own.
    holder.end()
    holder.open_gate()
    finish(lost)
    assert redis.ask("GET", *redis.leases()) == lease
    for daemon in others:
        daemon.open_gate()
    assert [finish(client).stdout for client in clients] == ["gated"] * 2
    assert sorted(compiles(*others)) == [0, 1]


def test_a_queued_compile_keeps_its_lease_and_a_wait_takes_no_worker(replica, redis):
    holder, other = replica("--jobs", "1", "--redis-lease", "4"), replica("--jobs", "1")
    clients = [holder.order("gated")]
    eventually(holder.workers)
    (running,) = redis.leases()
    clients.append(holder.order("queued"))
    (queued,) = eventually(lambda: set(redis.leases()) - {running})
    clients.append(await_lease(other, "queued"))
    assert other.compile("unrelated").stdout == "unrelated"

    expiry = int(redis.ask("PEXPIRETIME", queued))
    eventually(lambda: int(redis.ask("PEXPIRETIME", queued)) > expiry)
    holder.open_gate()
    assert [finish(client).stdout for client in clients] == ["gated", "queued", "queued"]
    assert compiles(holder, other) == [2, 1]


def test_a_compile_that_nobody_awaits_is_overtaken(replica, redis):
    holder, other = replica("--jobs", "1", "--redis-lease", "4"), replica("--redis-lease", "0.5")
    blocker = holder.order("gated")
    eventually(holder.workers)
    left = holder.order("module")
    eventually(lambda: len(redis.leases()) == 2)
    left.kill()
    finish(left)
    assert other.compile("module").stdout == "module" and compiles(holder, other) == [1, 1]
    holder.open_gate()
    assert finish(blocker).stdout == "gated"


def test_a_wait_has_a_limit(replica):
    holder, other = replica(), replica("--redis-wait", "0.2")
    client = holder.order("gated")
    eventually(holder.workers)
    other.open_gate()
    assert other.compile("gated").stdout == "gated" and "as long as redis-wait allows" in other.log()
    holder.open_gate()
    finish(client)


def test_a_failure_is_not_repeated_by_every_replica(replica, redis):
    replicas = [replica() for _ in range(3)]
    errors = [daemon.compile("crash").stderr for daemon in replicas]
    assert compiles(*replicas) == [1, 1, 0] and all("SIGABRT" in error for error in errors)
    assert "on another replica" in errors[2]
    assert int(redis.ask("TTL", *redis.entries())) in range(1, 61) and not redis.leases()

    hasty = [replica("--time-limit", limit) for limit in ("0.2", "0.2", "0.3")]
    errors = [daemon.compile("hang").stderr for daemon in hasty]
    assert all("time limit" in error for error in errors)
    assert ["on another replica" in error for error in errors] == [False, True, False]


def test_only_replicas_with_the_same_tools_and_key_share(replica, tmp_path):
    first = replica("--libdevice", "none")
    copy, rebuilt = (shutil.copy(first.environment["PERCH_WORKER"], tmp_path / name) for name in "ab")
    with Path(rebuilt).open("ab") as program:
        program.write(b"another build")
    replicas = [
        first,
        replica("--libdevice", "none", "--worker", copy),
        replica("--libdevice", "none", "--worker", rebuilt),
        replica("--libdevice", write_secret(tmp_path / "libdevice", "bitcode")),
        replica("--libdevice", "none", "--key-file", write_secret(tmp_path / "other", "another key " * 3)),
    ]
    assert [daemon.compile("module").stdout for daemon in replicas] == ["module"] * 5
    assert compiles(*replicas) == [1, 0, 1, 1, 1]


def test_an_entry_that_was_tampered_with_is_replaced(replica, redis):
    author, victim, later = replica(), replica(), replica()
    author.compile("genuine")
    (genuine,) = redis.entries()
    tamperings = [
        lambda name: redis.ask("SETRANGE", name, str(int(redis.ask("STRLEN", name)) // 2), "forged"),
        lambda name: redis.ask("SET", name, "short"),
        lambda name: redis.ask("COPY", genuine, name, "REPLACE"),
        lambda name: (
            redis.ask("DEL", name),
            redis.ask("LPUSH", name, "x"),
            redis.ask("SET", name + ":lease", "x"),
        ),
    ]
    for count, tamper in enumerate(tamperings, 1):
        known = set(redis.entries())
        author.compile(f"module {count}")
        (name,) = set(redis.entries()) - known
        tamper(name)
        assert [daemon.compile(f"module {count}").stdout for daemon in (victim, later)] == [
            f"module {count}"
        ] * 2
        assert fleet_of(victim)["redis_refused"] == count and compiles(victim, later) == [count, 0]


@pytest.mark.parametrize("blow", [signal.SIGSTOP, signal.SIGKILL])
def test_replicas_carry_on_without_redis_and_return_to_it(replica, redis, blow):
    first, second = (replica("--redis-timeout", "1") for _ in range(2))
    clients = [first.order("gated")]
    eventually(first.workers)
    clients.append(second.order("gated"))
    eventually(lambda: fleet_of(second)["lease_waits"] or second.workers())
    redis.send(blow)
    eventually(lambda: second.workers() and not is_sharing(first))
    skipped = fleet_of(first)["redis_skipped"]
    for daemon in (first, second):
        daemon.open_gate()
        assert daemon.compile("alone").stdout == "alone"
    assert [finish(client).stdout for client in clients] == ["gated"] * 2
    assert compiles(first, second) == [2, 2] and fleet_of(first)["redis_skipped"] == skipped + 1

    if blow == signal.SIGSTOP:
        redis.send(signal.SIGCONT)
    else:
        redis.kill()
        redis.start()
    eventually(lambda: is_sharing(first) and is_sharing(second))
    orders = (f"module {number}" for number in range(10_000))
    eventually(
        lambda: (
            first.compile(order := next(orders)) and second.compile(order) and fleet_of(second)["redis_hits"]
        )
    )


def test_a_wrong_password_costs_only_the_sharing(daemon, shared):
    daemon.environment |= shared
    daemon.start("--redis-password-file", write_secret(daemon.folder / "password", "not the password"))
    assert daemon.compile("module").stdout == "module"
    assert "it refused the password" in daemon.perch("status").stdout


def test_unsafe_settings_are_refused(daemon):
    for address, error in {
        "redis://127.0.0.1": "redis needs key-file",
        "unix:redis.sock?db=2": "redis needs key-file",
        "redis://0.0.0.0": "plain TCP beyond loopback",
        "rediss://127.0.0.1": "no TLS for Redis",
        "redis://:hunter2@127.0.0.1": "use redis-password-file",
        "redis://[::1]/first": "the database must be a number",
        "127.0.0.1:6379": "must be redis://",
    }.items():
        assert error in daemon.refusal("--check-config", "--redis", address) and "hunter2" not in daemon.log()
