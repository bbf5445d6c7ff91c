"""Bad input gets one line that names the cause, from every command, and the daemon lives on."""

import re

import pytest
from harness import emit_ir

COMMANDS = {"run": ["run", "--wait"], "compile": ["compile", "--emit", "ptx"], "explain": ["explain"]}
every_command = pytest.mark.parametrize("command", COMMANDS)

# Each makes its input from a good module's text, bitcode and C source.
BAD_MODULES = {
    "empty": (lambda text, bitcode, source: b"", "empty"),
    "truncated text": (lambda text, bitcode, source: text[: text.index(b"fmul") + 4], "expected"),
    "truncated bitcode": (lambda text, bitcode, source: bitcode[: len(bitcode) // 8 * 4], "bitcode"),
    "magic number alone": (lambda text, bitcode, source: bitcode[:4], "bitcode"),
    "fails the verifier": (
        lambda text, bitcode, source: b"define i32 @main() {\n  %x = add i32 %x, 1\n  ret i32 %x\n}\n",
        "own value",
    ),
    "prose": (lambda text, bitcode, source: b"Dear compiler,\nplease be quick.\n", "IR"),
    "binary": (lambda text, bitcode, source: bytes(range(256)) * 4, "IR"),
    "object file": (lambda text, bitcode, source: b"\x7fELF\x02\x01\x01" + bytes(200), "IR"),
    "C source": (lambda text, bitcode, source: source, r"clang.* -emit-llvm"),
    "other architecture": (
        lambda text, bitcode, source: re.sub(
            rb'triple = "[^"]*"', b'triple = "riscv64-unknown-linux-gnu"', text
        ),
        "riscv64",
    ),
    "text from a newer LLVM": (
        lambda text, bitcode, source: text.replace(b"fmul", b"fnew").replace(
            b"clang version 22", b"clang version 99"
        ),
        "99|newer",
    ),
}


def daemon_process(perch):
    status = perch.command("status")
    assert status.returncode == 0, status.stderr
    return re.search(r"(?:process|pid)\W+(\d+)", status.stdout, re.IGNORECASE)[1]


@pytest.fixture(scope="module")
def good(sized, tmp_path_factory):
    bitcode = emit_ir(sized.source, tmp_path_factory.mktemp("good") / "sized.bc")
    return sized.module.read_bytes(), bitcode.read_bytes(), sized.source.read_bytes()


@pytest.fixture(scope="module")
def daemon(shared_perch, sized):
    assert shared_perch.command("explain", sized.module).returncode == 0
    return daemon_process(shared_perch)


@pytest.fixture
def assert_refused(shared_perch, daemon):
    def check(cause, *words):
        done = shared_perch.command(*words)
        assert done.returncode in (1, 2), done
        assert done.stdout == ""
        assert len(done.stderr.splitlines()) == 1, done.stderr
        assert re.search(cause, done.stderr), done.stderr
        assert daemon_process(shared_perch) == daemon

    return check


@every_command
@pytest.mark.parametrize("kind", BAD_MODULES)
def test_bad_module(assert_refused, shared_perch, good, command, kind):
    make, cause = BAD_MODULES[kind]
    path = shared_perch.folder / "input"
    path.write_bytes(make(*good))
    assert_refused(cause, *COMMANDS[command], path)


@every_command
def test_missing_file(assert_refused, shared_perch, command):
    assert_refused("absent.ll.*No such file", *COMMANDS[command], shared_perch.folder / "absent.ll")


@every_command
def test_folder_as_module(assert_refused, shared_perch, command):
    assert_refused("directory", *COMMANDS[command], shared_perch.folder)


@every_command
def test_unknown_option(assert_refused, sized, command):
    assert_refused("--faster", *COMMANDS[command], "--faster", sized.module)


@every_command
@pytest.mark.parametrize("target", ["sm_13", "sm_7O", "gfx90a"])
def test_unknown_gpu_target(assert_refused, sized, command, target):
    assert_refused(target, *COMMANDS[command], "--gpu-arch", target, sized.module)


@pytest.mark.parametrize("command", ["compile", "explain"])
def test_unknown_function(assert_refused, sized, command):
    assert_refused("kernal", *COMMANDS[command], "--function", "kernal", sized.module)


def test_run_without_main(assert_refused, program):
    assert_refused("main", "run", program("programs/explained.c").module)


ODD_FORMS = {
    "bitcode": lambda text, bitcode: bitcode,
    "CRLF": lambda text, bitcode: text.replace(b"\n", b"\r\n"),
    "BOM": lambda text, bitcode: b"\xef\xbb\xbf" + text,
}


@pytest.mark.parametrize("form", ODD_FORMS)
def test_odd_input_just_works(shared_perch, sized, good, tmp_path, form):
    path = tmp_path / "my files" / "it's a $module; ü.ll"
    path.parent.mkdir()
    path.write_bytes(ODD_FORMS[form](*good[:2]))
    sized.assert_offloaded(shared_perch.offload(path))
    assert ": offloaded" in shared_perch.command("explain", path).stdout
    ptx = path.with_name("the kernels.ptx")
    assert shared_perch.command("compile", "--emit", "ptx", "--force", "-o", ptx, path).returncode == 0
    assert ".entry" in ptx.read_text()
