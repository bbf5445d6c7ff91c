"""A worker that does not survive leaves a file with which one command runs it again."""

import os
import shlex
import signal
import stat
from pathlib import Path

import pytest
from daemons import eventually, finish
from modules import loop_module

WITHOUT_WORKER = {"PERCH_WORKER": ""}


def command_in(done):
    assert done.returncode == 1 and "; to reproduce it, run perch replay " in done.stderr, done.stderr
    return shlex.split(done.stderr.split("run perch ")[-1])


def kept(daemon):
    return set((daemon.cache / "crashes").glob("*"))


@pytest.mark.parametrize(
    ("order", "flags", "ending"),
    [
        ("crash", [], "the worker was killed by SIGABRT: assertion failed"),
        ("hang", ["--time-limit", "0.2"], "the compile passed its time limit of 0.2 s"),
        ("hog", ["--memory-limit", "64"], "the compile passed its memory limit of 64 MiB"),
    ],
)
def test_the_command_in_the_error_fails_the_same_way_with_no_daemon(daemon, order, flags, ending):
    daemon.cache = daemon.folder / "it's a cache"
    daemon.socket = daemon.cache / "perchd.sock"
    done = daemon.start("--cache-dir", daemon.cache, *flags).compile(order)
    assert ending in done.stderr
    command = command_in(done)
    file = Path(command[-1])
    assert kept(daemon) == {file}
    assert [stat.S_IMODE(path.stat().st_mode) for path in (file, file.parent)] == [0o600, 0o700]
    daemon.end()

    again = daemon.perch(*command, env=WITHOUT_WORKER)
    assert again.returncode == 1 and ending in again.stderr
    assert "in place of" not in again.stdout
    assert not daemon.socket.exists()


def test_in_place_the_command_itself_crashes_as_a_debugger_needs(daemon):
    command = command_in(daemon.start().compile("crash"))
    replay = daemon.begin(*command, "--in-place", env={"XDG_CACHE_HOME": str(daemon.folder)})
    assert finish(replay).returncode == -signal.SIGABRT
    assert daemon.workers()[-1] == replay.pid


def test_the_real_worker_replays_in_its_sandbox(daemon):
    module = daemon.folder / "module.ll"
    module.write_text(loop_module())
    linker = daemon.folder / "linker"
    linker.write_text("#!/bin/sh\nkill -SEGV $PPID || sleep 60\n")
    linker.chmod(0o755)
    daemon.use_real_worker().start("--linker", linker, "--ptxas", "none", "--time-limit", "30")
    command = command_in(daemon.perch("compile", "--force", module))
    assert daemon.perch(*command).returncode == 1

    # A tool that is no longer the recorded one is not run on the file's word.
    linker.write_text("#!/bin/sh\nkill -SEGV $PPID\n")
    again = daemon.perch(*command)
    assert again.returncode == 0 and "This time it compiled" in again.stdout
    assert f"in place of {linker} as it was" in again.stdout
    assert daemon.perch(*command, "--in-place", env={"XDG_CACHE_HOME": str(daemon.folder)}).returncode == 0


@pytest.mark.parametrize("number", [signal.SIGKILL, signal.SIGTERM])
def test_a_kill_from_outside_is_not_the_modules_fault(daemon, number):
    waiting = daemon.start().order("gated")
    os.kill(eventually(daemon.workers)[0], number)
    done = finish(waiting)
    assert f"killed by {number.name}" in done.stderr and "replay" not in done.stderr
    assert not kept(daemon)
    daemon.open_gate()
    assert daemon.compile("gated").stdout == "gated"


def test_only_the_newest_are_kept(daemon):
    first = Path(command_in(daemon.start().compile("crash"))[-1])
    for age in range(1, 21):
        older = first.with_name(f"{age}.replay")
        older.touch()
        os.utime(older, (1e9 - age, 1e9 - age))
    second = Path(command_in(daemon.compile("babble"))[-1])
    assert kept(daemon) == {first, second, *(first.with_name(f"{age}.replay") for age in range(1, 15))}

    os.truncate(first, 512 << 20)
    third = Path(command_in(daemon.compile("forge"))[-1])
    assert first not in kept(daemon) and third in kept(daemon)


def test_a_file_that_is_no_reproducer_gets_one_line(daemon):
    whole = Path(command_in(daemon.start().compile("crash"))[-1]).read_bytes()
    for contents, error in [
        (b"", "not a reproducer"),
        (b"prose", "not a reproducer"),
        (whole[:-1], "truncated"),
    ]:
        (daemon.folder / "file").write_bytes(contents)
        done = daemon.perch("replay", daemon.folder / "file")
        assert done.returncode == 1 and error in done.stderr and done.stderr.count("\n") == 1
