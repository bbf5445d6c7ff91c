"""`perch prefetch`, `perch watch` and perch_prefetch fill the cache under the keys of later requests."""

import json
import os
import pty
import queue
import re
import signal
import subprocess
import sys
import threading
from contextlib import contextmanager
from pathlib import Path

import pytest
from harness import TIMEOUT, assert_refused

LOOP = """
void kernel(long n, double* restrict a) {
  for (long i = 0; i < n; i++)
    a[i] = a[i] * FACTOR + 1;
}
"""


def module(number):
    return f"define i32 @main() {{\n  ret i32 {number}\n}}\n"


def write(path, text):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text)
    return path


def is_cached(perch, path, *flags):
    return perch.run("--wait", *flags, path).report["artifact"] == "cached"


def summary(done):
    return re.sub(r" in [^:]*:", ":", done.stdout.strip())


def test_files_and_folders(shared_perch, sized, tmp_path):
    perch = shared_perch
    good = [write(tmp_path / "a.ll", module(1)), write(tmp_path / "deep/er/with space.ll", module(2))]
    write(tmp_path / "bad\n.ll", "not IR")
    for ignored in ["notes.txt", ".hidden.ll", ".git/x.ll"]:
        write(tmp_path / ignored, "not IR")
    os.mkfifo(tmp_path / "pipe.ll")
    (tmp_path / "deep/circle").symlink_to(tmp_path)

    done = perch.command("prefetch", tmp_path, tmp_path / "absent.ll", sized.module, good[0])
    assert (done.returncode, summary(done)) == (1, "5 files: 3 compiled, 0 already cached, 2 failed")
    assert done.stderr.count("\n") == 3 and "\r" not in done.stderr
    assert "bad\\" in done.stderr and "absent.ll: No such file" in done.stderr
    assert all(is_cached(perch, path) for path in [*good, sized.module])

    done = perch.command("prefetch", *good)
    assert (done.returncode, summary(done), done.stderr) == (
        0,
        "2 files: 0 compiled, 2 already cached, 0 failed",
        "",
    )
    assert "1 compiled" in perch.command("prefetch", "--force", good[0]).stdout
    assert is_cached(perch, good[0], "--force")


def test_progress_bar(shared_perch, tmp_path):
    write(tmp_path / "a.ll", module(3))
    write(tmp_path / "b.ll", module(4))
    ours, theirs = pty.openpty()
    command = [shared_perch.program, "prefetch", tmp_path]
    subprocess.run(
        command, env=shared_perch.environment | {"TERM": "xterm"}, stderr=theirs, timeout=TIMEOUT, check=True
    )
    shown = os.read(ours, 4096).decode()
    os.close(ours)
    os.close(theirs)
    assert re.search(r"\[\.+\] 0/2.*\[#+\.+\] 1/2.*\[#+\] 2/2", shown)


def test_compile_commands(shared_perch, tmp_path, monkeypatch):
    perch = shared_perch
    write(tmp_path / "src/my loop.c", LOOP)
    write(tmp_path / "src/other.cpp", LOOP.replace("restrict", "__restrict"))
    write(tmp_path / "src/plain.c", "int one(void) { return 1; }\n")
    write(tmp_path / "src/broken.c", "#warning first\nint one(void) { return; \n")
    build = tmp_path / "build"
    commands = {
        "../src/my loop.c": [
            "cc",
            "-O2",
            "-g",
            "-DFACTOR=(1 + 2)",
            "-MD",
            "-c",
            "../src/my loop.c",
            "-o",
            "loop.o",
        ],
        "../src/other.cpp": ["c++", "-O2", "-DFACTOR=5", "-c", "../src/other.cpp"],
    }
    entries = [
        {
            "file": "../src/my loop.c",
            "command": "clang-22 -O2 -g '-DFACTOR=(1 + 2)' -MD -c ../src/my\\ loop.c -o \"loop.o\"",
        },
        {"file": "../src/other.cpp", "arguments": ["perch", *commands["../src/other.cpp"]]},
        {"file": "../src/plain.c", "command": "ccache clang-22 -O2 -c ../src/plain.c"},
        {"file": "../src/broken.c", "command": "clang-22 -O2 -c ../src/broken.c"},
        {"file": "../src/plain.c", "command": "clang-22 'unclosed"},
    ]
    text = json.dumps([entry | {"directory": str(build)} for entry in entries] + [7], indent=1)
    database = write(build / "compile_commands.json", "\ufeff" + text.replace("\n", "\r\n"))

    assert "to run its compile commands" in perch.command("prefetch", build).stderr
    perch.command("stop")
    done = perch.command("prefetch", database)
    assert summary(done) == "6 files: 2 compiled, 0 already cached, 1 without loops, 3 failed", done.stderr
    for cause in ["broken.c:2:", "entry 5: its command has an unclosed quote", "entry 6: it needs"]:
        assert cause in done.stderr
    assert os.listdir(build) == ["compile_commands.json"]

    # The compilers ran in the idle class, so none of them may have started the daemon.
    daemon = int(re.search(r"process (\d+)", perch.command("status").stdout)[1])
    assert os.sched_getscheduler(daemon) == os.sched_getscheduler(0)

    def keys():
        return {line.split()[0] for line in perch.command("cache", "list").stdout.splitlines()}

    prefetched = keys()
    monkeypatch.chdir(build)
    monkeypatch.setitem(perch.environment, "PWD", str(build))
    for verb, *words in commands.values():
        built = perch.command(verb, "--perch-strict", *words)
        assert (built.returncode, built.stderr, keys()) == (0, "", prefetched)
    perch.command("cc", "-O2", "-DFACTOR=9", "-c", "../src/my loop.c")
    assert len(keys() - prefetched) == 1


@pytest.mark.parametrize(
    "text, cause",
    [("[{", "is not JSON"), ("{}", "a list of commands"), ("[" * 100_000 + "]" * 100_000, "entry 1")],
    ids=["cut short", "no list", "deep"],
)
def test_bad_database(shared_perch, tmp_path, text, cause):
    done = shared_perch.command("prefetch", write(tmp_path / "compile_commands.json", text))
    assert done.returncode == 1 and cause in done.stderr


def test_bad_usage(shared_perch, tmp_path):
    assert_refused(shared_perch.command("prefetch"), "PATH")
    assert_refused(shared_perch.command("prefetch", "-j0", tmp_path), "--jobs")
    assert_refused(shared_perch.command("watch", tmp_path / "absent"), "absent", "not a folder")


class Watch:
    def __init__(self, process):
        self.process = process
        self.lines = queue.Queue()
        threading.Thread(
            target=lambda: [self.lines.put(line) for line in process.stdout], daemon=True
        ).start()
        assert "watching" in self.next()

    def next(self):
        return self.lines.get(timeout=TIMEOUT).strip()

    @contextmanager
    def paused(self):
        self.process.send_signal(signal.SIGSTOP)
        os.waitid(os.P_PID, self.process.pid, os.WSTOPPED)
        yield
        self.process.send_signal(signal.SIGCONT)


@contextmanager
def watching(perch, *arguments):
    options = {"env": perch.environment, "stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "text": True}
    with subprocess.Popen([perch.program, "watch", "-j1", *arguments], **options) as process:
        try:
            yield Watch(process)
        finally:
            process.kill()


def test_watch(shared_perch, tmp_path):
    folder = tmp_path / "project"
    first = write(folder / "first.ll", module(10))
    with watching(shared_perch, folder) as watch:
        assert watch.next() == f"{first}: compiled"

        write(folder / ".first.ll.swp", module(11)).rename(first)
        assert watch.next() == f"{first}: compiled"
        assert is_cached(shared_perch, first)

        with watch.paused():
            for number in range(20, 40):
                write(first, module(number))
        assert watch.next() == f"{first}: compiled"  # Once, or the next line would be its too.

        write(folder / "bad.ll", "not IR")
        assert watch.next().startswith(f"perch: {folder}/bad.ll: ")

        inner = write(folder / "new/deeper/inner.ll", module(12))
        assert watch.next() == f"{inner}: compiled"
        (folder / "new").rename(folder / "renamed")
        assert watch.next() == f"{folder}/renamed/deeper/inner.ll: already cached"
        (folder / "renamed").rename(tmp_path / "gone")
        write(tmp_path / "gone/deeper/inner.ll", "no longer watched")

        with open(folder / "slow.ll", "w") as slow:
            slow.write(module(13)[:10])
            slow.flush()
            (folder / "link.ll").symlink_to(first)
            assert watch.next() == f"{folder}/link.ll: already cached"
            slow.write(module(13)[10:])
        assert watch.next() == f"{folder}/slow.ll: compiled"

        folder.rename(tmp_path / "moved")
        assert "nothing left to watch" in watch.next()
        assert watch.process.wait(TIMEOUT) == 1


def test_watch_after_lost_events(shared_perch, tmp_path):
    room = int(Path("/proc/sys/fs/inotify/max_queued_events").read_text())
    if room > 200_000:
        pytest.skip("the kernel's queue is too long to fill")
    with watching(shared_perch, tmp_path) as watch:
        with watch.paused():
            for turn in range(room + 1):
                os.close(os.open(tmp_path / str(turn % 2), os.O_WRONLY | os.O_CREAT))
            late = write(tmp_path / "late/late.ll", module(14))
        assert watch.next() == f"{late}: compiled"
        write(late, module(15))
        assert watch.next() == f"{late}: compiled"


def test_watch_compile_commands(shared_perch, tmp_path):
    header = write(tmp_path / "src/factor.h", "#define FACTOR 11\n")
    loop = write(tmp_path / "src/loop.c", '#include "factor.h"\n' + LOOP)
    plain = write(tmp_path / "src/plain.c", "int one;\n")
    entries = [
        {"directory": "src", "file": name, "command": f"clang-22 -O2 -c {name}"}
        for name in ["loop.c", "plain.c"]
    ]
    database = write(tmp_path / "compile_commands.json", json.dumps(entries))
    with watching(shared_perch, "--compile-commands", database, tmp_path) as watch:
        assert [watch.next(), watch.next()] == [f"{loop}: compiled", f"{plain}: no loops"]
        write(plain, "int two;\n")
        assert watch.next() == f"{plain}: no loops"
        write(header, "#define FACTOR 12\n")
        assert [watch.next(), watch.next()] == [f"{loop}: compiled", f"{plain}: no loops"]


def test_c_api(shared_perch, tmp_path):
    for number in range(100, 124):
        write(tmp_path / f"many/{number}.ll", module(number))
    write(tmp_path / "many/bad.ll", "not IR")
    write(tmp_path / "loop.c", LOOP)
    entry = {"directory": ".", "file": "loop.c", "command": "clang-22 -O2 -DFACTOR=21 -c loop.c"}
    write(tmp_path / "compile_commands.json", json.dumps([entry]))
    host = [
        sys.executable,
        Path(__file__).with_name("prefetch_host.py"),
        shared_perch.build / "lib/libperch.so",
    ]
    done = subprocess.run(
        [*host, module(99), "many", "compile_commands.json"],
        env=shared_perch.environment,
        cwd=tmp_path,
        capture_output=True,
        text=True,
        timeout=TIMEOUT,
        check=True,
    )
    seen = json.loads(done.stdout)
    assert seen["counts"] == {"pending": 0, "compiled": 26, "cached": 0, "failed": 1}
    assert seen["statuses"] == [-2, 0] and "bad.ll" in seen["error"]
    assert seen["most_threads"] == 2 and 1 <= seen["most_sockets"] <= 5
    assert is_cached(shared_perch, write(tmp_path / "memory.ll", module(99)))
    assert "24 already cached" in shared_perch.command("prefetch", tmp_path / "many").stdout
