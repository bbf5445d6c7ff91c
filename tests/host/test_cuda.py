"""Hand-written kernels through the C API."""

import json
import math
import subprocess

import pytest
from conftest import BUILD, RAW, ROOT, make_workspace
from device_ir import HEADERS, LIBDEVICE, emit, emit_text

LAUNCHED = ROOT / "tests/host/programs/launched.cu"
ESCAPED_BYTES = 4  # Of `counted`. Its address is stored, so any kernel there may write it.
EXAMPLE = [BUILD / "examples/perch-example-cuda", "--wait", BUILD / "examples/photo.ll"]


@pytest.fixture(scope="module")
def shared(tmp_path_factory):
    workspace = make_workspace(tmp_path_factory.mktemp("cuda"))
    library = [f"-I{ROOT}/client/include", f"-L{BUILD}/lib", f"-Wl,-rpath,{BUILD}/lib", "-lperch"]
    workspace.clang("launches.c", *library, "-o", "launches")
    emit(LAUNCHED, workspace.folder / "launched.bc", "-O2")
    yield workspace
    workspace.command(BUILD / "bin/perch", "stop")


class Run:
    def __init__(self, workspace, *words, **variables):
        report, totals = workspace.folder / "report.json", workspace.folder / "totals.json"
        totals.unlink(missing_ok=True)
        done = workspace.command(*words, env={"PERCH_REPORT": report, "PERCH_SIM_STATS": totals, **variables})
        assert done.returncode == 0, done.stderr
        self.stdout = done.stdout
        self.report = workspace.report()
        self.kernels = {kernel["name"]: kernel for kernel in self.report.get("kernels", [])}
        self.totals = json.loads(totals.read_text()) if totals.exists() else None

    def routes(self, name):
        kernel = self.kernels[name]
        return kernel["runs"]["cuda"], kernel["runs"]["cpu"], kernel["not_run"], kernel["fallbacks"]


def scenario(shared, name, module="launched.bc", violations=0, **variables):
    run = Run(shared, shared.folder / "launches", module, name, **variables)
    assert (run.totals["violations"] if run.totals else 0) == violations
    return run


def photo_line():
    width, height = 70, 50
    pixels = {(x, y): x * y % 251 for x in range(width) for y in range(height)}
    taps = [(u, v, (2 - abs(u)) * (2 - abs(v))) for u in (-1, 0, 1) for v in (-1, 0, 1)]
    seen = []
    for _ in range(3):
        pixels = {(x, y): sum(w * pixels.get((x + u, y + v), 0) for u, v, w in taps) // 16 for x, y in pixels}
        seen += pixels.values()
    counts = [sum(value // 32 == shade for value in seen) for shade in range(8)]
    return f"brightest {max(seen)}, shades {' '.join(map(str, counts))}\n"


def test_the_example_on_the_simulator(shared):
    first, second = Run(shared, *EXAMPLE), Run(shared, *EXAMPLE)
    assert first.stdout == second.stdout == photo_line()
    assert second.report["artifact"] == "cached"
    assert second.routes("blur<16>") == second.routes("count_shades") == (3, 0, 0, {})
    assert (second.totals["launches"], second.totals["violations"], second.totals["live_allocations"]) == (
        6,
        0,
        0,
    )
    assert second.kernels["blur<16>"]["bytes_to_device"] == 3 * 3500 + 36, "the weights cross once"
    assert second.kernels["count_shades"]["bytes_to_host"] == 3 * (32 + 4)


@pytest.mark.parametrize(
    ("variables", "reason"),
    [
        ({"PERCH_DEVICE": "cpu"}, "preference"),
        ({"PERCH_CUDA_LIBRARY": "/nonexistent/libcuda.so.1"}, "no driver"),
        ({"PERCH_DISABLE": "1"}, "no artifact"),
        ({"PERCH_SIM_MEMORY": "1000"}, "out of device memory"),
    ],
)
def test_the_example_on_the_cpu(shared, variables, reason):
    run = Run(shared, *EXAMPLE, **variables)
    assert run.stdout == photo_line()
    assert run.routes("blur<16>") == run.routes("count_shades") == (0, 3, 0, {reason: 3})


def test_the_example_need_not_wait(perch):
    run = Run(perch, EXAMPLE[0], EXAMPLE[2])
    assert run.stdout == photo_line()
    assert run.kernels["blur<16>"]["fallbacks"].keys() & {"module pending", "device starting"}


def test_each_driver_call_may_fail(shared):
    expected = photo_line()
    mixed = 0
    reasons = set()
    for call in range(1, Run(shared, *EXAMPLE).totals["driver_calls"] + 1):
        run = Run(shared, *EXAMPLE, PERCH_SIM_FAIL=str(call))
        assert (run.stdout, run.totals["injected_failures"], run.totals["violations"]) == (expected, 1, 0), (
            call
        )
        on_gpu, on_cpu, _, fallbacks = run.routes("count_shades")
        assert on_gpu + on_cpu == 3 and sum(fallbacks.values()) == on_cpu
        mixed += on_gpu > 0 and on_cpu > 0
        reasons |= fallbacks.keys()
    assert mixed > 10
    assert reasons >= {
        "kernel load failed",
        "transfer failed",
        "launch failed",
        "driver error",
        "device lost",
    }


@pytest.mark.parametrize(
    ("flags", "headers"),
    [(["-O2"], False), (["-O0", "-g"], False), (RAW, False), (["-O0"], True), (["-O3", "-g"], True)],
)
def test_features(shared, flags, headers):
    if headers and not HEADERS:
        pytest.skip("there are no CUDA headers")
    run = scenario(shared, "features", emit(LAUNCHED, shared.folder / "form.ll", *flags, headers=headers))
    assert run.stdout == "threads: 8\n"
    assert run.totals["launches"] == 12
    assert not any(kernel["fallbacks"] for kernel in run.kernels.values())


def test_limits(shared):
    run = scenario(shared, "limits")
    assert run.totals["launches"] == 0
    assert list(run.kernels) == ["reverse"] and run.routes("reverse") == (0, 0, 1, {"launch failed": 1})


def test_copies_and_launches_before_the_module_is_ready(shared):
    module = emit(LAUNCHED, shared.folder / "fresh.ll", "-O1")
    assert scenario(shared, "pending", module).routes("tally") == (1, 1, 1, {"module pending": 2})


def test_a_crash_changes_nothing(shared):
    run = scenario(shared, "crash", violations=1)
    assert run.routes("crash") == (0, 1, 0, {"launch failed": 1})
    assert run.routes("tally") == (1, 1, 1, {"device lost": 2})


def test_kept_memory(shared):
    run = scenario(shared, "kept", violations=1)
    assert run.routes("add") == (6, 1, 0, {"launch failed": 1})
    assert run.kernels["add"]["bytes_to_device"] == 2 * 256
    assert run.kernels["add"]["bytes_to_host"] == 6 * ESCAPED_BYTES


def test_device_memory(shared):
    added = scenario(shared, "on_device", violations=1).kernels["add"]
    assert (added["runs"]["cuda"], added["bytes_to_device"]) == (2, 256)
    assert added["bytes_to_host"] == 252 + 2 * ESCAPED_BYTES


def test_threads_and_fork(shared):
    assert scenario(shared, "threads_and_fork").routes("tally") == (61, 0, 0, {})


def test_a_rejected_module_takes_the_fallback(shared):
    module = emit_text(shared.folder, "__device__ void missing(); __global__ void k() { missing(); }")
    assert scenario(shared, "rejected", module).routes("k") == (0, 1, 1, {"no artifact": 2})


@pytest.mark.skipif(not LIBDEVICE, reason="there is no libdevice")
@pytest.mark.parametrize("headers", [False, True])
def test_libdevice(shared, headers):
    if headers and not HEADERS:
        pytest.skip("there are no CUDA headers")
    text = """extern "C" __device__ float __nv_erff(float);
        __global__ void wave(float* x) { x += threadIdx.x; *x = __builtin_sinf(*x) + __nv_erff(*x); }"""
    if headers:
        text = text.replace("__builtin_sinf", "sinf")
    run = scenario(shared, "wave", emit_text(shared.folder, text, headers=headers))
    assert list(map(float, run.stdout.split())) == pytest.approx(
        [math.sin(x) + math.erf(x) for x in (0.5, 7)], abs=2e-5
    )


def test_the_header_is_c_and_cpp():
    for language in (["-x", "c", "-std=c99"], ["-x", "c++", "-std=c++11"]):
        header = ROOT / "client/include/perch/kernels.h"
        strict = ["-Wall", "-Wextra", "-Wno-unused-function", "-pedantic", "-Werror", "-fsyntax-only"]
        subprocess.run(["clang-22", *language, *strict, header], check=True)
