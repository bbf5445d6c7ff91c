"""The CPU route's code gives the bytes of a native build, and is what its plan should be."""

import ctypes.util
import functools
import re
import subprocess
from pathlib import Path

import pytest
from harness import emit_ir, native_output
from test_cases import CASES, expectations

PROGRAMS = Path(__file__).parent / "programs"
SHAPES = sorted((PROGRAMS / "cpu").glob("*.c"))
VECTOR_BITS = {"x86-64": 128, "x86-64-v2": 128, "x86-64-v3": 256, "x86-64-v4": 512}

# The C library hides a feature from the whole process, which then takes the CPU for the level below.
HIDDEN = {"x86-64": "-SSE4_2", "x86-64-v2": "-AVX2", "x86-64-v3": "-AVX512F", "x86-64-v4": ""}

every_shape = pytest.mark.parametrize("source", SHAPES, ids=lambda source: source.stem)
expected_output = functools.cache(native_output)


def usable_levels():
    listing = subprocess.run(
        ["/lib64/ld-linux-x86-64.so.2", "--help"], capture_output=True, text=True, check=True
    )
    return ["x86-64", *sorted(re.findall(r"(x86-64-v\d) \(supported", listing.stdout))]


LEVELS = usable_levels()


def on_cpu(perch, source, module, *options, level=LEVELS[-1]):
    env = {"PERCH_THREADS": "3", "GLIBC_TUNABLES": f"glibc.cpu.hwcaps={HIDDEN[level]}"}
    run = perch.run("--wait", "--force", "--device", "cpu", *options, module, env=env)
    assert run.status == 0, run.stderr
    assert run.stdout.decode() == expected_output(source).decode()
    assert run.report["artifact"] in ("compiled", "cached"), run.stderr
    return run


def compiled(perch, kind, module, *options):
    done = perch.command("compile", "--emit", kind, "--force", *options, module)
    assert done.returncode == 0, done.stderr
    return done.stdout


@pytest.mark.parametrize("case", CASES, ids=lambda case: case.stem)
def test_case(cases_perch, case, tmp_path):
    """The cases take turns at the levels."""
    level = LEVELS[CASES.index(case) % len(LEVELS)]
    run = on_cpu(cases_perch, case, emit_ir(case, tmp_path / "case.bc"), level=level)
    assert run.runs("cpu") > 0 or "offload" not in expectations(case), run.report


@every_shape
@pytest.mark.parametrize("level", {VECTOR_BITS[level]: level for level in reversed(LEVELS)}.values())
def test_transformation(shared_perch, source, level, tmp_path):
    module = emit_ir(source, tmp_path / "shape.bc")
    plan = compiled(shared_perch, "plan", module, "--cpu-level", level)
    run = on_cpu(shared_perch, source, module, level=level)
    assert run.report["artifact"] == "cached", "the run was not at this level"
    assert run.runs("cpu") > 0 and run.runs("original") == 0, run.report
    assert all(region["cpu"]["threaded"] for region in run.regions())
    for pattern in re.findall(r"^// plan: (.*)", source.read_text(), re.MULTILINE):
        assert re.search(pattern, plan), plan[plan.find("on the CPU, with") :]


@pytest.mark.parametrize(
    "name, choices, pattern",
    [
        ("product", "cpu.tile=1x1x5 cpu.unroll=3", r"blocks 3x\d+x5, register tile 3x"),
        ("triangular_product", "schedule=guided chunk=2 cpu.tile=32x12x7", r"blocks 12x32x7"),
        ("ordered_sums", "cpu.unroll=3 schedule=static chunk=1", r"3 rows of x0 jammed"),
        ("transposition", "cpu.tile=5x7", r"tiles of 7 along x\d\n +tiles of 5 along"),
        ("diamonds", "cpu.tile=9x3", r"wavefronts of 3x3 tiles.*\n +tiles of 9 along"),
    ],
)
def test_chosen_sizes(shared_perch, name, choices, pattern, tmp_path):
    source = PROGRAMS / f"cpu/{name}.c"
    module = emit_ir(source, tmp_path / "shape.bc")
    assert on_cpu(shared_perch, source, module, "--choices", choices).runs("original") == 0
    assert re.search(pattern, compiled(shared_perch, "plan", module, "--choices", choices))


def test_a_tile_whose_panels_cannot_be_held_is_refused(shared_perch, tmp_path):
    module = emit_ir(PROGRAMS / "cpu/min_plus.c", tmp_path / "shape.bc")
    done = shared_perch.command("compile", "--emit", "plan", "--cpu-tile", "100000x8x100000", module)
    assert done.returncode != 0 and "panels" in done.stderr


@pytest.mark.parametrize("level, bits", VECTOR_BITS.items())
def test_vectors_follow_the_level_and_not_the_source(shared_perch, level, bits, tmp_path):
    product = emit_ir(PROGRAMS / "cpu/product.c", tmp_path / "product.bc")
    code = compiled(shared_perch, "host-ir", product, "--cpu-level", level)
    tile = re.search(r"^define [^\n]*@perch\.cpu\.tile.*?^}", code, re.MULTILINE | re.DOTALL)[0]
    assert set(re.findall(r"fadd <(\d+) x float>", tile)) == {str(bits // 32)}
    assert "fmuladd" not in tile


def test_parallel_loops_need_no_overlap_test(shared_perch, tmp_path):
    module = emit_ir(PROGRAMS / "cpu/interchange.c", tmp_path / "interchange.bc")
    code = compiled(shared_perch, "host-ir", module, "--cpu-level", "x86-64-v3")
    body = re.search(r"^define [^\n]*@perch\.cpu\.body.*?^}", code, re.MULTILINE | re.DOTALL)[0]
    assert "fadd <4 x double>" in body and "memcheck" not in body


@pytest.mark.skipif(not ctypes.util.find_library("mvec"), reason="the C library has no libmvec")
def test_vector_math_is_close_and_exact_math_is_scalar(shared_perch, tmp_path):
    module = emit_ir(PROGRAMS / "exponentials.c", tmp_path / "exponentials.bc")
    for options, worst in (([], 4), (["--exact-math"], 0)):
        run = shared_perch.run("--wait", "--force", "--device", "cpu", *options, module)
        assert run.runs("cpu") == 1, run.stderr
        assert float(run.stdout) <= worst
        calls = re.findall(r"call .*@_ZGV\w+_exp\(", compiled(shared_perch, "host-ir", module, *options))
        assert bool(calls) == (worst > 0)
