"""The way from a module to a launch: the daemon, the cache and the swap, and what happens when they fail."""

import contextlib
import json
import re
import shutil
import sqlite3
import subprocess
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
from harness import TIMEOUT, Run, clang, read_json


def wait_until(condition):
    deadline = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.02)


def query(perch, statement, *values):
    with contextlib.closing(sqlite3.connect(perch.cache / "cache.db", timeout=30)) as database, database:
        return database.execute(statement, values).fetchall()


def assert_unavailable(program, run, cause):
    program.assert_right(run)
    assert run.report["artifact"] == "unavailable"
    assert re.search(cause, json.dumps(run.report)), run.report
    assert run.totals == {}


def test_miss_then_hit(perch, sized):
    miss = perch.offload(sized.module)
    sized.assert_offloaded(miss)
    assert miss.report["artifact"] == "compiled"

    assert perch.command("stop").returncode == 0
    hit = perch.offload(sized.module)
    sized.assert_offloaded(hit)
    assert hit.report["artifact"] == "cached"
    assert "not running" in perch.command("status").stdout, "a hit needs no daemon"

    kernels = query(perch, "SELECT ptx, dimensions FROM regions JOIN kernels USING (key, region)")
    assert kernels and all(".entry" in ptx and dimensions == 1 for ptx, dimensions in kernels)


def test_a_changed_module_or_option_misses(perch, sized):
    edited = perch.folder / "edited.ll"
    edited.write_text(sized.module.read_text().replace("3.750000e-01", "6.250000e-01"))
    runs = [perch.offload(*words) for words in ([sized.module], [edited], ["--gpu-arch", "sm_75", edited])]
    assert [run.report["artifact"] for run in runs] == ["compiled"] * 3
    assert runs[0].stdout != runs[1].stdout == runs[2].stdout


def test_clearing_the_cache_brings_a_miss(perch, sized):
    perch.offload(sized.module)
    assert "kernel" in perch.command("cache", "list").stdout
    assert perch.command("cache", "clear").returncode == 0
    assert perch.offload(sized.module).report["artifact"] == "compiled"


def test_the_compile_outlives_the_run_that_asked_for_it(perch, gate, program):
    reader = program("programs/line_by_line.c")
    with start(perch, reader) as running:
        gate.wait_for_worker()
        running.communicate(b"\n", timeout=TIMEOUT)
    assert running.returncode == 0
    assert read_json(perch.folder / "report.json")["artifact"] == "pending"

    gate.open()
    wait_until(lambda: query(perch, "SELECT key FROM artifacts"))
    assert perch.offload(reader.module).report["artifact"] == "cached"


@contextlib.contextmanager
def start(perch, program):
    command = [perch.program, "run", "--force", "--report", perch.folder / "report.json", program.module]
    with subprocess.Popen(
        command, env=perch.environment, stdin=subprocess.PIPE, stdout=subprocess.PIPE
    ) as running:
        try:
            yield running
        finally:
            running.kill()


def test_swap_in_mid_run(perch, gate, program):
    reader = program("programs/line_by_line.c")
    lines = []
    with start(perch, reader) as running:

        def call():
            running.stdin.write(b"\n")
            running.stdin.flush()
            lines.append(running.stdout.readline())
            return "libcuda" in Path(f"/proc/{running.pid}/maps").read_text()

        gate.wait_for_worker()
        assert not any([call(), call(), call()])
        gate.open()
        wait_until(call)
        call()
        running.communicate(timeout=TIMEOUT)

    run = Run(running.returncode, b"".join(lines), "", read_json(perch.folder / "report.json"), {})
    assert (run.status, run.report["artifact"]) == (0, "compiled")
    assert 2 <= run.runs("cuda") <= len(lines) - 3
    clang(reader.source, "-o", perch.folder / "native")
    assert run.stdout == subprocess.check_output([perch.folder / "native"], input=b"\n" * len(lines))


def test_identical_requests_compile_once(perch, gate, sized):
    with ThreadPoolExecutor() as pool:
        runs = [pool.submit(perch.offload, sized.module) for _ in range(3)]
        try:
            wait_until(lambda: re.search(r"\b2 merged|merged\W+2\b", perch.command("status").stdout))
        finally:
            gate.open()
    for run in runs:
        sized.assert_offloaded(run.result())
    assert len(gate.workers()) == 1


def test_arguments_and_exit_code_pass_through(shared_perch, sized):
    run = shared_perch.offload(sized.module, "64", "--wait", "two words", "")
    assert run.status == 5
    assert run.stdout.decode().splitlines()[1:] == ["[--wait]", "[two words]", "[]"]
    assert run.runs("cuda") == 1


def test_disabled(perch, sized):
    assert_unavailable(sized, perch.offload(sized.module, env={"PERCH_DISABLE": "1"}), "(?i)disable")
    assert not perch.cache.exists()


def test_cache_directory_with_a_long_and_awkward_name(perch, sized):
    perch.environment["PERCH_CACHE_DIR"] = str(perch.folder / ("my cache? 100% #1 " + "x" * 120))
    for source in ("compiled", "cached"):
        run = perch.offload(sized.module)
        sized.assert_offloaded(run)
        assert run.report["artifact"] == source


@pytest.mark.parametrize("missing", ["perch-courier", "perchd", "perch-worker"])
def test_a_program_of_perch_is_missing(perch, sized, missing):
    with tempfile.TemporaryDirectory(dir=perch.build) as folder:
        for part in ("bin", "lib"):
            ignore = shutil.ignore_patterns(missing)
            shutil.copytree(perch.build / part, Path(folder, part), ignore=ignore, copy_function=hard_link)
        whole, perch.program = perch.program, Path(folder, "bin/perch")
        try:
            assert_unavailable(sized, perch.offload(sized.module), missing)
        finally:
            perch.program = whole


def hard_link(source, destination):
    Path(destination).hardlink_to(source)


def test_nothing_listens_at_the_server(perch, sized):
    run = perch.offload(sized.module, env={"PERCH_SERVER": f"unix:{perch.folder}/absent.sock"})
    assert_unavailable(sized, run, "absent.sock")


def test_cache_directory_is_a_file(perch, sized):
    perch.cache.touch()
    assert_unavailable(sized, perch.offload(sized.module), "directory")


def test_cache_directory_that_others_can_write_is_not_used(perch, sized):
    sized.assert_offloaded(perch.offload(sized.module))
    assert perch.cache.stat().st_mode & 0o077 == 0
    perch.cache.chmod(0o777)
    try:
        assert_unavailable(sized, perch.offload(sized.module), "writ")
    finally:
        perch.cache.chmod(0o700)


def test_killed_worker(perch, gate, sized):
    with ThreadPoolExecutor() as pool:
        run = pool.submit(perch.offload, sized.module)
        gate.kill_worker()
    assert_unavailable(sized, run.result(), "worker.*(signal|KILL|[Kk]illed)")
    gate.open()
    sized.assert_offloaded(perch.offload(sized.module))


def test_hung_worker(perch, gate, sized):
    assert_unavailable(sized, perch.offload(sized.module, env={"PERCH_TIME_LIMIT": "2"}), "time limit")
    assert not any(Path(f"/proc/{worker}").exists() for worker in gate.workers())
    assert "not running" not in perch.command("status").stdout


def test_daemon_stopped_during_a_compile(perch, gate, sized):
    with ThreadPoolExecutor() as pool:
        run = pool.submit(perch.offload, sized.module)
        gate.wait_for_worker()
        assert perch.command("stop").returncode == 0
    assert_unavailable(sized, run.result(), "perchd")


def flip_a_bit(data):
    return data[: len(data) // 2] + bytes([data[len(data) // 2] ^ 1]) + data[len(data) // 2 + 1 :]


@pytest.mark.parametrize("damage", [flip_a_bit, lambda data: data[:300]], ids=["bit", "truncated"])
def test_corrupt_entry_is_compiled_again(perch, sized, damage):
    perch.offload(sized.module)
    ((artifact,),) = query(perch, "SELECT artifact FROM contents")
    query(perch, "UPDATE contents SET artifact = ?", damage(artifact))
    for source in ("compiled", "cached"):
        run = perch.offload(sized.module)
        sized.assert_offloaded(run)
        assert run.report["artifact"] == source


def test_corrupt_database_is_replaced(perch, sized):
    perch.offload(sized.module)
    perch.command("stop")
    for file in perch.cache.glob("cache.db*"):
        file.write_bytes(b"not a database " * 1000)
    sized.assert_offloaded(perch.offload(sized.module))
    assert perch.offload(sized.module).report["artifact"] == "cached"
