"""Which updates may be reordered, and the option that allows it for floating point."""

import re

import pytest
from harness import assert_refused, emit_ir

# Each loop stands in one over rows, so that there is a plan even where it keeps its order.
TEMPLATE = """
double fmax(double, double);
void kernel(int n, {type} out[n], int other[n], {type} x[n][n], int y[n][n]) {{
  for (int i = 0; i < n; i++) {{
    {type} s = out[i];
    for (int j = 0; j < n; j++) {{ {body} }}
    out[i] = s;
  }}
}}
"""
SUM, GREATEST = "s += x[i][j] * 3;", "if (x[i][j] > s) s = x[i][j];"


@pytest.mark.parametrize(
    "element, body, flags, options, operators",
    [
        ("int", "s = x[i][j] + s - y[i][j];", [], [], ["add"]),
        ("unsigned char", GREATEST, [], [], ["umax"]),
        ("short", "if (y[i][j] && x[i][j] < s) s = x[i][j];", [], [], ["smin"]),
        ("int", "s = x[i][j] - s;", [], [], []),
        ("int", "s += s + x[i][j];", [], [], []),
        ("int", "if (x[i][j]) s += 2; else s ^= 3;", [], [], []),
        ("int", "if (s < 9) s += x[i][j];", [], [], []),
        ("int", "y[i][j] = s += x[i][j];", [], [], []),
        ("int", "if (x[i][j] > s) s = x[i][j], other[i] = j;", [], [], []),
        ("signed char", "s = y[i][j] > s ? y[i][j] : s;", [], [], []),
        ("float", SUM, [], [], []),
        ("float", SUM, ["-march=haswell"], ["--reassociate"], ["fadd"]),
        ("float", SUM, ["-ffast-math"], [], ["fadd"]),
        ("float", SUM, ["-ffast-math"], ["--exact-math"], []),
        ("float", "s = s * x[i][j] + 1;", [], ["--reassociate"], []),
        ("float", GREATEST, [], [], []),
        ("float", GREATEST, ["-ffinite-math-only"], [], []),
        ("float", GREATEST, ["-ffinite-math-only", "-fno-signed-zeros"], [], ["fmax"]),
        ("float", GREATEST, [], ["--reassociate"], ["fmax"]),
        ("double", "s = fmax(s, x[i][j]);", [], [], ["fmax"]),
    ],
)
def test_what_may_be_reordered(shared_perch, tmp_path, element, body, flags, options, operators):
    source = tmp_path / "rows.c"
    source.write_text(TEMPLATE.format(type=element, body=body))
    module = emit_ir(source, tmp_path / "rows.ll", flags=flags)
    plan = shared_perch.command("compile", "--emit", "plan", "--force", *options, module).stdout
    assert "statement" in plan
    assert set(re.findall(r"reduces into A\d+ by (\w+)", plan)) == set(operators)


@pytest.mark.parametrize("device", ["cuda", "cpu"])
def test_a_reassociated_sum_runs_in_parallel_and_passes_verification(shared_perch, program, device):
    sums = program("programs/real_sum.c")
    forced = ("--wait", "--force", "--verify", "--device", device, sums.module)
    sums.assert_right(shared_perch.run(*forced))

    run = shared_perch.run(*forced, env={"PERCH_REASSOCIATE": "1", "PERCH_THREADS": "2"})
    (region,) = run.regions()
    assert run.status == 0 and (region["verified"], region["mismatches"]) == (1, 0), run.stderr
    assert region["max_threads"] > 1 if device == "cuda" else region["cpu"]["threaded"] == 1, region


@pytest.mark.parametrize("command", ["run", "explain"])
def test_exact_math_contradicts_the_option(shared_perch, sized, command):
    done = shared_perch.command(command, "--exact-math", "--reassociate", sized.module)
    assert_refused(done, "exact-math", "reassociate")
