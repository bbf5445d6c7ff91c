"""A small GPU kit, moved away from the build and run on the simulator."""

import json
import os
import re
import shutil
import sys

import pytest
from conftest import make_workspace

PROGRAMS = [
    "cases/globals",
    "cases/huge_grid",
    "cases/overlap",
    "random/*",
    "example/photo",
    "bench/axpy",
    "bench/matmul_float",
]


@pytest.fixture(scope="module")
def made_kit(tmp_path_factory):
    space = make_workspace(tmp_path_factory.mktemp("made"))
    only = [f"--only={pattern}" for pattern in PROGRAMS]
    script = space.root / "kit/make_kit.py"
    made = space.command(
        sys.executable, script, "--build", space.build, "-o", "kit", "--random-nests=8", *only
    )
    assert made.returncode == 0, made.stderr
    return space.folder / "kit"


@pytest.fixture
def kit(made_kit, tmp_path):
    return shutil.copytree(made_kit, tmp_path / "copied kit")


def check(space, kit, *words, driver="sim/libcuda.so.1"):
    return space.command(
        sys.executable, kit / "check.py", "--driver", space.build / driver, *words, env={"PATH": ""}
    )


def verdicts(space):
    results = space.report("gpu-kit.json")
    return {each["name"]: each["verdict"] for each in results["programs"] + results["benchmarks"]}


def test_kit_passes_and_claims_no_target_on_the_simulator(alone, kit):
    blas = alone.folder / "blas.so"
    source = alone.root / "tests/system/programs/column_blas.c"
    assert (
        alone.command(
            "clang-22", "-shared", "-fPIC", source, alone.build / "sim/libcuda.so.1", "-o", blas
        ).returncode
        == 0
    )
    run = check(alone, kit, "--cublas", blas)
    assert run.returncode == 0, run.stdout + run.stderr
    assert "simulator, not a GPU" in run.stdout
    results = alone.report("gpu-kit.json")
    assert results["passed"]
    assert results["device"]["simulated"]
    assert "NOT GPU TIMES" in run.stdout and "NOT GPU TIMES" in results["times_are_of"]
    assert len(verdicts(alone)) == len(PROGRAMS)
    assert all(program["launches"] > 0 for program in results["programs"])

    axpy, product = results["benchmarks"]
    assert axpy["least_bytes"] == 3 * 4 * axpy["sizes"][0]

    def over(each, rival):
        return each[rival]["kernel_seconds"] / each["perch"]["kernel_seconds"]

    assert [target["ratio"] for target in results["targets"]] == pytest.approx(
        [
            (over(axpy, "by_hand") * over(product, "by_hand")) ** 0.5,
            axpy["least_bytes"] / axpy["perch"]["kernel_seconds"] / results["copy_bytes_per_second"],
            over(product, "cublas"),
        ]
    )
    assert [target["met"] for target in results["targets"]] == [None] * 3


def test_rivals_that_do_not_work_are_passed_over(alone, kit):
    manifest = json.loads((kit / "kit.json").read_text())
    (kit / "kit.json").write_text(json.dumps({**manifest, "compilers": ["future", "clang"]}))
    (kit / "lib/by_hand.future.ptx").write_text(".version 99.0\n")
    run = check(alone, kit, "bench/matmul_float", "--cublas", "missing.so")
    assert run.returncode == 0, run.stdout + run.stderr
    assert "missing.so does not work" in run.stdout
    results = alone.report("gpu-kit.json")
    assert results["rivals"]["compiler"] == "clang"
    assert [target["ratio"] is None for target in results["targets"]] == [False, True, True]


def test_what_there_is_no_time_for_is_skipped(alone, kit):
    assert check(alone, kit, "--budget", "0").returncode == 1
    assert set(verdicts(alone).values()) == {"skipped"}


def test_kit_needs_only_glibc(alone, kit):
    path = f"{kit}/lib:{kit}/lib/cxx"
    listing = alone.command(
        "ldd", kit / "cases/globals", kit / "lib/libperch-threads.so", env={"LD_LIBRARY_PATH": path}
    ).stdout
    outside = {
        name for name, place in re.findall(r"(\S+) => (.*)", listing) if not place.startswith(str(kit))
    }
    assert "libperch.so" in listing and "libtbb.so" in listing
    assert outside <= {"libc.so.6", "libm.so.6"}


@pytest.mark.parametrize(
    ("name", "source", "right", "wrong", "message"),
    [
        ("bench/axpy", "bench/kernels/axpy.c", "] += 3", "] -= 3", "wrong answer"),
        ("cases/overlap", "tests/system/cases/overlap.c", "/ 2", "/ 3", "the output differs"),
    ],
)
def test_wrong_answer_fails(alone, kit, name, source, right, wrong, message):
    source = alone.root / source
    assert right in source.read_text()
    changed = alone.write("wrong.c", source.read_text().replace(right, wrong, 1))
    module = alone.module(changed, ["-O0", f"-I{source.parent}"])
    perch, artifact = alone.build / "bin/perch", kit / f"{name}.artifact"
    compiled = alone.command(perch, "compile", "--force", "--emit", "artifact", "-o", artifact, module)
    alone.command(perch, "stop")
    assert compiled.returncode == 0
    run = check(alone, kit, name)
    assert (run.returncode, verdicts(alone)) == (1, {name: "WRONG"})
    assert message in run.stdout


def test_wrong_route_fails(alone, kit):
    manifest = json.loads((kit / "kit.json").read_text())
    manifest["programs"][0]["expect"] = "offload, max launches 0"
    (kit / "kit.json").write_text(json.dumps(manifest))
    assert check(alone, kit, "cases/globals").returncode == 1
    assert verdicts(alone) == {"cases/globals": "missed"}


def test_damaged_artifact_fails(alone, kit):
    os.truncate(kit / "cases/globals.artifact", 100)
    run = check(alone, kit, "cases/globals")
    assert run.returncode == 1
    assert "cannot load the artifact" in run.stdout


def test_no_driver(alone, kit):
    run = check(alone, kit, driver="missing.so")
    assert run.returncode == 1
    assert run.stderr.startswith("cannot load the CUDA driver")


def test_a_kit_for_opencl(alone):
    only = ["--only=cases/overlap", "--only=bench/axpy", "--only=example/*"]
    script = alone.root / "kit/make_kit.py"
    made = alone.command(
        sys.executable, script, "--build", alone.build, "-o", "kit", "--gpu-arch=opencl", *only
    )
    assert made.returncode == 0, made.stderr
    run = alone.command(sys.executable, "kit/check.py", env={"POCL_CACHE_DIR": str(alone.folder / "pocl")})
    assert run.returncode == 0, run.stdout + run.stderr
    assert verdicts(alone) == {"cases/overlap": "ok", "bench/axpy": "ok"}
    results = alone.report("gpu-kit.json")
    assert (
        results["programs"][0]["launches"] > 0 and results["benchmarks"][0]["by_hand"]["kernel_seconds"] > 0
    )
    assert ("NOT GPU TIMES" in run.stdout) == results["device"]["is_cpu"]

    run = alone.command(sys.executable, "kit/check.py", "--opencl-device", "9:9")
    assert run.returncode == 1 and run.stderr.startswith("no such OpenCL device; there are: 0:0")
