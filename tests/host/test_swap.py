"""Functions are swapped, and the report says so."""

import subprocess
import time

import pytest

OFFLOAD = ["--wait", "--force", "--report", "report.json"]
UNNAMED = """
@0 = private constant [5 x i8] c"%ld\\0A\\00"
@1 = internal global [256 x i64] zeroinitializer
declare i32 @printf(ptr, ...)
define internal fastcc void @2(i64 %step) {
entry:
  br label %loop
loop:
  %i = phi i64 [0, %entry], [%next, %loop]
  %at = getelementptr inbounds i64, ptr @1, i64 %i
  %value = mul nsw i64 %i, %step
  store i64 %value, ptr %at
  %next = add nsw i64 %i, 1
  %more = icmp slt i64 %next, 256
  br i1 %more, label %loop, label %done
done:
  ret void
}
define i32 @main() {
  call fastcc void @2(i64 3)
  %last = load i64, ptr getelementptr (i64, ptr @1, i64 255)
  call i32 (ptr, ...) @printf(ptr @0, i64 %last)
  ret i32 0
}
"""
LOOP_IN_MAIN = UNNAMED.split("define i32 @main")[0].replace(
    "internal fastcc void @2(i64 %step)", "i32 @main(i32 %n)"
)
LOOP_IN_MAIN = LOOP_IN_MAIN.replace("%i, %step", "%i, 3").replace(
    "ret void",
    "%last = load i64, ptr getelementptr (i64, ptr @1, i64 255)\n"
    "call i32 (ptr, ...) @printf(ptr @0, i64 %last)\nret i32 %n",
)


def swap_output(calls):
    return f"report before exit 0\n{calls} calls, data {calls * (calls + 1)}, same address 1\n"


def test_every_kind_of_signature(perch):
    run = perch.run(*OFFLOAD, perch.module("signatures.c"))
    assert (run.stdout, run.stderr) == (perch.native("signatures.c").stdout, "")
    # The compiler replaces neither `variadic` nor `labels`, so those only pass through their jumps.
    for function in ["by_value", "other_convention", "no_memory"]:
        assert perch.runs(function, "cuda") == 1, function


def test_every_kind_of_signature_on_a_hit(perch):
    """The host then has no body for a replaced function."""
    module = perch.module("signatures.c")
    expected = perch.run(*OFFLOAD, module).stdout
    assert (perch.run(*OFFLOAD, module).stdout, perch.report()["artifact"]) == (expected, "cached")
    assert [perch.runs(function, "cuda") for function in ["by_value", "other_convention", "no_memory"]] == [
        1
    ] * 3


def test_unnamed_function_and_globals(perch):
    assert perch.run(*OFFLOAD, "-", input=UNNAMED).stdout == "765\n"
    assert perch.runs("perch.unnamed.0", "cuda") == 1


def test_main_is_swapped(perch):
    run = perch.run(*OFFLOAD, "-", "a", "b", input=LOOP_IN_MAIN)
    assert (run.stdout, run.returncode) == ("765\n", 3)
    assert (perch.report()["artifact"], perch.runs("main", "cuda")) == ("compiled", 1)
    perch.run(*OFFLOAD, "-", input=LOOP_IN_MAIN)
    assert (perch.report()["artifact"], perch.runs("main", "cuda")) == ("cached", 1)


@pytest.mark.parametrize("arguments, status", [([], 0), (["7"], 7)], ids=["return", "exit"])
def test_report_follows_the_exit_handlers_of_the_parent_only(perch, arguments, status):
    run = perch.run(*OFFLOAD, perch.module("swap.c"), *arguments, input="\n")
    assert (run.stdout, run.returncode) == ("called\n" + swap_output(2), status)
    assert perch.runs("kernel", "cuda") >= 1
    assert perch.runs("kernel", "cuda") + perch.runs("kernel", "original") == 2


def test_report_is_written_once(alone):
    run = alone.run("--report", "/dev/stderr", alone.module("swap.c"), input="")
    assert run.stderr.count('"regions"') == 1


def test_swap_in_mid_run(perch):
    module = perch.module("swap.c")
    command = [perch.build / "bin/perch-run", "--force", "--report", "report.json", module]
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True, "bufsize": 1}
    with subprocess.Popen(command, env=perch.environment, cwd=perch.folder, **pipes) as program:

        def call():
            program.stdin.write("\n")
            assert program.stdout.readline() == "called\n"

        def driver_is_loaded():
            with open(f"/proc/{program.pid}/maps") as maps:
                return "libcuda" in maps.read()

        calls, deadline = 0, time.monotonic() + 120
        while not driver_is_loaded():
            assert time.monotonic() < deadline
            call()
            calls += 1
            time.sleep(0.02)
        call()
        output, _ = program.communicate()
    assert output == swap_output(calls + 2)
    assert perch.report()["artifact"] == "compiled"
    assert 1 <= perch.runs("kernel", "cuda") < calls + 1


def test_short_run_fills_the_cache_for_the_next(perch):
    """Without --wait, a hit arrives while the host compiles, and so in time for main."""
    deadline = time.monotonic() + 120
    words = ["--force", "--report", "report.json", "-"]
    assert perch.run(*words, input=LOOP_IN_MAIN).stdout == "765\n"
    while not perch.command(perch.build / "bin/perch", "cache", "list").stdout.count("sm_70"):
        assert time.monotonic() < deadline
        time.sleep(0.05)
    # On a busy machine the lookup can lose the race.
    while (perch.report()["artifact"], perch.runs("main", "cuda")) != ("cached", 1):
        assert time.monotonic() < deadline
        assert perch.run(*words, input=LOOP_IN_MAIN).stdout == "765\n"


def test_program_runs_when_perch_cannot(perch):
    unusable = perch.write("a file", "")
    run = perch.run(*OFFLOAD, "-", input=UNNAMED, env={"PERCH_CACHE_DIR": str(unusable)})
    assert (run.stdout, run.returncode) == ("765\n", 0)
    assert "runs without offloading" in run.stderr
    assert perch.report()["artifact"] == "unavailable"


def test_verify_passes(perch):
    run = perch.run("--verify", *OFFLOAD, "-", input=UNNAMED)
    assert (run.stdout, run.stderr, run.returncode) == ("765\n", "", 0)
    assert perch.report()["regions"][0]["launches"] == 1
