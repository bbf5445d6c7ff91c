"""Stored tunings and specialisations: which calls use them, and what becomes of the artifacts."""

import sqlite3
import struct
import subprocess
import time
from contextlib import closing

import pytest
from harness import TIMEOUT, emit_ir, read_json

SIMULATOR = "Perch simulated GPU"
ON_CPU = ("--wait", "--force", "--device", "cpu")
SPECIALISED = ["matrix_product", "negative_bounds", "pitch", "descriptor", "time_steps"]


@pytest.fixture(scope="module")
def tunable(program):
    return program("programs/tunable.c")


def query(perch, text):
    with closing(sqlite3.connect(f"file:{perch.cache}/cache.db?mode=ro", uri=True)) as database:
        return database.execute(text).fetchall()


def field(number, value):
    """One of Protocol Buffers, shorter than 16 KiB."""
    return bytes([number << 3 | 2, len(value) & 127 | 128, len(value) >> 7]) + value


def store(perch, nest, device, size_class, choices):
    """As `perch tune` does with a winner. Returns the bytes of the reply."""
    texts = {1: nest, 3: device, 4: size_class, 6: choices}
    route = bytes([2 << 3, device.startswith("x86")])
    change = field(2, route + b"".join(field(number, text.encode()) for number, text in texts.items()))
    return subprocess.run(
        [perch.build / "bin/perch-courier", "--cache-dir", perch.cache, "tune"],
        input=struct.pack("<Q", len(change)) + change,
        env=perch.environment,
        stdout=subprocess.PIPE,
        check=True,
        timeout=TIMEOUT,
    ).stdout


def nest_of(perch, module, function="kernel"):
    return perch.offload(module).regions(function)[0]["nest"]


def runs_by_choices(run, route="cuda"):
    return {region.get("variant", {}).get("choices"): region["runs"][route] for region in run.regions()}


def edited(tunable, folder, *replacements, flags=()):
    text = tunable.source.read_text().replace("../cases", str(tunable.source.parents[1] / "cases"))
    for old, new in replacements:
        assert old in text
        text = text.replace(old, new)
    source = folder / "edited.c"
    source.write_text(text)
    return emit_ir(source, folder / "edited.ll", flags=flags)


def test_a_hash_is_of_the_nest_alone(perch, tunable, tmp_path):
    nest = nest_of(perch, tunable.module)
    other = "\n\nvoid clear(long n, int* c) { for (long i = 0; i < n; i++) c[i] = 7; }\nKERNEL"
    renames = [("KERNEL", other), ("kernel", "turn"), ("restrict a", "restrict z"), ("a[j]", "z[j]")]
    assert (
        nest_of(perch, edited(tunable, tmp_path, *renames, flags=["-fno-discard-value-names"]), "turn")
        == nest
    )
    changes = [("0.375", "0.5"), ("a[j][i]", "a[i][j]"), ("j < n", "j < i"), ("+ (double)", "- (double)")]
    assert len({nest, *(nest_of(perch, edited(tunable, tmp_path, change)) for change in changes)}) == 5


def test_each_size_class_gets_its_own_winner(perch, tunable, tmp_path):
    nest = nest_of(perch, tunable.module)
    store(perch, nest, SIMULATOR, "64x64", "block=16x4")
    store(perch, nest, SIMULATOR, "128x128", "block=8x8")
    store(perch, nest, "NVIDIA H100 PCIe", "32x32", "block=32x2")
    assert query(perch, "SELECT generation FROM artifacts") == [(4,)]

    sizes = ("48", "95", "96", "47")
    run = perch.offload("--verify", tunable.module, *sizes)
    tunable.assert_offloaded(run, *sizes)
    assert run.report["source"] == "cache"
    assert runs_by_choices(run) == {None: 1, "block=16x4": 2, "block=8x8": 1}
    blocks = {
        kernel["block"][0]
        for region in run.regions()[1:]
        for kernel in region["kernels"]
        if kernel["launches"]
    }
    assert blocks == {16, 8}

    assert runs_by_choices(perch.offload(tunable.module, "64", env={"PERCH_TUNING": "off"})) == {None: 1}
    assert runs_by_choices(perch.offload("--block", "32x1", tunable.module, "64")) == {
        None: 0,
        "block=32x1": 1,
    }
    another = edited(tunable, tmp_path, ("told to fail", "asked to fail"))
    assert runs_by_choices(perch.offload(another, "64")) == {None: 0, "block=16x4": 1}

    listed = perch.command("tune", "--list").stdout
    assert all(word in listed for word in (nest[:12], SIMULATOR, "128x128", "block=8x8"))
    assert perch.command("tune", "--forget", nest[:6]).stdout == "forgot 3 tunings\n"
    for module in (tunable.module, another):
        run = perch.offload(module, "64")
        assert (run.report["source"], runs_by_choices(run)) == ("cache", {None: 1})


def test_one_call_can_have_winners_for_both_routes(perch, tunable):
    region = perch.run(*ON_CPU, tunable.module, "64", env={"PERCH_TIME_CALLS": "on"}).regions()[0]
    cpu = region["size_classes"][0]["device"]
    store(perch, region["nest"], cpu, "64x64", "chunk=3")
    store(perch, region["nest"], cpu + " more", "128x128", "chunk=5")
    store(perch, region["nest"], SIMULATOR, "64x64", "block=16x4")
    run = perch.run(*ON_CPU, tunable.module, "64", "128")
    tunable.assert_right(run, "64", "128")
    assert runs_by_choices(run, "cpu") == {None: 1, "chunk=3": 1}
    assert not run.totals
    assert runs_by_choices(perch.offload(tunable.module, "64")) == {None: 0, "block=16x4 chunk=3": 1}


def test_a_tuning_that_makes_no_sense_costs_nothing(perch, tunable):
    nest = nest_of(perch, tunable.module)
    assert b"powers of two" in store(perch, nest, SIMULATOR, "100", "")
    store(perch, nest, SIMULATOR, "64x64", "from=the-future")
    store(perch, nest, SIMULATOR, "32x32", "block=1024x1024")
    run = perch.offload(tunable.module, "64", "32")
    tunable.assert_offloaded(run, "64", "32")
    assert runs_by_choices(run) == {None: 2}


def test_a_running_process_specialises_and_the_next_remembers(perch, tunable, tmp_path):
    """Which side wins is up to the machine. What follows from either is not."""
    report = tmp_path / "report.json"
    eager = {"PERCH_SPECIALISE": "eager"}
    command = [perch.program, "run", *ON_CPU, "--report", report, tunable.module]
    sizes, output = [], b""
    with subprocess.Popen(
        command, env=perch.environment | eager, stdin=subprocess.PIPE, stdout=subprocess.PIPE, bufsize=0
    ) as process:
        deadline = time.monotonic() + TIMEOUT
        while not sizes or not query(perch, "SELECT * FROM artifacts WHERE generation = 3"):
            assert time.monotonic() < deadline
            sizes.append("37")
            process.stdin.write(b"37\n")
            output += process.stdout.readline()
            time.sleep(0.05)
        process.stdin.close()
    assert output == perch.run(tunable.module, *sizes, env={"PERCH_DISABLE": "1"}).stdout
    general, special = (region for region in read_json(report)["regions"] if region["function"] == "kernel")
    assert special["runs"]["cpu"] >= 20 and general["runs"]["cpu"] + special["runs"]["cpu"] == len(sizes)
    standing = special["variant"]["standing"]
    assert query(perch, "SELECT parameters, standing FROM tunings") == [("37", standing)]

    sizes = ["37"] * 5 + ["38"]
    run = perch.run(*ON_CPU, tunable.module, *sizes)
    tunable.assert_right(run, *sizes)
    assert [region["runs"]["cpu"] for region in run.regions()] == {"won": [1, 5], "lost": [6]}[standing]
    perch.run(*ON_CPU, tunable.module, "37", "37", env=eager)
    assert query(perch, "SELECT generation FROM artifacts") == [(3,)]


@pytest.mark.parametrize("name", SPECIALISED)
def test_constant_sizes_give_the_same_results(perch, program, name):
    case = program(f"cases/{name}.c")
    perch.run(*ON_CPU, case.module)
    deadline = time.monotonic() + TIMEOUT
    # Sizes at which the nest does nothing make a generation too, but no variant.
    while not query(perch, "SELECT * FROM regions WHERE plan LIKE 'a variant%'"):
        assert time.monotonic() < deadline
        perch.run(*ON_CPU, case.module, env={"PERCH_SPECIALISE": "eager"})
        time.sleep(0.3)
    run = perch.run(*ON_CPU, "--verify", case.module)
    case.assert_right(run)
    assert any(region["runs"]["cpu"] and "variant" in region for region in run.report["regions"])
