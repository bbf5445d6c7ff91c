"""`perch tune` from end to end. No test here depends on which variant is the fastest."""

import json
import os
import pty
import re
import signal
import subprocess

import pytest
from harness import TIMEOUT, clang


@pytest.fixture(scope="module")
def tunable(program):
    return program("programs/tunable.c")


@pytest.fixture
def tmp(perch, tmp_path):
    """The tuner's temporary folder."""
    perch.environment["TMPDIR"] = str(tmp_path)
    return tmp_path


def start(perch, *arguments, **streams):
    streams = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE, **streams}
    return subprocess.Popen([perch.program, "tune", *arguments], env=perch.environment, text=True, **streams)


@pytest.mark.parametrize("device", ["cuda", "cpu"])
def test_variants_are_checked_and_only_a_winner_is_stored(perch, tunable, tmp, device):
    """The size comes down a pipe, which each run must be given again."""
    tuner = start(perch, "--json", "--device", device, "--variants", "2", tunable.module)
    output, progress = tuner.communicate("70 70", timeout=TIMEOUT)
    assert tuner.returncode == 0, progress
    (nest,) = json.loads(output)["nests"]
    assert (nest["function"], nest["route"], nest["size_class"]) == ("kernel", device, "64x64")
    assert nest["device"].startswith("Perch simulated" if device == "cuda" else "x86-64")
    assert len(nest["variants"]) == 3 and nest["variants"][0]["status"] == "timed"
    for variant in nest["variants"]:
        assert variant["status"] in ("timed", "same code", "impossible")
        assert variant["checked"] == (variant["status"] == "timed") == (variant["nanoseconds"] > 0)
        assert variant["choices"] in progress
    assert "2 calls near 64x64" in progress and "\033" not in progress

    stored = [tuning["choices"] for tuning in json.loads(perch.command("tune", "--list", "--json").stdout)]
    assert stored == {"stored": [nest["choices"]], "default kept": []}[nest["outcome"]]
    run = perch.run("--wait", "--force", "--device", device, tunable.module, "70")
    tunable.assert_right(run, "70")
    assert [region["variant"]["choices"] for region in run.regions()[1:]] == stored
    assert not list(tmp.iterdir())


def test_a_variant_that_differs_is_dropped(perch, tunable):
    driver, simulator = perch.folder / "driver.so", perch.build / "sim/libcuda.so.1"
    linking = ["-shared", "-fPIC", f"-Wl,--no-as-needed,-rpath,{simulator.parent}", simulator]
    clang(tunable.source.with_name("spoiling_driver.c"), *linking, "-o", driver)
    perch.environment |= {"PERCH_CUDA_LIBRARY": str(driver), "SPOILING_MARK": str(perch.folder / "mark")}
    perch.environment["PERCH_PTXAS"] = "none"
    done = perch.command("tune", "--device", "cuda", "--variants", "2", tunable.module, "70")
    assert done.returncode == 0, done.stderr
    assert "default kept" in done.stdout and re.search(
        r"dropped block=.*: differs: b\[0\]\[0\] is", done.stdout
    )
    assert perch.command("tune", "--list").stdout == "the cache holds no tunings\n"


@pytest.mark.parametrize(
    ("arguments", "error"),
    [
        (["40", "fail"], "the program exited with status 3: told to fail"),
        (["crash"], "the program was killed by SIGABRT"),
        (["0", "--json"], "nothing to tune: the program reached no nest"),
    ],
)
def test_a_program_that_cannot_be_tuned(perch, tunable, tmp, arguments, error):
    """Standard input stays open, and nothing comes."""
    with start(perch, "--device", "cuda", tunable.module, *arguments) as tuner:
        assert tuner.wait(TIMEOUT) == 1
        assert tuner.stderr.read().splitlines()[-1] == f"perch: {error}"
        assert tuner.stdout.read() == ""
    assert not list(tmp.iterdir())


def test_the_budget_ends_a_program_that_hangs(perch, tunable):
    done = perch.command("tune", "--budget", "0.5", tunable.module, "hang")
    assert done.returncode == 1 and "raise --budget" in done.stderr


def test_ctrl_c_on_a_terminal(perch, tunable, tmp):
    terminal, other_end = pty.openpty()
    perch.environment["TERM"] = "xterm"
    with start(perch, "--device", "cuda", tunable.module, "70", stdin=other_end, stderr=other_end) as tuner:
        os.close(other_end)
        shown = b""
        while b"...\r\033[K" not in shown:
            shown += os.read(terminal, 4096)
        tuner.send_signal(signal.SIGINT)
        assert tuner.wait(TIMEOUT) == -signal.SIGINT
        summary = tuner.stdout.read()
    os.close(terminal)
    assert "unfinished" in summary and "interrupted" in summary
    assert not list(tmp.iterdir())


def test_no_gpu(perch, tunable):
    perch.environment["PERCH_CUDA_LIBRARY"] = str(perch.folder / "absent.so")
    done = perch.command("tune", "--device", "cuda", tunable.module, "70")
    assert done.returncode == 1 and done.stderr.startswith("perch: there is no GPU to tune for: ")
    done = perch.command("tune", "--variants", "0", tunable.module, "70")
    assert done.returncode == 0 and "only the CPU route is tuned" in done.stdout
    assert "default kept" in done.stdout


@pytest.mark.parametrize(
    ("arguments", "status", "error"),
    [
        ([], 2, "no module to tune"),
        (["--fast", "m.ll"], 2, "unknown option '--fast'"),
        (["--budget", "0", "m.ll"], 2, "--budget must be"),
        (["--list", "m.ll"], 2, "only one of"),
        (["--device", "tpu", __file__], 1, "cannot tune for the device 'tpu'"),
        (["absent.ll"], 1, "absent.ll"),
        (["--forget", "abc"], 1, "no tuned nest starts with 'abc'"),
    ],
)
def test_bad_command_lines(perch, arguments, status, error):
    done = perch.command("tune", *arguments)
    assert done.returncode == status and error in done.stderr and done.stderr.count("\n") == 1
