"""Loops as people write them in C, C++ and Fortran run whole on both routes, and give a native build's bytes.

A program in programs/reach/ has many kernels. Each function marked KERNEL must hold a region, and so must one
whose name matches a line `// in: PATTERN`. `// falls back: REASON` ahead of either says that some call of it
has to run the original. No other may.
"""

import re
import shutil
import subprocess
from dataclasses import dataclass
from pathlib import Path

import pytest
from harness import TIMEOUT, clang, emit_ir, native_output

PROGRAMS = Path(__file__).parent / "programs/reach"
SOURCES = sorted(path for path in PROGRAMS.iterdir() if path.suffix in (".c", ".cpp"))
MOST_CALLS = 8  # No kernel is called more often. Its outer loop is longer, so a region inside that would be.
FEWEST_THREADS = 16


@dataclass(frozen=True)
class Kernel:
    pattern: str
    fallback: str


def kernels_of(source):
    found = re.findall(
        r"^(?:// falls back: (.*)\n)?(?: *// in: (.*)|KERNEL \w+ (\w+)|subroutine (\w+))",
        source.read_text(),
        re.MULTILINE,
    )
    assert found
    return [Kernel(pattern or f"^{name or fortran}$", fallback) for fallback, pattern, name, fortran in found]


def flags_for(source):
    return ["-std=c++20"] if source.suffix == ".cpp" else []


def fault_of(kernel, run, route):
    regions = [region for region in run.report["regions"] if re.search(kernel.pattern, region["function"])]
    runs = sum(region["runs"][route] for region in regions)
    fallbacks = {reason for region in regions for reason in region["fallbacks"]}
    if not 0 < runs <= MOST_CALLS:
        return f"{runs} runs, {fallbacks}"
    if fallbacks != ({kernel.fallback} if kernel.fallback else set()):
        return f"fell back for {fallbacks}"
    if route == "cuda" and max(region["max_threads"] for region in regions) < FEWEST_THREADS:
        return "few threads"
    if route == "cpu" and not any(region["cpu"]["threaded"] for region in regions):
        return "one thread"
    return None


def check_both_routes(perch, module, kernels, expected):
    for route in ("cuda", "cpu"):
        run = perch.run("--wait", "--force", "--device", route, module, env={"PERCH_THREADS": "3"})
        assert run.status == 0 and not run.violations(), run.stderr
        assert run.stdout.decode() == expected.decode(), route
        faults = {kernel.pattern: fault for kernel in kernels if (fault := fault_of(kernel, run, route))}
        assert not faults, f"{route}: {faults}"


@pytest.fixture(scope="module", params=SOURCES, ids=lambda source: source.stem)
def built(request):
    return request.param, native_output(request.param, flags_for(request.param))


@pytest.mark.parametrize("form", ["raw", "O0"])
def test_kernels(shared_perch, built, form, tmp_path):
    source, expected = built
    module = emit_ir(source, tmp_path / "program.bc", form, flags_for(source))
    check_both_routes(shared_perch, module, kernels_of(source), expected)


def test_a_vectors_size_in_the_test_leaves_the_loop_as_vectors(shared_perch, tmp_path):
    source = PROGRAMS / "containers.cpp"
    module = emit_ir(source, tmp_path / "program.bc", flags=flags_for(source))
    for function in ("sized_by_the_test", "pending_destructor"):
        options = ["--emit", "host-ir", "--force", "--cpu-level", "x86-64-v3", "--function", function]
        code = shared_perch.command("compile", *options, module).stdout
        bodies = re.findall(r"^define [^\n]*@perch\.cpu\.body.*?^}", code, re.MULTILINE | re.DOTALL)
        assert any("fadd <4 x double>" in body for body in bodies), function


def test_a_mask_of_lanes_is_not_taken_for_one_comparison(shared_perch, tmp_path):
    source = PROGRAMS / "library/lanes.c"
    run = shared_perch.run(
        "--wait", "--force", "--device", "cpu", emit_ir(source, tmp_path / "lanes.bc", "O3")
    )
    assert run.stdout == native_output(source) and not run.stderr
    assert run.runs("cpu") == 1


@pytest.mark.skipif(not shutil.which("flang-22"), reason="flang-22 is not installed")
def test_fortran_complex(shared_perch, tmp_path):
    source, caller = PROGRAMS / "fortran/complex.f90", PROGRAMS / "fortran/caller.c"
    flang = ["flang-22", "-ffp-contract=off", "-c", "-emit-llvm", source, "-o", tmp_path / "kernels.bc"]
    subprocess.run(flang, check=True, timeout=TIMEOUT)
    link = ["-Xclang", "-mlink-bitcode-file", "-Xclang", str(tmp_path / "kernels.bc")]
    module = emit_ir(caller, tmp_path / "program.bc", flags=link)
    check_both_routes(shared_perch, module, kernels_of(source), native_output(caller, link))


def test_another_librarys_quotients_are_kept(shared_perch, tmp_path):
    library = tmp_path / "textbook.so"
    clang(PROGRAMS / "library/textbook.c", "-shared", "-fPIC", "-o", library)
    source = PROGRAMS / "library/quotients.c"
    module = emit_ir(source, tmp_path / "quotients.bc")
    usual = shared_perch.offload(module)
    assert usual.runs("cuda") == 1 and usual.stdout == native_output(source)
    other = shared_perch.offload(module, env={"LD_PRELOAD": str(library)})
    assert other.fallbacks() == {"assumption failed": 1}
    assert usual.stdout != other.stdout == native_output(source, [str(library)])


def test_complex_magnitudes_and_angles(shared_perch, libdevice, tmp_path):
    run = shared_perch.offload("--verify", emit_ir(PROGRAMS / "library/polar.c", tmp_path / "polar.bc"))
    assert run.status == 0 and run.runs("cuda") == 1, run.stderr
    assert run.stdout == b"5.0000 0.9273 13.0000 -1.1760\n"
