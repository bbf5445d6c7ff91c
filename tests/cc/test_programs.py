"""What the wrapper builds runs where there is no Perch, however it was compiled and linked."""

import os
import re

import pytest

RIGHT = "4 1\n"
PLACES = {"_Z5shiftIlEvlPT_S0_", "_ZL5totallPKl", "main"}


@pytest.mark.parametrize(
    "flags",
    [
        "-O0 -g",
        "-O2",
        "-O2 -fno-PIC -no-pie -ffunction-sections -fdata-sections -Wl,--gc-sections",
        "-O2 -g -flto=thin -fuse-ld=lld",
    ],
)
def test_nests_in_every_place(project, flags):
    flags = [*flags.split(), "-Qunused-arguments"]
    project.do("perch", "c++", *flags, "-DSECOND", "-c", "places.cpp", "-o", "second.o")
    project.do("perch", "c++", "--perch-force", *flags, "places.cpp", "second.o")
    expected = "46500\n48000\n"
    for device in ["cpu", "cuda"]:
        run = project.run("./a.out", device=device)
        assert run.output == expected and set(run.runs(device)) >= PLACES, run.report
    assert project.run("./a.out").output == expected


def test_any_linker_command_will_do_and_nothing_new_is_needed(project):
    project.do("perch", "cc", "-O2", "-c", "scale.c")
    project.do("ar", "rcs", "libscale.a", "scale.o")
    project.do("clang-22", "main.c", "libscale.a", "-Wl,--fatal-warnings")
    assert re.findall(r"NEEDED +(\S+)", project.do("objdump", "-p", "a.out")) == ["libc.so.6"]
    runtime = project.do("objdump", "-p", project.build / "lib/libperch-embedded.so")
    assert set(re.findall(r"NEEDED +(\S+)", runtime)) <= {"libc.so.6", "libm.so.6", "ld-linux-x86-64.so.2"}

    run = project.run("./a.out", "2000000", device="cpu")
    [region] = run.report["regions"]
    assert (run.output, region["runs"]["cpu"]) == (RIGHT, 1) and "threads_error" not in region["cpu"]
    assert region["cpu"]["threaded"] == 1 or len(os.sched_getaffinity(0)) == 1
    assert project.run("./a.out", device="cuda").runs("cuda") == {"scale": 1}
    assert project.run("./a.out", "2000000", env={"PERCH_DISABLE": "1"}).output == RIGHT


def test_only_a_large_call_loads_anything(project):
    project.do("perch", "cc", "-O2", "main.c", "scale.c")
    loader = {"LD_DEBUG": "files", "LD_DEBUG_OUTPUT": "loads"}
    for size, loads in [("100", False), ("1000000", True)]:
        assert project.run("./a.out", size, env=loader).output == RIGHT
        [log] = project.folder.glob("loads.*")
        assert ("dynamically loaded" in log.read_text()) == loads
        log.unlink()
    counted = project.run("./a.out", "100", env={"PERCH_REPORT": "report.json"})
    assert [region["fallbacks"] for region in counted.report["regions"]] == [{"too small": 1}]


def test_the_original_runs_where_nothing_can_be_loaded(project):
    project.do("perch", "cc", "-O2", "-static", "-Wl,--fatal-warnings", "main.c", "scale.c", "-o", "static")
    run = project.run("./static", "1000000", device="cpu")
    assert (run.output, run.report) == (RIGHT, {})
    project.do("perch", "cc", "-O2", "main.c", "scale.c")
    run = project.run("/bin/sh", "-c", "ulimit -f 1; exec ./a.out 1000000", device="cpu")
    assert (run.output, run.report) == (RIGHT, {})


def test_libraries_share_one_runtime_and_can_be_closed(project):
    for name in ["first", "second"]:
        project.do(
            "perch", "cc", "-O2", "-shared", "-fPIC", f"-DNAME={name}", "scale.c", "-o", f"lib{name}.so"
        )
    exported = project.do("nm", "--dynamic", "--defined-only", "--format=just-symbols", "libfirst.so")
    assert exported == "first\n"
    project.do("clang-22", "plugins.c")
    run = project.run("./a.out", "first", "second", "first", "first", device="cpu")
    assert run.output == "1 runtime, 2 artifacts, 0 open\n"
    assert run.runs("cpu")["first"] >= 6 and run.runs("cpu")["second"] >= 2


def test_a_program_holds_the_runtime_once(project):
    project.do("perch", "cc", "-O2", "-c", "-DNAME=first", "scale.c", "-o", "first.o")
    project.do("perch", "cc", "-O2", "main.c", "scale.c", "first.o")
    assert project.bytes_of("a.out").count((project.build / "lib/libperch-embedded.so").read_bytes()) == 1


def test_debug_information(project):
    project.do("perch", "cc", "-O0", "-g", "-c", "scale.c")
    project.do("llvm-dwarfdump-22", "--verify", "--quiet", "scale.o")
    described = project.do("llvm-dwarfdump-22", "--name=scale", "--show-children", "scale.o")
    assert described.count("DW_TAG_subprogram") == 1
    assert re.findall(r'DW_AT_location.*?DW_AT_name\s+\("(\w+)"', described, re.DOTALL) == [
        "n",
        "x",
        "y",
        "i",
    ]
    lines = re.findall(
        r"^0x[0-9a-f]{16} +(\d+)", project.do("llvm-dwarfdump-22", "--debug-line", "scale.o"), re.MULTILINE
    )
    assert {"5", "6", "7", "8"} <= set(lines)


def test_a_function_without_a_nest_is_compiled_as_before(project):
    def code_of_report(*compiler):
        text = project.do(*compiler, "-O0", "-include", "scale.c", "-S", "-o", "-", "report.c")
        return re.search(r"^report:.*?\.cfi_endproc", text, re.DOTALL | re.MULTILINE)[0]

    assert code_of_report("perch", "cc") == code_of_report("clang-22")


def test_a_program_built_for_opencl(project):
    project.do(
        "perch", "cc", "-O2", "--perch-force", "--perch-gpu-arch=opencl", "main.c", "scale.c", "report.c"
    )
    pocl = {"PATH": os.environ["PATH"], "POCL_CACHE_DIR": str(project.folder / "pocl")}  # It runs ld.
    run = project.run("./a.out", device="opencl", env=pocl)
    assert run.output == RIGHT and run.runs("opencl"), run.report
    run = project.run("./a.out", device="cuda")
    assert run.output == RIGHT and "no cuda back end" in run.report["regions"][0]["fallbacks"]
