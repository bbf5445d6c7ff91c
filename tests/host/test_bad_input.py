"""Bad input is refused with one line that names the cause."""

import pytest

MAIN = "define i32 @main() { ret i32 0 }\n"


def assert_refused(run, *causes):
    assert run.returncode in (1, 2)
    assert run.stdout == ""
    assert len(run.stderr.splitlines()) == 1
    for cause in causes:
        assert cause in run.stderr


@pytest.mark.parametrize(
    "text, cause",
    [
        ("", "empty"),
        (MAIN[:-4], "expected"),
        ("define i32 @main() { %a = add i32 %a, 1 ret i32 %a }", "invalid"),
        (b"\x7fELF\x02\x01\x01" + bytes(100), "IR"),
        ("#include <stdio.h>\nint main(void) { return 0; }\n", "-emit-llvm"),
        ('target triple = "aarch64-unknown-linux-gnu"\n' + MAIN, "aarch64"),
        ("define i32 @other() { ret i32 0 }", "no main function"),
        ("declare i32 @main()", "no main function"),
        ("@main = global i32 0", "no main function"),
        ("define double @main(double %x) { ret double %x }", "main must have the type"),
        (
            "declare i32 @lost() define i32 @main() { %r = call i32 @lost() ret i32 %r }",
            "unresolved symbol lost",
        ),
        (
            'declare void @"a\\0Ab"() define void @main() { call void @"a\\0Ab"() ret void }',
            "unresolved symbol a",
        ),
        ('define void @main() { call void asm sideeffect "nonsense", ""() ret void }', "nonsense"),
        (
            "declare i32 @llvm.nvvm.read.ptx.sreg.tid.x()\n"
            "define i32 @main() { %r = call i32 @llvm.nvvm.read.ptx.sreg.tid.x() ret i32 %r }",
            "cannot compile the module",
        ),
    ],
)
def test_bad_module(alone, text, cause):
    assert_refused(alone.run(alone.write("input", text).name), cause)


def test_truncated_bitcode(alone):
    whole = alone.module("lifetime.c").read_bytes()
    assert_refused(alone.run(alone.write("half", whole[: len(whole) // 2]).name), "half", "bitcode")


@pytest.mark.parametrize(
    "words, cause",
    [
        ([], "no module"),
        (["missing.ll"], "missing.ll: No such file"),
        (["."], "directory"),
        (["--fast", "main.ll"], "unknown option --fast"),
        (["--report"], "--report needs a value"),
        (["--force=no", "main.ll"], "--force takes no value"),
        (["--device", "tpu", "main.ll"], "tpu"),
        (["--gpu-arch", "sm_13", "main.ll"], "sm_13"),
        (["--libdevice", "missing.bc", "main.ll"], "missing.bc: No such file"),
        (["--report", "missing/report.json", "main.ll"], "missing/report.json: No such file"),
        (["--report", ".", "main.ll"], "directory"),
    ],
)
def test_bad_command_line(alone, words, cause):
    alone.write("main.ll", MAIN)
    assert_refused(alone.run(*words), cause)


@pytest.mark.parametrize("variable, value", [("PERCH_GPU_ARCH", "sm_13"), ("PERCH_DEVICE", "tpu")])
def test_bad_variable(alone, variable, value):
    assert_refused(alone.run("-", input=MAIN, env={variable: value}), value)


def test_help(alone):
    run = alone.run("--help")
    assert run.returncode == 0
    assert "--gpu-arch TARGET" in run.stdout
