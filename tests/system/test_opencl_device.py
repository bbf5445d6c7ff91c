"""The runtime's side of OpenCL, on PoCL. opencl_shim.cpp stands in front of it where a test needs a fault."""

import json
import os
import shutil
import subprocess
from pathlib import Path

import pytest
from harness import TIMEOUT, clang, emit_ir, read_json

PROGRAMS = Path(__file__).parent / "programs"
TYPE, GROUP_SIZE, LARGEST_BUFFER, ALIGNMENT, LITTLE_ENDIAN, DOUBLES = 4096, 4100, 4112, 4121, 4134, 4146
FLOATS, LOCAL_BYTES = 4123, 4131
AS_GPU = f"{TYPE}=4"
UNFORCED = {"PERCH_FORCE": "0", "PERCH_CHOICES": "device=gpu"}


@pytest.fixture(scope="module")
def perch(shared_perch):
    """PoCL builds each kernel once for all tests, and for any work-group."""
    shared_perch.environment |= {
        "POCL_CACHE_DIR": str(shared_perch.folder / "pocl"),
        "POCL_WORK_GROUP_SPECIALIZATION": "0",
        "PERCH_OPENCL_DEVICE": "Portable Computing Language",
        "PERCH_OPENCL_LIBRARY": str(shared_perch.build / "tests/libopencl_shim.so"),
        "PERCH_SPECIALISE": "off",
    }
    del shared_perch.environment["PERCH_CUDA_LIBRARY"]
    return shared_perch


@pytest.fixture(scope="module")
def module(perch):
    return emit_ir(PROGRAMS / "marked.c", perch.folder / "marked.bc")


@pytest.fixture(scope="module")
def host_program(perch):
    program, library = perch.folder / "host", perch.build / "lib"
    link = [f"-L{library}", "-lperch", f"-Wl,-rpath,{library}"]
    clang(PROGRAMS / "opencl_host.c", f"-I{PROGRAMS.parents[2] / 'client/include'}", *link, "-o", program)
    return program


@pytest.fixture
def host(perch, module, host_program, tmp_path):
    """Runs a scenario, which checks its own answers. Gives the region's report, with the output."""

    def run(*scenario, under=(), **variables):
        usual = {"PERCH_DEVICE": "opencl", "PERCH_FORCE": "1", "PERCH_REPORT": "report.json"}
        done = subprocess.run(
            [*under, host_program, module, *map(str, scenario)],
            env=perch.environment | usual | variables,
            cwd=tmp_path,
            capture_output=True,
            text=True,
            timeout=TIMEOUT,
            check=False,
        )
        assert done.returncode == 0, done.stderr
        (region,) = read_json(tmp_path / "report.json").get("regions", [{}])
        return region | {"stdout": done.stdout, "stderr": done.stderr}

    return run


def routes(region):
    return {route: count for route, count in region["runs"].items() if count} | region["fallbacks"]


def test_perch_run_keeps_its_signals_and_floating_point_mode(perch, module):
    """PoCL and its own LLVM come into a process that has another."""
    run = perch.run("--wait", "--force", "--device", "opencl", module, env={"PERCH_OPENCL_LIBRARY": ""})
    assert (run.status, run.stderr) == (0, "")
    before, after, results = run.stdout.decode().splitlines()
    assert (after[:31], after[-7:], results) == (before[:31], before[-7:], "10002.5 10002.5 0")
    (region,) = run.regions()
    assert routes(region) == {"opencl": 1} and list(region["times"]) == ["opencl"]
    assert region["launches"] >= 2 and region["device"].endswith("(OpenCL)")


def test_each_call_fails_in_turn(host, tmp_path):
    def sweep(cache_bytes, first, last_call):
        # So little pinned memory takes the staging ring round, and leaves results unpinned.
        lines = host("faults", cache_bytes, first, last_call, PERCH_PINNED_MEMORY="48K")[
            "stdout"
        ].splitlines()
        failures = []
        for number, call in map(str.split, lines):
            (region,) = read_json(tmp_path / f"{number}.json")["regions"]
            assert region["runs"]["opencl"] + region["runs"]["original"] == 2, (number, call)
            assert not region["fallbacks"] or region["error"], (number, call)
            failures.append((int(number), call, region["runs"]["original"]))
        return failures

    host(1)
    from_binary = sweep(1 << 20, 1, "")
    building = next(number for number, call, _ in from_binary if call == "clCreateProgramWithBinary")
    from_source = sweep(0, building, "clCreateBuffer")

    failures = from_binary + from_source
    harmless = {"clCreateProgramWithBinary", "clGetProgramInfo", "clEnqueueUnmapMemObject"}
    for number, call, fallbacks in failures:
        if call.startswith("clRelease") or call in harmless:
            assert fallbacks == 0, (number, call)
        elif call.startswith(("clEnqueue", "clSet", "clWait")) and call != "clEnqueueMapBuffer":
            assert fallbacks == 1, (number, call)  # The other call finds the device as good as ever.
    assert len({call for _, call, _ in failures}) >= 27


def test_threads_share_kernels(host):
    assert routes(host("threads", 20000)) == {"opencl": 80}


def test_a_forked_child_falls_back_and_its_parent_goes_on(host):
    assert routes(host("fork")) == {"opencl": 2}


def test_a_child_forked_while_drivers_load_keeps_out_of_the_loader(host, tmp_path):
    region = host("slow start", SHIM_HOLD_START=str(tmp_path / "go"), **UNFORCED)
    assert routes(region) == {"original": 1, "device starting": 1}


def test_pocl_is_kept_from_a_host_that_ignores_its_children(host):
    region = host("no children")
    assert routes(region) == {"opencl": 1, "original": 1, "unsuitable device": 1}
    assert "SIGCHLD" in region["error"]


def test_oclgrind_takes_the_loaders_place_for_any_thread(host):
    usual = {"PERCH_OPENCL_LIBRARY": "", "PERCH_OPENCL_DEVICE": ""}
    region = host(
        "threads", 200, under=["oclgrind", "--data-races", "--uninitialized", "--check-api"], **usual
    )
    assert (routes(region), region["stderr"]) == ({"opencl": 80}, "")
    assert region["device"].startswith("Oclgrind")


def test_no_call_waits_for_a_build(host, tmp_path):
    region = host("slow build", SHIM_HOLD_BUILD=str(tmp_path / "go"), **UNFORCED)
    assert routes(region) == {"opencl": 1, "original": 2, "device starting": 2}


def test_exit_in_the_middle_of_a_build(host, tmp_path):
    cold = {"POCL_CACHE_DIR": str(tmp_path / "pocl"), "PERCH_OPENCL_CACHE": "0"}
    region = host("exit", SHIM_HOLD_BUILD=str(tmp_path / "go"), **cold, **UNFORCED)
    assert (routes(region), region["stderr"]) == ({"original": 2, "device starting": 2}, "")


def test_a_build_that_exit_waited_for_serves_the_next_run(host, tmp_path):
    other = {"SHIM_PLATFORM": "Another", "PERCH_OPENCL_DEVICE": "Another"}
    cold = {"POCL_CACHE_DIR": str(tmp_path / "pocl"), "SHIM_HOLD_BUILD": str(tmp_path / "go")}
    host("exit", **other, **cold, **UNFORCED)
    assert host(1, **other, **cold, PERCH_WAIT_FOR_DEVICE="1", **UNFORCED)["image"] == "opencl binary"


def test_a_lost_device_is_retired(host):
    region = host(4, SHIM_LOSE_DEVICE="3")
    assert routes(region) == {"opencl": 1, "original": 3, "launch failed": 1, "device lost": 2}
    assert "CL_EXEC_STATUS_ERROR" in region["error"]


def test_kept_memory_crosses_once(host):
    region = host("kept")
    assert routes(region) == {"opencl": 3}
    assert (region["bytes_to_device"], region["bytes_to_host"]) == (2 * 20000 * 8, 0)


def test_the_pool_serves_later_calls_and_kernels_are_timed(host):
    once, often = host(1), host(5, PERCH_TIME_KERNELS="1")
    assert often["allocations"] == once["allocations"] > 0 and "best_kernel_ms" in often


@pytest.mark.parametrize(
    ("variables", "reason", "error"),
    [
        ({"PERCH_OPENCL_LIBRARY": "/no/such/libOpenCL.so"}, "no driver", "/no/such/libOpenCL.so"),
        ({"PERCH_OPENCL_LIBRARY": "libm.so.6"}, "no driver", "it has no clGetPlatformIDs"),
        ({"OCL_ICD_VENDORS": "/no/such.icd"}, "no driver", "finds no OpenCL platform"),
        ({"PERCH_OPENCL_DEVICE": "9:9"}, "no device", "no OpenCL device matches '9:9'"),
        ({"SHIM_INFO": f"{LITTLE_ENDIAN}=0"}, "no device", "big-endian"),
        ({"SHIM_INFO": f"{ALIGNMENT}=64"}, "no device", "not aligned"),
        ({"SHIM_INFO": f"{DOUBLES}=0"}, "unsuitable device", "lacks double precision"),
        ({"SHIM_INFO": f"{LARGEST_BUFFER}=9000"}, "out of device memory", "largest buffer has 9000 bytes"),
        ({"SHIM_BAD_SOURCE": "1", "PERCH_OPENCL_CACHE": "0"}, "kernel build failed", "'undeclared'"),
    ],
)
def test_named_fallbacks(host, variables, reason, error):
    region = host(2, **variables)
    assert routes(region) == {"original": 2, reason: 2}
    assert error in region["error"] and "\n" not in region["error"]


def test_a_device_that_lacks_what_floats_need(perch, tmp_path):
    source = tmp_path / "divide.c"
    source.write_text(
        "float a[999]; __attribute__((noinline)) void kernel(int n) { while (n--) a[n] = 1 / (a[n] + 4); }\n"
        "int main(int argc, char** argv) { kernel(998 + argc); return a[5] != 0.25; }\n"
    )
    module = emit_ir(source, tmp_path / "divide.bc")
    run = perch.run("--wait", "--force", "--device", "opencl", module, env={"SHIM_INFO": f"{FLOATS}=6"})
    assert (run.status, run.fallbacks()) == (0, {"unsuitable device": 1})
    assert "lacks subnormal floats, correctly rounded division" in run.regions()[0]["error"]


def test_a_small_device_names_a_target_that_fits(host):
    small = f"{GROUP_SIZE}=64,{LOCAL_BYTES}=4096"
    region = host(1, SHIM_INFO=small)
    assert routes(region) == {"original": 1, "unsuitable device": 1}
    assert region["error"].endswith("set PERCH_GPU_ARCH=opencl-64-4")
    assert routes(host(1, SHIM_INFO=small, PERCH_GPU_ARCH="opencl-64-4")) == {"opencl": 1}


def test_too_little_local_memory(perch, program):
    product = program("programs/routed.c")
    small = {"SHIM_INFO": f"{LOCAL_BYTES}=1024"}
    run = perch.run("--wait", "--force", "--device", "opencl", product.module, "70", env=small)
    product.assert_right(run, "70")
    assert run.fallbacks() == {"unsuitable device": 1}
    assert run.regions()[0]["error"].endswith("set PERCH_GPU_ARCH=opencl-256-1")


def test_auto_takes_a_gpu_and_never_a_cpu(host):
    automatic = {"PERCH_DEVICE": "auto", "PERCH_GPU_ARCH": "opencl"}
    assert routes(host(1, SHIM_INFO=AS_GPU, **automatic)) == {"opencl": 1}
    region = host(1, **automatic)
    assert (routes(region), region["cpu"]["not_on_gpu"]) == ({"cpu": 1}, {"no device": 1})
    assert "is not a GPU" in region["error"]


def test_binaries_are_kept_checked_and_bounded(perch, host):
    folder = perch.cache / "opencl"

    def built_from(**variables):
        region = host(1, **variables)
        assert routes(region) == {"opencl": 1}
        return region["image"].removeprefix("opencl ")

    host(1)
    assert perch.command("cache", "clear").returncode == 0 and not list(folder.iterdir())
    assert [built_from(), built_from(), built_from(SHIM_BAD_BINARY="1")] == ["source", "binary", "source"]
    (file,) = folder.iterdir()
    whole = file.read_bytes()
    for damaged in (whole[:-1], whole[:-9] + bytes([whole[-9] ^ 1]) + whole[-8:]):
        file.write_bytes(damaged)
        assert [built_from(), built_from()] == ["source", "binary"]

    assert built_from(AMD_OCL_BUILD_OPTIONS_APPEND="-cl-fast-relaxed-math") == "source"

    folder.chmod(0o777)
    assert built_from() == "source"
    folder.chmod(0o700)

    upgraded = {"SHIM_DRIVER_VERSION": "99", "PERCH_OPENCL_CACHE": str(len(whole) * 3 // 2)}
    assert [built_from(**upgraded), built_from(**upgraded)] == ["source", "binary"]
    assert len(list(folder.iterdir())) == 1 and not file.exists()


@pytest.mark.skipif(os.geteuid() != 0, reason="cannot give a directory to another user")
def test_a_services_member_keeps_binaries_of_its_own(perch, host, tmp_path):
    host(1)
    service = tmp_path / "service"
    service.mkdir(0o755)
    for file in perch.cache.glob("cache.db*"):
        shutil.copy(file, service)
    os.chown(service, 61001, 61001)
    member = {"PERCH_CACHE_DIR": str(service), "PERCH_SERVICE_USER": "61001", "XDG_CACHE_HOME": str(tmp_path)}
    assert [host(1, **member)["image"] for _ in range(2)] == ["opencl source", "opencl binary"]
    assert list((tmp_path / "perch/opencl").iterdir()) and not (service / "opencl").exists()


def test_doctor_lists_devices_and_says_which_is_used(perch, monkeypatch):
    def choice(**variables):
        monkeypatch.setattr(perch, "environment", perch.environment | variables)
        done = perch.command("doctor")
        assert done.returncode == 0 and "Portable Computing Language, OpenCL" in done.stdout, done.stdout
        return " ".join(done.stdout[done.stdout.index("choice") - 9 :].split())

    assert "compiled for CUDA (sm_70); --device opencl would use device" in choice(PERCH_GPU_ARCH="sm_70")
    assert "is not a GPU" in choice(PERCH_GPU_ARCH="opencl")
    assert choice(SHIM_INFO=AS_GPU).startswith("ok choice programs are compiled for opencl, and use device")
    assert choice(SHIM_INFO=f"{AS_GPU},{GROUP_SIZE}=128").endswith("set PERCH_GPU_ARCH=opencl-128-32")


def test_every_client_arrives_at_one_key(perch, module, monkeypatch):
    monkeypatch.setitem(perch.environment, "PERCH_DEVICE", "opencl")
    explained = perch.explain("--force", module)
    assert explained["gpu_arch"] == "opencl"
    assert perch.run("--wait", "--force", module).report["key"] == explained["key"]


def test_tuning(perch, program):
    tunable = program("programs/tunable.c")
    done = perch.command("tune", "--json", "--device", "opencl", "--variants", "1", tunable.module, "70")
    assert done.returncode == 0, done.stderr
    (nest,) = json.loads(done.stdout)["nests"]
    assert nest["route"] == "opencl" and nest["device"].endswith("(OpenCL)")
    assert [(each["status"], each["checked"]) for each in nest["variants"]] == [("timed", True)] * 2
