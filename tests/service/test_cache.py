"""The cache as its users meet it: its cap, its commands, and disks that are full or read-only."""

import json
import os
import resource
import shutil
import signal
import sqlite3
import subprocess
from contextlib import closing

import pytest
from daemons import PATIENCE, eventually

MEBIBYTE = 1 << 20


def output(daemon, *arguments, **options):
    done = daemon.perch(*arguments, **options)
    assert done.returncode == 0, done.stderr
    return done.stdout


def refusal(daemon, *arguments):
    done = daemon.perch(*arguments)
    assert done.returncode == 1 and done.stderr.count("\n") == 1, done.stderr
    return done.stderr


def served(daemon, text):
    done = daemon.compile(text)
    assert done.returncode == 0 and text in done.stdout, done.stderr


def module_of(daemon, text):
    module = daemon.folder / "module"
    module.write_text(text)
    return module


def state(daemon, text):
    """Of a module that `Daemon.compile` was given."""
    with closing(sqlite3.connect(f"file:{daemon.cache}/cache.db?mode=ro", uri=True)) as database:
        query = "SELECT count(*) FROM contents WHERE instr(artifact, ?)"
        return "held" if database.execute(query, [text.encode()]).fetchone()[0] else "gone"


def change(daemon, statement):
    with closing(sqlite3.connect(daemon.cache / "cache.db", timeout=PATIENCE)) as database, database:
        database.execute(statement)


def test_the_cap_holds_and_a_larger_entry_is_still_served(daemon):
    daemon.start("--cache-size", "1M")
    texts = [letter * 200_000 for letter in "abcdef"]
    for text in texts:
        served(daemon, text)
        served(daemon, texts[0])  # A direct hit, which the daemon learns of only from the log.
    assert len(daemon.workers()) == len(texts)
    assert [state(daemon, text[:99]) for text in texts] == ["held", "gone", "gone", "held", "held", "held"]
    eventually(lambda: sum(file.stat().st_size for file in daemon.cache.glob("cache.db*")) < 1.2 * MEBIBYTE)

    served(daemon, "z" * MEBIBYTE)
    assert (state(daemon, "z" * 99), state(daemon, "a" * 99)) == ("gone", "held")
    assert "size limit" in daemon.log()


def test_an_acknowledged_entry_survives_a_kill(daemon):
    daemon.start()
    served(daemon, "precious")
    daemon.send(signal.SIGKILL)
    daemon.wait()
    served(daemon, "precious")
    assert output(daemon, "cache", "verify") == "checked 1 artifact, 0 parts and 0 tunings: ok\n"


def test_a_newer_schema_is_left_untouched(daemon):
    daemon.cache.mkdir(mode=0o700)
    change(daemon, "PRAGMA user_version = 2")
    before = (daemon.cache / "cache.db").read_bytes()
    daemon.start()
    served(daemon, "module")
    assert "upgrade Perch" in daemon.log()
    assert "schema 2" in refusal(daemon, "cache", "verify", "--repair")
    daemon.end()
    assert (daemon.cache / "cache.db").read_bytes() == before


def test_verify_names_the_damage_and_repairs_it(daemon):
    daemon.start()
    served(daemon, "sound")
    served(daemon, "damaged")
    change(daemon, "UPDATE contents SET artifact = x'00' WHERE instr(artifact, CAST('damaged' AS BLOB))")
    done = daemon.perch("cache", "verify")
    assert done.returncode == 1 and "--repair" in done.stderr
    assert done.stdout.count("checksum does not match") == 1
    assert output(daemon, "cache", "verify", "--repair").endswith("removed 1 damaged item\n")
    assert "1 artifact," in output(daemon, "cache", "verify")


def test_explain_miss_compiles_nothing(daemon):
    module = module_of(daemon, "sample")
    assert output(daemon, "explain", "--miss", module) == "miss: the cache is empty\n"
    assert not daemon.cache.exists()
    daemon.start()
    output(daemon, "compile", module)
    assert output(daemon, "explain", "--miss", module).startswith("hit: ")
    lines = output(daemon, "explain", "--miss", "--gpu-arch", "sm_90", "--force", module).splitlines()
    assert lines[0].endswith("which differs in 2 fields")
    assert lines[1:] == ["  GPU target: sm_70 cached; sm_90 requested", "  force: off cached; on requested"]
    found = json.loads(output(daemon, "explain", "--miss", "--json", "--function", "gemm", module))
    assert found["state"] == "miss"
    assert found["differences"] == [{"field": "entry points", "cached": "(all)", "requested": "gemm"}]
    assert len(daemon.workers()) == 1


@pytest.fixture
def exported(daemon):
    """The key and the bundle of a cache that holds two entries."""
    daemon.start()
    served(daemon, "first")
    served(daemon, "second" * MEBIBYTE * 2)  # More than one call's worth.
    key, bundle = daemon.folder / "key", daemon.folder / "bundle"
    output(daemon, "cache", "keygen", key)
    assert output(daemon, "cache", "export", "--key-file", key, bundle).startswith("exported 2 artifacts")
    return key, bundle


def test_a_bundle_gives_hits_to_a_machine_with_no_tools(exported, new_daemon):
    key, bundle = exported
    other = new_daemon()
    other.environment |= {"PERCH_WORKER": "/absent", "PERCH_KEY_FILE": str(key)}
    other.start()
    piped = subprocess.run(
        [other.build / "bin/perch", "cache", "import", "-"],
        env=other.environment,
        input=bundle.read_bytes(),
        capture_output=True,
        check=False,
    )
    assert piped.stdout == b"imported 2 artifacts and 0 tunings\n", piped.stderr
    assert output(other, "cache", "import", bundle).endswith("2 already here\n")
    other.end()
    served(other, "first")


def test_a_bad_bundle_or_key_is_refused_and_nothing_is_lost(daemon, exported, new_daemon):
    key, bundle = exported
    other = new_daemon()
    whole = bundle.read_bytes()
    bad, wrong = other.folder / "bad", other.folder / "wrong"
    for content, cause in [
        (whole[:-1], "truncated"),
        (whole[:-999] + b"\0" + whole[-998:], "seal does not match"),
        (b"text\n", "not a Perch bundle"),
    ]:
        bad.write_bytes(content)
        assert cause in refusal(other, "cache", "import", "--key-file", key, bad)
    output(other, "cache", "keygen", wrong)
    assert "another key" in refusal(other, "cache", "import", "--key-file", wrong, bundle)
    assert "needs a key" in refusal(other, "cache", "import", bundle)
    assert not other.cache.exists()

    assert "would replace" in refusal(daemon, "cache", "export", "--key-file", key, key)
    cramped = subprocess.run(
        [daemon.build / "bin/perch", "cache", "export", "--key-file", key, bundle],
        env=daemon.environment,
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (MEBIBYTE, MEBIBYTE)),
        capture_output=True,
        check=False,
    )
    assert cramped.returncode == 1 and b"File too large" in cramped.stderr
    assert bundle.read_bytes() == whole and not list(daemon.folder.glob(".perch-*"))
    key.chmod(0o644)
    assert "chmod 600" in refusal(daemon, "cache", "export", "--key-file", key, bundle)


def test_a_file_size_limit_costs_only_the_entry(daemon):
    daemon.start()
    served(daemon, "small")
    resource.prlimit(daemon.process.pid, resource.RLIMIT_FSIZE, (MEBIBYTE, resource.RLIM_INFINITY))
    served(daemon, "x" * 2 * MEBIBYTE)
    resource.prlimit(daemon.process.pid, resource.RLIMIT_FSIZE, (resource.RLIM_INFINITY,) * 2)
    served(daemon, "later")
    assert [state(daemon, text) for text in ("small", "x" * 99, "later")] == ["held", "gone", "held"]


@pytest.fixture
def on_own_disk(daemon):
    """Runs a script in a mount namespace, where the cache is on a small disk and its daemon starts on demand.

    `ask WORD` compiles a module, and prints the word and the number of compiles so far.
    """
    unshare = [shutil.which("unshare") or "false", "--user", "--map-root-user", "--mount"]
    if subprocess.run([*unshare, "true"], capture_output=True, check=False).returncode:
        pytest.skip("user namespaces are not allowed")
    for name in ("disk", "session"):
        (daemon.folder / name).mkdir(mode=0o700)

    def run(options, script):
        prologue = f"""
            mount -t tmpfs -o {options},mode=700 none disk
            trap 'perch stop >/dev/null' EXIT
            ask() {{ printf $1 >module; echo $(perch compile --emit host-ir module) $(wc -l <runs); }}
            fill() {{ cat /dev/zero >disk/filler 2>/dev/null || :; }}
        """
        environment = daemon.environment | {
            "PATH": f"{daemon.build}/bin:{os.environ['PATH']}",
            "PERCH_CACHE_DIR": str(daemon.folder / "disk/cache"),
            "XDG_RUNTIME_DIR": str(daemon.folder / "session"),
        }
        done = subprocess.run(
            [*unshare, "sh", "-ec", prologue + script],
            cwd=daemon.folder,
            env=environment,
            capture_output=True,
            text=True,
            timeout=PATIENCE,
            check=False,
        )
        assert done.returncode == 0, done.stdout + done.stderr
        return done.stdout.splitlines()

    return run


def test_a_disk_that_fills_and_is_cleared(on_own_disk):
    script = """
        head -c 1M /dev/zero >large; perch compile --emit artifact -o artifact large
        ask old; perch stop >/dev/null; fill; ask old; ask new; ask new
        perch cache clear; rm disk/filler; ask new; ask new
    """
    assert on_own_disk("size=4m", script) == [
        "old 2",
        "old 2",
        "new 3",
        "new 4",
        "removed 2 artifacts",
        "new 5",
        "new 5",
    ]


@pytest.mark.parametrize("options", ["size=4m", "nr_inodes=2", "nr_inodes=5"])
def test_a_disk_that_was_full_from_the_start(on_own_disk, options):
    fill = "fill" if "size" in options else "touch disk/filler"
    assert on_own_disk(options, f"{fill}; ask a; ask a; perch stop") == ["a 1", "a 2", "perchd has stopped"]


@pytest.mark.parametrize("removed", ["", "cache/cache.db-wal cache/cache.db-shm", "cache"])
def test_a_read_only_disk(daemon, on_own_disk, removed):
    script = f"""
        ask old; perch stop >/dev/null; (cd disk; rm -rf {removed}); mount -o remount,bind,ro disk
        ask old; ask new; perch stop
    """
    hit = removed != "cache"
    assert on_own_disk("size=4m", script) == [
        "old 1",
        f"old {2 - hit}",
        f"new {3 - hit}",
        "perchd has stopped",
    ]
    assert list(daemon.folder.glob("session/perch/run-*/perchd.log"))
