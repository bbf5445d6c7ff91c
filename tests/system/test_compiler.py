"""The compiler on IR that clang does not write, on nests that it must refuse, and its outputs."""

import json
import re
import subprocess

import pytest
from harness import TIMEOUT, emit_ir

HEADER = """
target datalayout = "e-m:e-p270:32:32-p271:32:32-p272:64:64-i64:64-i128:128-f80:128-n8:16:32:64-S128"
target triple = "x86_64-pc-linux-gnu"
"""

# Calls `kernel` on a table whose first cell is 0x700006400, and prints the second column.
MAIN = r"""
@table = global [64 x [8 x i64]] zeroinitializer
@format = constant [5 x i8] c"%ld\0A\00"
declare i32 @printf(ptr, ...)

define i32 @main() {
entry:
  store i64 u0x700006400, ptr @table
  call void @kernel(ptr @table, i64 64)
  br label %loop
loop:
  %i = phi i64 [1, %entry], [%next, %loop]
  %cell = getelementptr [8 x i64], ptr @table, i64 %i, i64 1
  %value = load i64, ptr %cell
  call i32 (ptr, ...) @printf(ptr @format, i64 %value)
  %next = add i64 %i, 1
  %more = icmp slt i64 %next, 64
  br i1 %more, label %loop, label %done
done:
  ret i32 0
}
"""
ROWS = range(1, 64)


def loop_function(name, *body):
    """A function that runs `body` for each %i in [1, %n), with %cell at %table[%i][1]."""
    lines = "\n  ".join(body)
    return f"""
define void @{name}(ptr %table, i64 %n) noinline {{
entry:
  br label %loop
loop:
  %i = phi i64 [1, %entry], [%next, %loop]
  %cell = getelementptr inbounds [8 x i64], ptr %table, i64 %i, i64 1
  {lines}
  %next = add nsw i64 %i, 1
  %more = icmp slt i64 %next, %n
  br i1 %more, label %loop, label %done
done:
  ret void
}}
"""


def write_module(folder, *parts):
    module = folder / "module.ll"
    module.write_text("".join([HEADER, *parts]))
    return module


def assert_offloaded_column(run, column):
    assert run.status == 0 and not run.violations(), run.stderr
    assert [int(line) for line in run.stdout.split()] == list(column)
    assert run.runs("cuda") == 1 and run.runs("original") == 0, run.report
    assert run.max_threads() == len(ROWS)


def first_loops(perch, module):
    """What `explain` says of each function's first loop."""
    done = perch.command("explain", "--json", "--force", module)
    assert done.returncode == 0, done.stderr
    return {loop["function"]: loop for loop in json.loads(done.stdout)["loops"] if loop["loop"] == 1}


@pytest.mark.parametrize(
    "load, loaded",
    [
        (["%half = load i32, ptr %table", "%first = sext i32 %half to i64"], 0x6400),
        (["%odd = getelementptr i8, ptr %table, i64 1", "%first = load i64, ptr %odd, align 1"], 0x7000064),
    ],
    ids=["narrower", "unaligned"],
)
def test_multi_index_address_beside_another_access(shared_perch, tmp_path, load, loaded):
    kernel = loop_function("kernel", *load, "%sum = add i64 %first, %i", "store i64 %sum, ptr %cell")
    run = shared_perch.offload(write_module(tmp_path, kernel, MAIN))
    assert_offloaded_column(run, (loaded + row for row in ROWS))


@pytest.mark.parametrize("empty", ["{}", "[0 x i8]"], ids=["struct", "array"])
def test_zero_sized_store_costs_no_other_function(shared_perch, tmp_path, empty):
    store = "store i64 %i, ptr %cell"
    odd = loop_function("odd", f"store {empty} zeroinitializer, ptr %cell", store)
    module = write_module(tmp_path, odd, loop_function("kernel", store), MAIN)
    assert_offloaded_column(shared_perch.offload(module), ROWS)
    assert "odd" in first_loops(shared_perch, module)


def test_scalable_store_costs_no_other_function(shared_perch, tmp_path):
    """The module is not run, because x86-64 has no scalable vectors either."""
    odd = loop_function("odd", "store <vscale x 1 x i64> zeroinitializer, ptr %cell")
    module = write_module(tmp_path, odd, loop_function("kernel", "store i64 %i, ptr %cell"))
    loops = first_loops(shared_perch, module)
    assert loops["kernel"]["offloaded"]
    assert not loops["odd"]["offloaded"] and "not fixed" in loops["odd"]["message"]


def test_back_end_aborts_on_one_kernel(shared_perch, program):
    wide = program("programs/wide_integers.c")
    run = shared_perch.offload(wide.module)
    wide.assert_offloaded(run)
    assert run.runs("cuda", "convert") == 0
    loop = first_loops(shared_perch, wide.module)["convert"]
    assert not loop["offloaded"] and loop["reason"] == "back end"
    assert "unsupported library call" in loop["message"]


def test_weak_alias_keeps_its_function_on_the_cpu(shared_perch, program):
    loop = first_loops(shared_perch, program("cases/weak_alias.c").module)["kernel"]
    assert not loop["offloaded"] and "weak alias other_name" in loop["message"]


@pytest.mark.parametrize(
    "clang_flags, perch_flags, fused",
    [
        ([], [], False),
        (["-march=haswell"], [], True),
        (["-ffp-contract=fast"], [], True),
        (["-march=haswell"], ["--exact-math"], False),
        (["-ffp-contract=fast"], ["--exact-math"], False),
    ],
    ids=["default", "haswell", "fast", "haswell-exact", "fast-exact"],
)
def test_multiply_adds_are_fused_only_when_asked(shared_perch, tmp_path, clang_flags, perch_flags, fused):
    source = tmp_path / "scale.c"
    source.write_text("void kernel(int n, double* a) { for (int i = 0; i < n; i++) a[i] = a[i] * 0.3 + 1; }")
    module = emit_ir(source, tmp_path / "scale.bc", flags=clang_flags)
    done = shared_perch.command("compile", "--emit", "ptx", *perch_flags, module)
    # Without .rn, ptxas would be free to fuse the pair.
    arithmetic = set(re.findall(r"\b((?:fma|mul|add)\S*)\.f64", done.stdout))
    assert arithmetic == ({"fma.rn"} if fused else {"mul.rn", "add.rn"}), done.stderr


def test_index_needs_more_than_64_bits_on_the_way(shared_perch, program):
    distant = program("programs/distant_ticks.c")
    distant.assert_offloaded(shared_perch.offload(distant.module))
    assert "i128" in shared_perch.command("compile", "--emit", "host-ir", "--force", distant.module).stdout


def test_time_loop_is_reported_under_its_callee(shared_perch, program):
    stepped = program("programs/time_loop.c")
    run = shared_perch.offload(stepped.module)
    stepped.assert_offloaded(run)
    assert run.runs("cuda") == 1 and run.total("launches") == 10, "one region holds all the steps"
    assert not run.regions("simulate")
    assert first_loops(shared_perch, stepped.module)["simulate"]["offloaded"]


def test_same_input_gives_the_same_artifact(perch, shared_perch, program, tmp_path):
    """Each daemon has a cache of its own, so both of them compile."""
    module = program("cases/several_regions.c").module
    artifacts = []
    for compiler in (perch, shared_perch):
        output = tmp_path / f"artifact{len(artifacts)}"
        done = compiler.command("compile", "--emit", "artifact", "--force", "-o", output, module)
        assert done.returncode == 0, done.stderr
        artifacts.append(output.read_bytes())
    assert b".entry" in artifacts[0]
    assert artifacts[0] == artifacts[1]


STAGES = {
    "read": r"^define .*@kernel\(.*\n.* = alloca ",
    "normalise": r"^define .*@kernel\(.*\n([^}\n].*\n|\n)*.* = phi i64 ",
    "detect": r"^kernel: \S+ => \S+",
    "lift": r"writes \{ S0\[i0\] -> A0\[i0\] \}",
    "analyse": r"^dependences .*\{  \}",
    "schedule": r"coincident: \[ 1 \]",
    "map": r"^kernel k0: host loops 0, thread dimensions 1",
    "emit": r"^define ptx_kernel .*@perch_r0_k0",
    "package": r"^@perch_artifact = ",
}


@pytest.mark.parametrize("stage", STAGES)
def test_worker_dumps_each_stage(build, sized, stage):
    done = subprocess.run(
        [build / "bin/perch-worker", "--ptxas", "none", "--dump", stage, sized.module],
        capture_output=True,
        text=True,
        timeout=TIMEOUT,
        check=True,
    )
    assert re.search(STAGES[stage], done.stderr, re.MULTILINE), done.stderr
