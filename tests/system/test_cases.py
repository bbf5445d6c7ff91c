"""Each program in cases/ prints what its native build prints, and takes the route that it asks for."""

import functools
import math
import re
import subprocess
from pathlib import Path

import pytest
from harness import emit_ir, native_output

CASES = sorted(path for path in (Path(__file__).parent / "cases").iterdir() if path.suffix in (".c", ".cpp"))
WARP = 32

every_case = pytest.mark.parametrize("case", CASES, ids=lambda case: case.stem)
expected_output = functools.cache(native_output)


def expectations(case):
    lines = re.findall(r"^// (?:expect|also): (.*)", case.read_text(), re.MULTILINE)
    clauses = ", ".join(lines).split(", ")
    assert clauses[0] in ("offload", "right")
    return clauses


def measure(run, counter):
    if counter == "regions":
        return sum(region["runs"]["cuda"] > 0 for region in run.regions())
    if counter == "fallbacks":
        return run.runs("original")
    if counter == "threads":
        return run.max_threads()
    if counter == "threads_in_grid":
        kernels = [kernel for region in run.regions() for kernel in region["kernels"] if kernel["launches"]]
        return max(math.prod(kernel["grid"] + kernel["block"]) for kernel in kernels)
    if counter.endswith("sectors"):
        return run.totals[counter]
    return run.total(counter)


def check_clause(clause, run):
    if clause == "offload":
        assert run.runs("cuda") > 0, run.report
        assert run.max_threads() >= WARP
        assert run.totals["max_working_threads"] >= WARP
    elif limit := re.fullmatch(r"(min|max) ([a-z ]+) (\d+)", clause):
        value = measure(run, limit[2].replace(" ", "_"))
        assert value >= int(limit[3]) if limit[1] == "min" else value <= int(limit[3]), f"{clause}: {value}"
    elif fallback := re.fullmatch(r'fallback "(.*)"', clause):
        assert any(fallback[1] in reason for reason in run.fallbacks()), run.report
    else:
        assert clause in ("right", "needs libdevice"), "unknown expectation"


def run_case(perch, case, form, tmp_path):
    run = perch.offload(emit_ir(case, tmp_path / "case.bc", form))
    assert run.status == 0, run.stderr
    assert run.stdout.decode() == expected_output(case).decode()
    assert not run.violations(), run.stderr
    assert run.report["artifact"] == "compiled", run.stderr
    assert run.stderr == ""
    for region in run.report["regions"]:
        assert region["runs"]["original"] == sum(region["fallbacks"].values()), "a fallback has no reason"
    return run


def check_route(case, run, request):
    clauses = expectations(case)
    if "needs libdevice" in clauses:
        request.getfixturevalue("libdevice")
    for clause in clauses:
        check_clause(clause, run)


@every_case
def test_front_end_ir(cases_perch, case, tmp_path, request):
    check_route(case, run_case(cases_perch, case, "raw", tmp_path), request)


@every_case
def test_debug_ir(cases_perch, case, tmp_path, request):
    check_route(case, run_case(cases_perch, case, "O0", tmp_path), request)


@every_case
def test_optimised_ir(cases_perch, case, tmp_path):
    run_case(cases_perch, case, "O3", tmp_path)


@every_case
def test_front_end_ptx_assembles(cases_perch, case, tmp_path, ptxas, request):
    """This follows test_front_end_ir in one process, so the artifacts are in the cache."""
    if "needs libdevice" in expectations(case):
        request.getfixturevalue("libdevice")
    done = cases_perch.command("compile", "--emit", "ptx", "--force", emit_ir(case, tmp_path / "case.bc"))
    modules = re.split(r"^(?=\.version )", done.stdout, flags=re.MULTILINE)[1:]
    assert modules or "offload" not in expectations(case), done.stderr
    for ptx in modules:
        assert re.search(r"^\.target sm_70$", ptx, re.MULTILINE)
        (tmp_path / "case.ptx").write_text(ptx)
        subprocess.run([ptxas, "-arch=sm_80", "case.ptx", "-o", "case.cubin"], cwd=tmp_path, check=True)
