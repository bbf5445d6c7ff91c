"""Which route a call takes, and that the CPU's threads are good guests."""

import ctypes.util
import json
import os
import re
import time
from concurrent.futures import ThreadPoolExecutor

import pytest
from harness import clang

NO_GPU = {"PERCH_CUDA_LIBRARY": "/no/such/libcuda.so.1"}
needs_two_processors = pytest.mark.skipif(len(os.sched_getaffinity(0)) < 2, reason="there is one processor")


@pytest.fixture(scope="module")
def routed(program):
    return program("programs/routed.c")


@pytest.fixture(scope="module")
def counted(program):
    return program("programs/counted.c")


def region_of(perch, program, options, *arguments, env=None):
    run = perch.run("--wait", *options.split(), program.module, *arguments, env=env)
    program.assert_right(run, *arguments)
    assert run.stderr == ""
    (region,) = run.regions()
    assert region["runs"]["original"] == sum(region["fallbacks"].values())
    return region


def explanation(perch, program):
    return json.loads(perch.command("explain", "--json", program.module).stdout)


def break_evens(perch, program):
    return {region["function"]: region["break_even"] for region in explanation(perch, program)["regions"]}


@needs_two_processors
def test_the_first_large_call_is_threaded(shared_perch, routed):
    region = region_of(shared_perch, routed, "", "300", env=NO_GPU)
    assert region["runs"] == {"cuda": 0, "opencl": 0, "cpu": 1, "original": 0}
    assert region["cpu"]["threaded"] == region["times"]["threaded"]["runs"] == 1
    assert region["times"]["threaded"]["best_ms"] > 0


@pytest.mark.parametrize(
    "options, how, env",
    [("", "", {"PERCH_THREADS": "1"}), ("", "pinned", {}), ("--choices threads=1", "", {})],
    ids=["variable", "affinity", "choice"],
)
def test_a_limit_of_one_thread_is_kept(shared_perch, routed, options, how, env):
    cpu = region_of(shared_perch, routed, f"--device cpu {options}", "200", "1", how, env=env)["cpu"]
    assert (cpu["serial"], cpu["threaded"], cpu["max_threads"]) == (1, 0, 1)


def test_tiny_calls_from_many_threads_are_all_counted(shared_perch, routed):
    region = region_of(shared_perch, routed, "", "3", "50000", "threads")
    assert region["fallbacks"] == {"too small": 5 * 50000}
    assert region["times"] == {}


def test_arrays_that_overlap_go_to_the_original(shared_perch, routed):
    region = region_of(shared_perch, routed, "--force --device cpu", "6", "1", "overlap")
    assert region["fallbacks"] == {"arrays overlap": 1}


@pytest.mark.parametrize("options", ["", "--force --device cpu"])
def test_a_host_that_traps_gets_the_original(shared_perch, routed, options):
    region = region_of(shared_perch, routed, options, "101", "1", "traps")
    assert region["fallbacks"] == {"floating-point mode": 1}


def test_the_cpu_route_can_be_verified(shared_perch, routed):
    region = region_of(shared_perch, routed, "--force --verify --device cpu", "70", "2")
    assert (region["runs"]["cpu"], region["verified"], region["mismatches"]) == (2, 2, 0)


def test_scratch_that_cannot_be_had_is_a_fallback(shared_perch, routed):
    region = region_of(shared_perch, routed, "--force --device cpu", "200", env={"PERCH_SCRATCH_MEMORY": "1"})
    assert region["fallbacks"] == {"out of scratch memory": 1}


def test_a_call_that_the_gpu_cannot_take_goes_to_the_cpu_route(shared_perch, routed):
    region = region_of(shared_perch, routed, "--force", "70", "2", env=NO_GPU)
    assert region["runs"]["cpu"] == 2 and region["cpu"]["not_on_gpu"] == {"no driver": 2}
    region = region_of(shared_perch, routed, "--force", "70", "1", "upward")
    assert region["runs"]["cpu"] == 1 and region["cpu"]["not_on_gpu"] == {"floating-point mode": 1}
    assert region_of(shared_perch, routed, "--force --device cuda", "70", env=NO_GPU)["runs"]["original"] == 1


@pytest.mark.parametrize("device, route", [("gpu", "cuda"), ("cpu", "cpu"), ("original", "original")])
def test_a_preference_overrules_the_model(shared_perch, routed, device, route):
    assert region_of(shared_perch, routed, f"--choices device={device}", "32", "3")["runs"][route] == 3


def test_the_simulator_is_dropped_once_it_has_been_timed(perch, routed):
    region = region_of(perch, routed, "", "200", "6", env={"PERCH_THREADS": "1"})
    assert (region["runs"]["cuda"], region["runs"]["cpu"]) == (1, 5)
    assert region["times"]["cuda"]["best_ms"] > region["times"]["serial"]["best_ms"]


def test_the_original_is_tried_too(shared_perch, routed):
    region = region_of(shared_perch, routed, "--device cpu", "30", "1500")
    assert region["times"]["original"]["runs"] == region["fallbacks"]["not profitable"] > 0
    assert region["runs"]["cpu"] > 0


def test_measured_rates_serve_later_processes(perch, routed):
    """The first process captures a graph of its own while they are measured, which must not spoil it."""
    perch.environment["PERCH_THREADS"] = "1"
    assert break_evens(perch, routed)["kernel"]["gpu_wins"]
    rates = perch.cache / "rates"
    done = perch.folder / "done"
    with ThreadPoolExecutor() as pool:
        first = pool.submit(perch.run, "--wait", routed.module, "200", "1", "capture", done)
        while not first.done() and not all(
            part["measured"] for part in explanation(perch, routed)["rates"].values()
        ):
            time.sleep(0.1)
        done.touch()
    assert first.result().status == 0 and not first.result().violations(), first.result().stderr
    assert first.result().runs("cuda") == 1
    assert explanation(perch, routed)["rates"]["gpu"]["name"] == "Perch simulated GPU"
    assert break_evens(perch, routed)["kernel"]["reason"] == "kernels"
    run = perch.run("--wait", routed.module, "200")
    assert run.runs("cpu") == 1 and run.totals == {}

    rates.write_bytes(rates.read_bytes()[:-1])
    assert "estimated rates for the GPU" in perch.command("explain", routed.module).stdout


@needs_two_processors
@pytest.mark.parametrize("how", ["threads", "fork", "upward", "exit", "outlive"])
def test_threads_suit_the_host(shared_perch, routed, how):
    region = region_of(shared_perch, routed, "--force --device cpu", "100", "3", how)
    assert region["cpu"]["threaded"] > 0 and region["runs"]["original"] == 0


@needs_two_processors
def test_a_host_may_exit_while_the_thread_library_loads(shared_perch, routed):
    for microseconds in range(0, 4000, 200):
        run = shared_perch.run(
            "--wait", "--device", "cpu", routed.module, "150", "1", "leave", str(microseconds)
        )
        assert (run.status, run.stderr, run.runs("cpu")) == (0, "", 1)


@needs_two_processors
@pytest.mark.parametrize("runtime", ["gomp", "omp"])
def test_threads_suit_a_host_with_its_own_openmp(shared_perch, routed, runtime):
    library = ctypes.util.find_library(runtime) or pytest.skip(f"there is no lib{runtime}")
    region = region_of(shared_perch, routed, "--force --device cpu", "100", "2", "openmp", library)
    assert region["cpu"]["threaded"] >= 6 and region["runs"]["cpu"] == 14


@needs_two_processors
@pytest.mark.parametrize("fault", ["no library", "no threads"])
def test_without_threads_the_route_is_serial(shared_perch, routed, tmp_path, fault):
    if fault == "no library":
        (tmp_path / "libtbb.so.12").touch()
        env, cause = {"LD_LIBRARY_PATH": str(tmp_path)}, "libtbb.so.12"
    else:
        clang(routed.source.with_name("no_workers.c"), "-shared", "-fPIC", "-o", tmp_path / "no_workers.so")
        env, cause = {"LD_PRELOAD": str(tmp_path / "no_workers.so")}, "cannot start threads"
    cpu = region_of(shared_perch, routed, "--force --device cpu", "100", "2", env=env)["cpu"]
    assert (cpu["serial"], cpu["threaded"]) == (2, 0)
    assert cause in cpu["threads_error"]


def test_each_route_takes_what_it_can_of_a_nest(shared_perch, program):
    mixed = program("programs/mixed.c")
    for device, runs in [("cpu", [(1, 0), (0, 0)]), ("cuda", [(0, 1)]), ("auto", [(0, 0), (0, 1)])]:
        run = shared_perch.run("--wait", "--force", "--device", device, mixed.module)
        mixed.assert_right(run)
        assert [(region["runs"]["cpu"], region["runs"]["cuda"]) for region in run.regions()] == runs
    loops = [loop for loop in explanation(shared_perch, mixed)["loops"] if loop["function"] == "kernel"]
    assert [(loop["reason"], loop["cpu"]["taken"]) for loop in loops] == [("type", True)] * 2 + [
        ("", True)
    ] * 2


def test_explain_shows_where_the_gpu_starts_to_win(perch, counted):
    perch.environment["PERCH_THREADS"] = "1"
    found = break_evens(perch, counted)
    assert found["square"]["parameters"] == ["n"]
    # Half the work for the same transfers.
    assert 1.2 * found["square"]["size"] < found["triangle"]["size"] < 2.5 * found["square"]["size"]
    assert (found["add"]["gpu_wins"], found["add"]["reason"]) == (False, "transfers")
    assert found["add"]["parameters"] == ["to"]
    assert (found["fixed"]["gpu_wins"], found["fixed"]["size"]) == (True, None)

    text = perch.command("explain", counted.module).stdout
    assert re.search(f"square .*starts to win at about n = {found['square']['size']}$", text, re.MULTILINE)
    assert re.search("add .*never wins.*transfers", text)
    assert "estimated rates" in text


def test_calls_go_where_explain_says(perch, routed):
    perch.environment["PERCH_THREADS"] = "1"
    size = break_evens(perch, routed)["kernel"]["size"]
    above = region_of(perch, routed, "", str(size + 2), env=NO_GPU)
    assert above["cpu"]["not_on_gpu"] == {"no driver": 1}
    below = region_of(perch, routed, "", str(size - 2), env=NO_GPU)
    assert below["cpu"]["not_on_gpu"] == {"not profitable": 1}
