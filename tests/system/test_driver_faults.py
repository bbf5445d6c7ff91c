"""Whatever the driver does, the output is the same and the report says why a call stayed on the CPU."""

import pytest
from harness import find_cuda_file, native_output


@pytest.fixture(scope="module")
def pipeline(program):
    return program("programs/pipeline.c")


def test_each_driver_call_fails_in_turn(shared_perch, pipeline):
    expected = native_output(pipeline.source)
    healthy = shared_perch.offload(pipeline.module)
    pipeline.assert_offloaded(healthy)
    assert healthy.total("launches") >= 8

    fell_back = []
    for call in range(1, healthy.totals["driver_calls"] + 1):
        run = shared_perch.offload(pipeline.module, env={"PERCH_SIM_FAIL": str(call)})
        where = f"driver call {call}: {run.stderr} {run.report}"
        assert (run.status, run.stdout) == (0, expected), where
        assert run.totals["injected_failures"] == 1, where
        assert not run.violations(), where
        assert run.runs("cuda") + run.runs("original") == 2, where
        assert run.fallbacks().total() == run.runs("original"), where
        assert all(run.fallbacks()), where
        fell_back += [call] * bool(run.runs("original"))

    # A call that only cleans up may fail at no cost. Every launch and copy must cost a fallback.
    assert len(fell_back) > max(healthy.total("launches"), healthy.totals["driver_calls"] / 2)


def assert_fell_back(program, run, word, *arguments):
    program.assert_right(run, *arguments)
    assert (run.runs("cuda"), run.runs("original")) == (0, 1), run.report
    (reason,) = run.fallbacks()
    assert word in reason


def test_no_driver(shared_perch, sized):
    run = shared_perch.offload(
        sized.module, env={"PERCH_CUDA_LIBRARY": str(shared_perch.folder / "absent.so")}
    )
    assert_fell_back(sized, run, "driver")


def test_library_that_is_no_driver(shared_perch, sized):
    assert_fell_back(
        sized, shared_perch.offload(sized.module, env={"PERCH_CUDA_LIBRARY": "libm.so.6"}), "driver"
    )


def test_the_toolkits_stub_driver(shared_perch, sized, build):
    stub = find_cuda_file(build, "lib64/stubs/libcuda.so") or pytest.skip("no CUDA toolkit was found")
    assert_fell_back(
        sized, shared_perch.offload(sized.module, env={"PERCH_CUDA_LIBRARY": str(stub)}), "driver"
    )


def test_device_memory_exhausted(shared_perch, sized):
    small = {"PERCH_SIM_MEMORY": str(4 << 20)}
    sized.assert_offloaded(shared_perch.offload(sized.module, "1000", env=small), "1000")
    assert_fell_back(
        sized, shared_perch.offload(sized.module, "600000", env=small), "out of device memory", "600000"
    )


def test_small_call_never_touches_the_driver(shared_perch, sized):
    run = shared_perch.run("--wait", sized.module, "100")
    assert_fell_back(sized, run, "too small", "100")
    assert run.totals == {}
