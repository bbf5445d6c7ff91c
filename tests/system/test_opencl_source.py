"""What the compiler makes for an OpenCL target, without running it."""

import math
import re
import sqlite3
import subprocess
from contextlib import closing

import pytest
from harness import assert_refused, emit_ir

HOSTILE = r"x*/\0A#error in\0D\5C\0A??/\22 __kernel\E2\80\AE\5C"
DEVICE_IR = """target triple = "nvptx64-nvidia-cuda"
declare float @__nv_sinf(float)
define ptx_kernel void @fill(ptr %to, float %x) {
  %y = VALUE
  store float %y, ptr %to
  ret void
}
"""


@pytest.fixture(scope="module")
def shapes(program):
    return program("programs/shapes.c").module


def source_of(perch, *arguments):
    done = perch.command("compile", "--emit", "opencl", "--force", *arguments)
    assert done.returncode == 0, done.stderr
    return done.stdout


def assert_valid(source):
    command = ["clang-22", "-x", "cl", "-cl-std=CL1.2", "-fsyntax-only", "-Werror", "-Wuninitialized", "-"]
    done = subprocess.run(command, input=source, capture_output=True, text=True, check=False)
    assert done.returncode == 0, done.stderr[:2000]


def loop_module(folder, statement, kind="float", flags=()):
    source = folder / "loop.c"
    source.write_text(
        "#include <math.h>\n"
        f"void kernel(int n, {kind}* restrict a, {kind}* restrict b) {{\n"
        f"  for (int i = 0; i < n; i++) {statement};\n}}\n"
    )
    return emit_ir(source, folder / "loop.ll", flags=flags)


def test_all_regions_make_one_structured_program(shared_perch, shapes):
    source = source_of(shared_perch, shapes)
    assert_valid(source)
    kernels = [
        k["name"]
        for r in shared_perch.explain("--force", "--gpu-arch", "opencl", shapes)["regions"]
        for k in r["kernels"]
    ]
    assert re.findall(r"__kernel void (\w+)", source) == kernels
    assert re.search(r"^// The region in product \(.*shapes.c:\d+\)\n//   a0 is \w+$", source, re.MULTILINE)
    assert re.search(r"^ +for \(int (i\d+) = 0; \1 <= \w+; \+\+\1\) \{$", source, re.MULTILINE)
    assert "__local float shared[" in source and "float4" in source
    assert not re.search(r"\b(goto|return)\b", re.sub(r"#ifndef.*?#endif", "", source, flags=re.DOTALL))
    assert max(map(len, source.splitlines())) < 200


def test_the_source_is_the_same_from_parts_and_from_nothing(perch, shared_perch, shapes, tmp_path):
    edited = tmp_path / "edited.ll"
    edited.write_text(shapes.read_text() + "@added = global i32 1\n")
    first = source_of(shared_perch, shapes)
    with closing(sqlite3.connect(shared_perch.cache / "cache.db")) as database:
        count = "SELECT count(*) FROM parts WHERE kind = 'region'"
        before = database.execute(count).fetchall()
        assert source_of(shared_perch, edited) == first
        assert database.execute(count).fetchall() == before != [(0,)]
    alone = source_of(perch, "--function", "rows", shapes)
    assert "__kernel" in alone and alone in first


def test_hostile_names_stay_in_their_comments(shared_perch, tmp_path):
    module = loop_module(tmp_path, "a[i] += b[i]", flags=["-g", "-fno-discard-value-names"])
    plain = source_of(shared_perch, module)
    text = re.sub(
        r'(name|filename): "(a|b|kernel|[^"]*loop\.c)"', lambda m: f'{m[1]}: "{HOSTILE}"', module.read_text()
    )
    module.write_text(text.replace("@kernel", f'@"{HOSTILE}"').replace("%a.addr", f'%"{HOSTILE}"'))
    hostile = source_of(shared_perch, module)
    assert_valid(hostile)
    changed = [line for line, old in zip(hostile.split("\n"), plain.split("\n"), strict=True) if line != old]
    assert len(changed) == 3 and all(re.fullmatch(r"// [ -~]*#error[ -~]*", line) for line in changed)
    assert not re.search(r"[\\?\r]", "".join(changed))


@pytest.mark.parametrize(
    ("statement", "kind", "flags", "present", "absent"),
    [
        (
            "a[i] = a[i] * b[i] + 0.1f",
            "float",
            ["-ffp-contract=off"],
            ["0x1.99999ap-4f"],
            ["fma(", "fp64", "-cl-fp32"],
        ),
        ("a[i] = a[i] * b[i] + 1", "float", ["-march=haswell"], ["fma("], []),
        ("a[i] = a[i] * b[i] + 1", "float", [], [], ["fma("]),
        ("a[i] = 1 - a[i] * b[i]", "double", ["-ffp-contract=fast"], ["fma(-", "cl_khr_fp64"], []),
        ("a[i] /= b[i]", "float", [], ["-cl-fp32-correctly-rounded-divide-sqrt"], []),
        ("a[i] = sqrtf(b[i])", "float", [], ["-cl-fp32-correctly-rounded-divide-sqrt"], []),
        ("a[i] = a[i] * b[i]", "int", [], ["(uint)"], []),
    ],
)
def test_contraction_and_needs(shared_perch, tmp_path, statement, kind, flags, present, absent):
    source = source_of(shared_perch, loop_module(tmp_path, statement, kind, flags))
    assert all(text in source for text in ["FP_CONTRACT OFF", *present]), source
    assert not any(text in source for text in absent), source


def test_math_needs_no_cuda_tools_and_honours_exact_math(perch, tmp_path):
    module = loop_module(tmp_path, "a[i] = sinf(b[i])")
    assert "= sin(" in source_of(perch, "--libdevice", "none", module)
    (loop,) = perch.explain("--force", "--gpu-arch", "opencl", "--exact-math", module)["loops"]
    assert loop["reason"] == "exact math"
    with closing(sqlite3.connect(perch.cache / "cache.db")) as database:
        tools = database.execute("SELECT libdevice, ptxas FROM toolchains").fetchall()
        assert len(tools) == 1 and tools[0][0] == tools[0][1] and "/" not in tools[0][0]
        assert any("= sin(" in str(row) for row in database.execute("SELECT source FROM opencl"))


@pytest.mark.parametrize(
    ("statement", "kind", "says"),
    [
        ("a[i] = (double)b[i] / 3", "__int128", "converts an integer of over 64 bits"),
        ("a[i] = (_BitInt(200))a[i] * b[i] >> 70", "long", "integers of 200 bits"),
    ],
)
def test_what_cannot_be_written_is_declined(shared_perch, tmp_path, statement, kind, says):
    (loop,) = shared_perch.explain("--force", "--gpu-arch", "opencl", loop_module(tmp_path, statement, kind))[
        "loops"
    ]
    assert (loop["offloaded"], loop["reason"]) == (False, "opencl") and says in loop["message"]
    assert loop["cpu"]["taken"]


@pytest.mark.parametrize(("items", "kib"), [(256, 32), (96, 3), (16, 1)])
def test_kernels_keep_within_the_targets_limits(shared_perch, shapes, items, kib):
    target = ["--gpu-arch", "opencl" if items == 256 else f"opencl-{items}-{kib}"]
    explained = shared_perch.explain("--force", *target, shapes)
    blocks = [math.prod(k["block"]) for region in explained["regions"] for k in region["kernels"]]
    assert items / 2 < max(blocks) <= items
    declared = re.findall(r"__local (\w+) shared\[(\d+)\]", source_of(shared_perch, *target, shapes))
    assert 0 < max(int(n) * (8 if kind in ("long", "double") else 4) for kind, n in declared) <= kib * 1024
    assert any(loop["reason"] == "work-group" for loop in explained["loops"]) == (items < 32)
    plan = shared_perch.command("compile", "--emit", "plan", "--force", *target, shapes).stdout
    assert ("through local memory" in plan) == (items >= 32) and "shuffle" not in plan


@pytest.mark.parametrize(
    ("choices", "limit"), [("block=32x16", "over 256 threads"), ("tile=64x64 depth=128", "has 32768")]
)
def test_choices_past_the_limits_are_refused(shared_perch, shapes, choices, limit):
    options = ["--force", "--function", "product", "--choices", choices, shapes]
    assert_refused(shared_perch.command("compile", "--emit", "opencl", *options), limit)


def test_the_form_and_the_target_must_agree(shared_perch, shapes, monkeypatch):
    def compile_with(*options):
        return shared_perch.command("compile", "--force", "--function", "chain", *options, shapes)

    assert "__kernel" in compile_with("--gpu-arch", "opencl-64-16").stdout
    assert_refused(compile_with("--emit", "ptx", "--gpu-arch", "opencl"), "does not go with")
    assert_refused(compile_with("--emit", "opencl", "--gpu-arch", "sm_80"), "does not go with")
    assert_refused(compile_with("--gpu-arch", "opencl-0-1"), "unknown GPU target", "opencl-ITEMS-KIB")
    monkeypatch.setitem(shared_perch.environment, "PERCH_DEVICE", "opencl")
    assert "__kernel" in compile_with().stdout and ".target sm_70" in compile_with("--emit", "ptx").stdout


def test_hand_written_kernels_stay_cudas(shared_perch, tmp_path):
    module = tmp_path / "device.ll"
    module.write_text(DEVICE_IR.replace("VALUE", "fneg float %x"))
    assert "sm_70" in shared_perch.command("compile", "--emit", "plan", "--gpu-arch", "opencl", module).stdout
    assert_refused(shared_perch.command("compile", "--emit", "opencl", module), "hand-written", "no opencl")
    module.write_text(DEVICE_IR.replace("VALUE", "call float @__nv_sinf(float %x)"))
    assert_refused(shared_perch.command("explain", "--gpu-arch", "opencl", module), "libdevice", "sm_70")
