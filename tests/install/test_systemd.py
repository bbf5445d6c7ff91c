"""The units are validated, and their command runs outside systemd."""

import grp
import os
import re
import shlex
import shutil
import subprocess
import tomllib

import pytest
from daemons import eventually
from harness import emit_ir
from installations import DEPLOY, ROOT, call, install, missing

pytestmark = pytest.mark.skipif(missing("systemd-analyze"), reason="there is no systemd")


def values(unit, key):
    return re.findall(f"^{key}=(.*)", (DEPLOY / "systemd" / unit).read_text(), re.MULTILINE)


def allowed_calls():
    listing = call("systemd-analyze", "syscall-filter")
    groups = {part.split()[0]: re.sub("#.*", "", part).split()[1:] for part in listing.strip().split("\n\n")}

    def expand(names):
        return {each for name in names for each in (expand(groups[name]) if name[0] == "@" else [name])}

    allowed = expand(["@default"])
    for rule in values("perchd.service", "SystemCallFilter"):
        names = expand(rule.lstrip("~").split())
        allowed = allowed - names if rule[0] == "~" else allowed | names
    return allowed


def test_verify_and_security(build, tmp_path):
    prefix = install(build, tmp_path / "a prefix", "client", "service")
    units = [prefix / "lib/systemd/system" / name for name in ("perchd.service", "perchd.socket")]
    done = subprocess.run(
        ["systemd-analyze", "verify", "--recursive-errors=no", *units],
        env={**os.environ, "MANPATH": str(prefix / "share/man")},
        capture_output=True,
        text=True,
        check=False,
    )
    assert done.returncode == 0 and "perchd" not in done.stdout + done.stderr, done.stdout + done.stderr
    call("systemd-analyze", "security", "--offline=yes", "--threshold=18", units[0])


def test_the_files_agree_on_the_user_and_the_folder(tmp_path):
    settings = tomllib.loads((DEPLOY / "perchd.toml").read_text())
    folder, group, (user,) = settings["cache-dir"], settings["group"], values("perchd.service", "User")
    assert values("perchd.socket", "ListenStream") == [f"{folder}/perchd.sock"]
    assert values("perchd.socket", "SocketGroup") == values("perchd.service", "Group") == [group]
    assert f"/var/cache/{values('perchd.service', 'CacheDirectory')[0]}" == folder
    assert f"d {folder} 0750 {user} {group}\n" in (DEPLOY / "systemd/tmpfiles.conf").read_text()
    (tmp_path / "etc").mkdir()
    call("systemd-sysusers", f"--root={tmp_path}", DEPLOY / "systemd/sysusers.conf")
    assert (tmp_path / "etc/passwd").read_text().startswith(f"{user}:")
    assert (tmp_path / "etc/group").read_text().startswith(f"{group}:")


def own_settings(folder, uncommented=False):
    """The example, for a machine that has no group perch."""
    text = (DEPLOY / "perchd.toml").read_text()
    text = text.replace('group = "perch"', f'group = "{grp.getgrgid(os.getegid()).gr_name}"')
    path = folder / "perchd.toml"
    path.touch(0o600)
    path.write_text(re.sub(r"^#(?=[a-z])", "", text, flags=re.MULTILINE) if uncommented else text)
    return path


def test_each_line_of_the_example_is_a_setting(daemon, secrets):
    for path in secrets.iterdir():
        shutil.copy(path, daemon.folder)
    check = ("--check-config", "--config", own_settings(daemon.folder, uncommented=True))
    call(daemon.build / "bin/perchd", *check, env=daemon.environment)


@pytest.mark.skipif(missing("strace"), reason="there is no strace")
def test_an_activated_compile_does_nothing_that_the_unit_forbids(daemon, prefix, tmp_path):
    program, flag, _ = shlex.split(values("perchd.service", "ExecStart")[0])
    del daemon.environment["PERCH_WORKER"]
    daemon.cache.mkdir(mode=0o750)
    trace = tmp_path / "trace"
    daemon.launch(
        *("systemd-socket-activate", "--listen", daemon.socket, "--setenv=PERCH_CACHE_DIR"),
        # With -D the daemon keeps the process id to which the socket is addressed.
        *(
            "strace",
            "-D",
            "-f",
            "-qq",
            "-o",
            trace,
            prefix / program.removeprefix("/usr/"),
            flag,
            own_settings(tmp_path),
        ),
    )
    daemon.await_line("Listening on")
    module = emit_ir(ROOT / "tests/system/programs/sized.c", tmp_path / "sized.ll")
    assert ".entry" in daemon.perch("compile", "--force", module).stdout
    daemon.process.terminate()
    assert daemon.wait() == 0
    eventually(lambda: re.search(rf"^{daemon.process.pid} +exit_group", trace.read_text(), re.MULTILINE))

    calls = re.findall(r"^\d+ +(\w+)\((.*)", trace.read_text(), re.MULTILINE)
    assert {"execve", "seccomp", "accept4"} <= {name for name, _ in calls}
    assert {name for name, _ in calls} - allowed_calls() == set()
    families = values("perchd.service", "RestrictAddressFamilies")[0].split()
    for name, arguments in calls:
        assert name != "socket" or arguments.partition(",")[0] in families, arguments
        assert not re.search("CLONE_NEW|PROT_WRITE.PROT_EXEC", arguments), name
        assert not (name.startswith("sched_set") and re.search("SCHED_(FIFO|RR)", arguments))
        assert name != "mprotect" or "PROT_EXEC" not in arguments
        if name == "openat" and re.search("O_WRONLY|O_RDWR", arguments) and '"/' in arguments:
            assert re.search(f'"({re.escape(str(daemon.cache))}|/dev/null|/proc/self)', arguments)
