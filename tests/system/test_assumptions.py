"""Side exits, wrapped indices, errno and free strides: each is assumed away, behind a guard."""

from pathlib import Path

import pytest
from harness import emit_ir, native_output

PROGRAMS = Path(__file__).parent / "programs/assume"
FLAGS = ["-fmath-errno", "-ffp-contract=off"]

GUARD = "assumption failed"
DATA = "check failed"

# For each kernel: the calls that take the route, and the reasons of those that fall back.
EXPECTED = {
    "checks.cpp": {
        "vector_at": (1, {GUARD: 1}),
        "rows_checked": (1, {GUARD: 1}),
        "endless": (1, {GUARD: 1}),
        "by_scalar": (1, {GUARD: 1}),
        "asserted": (2, {}),
        "by_element": (1, {DATA: 1}),
        "eliminate": (1, {DATA: 1}),
        "sum_positive": (1, {DATA: 1}),
        "validated": (1, {DATA: 1}),
        "until_zero": (1, {"unreadable memory": 1}),
    },
    "indices.c": {
        "difference": (1, {GUARD: 1}),
        "guarded": (1, {}),
        "around": (4, {}),
        "ring": (0, {}),
        "early": (1, {"unreadable memory": 1}),
        "distances": (1, {}),
        "rows": (1, {DATA: 1}),
    },
    "math_errors.c": {
        "lengths": (2, {}),
        "roots": (1, {DATA: 1}),
        "logarithms": (1, {DATA: 1}),
        "powers": (1, {DATA: 1}),
    },
    "strides.c": {
        "stencil": (6, {}),
        "triangle": (6, {}),
        "columns": (6, {}),
        "slices": (1, {}),
        "pitched": (1, {}),
        "overlapping": (0, {"arrays overlap": 1}),
    },
}


@pytest.fixture(scope="module", params=[(name, form) for name in EXPECTED for form in ("raw", "O0")], ids=str)
def sample(request, tmp_path_factory):
    name, form = request.param
    module = emit_ir(PROGRAMS / name, tmp_path_factory.mktemp("assume") / "module.bc", form, FLAGS)
    return name, form, module, native_output(PROGRAMS / name, FLAGS)


@pytest.mark.parametrize("verify", [[], ["--verify"]], ids=["plain", "verified"])
@pytest.mark.parametrize("device", ["cpu", "cuda"])
def test_answers_and_routes(shared_perch, sample, device, verify, request):
    name, form, module, output = sample
    if (name, device) == ("math_errors.c", "cuda"):
        request.getfixturevalue("libdevice")
    run = shared_perch.run(
        "--wait", "--force", "--device", device, *verify, module, env={"PERCH_THREADS": "3"}
    )
    assert run.status == 0 and not run.violations(), run.stderr
    assert run.stdout == output
    # Without optimisation clang drops __builtin_expect, and an early return is then an ordinary exit.
    unmarked = {"by_scalar", "by_element", "until_zero", "rows"} if form == "O0" else set()
    expected = {kernel: routes for kernel, routes in EXPECTED[name].items() if kernel not in unmarked}
    assert {kernel: (run.runs(device, kernel), run.fallbacks(kernel)) for kernel in expected} == expected
    assert run.total("bytes_to_device", "slices") <= 2 * 20 * 20 * 8


def test_a_fresh_result_needs_no_copy(shared_perch, tmp_path):
    source = PROGRAMS / "blank.c"
    module = emit_ir(source, tmp_path / "blank.bc")

    def routes(scratch):
        settings = {"PERCH_THREADS": "3", "PERCH_SCRATCH_MEMORY": scratch}
        run = shared_perch.run("--wait", "--force", "--device", "cpu", module, env=settings)
        assert (run.status, run.stdout) == (0, native_output(source)), run.stderr
        kernels = ("zeroed", "cleared", "started", "repeated", "linked", "short_result")
        return [(run.runs("cpu", kernel), run.fallbacks(kernel)) for kernel in kernels]

    once, no_room = (1, {DATA: 1}), "out of scratch memory"
    assert routes("1G")[:5] == [once, once, once, (1, {DATA: 2}), once]
    assert routes("4K") == [once, once, *((0, {no_room: calls}) for calls in (2, 3, 2, 1))]
