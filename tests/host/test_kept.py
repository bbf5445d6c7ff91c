"""Compiled code on kept and device memory: whatever runs on the CPU has the newest data, or does not run."""

import sqlite3
from contextlib import closing

import pytest

ON_THE_GPU = {"PERCH_FORCE": "1", "PERCH_DEVICE": "cuda"}


def run_host(perch, memory, variables):
    module = perch.module("kept.c")
    library = perch.build / "lib"
    include = perch.root / "client/include"
    link = [f"-L{library}", "-lperch", f"-Wl,-rpath,{library}"]
    perch.clang("kept_host.c", "-Wno-deprecated-non-prototype", f"-I{include}", *link, "-o", "host")
    run = perch.command("./host", module, memory, env={"PERCH_REPORT": "report.json"} | variables)
    assert run.returncode == 0, run.stderr
    assert "perch-sim" not in run.stderr
    return run


@pytest.mark.parametrize("api", ["cuda", "opencl"])
def test_kept_memory(perch, api):
    pocl = {"POCL_CACHE_DIR": str(perch.folder / "pocl"), "PERCH_OPENCL_CACHE": "0"}
    run_host(perch, "kept", ON_THE_GPU | pocl | {"PERCH_DEVICE": api})
    functions = ["product", "bump", "around", "bump_some", "then_search", "then_move", "with_callback"]
    assert [perch.runs(function, api) for function in functions] == [2, 4, 1, 1, 1, 1, 3]
    assert perch.runs("twice", "original") == 1


def test_kept_memory_between_routes(perch):
    """A choice sends one function to the GPU, and the others to the CPU route."""
    run_host(perch, "mixed", {"PERCH_FORCE": "1", "PERCH_CHOICES": "device=cpu; @bump device=gpu"})
    assert (perch.runs("bump", "cuda"), perch.runs("then_move", "cpu")) == (4, 1)


@pytest.mark.parametrize("variables", [ON_THE_GPU, {}], ids=["forced", "by default"])
def test_device_memory(perch, variables):
    run = run_host(perch, "device", variables)
    assert (perch.runs("bump", "cuda"), perch.runs("bump_view", "cuda")) == (2, 1)
    assert "a call of twice returned early. It left the GPU (arrays overlap)" in run.stderr


def test_a_specialisation_without_kernels_leaves_device_memory_alone(perch):
    variables = {"PERCH_SPECIALISE": "eager", "PERCH_CHOICES": "@bump device=cpu"}

    def is_specialised():
        run_host(perch, "device", variables)
        with closing(sqlite3.connect(f"file:{perch.folder}/cache/cache.db?mode=ro", uri=True)) as database:
            return database.execute("SELECT * FROM artifacts WHERE generation > 1").fetchall()

    assert any(is_specialised() for _ in range(100))
    run_host(perch, "device", variables)
    assert perch.runs("bump", "cuda") == 2
