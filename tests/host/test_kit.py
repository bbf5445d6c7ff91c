"""A small GPU kit, moved away from the build and run on the simulator."""

import json
import os
import re
import shutil
import sys

import pytest
from conftest import make_workspace

PROGRAMS = ["cases/globals", "cases/huge_grid", "cases/overlap", "random/*", "timing/matrix_product"]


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
    return {program["name"]: program["verdict"] for program in space.report("gpu-kit.json")["programs"]}


def test_kit_passes_and_gives_no_simulator_times(alone, kit):
    run = check(alone, kit)
    assert run.returncode == 0, run.stdout + run.stderr
    assert "simulator, not a GPU" in run.stdout
    results = alone.report("gpu-kit.json")
    assert results["passed"]
    assert results["device"]["simulated"]
    assert len(results["programs"]) == len(PROGRAMS)
    for program in results["programs"]:
        assert program["launches"] > 0
        assert (program["original_seconds"], program["gpu_seconds"]) == (None, None)


def test_kit_needs_only_glibc(alone, kit):
    path = f"{kit}/lib:{kit}/lib/cxx"
    listing = alone.command("ldd", kit / "cases/globals", env={"LD_LIBRARY_PATH": path}).stdout
    outside = {
        name for name, place in re.findall(r"(\S+) => (.*)", listing) if not place.startswith(str(kit))
    }
    assert "libperch.so" in listing
    assert outside <= {"libc.so.6", "libm.so.6"}


def test_wrong_answer_fails(alone, kit):
    source = (alone.root / "kit/timing/matrix_product.c").read_text()
    assert "+= a" in source
    wrong = alone.write("wrong.c", source.replace("+= a", "-= a"))
    module = alone.module(wrong, ["-O0", f"-I{alone.root}/kit/timing"])
    perch, artifact = alone.build / "bin/perch", kit / "timing/matrix_product.artifact"
    compiled = alone.command(perch, "compile", "--force", "--emit", "artifact", "-o", artifact, module)
    alone.command(perch, "stop")
    assert compiled.returncode == 0
    run = check(alone, kit, "timing/*")
    assert (run.returncode, verdicts(alone)) == (1, {"timing/matrix_product": "WRONG"})
    assert "the output differs" in run.stdout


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
