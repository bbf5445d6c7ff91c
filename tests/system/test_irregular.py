"""Indirect reads, inner loops that depend on data, and what is unsuitable beside good nests."""

import functools
import re
import shutil
import subprocess
from collections import Counter
from pathlib import Path

import pytest
from harness import FORMS, clang, emit_ir, native_output

FOLDER = Path(__file__).parent / "programs/irregular"
THREADS = {"PERCH_THREADS": "3"}

expected_output = functools.cache(native_output)


def expectations(source):
    """As programs/irregular/data.h describes them."""
    found = re.findall(r"^// (.*)\nKERNEL \w+ (\w+)", source.read_text(), re.MULTILINE)
    assert len(found) == source.read_text().count("KERNEL")
    return {function: line for line, function in found}


def number_after(word, line):
    found = re.search(rf"\b{word} (\d+)", line)
    return int(found[1]) if found else 0


def run_right(perch, source, module, device, *options):
    run = perch.run("--wait", "--force", "--device", device, *options, module, env=THREADS)
    assert run.status == 0 and not run.violations(), run.stderr
    assert run.stdout.decode() == expected_output(source).decode()
    return run


def assert_route(run, route, function, line):
    overlaps = number_after("overlap", line)
    assert run.runs(route, function) > 0, (function, run.regions(function))
    unreadable = number_after("unreadable", line) if route == "cuda" else 0
    assert run.fallbacks(function) == Counter({"arrays overlap": overlaps, "unreadable memory": unreadable})


@pytest.mark.parametrize(
    "name, form",
    [
        ("indirect.c", "raw"),
        ("indirect.c", "O0"),
        ("inner_loops.c", "raw"),
        ("inner_loops.c", "O0"),
        ("neighbours.c", "O0"),
        ("containers.cpp", "raw"),
    ],
)
def test_answers_and_routes(shared_perch, name, form, tmp_path):
    source = FOLDER / name
    module = emit_ir(source, tmp_path / "program.bc", form, ["-g"])
    on_cpu = run_right(shared_perch, source, module, "cpu")
    on_gpu = run_right(shared_perch, source, module, "cuda")
    run_right(shared_perch, source, module, "cpu", "--verify")
    explained = shared_perch.explain("--force", module)
    for function, line in expectations(source).items():
        loops = [loop for loop in explained["loops"] if loop["function"] == function]
        if line.startswith(("both", "cpu")):
            assert_route(on_cpu, "cpu", function, line)
            assert "on threads" in loops[0]["cpu"]["message"], loops
            assert all(loop["cpu"]["taken"] for loop in loops), loops
        if line.startswith("both"):
            assert_route(on_gpu, "cuda", function, line)
            assert on_gpu.max_threads(function) >= 32
        if line.startswith("cpu"):
            assert not loops[0]["offloaded"] and loops[0]["reason"] == "subscript", loops
        if regions := number_after("regions", line):
            assert sum(each["runs"]["cuda"] > 0 for each in on_gpu.regions(function)) == regions, function
        for text in re.findall(r'says "(.*?)"', line):
            assert any(text in loop["message"] for loop in loops), loops


@pytest.mark.parametrize("device", ["cpu", "cuda"])
def test_a_check_inside_an_irregular_loop_still_fails(shared_perch, device, tmp_path):
    source = FOLDER / "checked.c"
    run = run_right(shared_perch, source, emit_ir(source, tmp_path / "checked.bc"), device)
    assert run.runs(device, "newton") == 1 and run.fallbacks("newton") == {"check failed": 1}, run.report


@pytest.mark.skipif(not shutil.which("flang-22"), reason="flang is not installed")
def test_remarks_on_fortran(shared_perch, tmp_path):
    flang = ["flang-22", "-O0", "-g", "-S", "-emit-llvm", FOLDER / "declined.f90", "-o", "declined.ll"]
    subprocess.run(flang, cwd=tmp_path, check=True)
    loops = shared_perch.explain(tmp_path / "declined.ll")["loops"]
    product, histogram, printing, recurrence = (loop for loop in loops if loop["depth"] == 1)
    assert "reads x at" in product["message"] and "on threads" in product["cpu"]["message"]
    assert "indirect write to bins (line 23)" in histogram["message"]
    assert "output statement (line 32)" in printing["message"]
    assert "through level" in recurrence["message"]


def test_optimised_ir_gives_the_same_answers(shared_perch, tmp_path):
    source = FOLDER / "indirect.c"
    clang(source, "-O1", "-c", "-emit-llvm", "-o", tmp_path / "program.bc")
    run_right(shared_perch, source, tmp_path / "program.bc", "auto")


def test_uneven_work_is_counted_and_dealt_dynamically(shared_perch, tmp_path):
    """Each call has too few outer iterations to be worth threads, were an inner loop one operation."""
    source = tmp_path / "few_rows.c"
    source.write_text(
        f'#include "{FOLDER}/data.h"\n'
        "KERNEL void kernel(int n, int m, const int* a, int* where) {\n"
        "  for (int i = 0; i < n; i++) {\n"
        "    int j = 0;\n"
        "    while (j < m && a[i * m + j] < 501) j++;\n"
        "    where[i] = j;\n"
        "  }\n"
        "}\n"
        "int main(void) {\n"
        "  int *a = ints(40 * 50000), *where = ints(40);\n"
        "  kernel(40, 50000, a, where);\n"
        "  kernel(40, 3, a, where);\n"
        "}\n"
    )
    module = tmp_path / "few_rows.bc"
    clang(source, *FORMS["raw"], "-c", "-emit-llvm", "-o", module)
    run = shared_perch.run("--wait", "--device", "cpu", module, env=THREADS)
    assert run.runs("cpu") == 1 and run.fallbacks() == {"too small": 1}, run.report
    assert "dealt dynamically" in shared_perch.command("compile", "--emit", "plan", module).stdout
