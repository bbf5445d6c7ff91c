"""The generated OpenCL C gives the native answers on PoCL, and Oclgrind finds no fault in it.

Both are slow, so by default this runs a sample. PERCH_TEST_OPENCL=all runs everything.
"""

import copy
import os
from pathlib import Path

import pytest
from edge_values import GROUPS, differences, input_bytes, module_text
from fuzz import Setup
from harness import emit_ir, native_output, private_perch
from idioms import FIRST_IDIOM
from test_assumptions import EXPECTED, FLAGS
from test_cases import CASES, expectations, expected_output
from test_random_nests import right_and_mostly_parallel

PROGRAMS = Path(__file__).parent / "programs"
EVERYTHING = os.environ.get("PERCH_TEST_OPENCL") == "all"
SAMPLE = {
    "pocl": (
        "extreme_long_bounds",
        "packed_struct",
        "reduce_maybe_unchanged",
        "staged_scalar",
        "stored_pointers",
        "time_steps",
    ),
    "oclgrind": ("bit_fields_and_unions", "data_conditions", "misaligned", "reduce_in_memory", "switch"),
}
TOO_LONG_TO_INTERPRET = ("huge_grid",)
CHECKED_DIVISION = """#include <stdio.h>
long a[64], b[64], c[64];
__attribute__((noinline)) int kernel(void) {
  for (int i = 0; i < 64; i++) {
    if (__builtin_expect((b[i] == 0) | (b[i] == -1), 0))
      return 1;
    c[i] = a[i] / b[i];
  }
  return 0;
}
int with(long divisor) {
  for (volatile int i = 0; i < 64; i++)
    a[i] = -1 - __LONG_MAX__, b[i] = i == 9 ? divisor : 3;
  return kernel();
}
int main(void) { printf("%d %d %d\\n", with(2), with(0), with(-1)); }
"""


def cases_for(device):
    cases = [case for case in CASES if EVERYTHING or case.stem in SAMPLE[device]]
    return [(device, case) for case in cases if device == "pocl" or case.stem not in TOO_LONG_TO_INTERPRET]


def sampled(always, others):
    return [*always, *(others if EVERYTHING else ())]


@pytest.fixture(scope="module")
def pocl(build):
    with private_perch(build) as perch:
        perch.use_pocl()
        yield perch


@pytest.fixture(scope="module")
def oclgrind(build):
    with private_perch(build) as perch:
        perch.use_oclgrind()
        yield perch


@pytest.fixture
def device(request):
    return request.getfixturevalue(request.param)


@pytest.fixture(scope="module")
def shapes(program):
    return program("programs/shapes.c")


def offload(perch, *arguments):
    return perch.run("--wait", "--force", "--device", "opencl", *arguments)


def run_cleanly(perch, *arguments):
    run = offload(perch, *arguments)
    assert (run.status, run.stderr) == (0, "")
    for region in run.report["regions"]:
        assert "kernel build failed" not in region["fallbacks"], region["error"]
    return run


@pytest.mark.parametrize("group", GROUPS)
def test_each_operation_at_the_edges_of_its_types(pocl, tmp_path, group):
    module, records = tmp_path / "edges.ll", tmp_path / "records"
    module.write_text(module_text(GROUPS[group]))
    records.write_bytes(input_bytes(GROUPS[group]))
    run = run_cleanly(pocl, module, records)
    expected = native_output(module, arguments=[records])
    assert run.runs("opencl") == 1 and len(run.stdout) == len(expected) == records.stat().st_size // 4
    assert differences(GROUPS[group], run.stdout, expected) == []
    # The comparison can fail.
    assert len(differences(GROUPS[group], bytes(len(expected)), expected)) > 0.9 * len(GROUPS[group])


@pytest.mark.parametrize(
    ("device", "case"),
    cases_for("pocl") + cases_for("oclgrind"),
    indirect=["device"],
    ids=lambda value: getattr(value, "stem", value),
)
def test_case(device, case, tmp_path):
    run = run_cleanly(device, emit_ir(case, tmp_path / "case.bc"))
    assert run.stdout.decode() == expected_output(case).decode()
    if any("lacks correctly rounded" in region.get("error", "") for region in run.regions()):
        assert device.launcher, "only Oclgrind lacks it"
    elif "offload" in expectations(case):
        assert run.runs("opencl") > 0 and run.max_threads() >= 32, run.report


@pytest.mark.parametrize(
    ("device", "target", "words"),
    sampled(
        [
            ("pocl", "opencl", "transpose 99 61"),
            ("pocl", "opencl", "rows 3 5000"),
            ("oclgrind", "opencl", "product 30 60 19"),
            ("oclgrind", "opencl", "rows 3 5000"),
            ("oclgrind", "opencl-32-2", "transpose 60 29"),
        ],
        [
            (device, target, words)
            for device in ("pocl", "oclgrind")
            for target in ("opencl", "opencl-64-4")
            for words in (
                "product 123 250 19",
                "transpose 128 256",
                "corner 131 131 13",
                "quotients 50 70 11",
                "rows 300 70",
                "rows 2 9000",
            )
        ],
    ),
    indirect=["device"],
)
def test_kernels_with_barriers(device, shapes, target, words):
    name = words.split()[0]
    run = run_cleanly(device, "--gpu-arch", target, shapes.module, *words.split())
    shapes.assert_right(run, *words.split())
    assert run.runs("opencl", name) == 1, run.report
    launched = {kernel["name"] for kernel in run.regions(name)[0]["kernels"] if kernel["launches"]}
    source = device.command("compile", "--force", "--gpu-arch", target, shapes.module).stdout
    bodies = [body for body in source.split("__kernel void ") if body.partition("(")[0] in launched]
    assert bodies and all("barrier(" in body for body in bodies)


@pytest.mark.parametrize("words", sampled(["rows 3 5000"], ["product 30 60 19"]))
def test_oclgrind_objects_once_the_barriers_are_gone(oclgrind, shapes, words):
    careless = copy.copy(oclgrind)
    careless.use_oclgrind("-Dbarrier=mem_fence")
    run = offload(careless, shapes.module, *words.split())
    assert "data race" in run.stderr or "Uninitialized value" in run.stderr, run.stderr


@pytest.mark.parametrize("device", sampled(["oclgrind"], ["pocl"]), indirect=True)
@pytest.mark.parametrize(
    "name", sampled([], ["indirect.c", "inner_loops.c", "containers.cpp"]) or ["checked.c"]
)
def test_helpers_and_windows(device, name, tmp_path):
    source = PROGRAMS / "irregular" / name
    run = run_cleanly(device, emit_ir(source, tmp_path / "program.bc"))
    assert run.stdout == native_output(source)
    assert any(region["runs"]["opencl"] for region in run.report["regions"])


def test_a_failed_check_does_not_divide(pocl, tmp_path):
    """On PoCL that would end the process."""
    source = tmp_path / "quotients.c"
    source.write_text(CHECKED_DIVISION)
    run = run_cleanly(pocl, emit_ir(source, tmp_path / "quotients.bc"))
    assert run.stdout == b"0 1 1\n"
    assert (run.runs("opencl"), run.fallbacks()) == (1, {"check failed": 2})


@pytest.mark.skipif(not EVERYTHING, reason="PERCH_TEST_OPENCL is not all")
@pytest.mark.parametrize("name", EXPECTED)
def test_assumptions(pocl, name, tmp_path):
    source = PROGRAMS / "assume" / name
    kernels = EXPECTED[name]
    run = run_cleanly(pocl, emit_ir(source, tmp_path / "program.bc", flags=FLAGS))
    assert run.stdout == native_output(source, FLAGS)
    assert {kernel: (run.runs("opencl", kernel), run.fallbacks(kernel)) for kernel in kernels} == kernels


@pytest.mark.parametrize(
    ("device", "seeds", "choices"),
    sampled(
        [("pocl", [0, 1, 39], False), ("oclgrind", [FIRST_IDIOM + 1], True)],
        [
            (device, seeds, choices)
            for device in ("pocl", "oclgrind")
            for seeds, choices in ((range(40), False), (range(FIRST_IDIOM, FIRST_IDIOM + 44), True))
        ],
    ),
    indirect=["device"],
)
def test_random_nests(device, seeds, choices):
    right_and_mostly_parallel(device, seeds, Setup(choices=choices, devices=("opencl",)))
