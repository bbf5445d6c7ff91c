"""A service, the members of its group and strangers, each as a user of their own. That takes root."""

import json
import os
import shutil
import stat
import subprocess
import tempfile
from pathlib import Path

import pytest
from daemons import PATIENCE, Daemon, eventually, perchd_program
from modules import loop_module

SERVICE, MEMBER, STRANGER, TEAM = 61001, 61002, 61003, 61010


def can_switch_users():
    try:
        subprocess.run(["true"], user=SERVICE, group=TEAM, extra_groups=[], check=True)
    except OSError:
        return False
    return True


pytestmark = pytest.mark.skipif(not can_switch_users(), reason="cannot run programs as other users")


@pytest.fixture(scope="module")
def public(build):
    """The programs, where every user can run them."""
    with tempfile.TemporaryDirectory(prefix="perch-", dir="/tmp") as name:
        folder = Path(name)
        (folder / "bin").mkdir()
        programs = [build / "bin" / program for program in ("perch", "perch-courier", "perch-worker")]
        for program in [*programs, perchd_program(build), build / "tests/daemon/stand_in_worker"]:
            shutil.copy(program, folder / "bin")
        for path in [folder, *folder.rglob("*")]:
            path.chmod(0o755)
        yield folder


@pytest.fixture
def service(public):
    home = Path(tempfile.mkdtemp(dir=public))
    home.chmod(0o755)
    daemon = Daemon(public, home / "service")
    os.chown(daemon.folder, SERVICE, SERVICE)
    daemon.folder.chmod(0o755)
    daemon.environment |= {
        "PERCH_WORKER": str(public / "bin/stand_in_worker"),
        "PERCH_SANDBOX": "best-effort",
    }
    yield daemon
    daemon.end()


def identity(user):
    return {
        "user": user,
        "group": user,
        "extra_groups": [TEAM] if user in (SERVICE, MEMBER) else [],
        "cwd": "/",
    }


def start(service, *flags, group=str(TEAM)):
    service.launch(service.build / "bin/perchd", "--group", group, *flags, **identity(SERVICE))
    service.await_line("listens at unix:")


def run_as(user, service, *command, **variables):
    environment = {**service.environment, "PERCH_SERVICE_USER": str(SERVICE), **variables}
    options = {"capture_output": True, "text": True, "errors": "replace", "timeout": PATIENCE}
    return subprocess.run(command, env=environment, check=False, **options, **identity(user))


def perch(user, service, *arguments, **variables):
    return run_as(user, service, service.build / "bin/perch", *arguments, **variables)


def module_of(service, text):
    path = service.folder / "module"
    path.write_text(text)
    path.chmod(0o644)
    return path


def compile_as(user, service, text, *flags, **variables):
    return perch(user, service, "compile", "--emit", "host-ir", *flags, module_of(service, text), **variables)


def modes(service):
    return {path.name: stat.S_IMODE(path.stat().st_mode) for path in service.cache.iterdir()}


def test_a_member_compiles_and_then_reads_the_cache_directly(service):
    start(service)
    assert compile_as(MEMBER, service, "one").stdout == "one"
    assert compile_as(MEMBER, service, "one").stdout == "one"
    assert json.loads(perch(MEMBER, service, "status", "--json").stdout)["requests"] == 1

    service.end()
    assert compile_as(MEMBER, service, "one").stdout == "one"
    assert (service.cache / "hits.log").read_text().count("\n") >= 1
    assert "is not running; have it started" in compile_as(MEMBER, service, "two").stderr

    start(service)
    eventually(
        lambda: modes(service).get("hits.log") == 0o620 and not (service.cache / "hits.log").read_text()
    )


def test_a_member_can_change_nothing(service):
    start(service)
    assert "replay" in compile_as(MEMBER, service, "crash").stderr
    assert compile_as(MEMBER, service, "one").returncode == 0

    def members_can(test):
        found = run_as(MEMBER, service, "find", service.cache, test, "-printf", "%f\n").stdout
        return set(found.split())

    eventually(lambda: members_can("-writable") == {"hits.log", "perchd.sock"})
    assert members_can("-readable") == {"cache", "cache.db", "cache.db-wal", "cache.db-shm", "perchd.sock"}
    for command in (["stop"], ["cache", "clear"]):
        refused = perch(MEMBER, service, *command)
        assert refused.returncode == 1 and "administer" in refused.stderr, refused.stderr
    assert compile_as(MEMBER, service, "one").returncode == 0 and len(service.workers()) == 2
    assert perch(0, service, "stop").returncode == 0 and service.wait() == 0


def test_a_stranger_is_kept_out_whatever_the_modes(service):
    start(service)
    assert compile_as(MEMBER, service, "one").returncode == 0
    assert "Permission denied" in compile_as(STRANGER, service, "one").stderr
    service.cache.chmod(0o755)
    service.socket.chmod(0o666)
    assert compile_as(STRANGER, service, "one").returncode == 1
    service.await_line(f"refused uid:{STRANGER}, who is not in the group")


def test_without_the_setting_the_cache_is_private_again(service):
    start(service)
    assert compile_as(MEMBER, service, "one").returncode == 0
    service.end()
    start(service, group="")
    assert compile_as(MEMBER, service, "one").returncode == 1
    assert not any(mode & 0o077 for mode in modes(service).values())


def test_a_group_must_exist_and_hold_the_daemons_user(service):
    for group, error in [("no such group", "there is no group"), (str(TEAM + 1), "must be a member")]:
        refused = run_as(SERVICE, service, service.build / "bin/perchd", "--group", group)
        assert refused.returncode != 0 and error in refused.stderr


@pytest.mark.parametrize("user", [MEMBER, 0])
def test_a_client_trusts_another_user_only_when_told(service, user):
    start(service)
    assert compile_as(user, service, "one").returncode == 0
    for told in ("", str(STRANGER), "nobody"):
        assert "belongs to another user" in compile_as(user, service, "one", PERCH_SERVICE_USER=told).stderr
    elsewhere = {"PERCH_CACHE_DIR": str(service.folder / "absent"), "PERCH_SERVER": f"unix:{service.socket}"}
    assert compile_as(user, service, "one", **elsewhere).stdout == "one"
    refused = compile_as(user, service, "one", **elsewhere, PERCH_SERVICE_USER="")
    assert f"another user, {SERVICE}, listens at" in refused.stderr


@pytest.mark.parametrize("name", ["", "cache.db", "cache.db-wal", "cache.db-shm"])
def test_a_client_refuses_a_cache_that_the_group_can_write(service, name):
    start(service)
    assert compile_as(MEMBER, service, "one").returncode == 0
    service.end()
    path = service.cache / name
    path.chmod(path.stat().st_mode | 0o020)
    assert compile_as(MEMBER, service, "one").returncode == 1
    assert "is not private" in perch(MEMBER, service, "cache", "list").stderr


def test_members_find_the_system_service_unasked(service):
    """In a mount namespace of its own, where /var/cache is the test's."""
    caches = service.folder.parent / "caches"
    caches.mkdir()
    caches.chmod(0o755)
    if subprocess.run(["unshare", "-m", "mount", "--bind", caches, "/var/cache"], check=False).returncode:
        pytest.skip("cannot make a mount namespace")
    service.cache = caches / "perch"
    service.cache.mkdir()
    os.chown(service.cache, SERVICE, TEAM)
    service.cache.chmod(0o700)
    start(service, "--cache-dir", service.cache)

    def status_for(user, groups):
        become = f"setpriv --reuid {user} --regid {user} {groups}"
        script = f'mount --bind "$1" /var/cache && exec {become} "$2" status'
        command = ["unshare", "-m", "sh", "-c", script, "sh", caches, service.build / "bin/perch"]
        unset = {"PERCH_CACHE_DIR": "", "PERCH_SERVICE_USER": "", "XDG_CACHE_HOME": "/own"}
        return run_as(0, service, *command, **unset).stdout

    assert str(service.cache) in status_for(MEMBER, f"--groups {TEAM}")
    assert "not running for /own/perch" in status_for(STRANGER, "--clear-groups")
    assert "not running for /own/perch" in status_for(0, "--clear-groups")
    caches.chmod(0o1777)
    assert "not running for /own/perch" in status_for(MEMBER, f"--groups {TEAM}")


def test_a_member_cannot_name_the_services_files_as_libdevice(service):
    start(service)
    (service.folder / "private.bc").write_bytes(b"BC\xc0\xde")
    for path in (service.cache / "cache.db", service.folder / "private.bc", service.folder / "absent.bc"):
        assert (
            "reads no libdevice but its own" in compile_as(MEMBER, service, "one", "--libdevice", path).stderr
        )
    assert not service.workers()
    assert compile_as(SERVICE, service, "one", "--libdevice", service.folder / "private.bc").stdout == "one"


@pytest.mark.parametrize("shared", [False, True])
def test_parts_that_a_members_worker_made_reach_no_other_module(service, shared):
    flags = ["--worker", service.build / "bin/perch-worker", "--ptxas", "none"]
    start(service, *flags, *["--share-parts"] * shared)

    def reuses(user, edit):
        before = json.loads(perch(0, service, "status", "--json").stdout)["parts_reused"]
        done = perch(user, service, "compile", "--force", module_of(service, f"{loop_module()}; {edit}"))
        assert done.returncode == 0, done.stderr
        return json.loads(perch(0, service, "status", "--json").stdout)["parts_reused"] > before

    assert not reuses(MEMBER, 1)
    assert [reuses(MEMBER, 2), reuses(SERVICE, 3)] == [shared, shared]
    assert reuses(SERVICE, 4) and reuses(MEMBER, 5)
