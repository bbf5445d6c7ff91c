"""The kernels of bench/: Perch's counts for them on the simulator, and that their rivals and checks work."""

import functools
import json
import subprocess
import sys
from pathlib import Path
from xml.etree import ElementTree

import pytest
from harness import clang

sys.path.append(str(Path(__file__).resolve().parents[2] / "bench"))
import gpu_counts
import suite
from measure import BenchError, measure

every_kernel = pytest.mark.parametrize("name", suite.KERNELS)
# Smaller than a block, and not a multiple of a warp.
ODD_SIZE = ["19", "simulator"]


@pytest.fixture(autouse=True)
def skip_without_libdevice(request):
    if "name" in request.fixturenames and suite.needs_libdevice(request.getfixturevalue("name")):
        request.getfixturevalue("libdevice")


@pytest.fixture(scope="module")
def module(shared_perch):
    return functools.cache(
        lambda name: suite.build_module(name, shared_perch.folder / f"{name}.bc", suite.GPU_FLAGS)
    )


@pytest.fixture(scope="module")
def counts(shared_perch, module):
    """Fails unless every call ran on the device and the program found its answer right."""
    return functools.cache(lambda name: gpu_counts.count_perch(shared_perch, module(name), ["simulator"]))


@pytest.fixture(scope="module")
def native(shared_perch):
    program = functools.cache(lambda name: suite.build_native(name, shared_perch.folder / name, ["-O0"]))
    return lambda name, *words, **variables: measure(
        [program(name), *words], {**shared_perch.environment, **variables}, 60
    )


@pytest.fixture(scope="module")
def rivals(shared_perch):
    return suite.build_gpu_rivals(shared_perch.folder)


@pytest.fixture(scope="module")
def hand_written(shared_perch):
    return suite.build_hand_written(shared_perch.build, shared_perch.folder).values()


@every_kernel
def test_runs_in_parallel_with_few_bank_conflicts(counts, native, name):
    result, totals = counts(name).result, counts(name).totals
    assert result.hash == native(name, "simulator").hash
    assert totals["parallel_thread_instructions"] > 0.9 * totals["thread_instructions"]
    assert totals["shared_bank_conflicts"] <= 0.05 * totals["shared_accesses"]


def test_matrix_product_reuses_what_it_loads(counts):
    product = counts("matmul_double")
    assert product.result.sizes == [256]
    assert product.totals["global_load_sectors"] <= 400_000
    assert product.totals["shared_accesses"] <= 400_000


@pytest.mark.parametrize("name", ["transpose", "matvec", "matvec_transposed"])
def test_moves_little_more_than_its_arrays(counts, name):
    assert counts(name).result.sizes == [1024]
    assert counts(name).traffic <= 1.25


@every_kernel
def test_no_spills(shared_perch, module, ptxas, name):
    resources = gpu_counts.find_resources(shared_perch, module(name), ptxas)
    assert {target: each.spilled_bytes for target, each in resources.items()} == {"sm_80": 0, "sm_90": 0}


@every_kernel
def test_hand_written_kernel_is_right(native, rivals, hand_written, name):
    for ptx in hand_written:
        result = native(
            name, *ODD_SIZE, "--calls", "2", "--rival", rivals, f"by_hand_{name}", BENCH_PTX=str(ptx)
        )
        assert result.hash == native(name, *ODD_SIZE).hash
        assert len(result.device_seconds) == 2


def test_calls_to_cublas_are_right(native, rivals, build, tmp_path):
    blas = tmp_path / "blas.so"
    clang(
        Path(__file__).parent / "programs/column_blas.c",
        "-shared",
        "-fPIC",
        build / "sim/libcuda.so.1",
        "-o",
        blas,
    )
    for name in suite.rivals_from("cublas"):
        sizes = ["7", "5"][: len(native(name, *ODD_SIZE).sizes)]
        result = native(name, *sizes, "--rival", rivals, f"cublas_{name}", BENCH_CUBLAS=str(blas))
        assert result.hash == native(name, *sizes).hash, name


@every_kernel
def test_a_kernel_that_does_nothing_is_caught(native, name):
    with pytest.raises(BenchError, match="wrong answer"):
        native(name, *ODD_SIZE, "--rival", "libc.so.6", "getpid")


@pytest.mark.parametrize("words", [["0"], ["12x"], ["3", "3"], ["--calls"], ["2000000000"]])
def test_bad_sizes_are_refused(native, words):
    with pytest.raises(BenchError, match=r"status 1: (expected|unexpected|the sizes)"):
        native("matmul_double", *words)


def test_cpu_times_gives_ratios_and_a_chart(build, tmp_path):
    files = ["--json", tmp_path / "times.json", "--chart", tmp_path / "times.svg"]
    script = [sys.executable, suite.BENCH / "cpu_times.py", "--build", build, "--small", "--rounds", "2"]
    subprocess.run([*script, *files, "axpy"], check=True)
    results = json.loads((tmp_path / "times.json").read_text())
    samples = results["kernels"][0]["samples"]
    assert {build: len(times) for build, times in samples.items()} == dict.fromkeys(
        ["Perch", "-O3", "Polly", "Polly parallel"], 2
    )
    ratio = sum(samples["-O3"]) / sum(samples["Perch"])
    assert results["summary"]["geometric mean over -O3"] == pytest.approx(ratio)
    assert f"{ratio:.2f}" in ElementTree.parse(tmp_path / "times.svg").getroot().itertext()
