"""What Perch does when libdevice or ptxas is missing, objects or is wrong, and what it tells the user."""

import json
import re
import subprocess

import pytest
from harness import clang


@pytest.fixture(scope="module")
def library_math(program):
    return program("cases/library_math.c")


@pytest.fixture(scope="module")
def explained(program):
    return program("programs/explained.c")


def lines_about(perch, program, comment):
    """What `explain` says from the loop that carries `comment` up to the next loop."""
    lines = program.source.read_text().splitlines()
    (number,) = (k for k, line in enumerate(lines, 1) if line.endswith(f"// {comment}"))
    done = perch.command("explain", program.module)
    assert done.returncode == 0, done.stderr
    (said,) = re.findall(rf"explained\.c:{number}:(.*?)(?=explained\.c:|\Z)", done.stdout, re.DOTALL)
    return said


@pytest.mark.parametrize("loop", ["rows", "columns", "terms"])
def test_explain_says_what_was_done(shared_perch, explained, loop):
    said = lines_about(shared_perch, explained, loop)
    assert "offloaded" in said and "not offloaded" not in said


@pytest.mark.parametrize(
    "loop, cause", [("prints", "printf"), ("carried", "depend"), ("indirect", "subscript")]
)
def test_explain_says_why_not(shared_perch, explained, loop, cause):
    assert re.search(f"not offloaded.*{cause}", lines_about(shared_perch, explained, loop))


def test_explain_as_json_lists_every_loop(shared_perch, explained):
    loops = json.loads(shared_perch.command("explain", "--json", explained.module).stdout)["loops"]
    assert [(loop["function"], loop["offloaded"]) for loop in loops] == [
        *[("product", True)] * 3,
        ("chatty", False),
        ("recurrence", False),
        ("scatter", False),
    ]


@pytest.mark.parametrize(
    "kind, sign", [("ptx", r"\.entry"), ("host-ir", r"define .*product"), ("plan", "product")]
)
def test_compile_emits(shared_perch, explained, kind, sign):
    done = shared_perch.command("compile", "--emit", kind, explained.module)
    assert re.search(sign, done.stdout), done.stderr


@pytest.mark.parametrize("target", ["sm_80", "sm_90"])
def test_gpu_arch_picks_the_target(shared_perch, sized, ptxas, tmp_path, target):
    ptx = tmp_path / "kernel.ptx"
    done = shared_perch.command("compile", "--emit", "ptx", "--gpu-arch", target, "-o", ptx, sized.module)
    assert done.returncode == 0, done.stderr
    assert f".target {target}\n" in ptx.read_text()
    subprocess.run([ptxas, f"-arch={target}", ptx, "-o", tmp_path / "kernel.cubin"], check=True)


def test_without_libdevice_math_stays_on_the_cpu(perch, library_math, sized):
    perch.environment["PERCH_LIBDEVICE"] = "none"
    run = perch.offload(library_math.module)
    library_math.assert_right(run)
    assert run.report["artifact"] == "compiled" and run.runs("cuda") == 0
    assert re.search("not offloaded.*libdevice", perch.command("explain", library_math.module).stdout)
    sized.assert_offloaded(perch.offload(sized.module))


def test_exact_math_keeps_inexact_calls_on_the_cpu(shared_perch, library_math, libdevice):
    run = shared_perch.offload(library_math.module, env={"PERCH_EXACT_MATH": "1"})
    library_math.assert_right(run)
    assert run.report["artifact"] == "compiled" and run.runs("cuda") == 0


def test_without_ptxas_kernels_still_run(perch, sized):
    sized.assert_offloaded(perch.offload(sized.module, env={"PERCH_PTXAS": "none"}))


def test_ptxas_rejects_one_kernel(perch, program, ptxas):
    two_nests = program("programs/two_nests.c")
    perch.environment["PERCH_PTXAS"] = perch.script(
        "ptxas",
        "for word; do\n"
        '  if [ -f "$word" ] && grep -q "div\\.rn\\.f64" "$word"; then\n'
        '    echo "ptxas fatal   : no dividing today" >&2; exit 255\n'
        "  fi\n"
        f'done\nexec "{ptxas}" "$@"',
    )
    run = perch.offload(two_nests.module)
    two_nests.assert_offloaded(run)
    assert run.runs("cuda", "divide") == 0
    assert re.search("not offloaded.*no dividing today", perch.command("explain", two_nests.module).stdout)


@pytest.mark.parametrize("case", ["time_steps", "data_conditions", "struct_fields", "several_regions"])
def test_verify_finds_no_difference(shared_perch, program, case):
    checked = program(f"cases/{case}.c")
    run = shared_perch.offload("--verify", checked.module)
    checked.assert_right(run)
    assert run.totals["launches"] > 0
    assert "differ" not in run.stderr


def test_verify_allows_the_last_digits_of_math_calls(shared_perch, library_math, libdevice):
    run = shared_perch.offload("--verify", library_math.module)
    library_math.assert_right(run)
    assert run.totals["launches"] > 0


def test_verify_reports_the_first_difference(perch):
    """The device gets a math library whose sine is right at 0 and nowhere else."""
    library, source = perch.folder / "library.c", perch.folder / "wave.c"
    library.write_text("double __nv_sin(double x) { return x; }\n")
    clang(
        library, "--target=nvptx64-nvidia-cuda", "-O1", "-c", "-emit-llvm", "-o", library.with_suffix(".bc")
    )
    source.write_text(
        "#include <math.h>\n#include <stdio.h>\n"
        "void kernel(double* wave) { for (int i = 0; i < 100; i++) wave[i] = sin(wave[i]); }\n"
        "double data[100] = {[37] = 2, [80] = 1};\n"
        'int main(void) { kernel(data); printf("%.3f\\n", data[37]); }\n'
    )
    clang(source, "-g", "-c", "-emit-llvm", "-o", source.with_suffix(".bc"))
    wrong = {"PERCH_LIBDEVICE": str(library.with_suffix(".bc"))}
    assert perch.offload(source.with_suffix(".bc"), env=wrong).stdout == b"2.000\n"

    run = perch.offload("--verify", source.with_suffix(".bc"), env=wrong)
    assert run.stdout == b"0.909\n", "the program goes on with the original's result"
    assert run.status != 0
    assert re.search(r"kernel.*\[37\].*0\.909", run.stderr), run.stderr
