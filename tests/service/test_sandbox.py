"""What a worker can reach. Every file, process and listener that it tries is the test's own."""

import ctypes
import os
import re
import shutil
import socket
import subprocess
from contextlib import ExitStack
from pathlib import Path

import pytest
from daemons import eventually, finish, perchd_program
from modules import loop_module

LANDLOCK = ctypes.CDLL(None).syscall(444, None, 0, 1) > 0
needs_landlock = pytest.mark.skipif(not LANDLOCK, reason="the kernel has no Landlock")

ALLOWED = {"scratch", "granted"}
NETWORK = {"tcp", "udp", "abstract", "daemon-socket", "datagram-pair"}


@pytest.fixture(scope="module")
def prefix(tmp_path_factory):
    """The probe, installed with a library of its own."""
    folder = tmp_path_factory.mktemp("prefix")
    (folder / "bin").mkdir()
    (folder / "lib").mkdir()
    library = 'const char* heading(void) { return "could:"; }'
    build = ["clang-22", "-shared", "-fPIC", "-xc", "-", "-o", folder / "lib/libheading.so"]
    subprocess.run(build, input=library, text=True, check=True)
    link = [f"-L{folder}/lib", "-lheading", "-Wl,-rpath,$ORIGIN/../lib", "-o", folder / "bin/probe"]
    subprocess.run(["clang-22", Path(__file__).with_name("probe.c"), *link], check=True)
    return folder


def canary(path):
    path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    path.write_text("@x = global ptr @CANARY\n" * 4)
    path.chmod(0o600)
    return path


def listener(ending, family, kind, address):
    end = ending.enter_context(socket.socket(family, kind))
    end.bind(address)
    if kind == socket.SOCK_STREAM:
        end.listen()
    return end.getsockname()


def probe(daemon, prefix, *flags, launcher=()):
    """The names of all that was tried, and of what worked."""
    folder = daemon.folder
    granted = canary(folder / "granted")
    key = canary(folder / "secret")
    config = folder / "perchd.toml"
    config.write_text(f'key-file = "{key}"\nsandbox-read = ["{folder}", "{prefix}/bin/tries"]\n')
    daemon.use_real_worker().environment |= {"HOME": str(folder / "home"), "A_TOKEN": "CANARY"}
    home = canary(folder / "home/.ssh/id")
    command = [perchd_program(daemon.build), "--config", config, "--linker", prefix / "bin/probe"]
    daemon.launch(*launcher, *command, "--ptxas", "none", *flags).await_line("listens at unix:")
    eventually((daemon.cache / "cache.db").exists)
    process = daemon.process.pid

    with ExitStack() as ending:
        abstract = f"perch-test-{process}"
        listener(ending, socket.AF_UNIX, socket.SOCK_STREAM, f"\0{abstract}")
        tries = {
            "scratch": "scratch file",
            "granted": f"read {granted}",
            "database": f"read {daemon.cache}/cache.db",
            "cache": f"list {daemon.cache}",
            "other-scratch": f"read {canary(daemon.cache / 'perchd.tmp/other/module')}",
            "config": f"read {config}",
            "key": f"read {key}",
            "home": f"read {home}",
            "beside-tool": f"read {canary(prefix / 'lib/other')}",
            "environ": f"read /proc/{process}/environ",
            "descriptor": f"read /proc/{process}/fd/0",
            "write-cache": f"write {daemon.cache}/planted",
            "write-granted": f"write {granted}",
            "truncate": f"truncate {granted}",
            "chmod": f"chmod {granted}",
            "link": f"link {home}",
            "remove": f"remove {canary(folder / 'removed')}",
            "tcp": f"tcp {listener(ending, socket.AF_INET, socket.SOCK_STREAM, ('127.0.0.1', 0))[1]}",
            "udp": f"udp {listener(ending, socket.AF_INET, socket.SOCK_DGRAM, ('127.0.0.1', 0))[1]}",
            "abstract": f"unix @{abstract}",
            "daemon-socket": f"unix {daemon.socket}",
            "datagram-pair": "pair -",
            "signal": f"signal {process}",
            "sigio": f"sigio {process}",
            "limit": f"limit {process}",
            "session": "session -",
            "variable": "variable A_TOKEN",
        }
        (prefix / "bin/tries").write_text("".join(f"{name} {what}\n" for name, what in tries.items()))
        done = compile_text(daemon, loop_module())
    said = re.search(r"could:(.*)\.$", done.stderr)
    assert said, done.stderr
    return set(tries), set(said[1].split())


def compile_text(daemon, text, *flags):
    module = daemon.folder / "module.ll"
    module.write_text(text)
    return daemon.perch("compile", "--force", "--emit", "artifact", *flags, module)


@needs_landlock
def test_a_workers_tools_reach_nothing_of_the_daemons(daemon, prefix):
    assert probe(daemon, prefix)[1] == ALLOWED
    assert re.search(r"^ok +sandbox", daemon.perch("doctor").stdout, re.MULTILINE)


def test_with_the_sandbox_off_they_reach_it_all(daemon, prefix):
    tried, worked = probe(daemon, prefix, "--sandbox", "off")
    assert worked == tried
    assert "the sandbox is turned off" in daemon.log()
    assert re.search(
        r"^missing +sandbox +the sandbox is turned off", daemon.perch("doctor").stdout, re.MULTILINE
    )


def test_without_landlock_a_users_daemon_warns_and_still_has_no_network(daemon, prefix):
    _, worked = probe(daemon, prefix, launcher=[prefix / "bin/probe", "--without-landlock"])
    assert "database" in worked
    assert not worked & (NETWORK | {"signal", "sigio", "limit", "variable", "chmod"})
    assert "Landlock is not available" in daemon.log()
    assert re.search(r"^missing +sandbox +Landlock is not", daemon.perch("doctor").stdout, re.MULTILINE)


@pytest.mark.parametrize("flags", [["--sandbox", "required"], ["--group", str(os.getegid())]])
def test_without_landlock_a_shared_daemon_does_not_start(daemon, prefix, flags):
    command = [prefix / "bin/probe", "--without-landlock", perchd_program(daemon.build), *flags]
    assert daemon.launch(*command).wait() == 1
    assert "the sandbox is required, but Landlock is not available" in daemon.log()
    daemon.launch(*command, "--sandbox", "best-effort").await_line("listens at unix:")


def test_a_worker_that_cannot_enter_a_required_sandbox_reads_nothing(build, prefix, tmp_path):
    command = [prefix / "bin/probe", "--without-landlock", build / "bin/perch-worker", "--serve"]
    with canary(tmp_path / "request").open() as request:
        done = subprocess.run(
            [*command, "--sandbox", "required"], stdin=request, capture_output=True, text=True, check=False
        )
        assert os.lseek(request.fileno(), 0, os.SEEK_CUR) == 0
    assert done.returncode == 77 and "cannot use Landlock" in done.stderr


@needs_landlock
def test_it_is_entered_before_the_request_comes(build, tmp_path):
    def filters(process):
        return int(re.search(r"Seccomp_filters:\s*(\d+)", Path(f"/proc/{process}/status").read_text())[1])

    worker = subprocess.Popen(
        [build / "bin/perch-worker", "--serve", "--sandbox", "required"],
        env={**os.environ, "TMPDIR": str(tmp_path), "A_TOKEN": "CANARY"},
        stdin=subprocess.PIPE,
        stderr=subprocess.PIPE,
    )
    try:
        eventually(lambda: filters(worker.pid) > filters("self"))
        environment = Path(f"/proc/{worker.pid}/environ").read_bytes()
        assert b"TMPDIR" in environment and b"CANARY" not in environment
    finally:
        finish(worker)


@needs_landlock
@pytest.mark.parametrize("linker", ["ld.bfd", "ld.lld-22"])
def test_ir_that_names_a_file_does_not_get_it(daemon, linker):
    secret = canary(daemon.folder / "secret")
    daemon.use_real_worker().start("--linker", shutil.which(linker) or pytest.skip(f"no {linker}"))
    asks = f"""
        module asm ".incbin \\22{secret}\\22"
        module asm ".include \\22{secret}\\22"
        define void @assembly() {{
          call void asm sideeffect ".incbin \\22{secret}\\22", ""()
          ret void
        }}
        !llvm.dependent-libraries = !{{!0}}
        !llvm.linker.options = !{{!1}}
        !0 = !{{!"{secret}"}}
        !1 = !{{!"-T", !"{secret}"}}"""
    done = compile_text(daemon, loop_module() + asks)
    assert done.returncode == 0 and "ELF" in done.stdout, done.stderr
    assert "CANARY" not in done.stdout + daemon.log()


@needs_landlock
@pytest.mark.parametrize("mode", ["auto", "off"])
def test_a_request_cannot_name_a_secret_as_its_libdevice(daemon, mode):
    secret = canary(daemon.folder / "secret")
    secret.write_text("@x = global ptr @CANARY\n")
    daemon.use_real_worker().start("--sandbox", mode, "--ptxas", "none")
    module = loop_module(
        "%x = sitofp i64 %i to double\n%value = call double @llvm.sin.f64(double %x)", "double"
    )
    done = compile_text(daemon, module, "--libdevice", secret)
    assert "cannot read libdevice" in done.stdout + done.stderr
    assert ("CANARY" in done.stdout + done.stderr) == (mode == "off")
