"""The JIT runs a program as its native build runs."""

import pytest

FORMS = {
    "raw": ["-O2", "-Xclang", "-disable-llvm-passes"],
    "debug, static link": ["-O0", "-g", "-fno-pic"],
    "optimised": ["-O2"],
}
ECHO = """
@format = private constant [5 x i8] c"[%s]\\00"
declare i32 @printf(ptr, ...)
define i32 @main(i32 %argc, ptr %argv) {
entry:
  br label %loop
loop:
  %at = phi ptr [%argv, %entry], [%next, %print]
  %word = load ptr, ptr %at
  %end = icmp eq ptr %word, null
  br i1 %end, label %done, label %print
print:
  call i32 (ptr, ...) @printf(ptr @format, ptr %word)
  %next = getelementptr ptr, ptr %at, i64 1
  br label %loop
done:
  ret i32 %argc
}
"""


@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize(
    "words",
    [
        ["lifetime.c"],
        ["lifetime.c", "9"],
        ["library.c", "-a", "-b", "x"],
        ["exceptions.cpp"],
        ["signatures.c"],
    ],
    ids=" ".join,
)
def test_same_output_and_status(alone, words, form):
    source, *arguments = words
    expected = alone.native(source, *arguments)
    run = alone.run(alone.module(source, FORMS[form]), *arguments)
    assert expected.stdout
    assert (run.stdout, run.stderr, run.returncode) == (expected.stdout, "", expected.returncode)


def test_arguments_after_the_module_are_the_programs(alone):
    alone.write("my echo.ll", ECHO)
    run = alone.run("--device=cpu", "my echo.ll", "--help", "--", "", "--report", "a b")
    assert (run.stdout, run.returncode) == ("[my echo.ll][--help][--][][--report][a b]", 6)


def test_module_named_like_an_option(alone):
    alone.write("--wait", ECHO)
    assert alone.run("--", "--wait", "x").stdout == "[--wait][x]"


def test_standard_input_with_bom_and_crlf(alone):
    run = alone.run("-", "x", input="\ufeff" + ECHO.replace("\n", "\r\n"))
    assert (run.stdout, run.returncode) == ("[-][x]", 2)


def test_main_without_a_result_succeeds(alone):
    run = alone.run("-", input="declare i32 @getpid() define void @main() { call i32 @getpid() ret void }")
    assert (run.stderr, run.returncode) == ("", 0)


def test_unused_declaration_need_not_resolve(alone):
    assert alone.run("-", input="declare void @nowhere() define i32 @main() { ret i32 5 }").returncode == 5
