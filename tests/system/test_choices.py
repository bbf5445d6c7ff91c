"""The user's own sizes, from each place that they can be set to the code that runs."""

import os
import re
import subprocess

import pytest
from harness import TIMEOUT, assert_refused, emit_ir, launch_shapes


def shapes(perch, steered, *options):
    return launch_shapes(perch.explain("--force", *options, steered.module))


def test_sizes_shape_the_launch(shared_perch, steered):
    sizes = ["--block", "8x4", "--tile", "16x8", "--grid", "2x3"]
    run = shared_perch.offload("--choices", "@product block=8x4 tile=16x8 grid=2x3 depth=4", steered.module)
    steered.assert_right(run)
    assert run.runs("cuda", "product") == 1
    assert run.launched("product") == [([2, 3, 1], [8, 4, 1])]
    assert shapes(shared_perch, steered, "--function", "product", *sizes) == {"product": {(8, 4, 1)}}


@pytest.mark.parametrize("aim", ["@product", "@product:2", "@steered.c:10", "@programs/steered.c:8"])
def test_an_aim_reaches_one_nest_and_beats_wider_choices(shared_perch, steered, aim):
    functions = ["--function", "product", "--function", "relay"]
    found = shapes(shared_perch, steered, *functions, "--choices", f"{aim} block=16x2", "--block", "8x8")
    assert found == {"product": {(16, 2, 1)}, "relay": {(8, 8, 1)}}


def test_a_cxx_function_answers_to_its_plain_name(shared_perch, tmp_path):
    source = tmp_path / "a.cpp"
    source.write_text("namespace n { void f(long n, int* a) { for (long i = 0; i < n; i++) a[i] = 1; } }")
    explained = shared_perch.explain("--choices", "@n::f block=96", emit_ir(source, tmp_path / "a.ll"))
    assert launch_shapes(explained) == {"_ZN1n1fElPi": {(96, 1, 1)}}


def test_flags_override_the_variable_key_by_key(perch, steered):
    perch.environment["PERCH_CHOICES"] = "@product block=8x4 tile=8x4 grid=2x2"
    assert perch.offload(steered.module).launched("product") == [([2, 2, 1], [8, 4, 1])]
    overridden = perch.offload("--choices=@product grid=1x3", steered.module)
    assert overridden.launched("product") == [([1, 3, 1], [8, 4, 1])]
    perch.environment["PERCH_CHOICES"] = "block=0"
    assert_refused(perch.command("explain", steered.module), "PERCH_CHOICES: 'block=0'")


def test_two_spellings_share_an_artifact(shared_perch, steered):
    def key(*options):
        return shared_perch.explain("--function", "sweep", *options, steered.module)["key"]

    assert (
        key("--block", "64", "--grid", "9") == key("--choices", " grid=9;block=064") != key("--block", "64")
    )


def test_shared_memory_can_be_turned_off(shared_perch, steered):
    def shared_accesses(setting):
        run = shared_perch.offload("--choices", f"shared={setting}", steered.module)
        steered.assert_right(run)
        return run.totals["shared_accesses"]

    assert shared_accesses("off") == 0 < shared_accesses("on")


def test_cpu_sizes_shape_the_loops(shared_perch, steered):
    choices = "@product cpu.tile=32x12x20 cpu.unroll=3 @relay cpu.tile=24x40"
    plan = shared_perch.command(
        "compile", "--force", "--emit", "plan", "--choices", choices, steered.module
    ).stdout
    assert "blocks 12x32x20, register tile 3x" in plan
    assert "tiles of 24 along" in plan and "tiles of 40 along" in plan
    run = shared_perch.run("--force", "--device", "cpu", "--choices", choices, steered.module)
    steered.assert_right(run)
    assert run.runs("cpu", "product") == run.runs("cpu", "relay") == 1


@pytest.mark.parametrize(("dealing", "code"), [("static", 1), ("dynamic", 2), ("guided", 3)])
def test_the_dealing_reaches_the_threads(shared_perch, steered, dealing, code):
    options = ["--emit", "host-ir", "--function", "relay", "--choices", f"schedule={dealing} chunk=7"]
    host_ir = shared_perch.command("compile", "--force", *options, steered.module).stdout
    assert re.search(rf"call void %.*, i64 {code}, i64 7\)", host_ir)


@pytest.mark.skipif(len(os.sched_getaffinity(0)) < 2, reason="there is one processor")
def test_threads_are_limited_nest_by_nest(shared_perch, steered):
    run = shared_perch.run("--force", "--choices", "device=cpu threads=2 @relay threads=1", steered.module)
    steered.assert_right(run)
    assert (run.regions("product")[0]["cpu"]["threaded"], run.regions("relay")[0]["cpu"]["serial"]) == (1, 1)


def test_a_nest_can_be_left_as_written(shared_perch, steered):
    run = shared_perch.run("--force", "--choices", "@relay device=original", steered.module)
    steered.assert_right(run)
    assert (run.runs("original", "relay"), run.runs("original", "product")) == (1, 0)


@pytest.mark.parametrize(
    ("options", "words"),
    [
        (["--choices", "tiles=4"], ["unknown choice 'tiles'"]),
        (["--tile", "32x0"], ["'tile=32x0'", "zero"]),
        (["--tile", "8 depth=2"], ["--tile takes one size"]),
        (["--block", "64x32"], ["'block=64x32'", "2048 threads"]),
        (["--grid", "1x70000"], ["'grid=1x70000'", "65535"]),
        (["--block", "16", "--choices", "@product tile=24"], ["product (", "'tile=24'", "'block=16'"]),
        (["--choices", "@produce depth=4"], ["'@produce' matches no nest"]),
        (["--choices", "@product:4 depth=4"], ["'@product:4' matches no nest"]),
        (["--choices", "@ered.c:8 depth=4"], ["'@ered.c:8' matches no nest"]),
        (["--choices", "@show depth=4"], ["'@show' matches no nest", "printf"]),
        (["--choices", "@product block=32x32 tile=128x128 depth=512 shared=on"], ["product (", "shared"]),
    ],
)
def test_a_refusal_names_the_cause(shared_perch, steered, options, words):
    functions = ["--function", "product", "--function", "show"]
    assert_refused(shared_perch.command("compile", "--force", *functions, *options, steered.module), *words)


@pytest.mark.parametrize(
    "options", [["--block", "64x32"], ["--block", "16", "--choices", "@product tile=24"]]
)
def test_a_refusal_stops_perch_run(shared_perch, steered, options):
    assert_refused(shared_perch.command("run", *options, steered.module), "'block=")


def test_the_worker_takes_the_same_flags(build, steered):
    command = [build / "bin/perch-worker", "--force", "--dump", "map", "--block", "8x2", steered.module]
    done = subprocess.run(command, capture_output=True, text=True, timeout=TIMEOUT, check=True)
    assert "block 8x2" in done.stderr
