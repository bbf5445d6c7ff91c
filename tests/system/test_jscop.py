"""Exporting nests in Polly's jscop format, and importing edited schedules."""

import codecs
import copy
import json
import re
import subprocess

import pytest
from harness import TIMEOUT, assert_refused, emit_ir, native_output

PRODUCT, RELAY, SWEEP = "product:1-3", "relay:1-4", "sweep:1-2"


@pytest.fixture(scope="module")
def exported(shared_perch, steered):
    done = shared_perch.command("compile", "--force", "--emit", "jscop", steered.module)
    assert done.returncode == 0, done.stderr
    return done.stdout


@pytest.fixture
def nests(exported):
    return {nest["name"]: nest for nest in json.loads(exported)}


def scheduled(nest, *schedules):
    """The nest with these schedules for its statements, each without its parameters and braces."""
    nest = copy.deepcopy(nest)
    for statement, schedule in zip(nest["statements"], schedules, strict=True):
        statement["schedule"] = f"[n] -> {{ {schedule} }}"
    return nest


@pytest.fixture
def save(tmp_path):
    def write(content):
        path = tmp_path / "edited.jscop"
        path.write_bytes(content if isinstance(content, bytes) else json.dumps(content, indent=2).encode())
        return path

    return write


@pytest.fixture
def compile_with(shared_perch, steered, save):
    def run(content, function, emit="jscop"):
        options = ["--force", "--emit", emit, "--function", function, "--schedule", save(content)]
        return shared_perch.command("compile", *options, steered.module)

    return run


def test_a_nest_has_pollys_fields_and_the_sources_names(nests):
    product = nests[PRODUCT]
    assert product["location"].endswith("steered.c:8")
    assert product["context"].startswith("[n] -> {")
    assert {"name": "b", "sizes": ["*", "n"], "type": "double"} in product["arrays"]
    (statement,) = product["statements"]
    assert statement["name"] == "S0" and statement["location"].endswith("steered.c:11")
    assert statement["domain"].startswith("[n] -> { S0[i0, i1, i2] : 0 <= i0 < n and")
    assert statement["source_order"] == "[n] -> { S0[i0, i1, i2] -> [i0, i1, i2] }"
    assert {"kind": "read", "relation": "[n] -> { S0[i0, i1, i2] -> b[i2, i1] }"} in statement["accesses"]
    assert {"kind": "write", "relation": "[n] -> { S0[i0, i1, i2] -> c[i0, i1] }"} in statement["accesses"]


def test_an_export_round_trips(shared_perch, steered, exported, save):
    path = save(exported.encode())
    again = shared_perch.command("compile", "--force", "--emit", "jscop", "--schedule", path, steered.module)
    assert again.stdout == exported, again.stderr
    run = shared_perch.offload("--schedule", path, steered.module)
    steered.assert_right(run)
    assert [run.runs("cuda", function) for function in ("product", "relay", "sweep")] == [1, 1, 1]


def test_edited_schedules_run_on_both_routes(shared_perch, steered, nests, save):
    path = save(
        [
            scheduled(nests[PRODUCT], "S0[i, j, k] -> [floor(i / 16), floor(j / 16), i, -j, k]"),
            scheduled(nests[RELAY], "S0[i, j] -> [i, 0, j]", "S1[i, j] -> [j, 1, n - i]"),
            scheduled(nests[SWEEP], "S0[i, j] -> [2i + j, i]"),
        ]
    )
    on_gpu = shared_perch.offload("--schedule", path, steered.module)
    steered.assert_right(on_gpu)
    assert on_gpu.total("launches", "relay") == 1
    assert on_gpu.total("launches", "sweep") > 2 * 70
    assert 70 <= on_gpu.max_threads("product") < 4 * 70 * 70
    on_cpu = shared_perch.run("--force", "--device", "cpu", steered.module, env={"PERCH_SCHEDULE": str(path)})
    steered.assert_right(on_cpu)
    assert [on_cpu.runs("cpu", function) for function in ("product", "relay", "sweep")] == [1, 1, 1]


def test_the_cpu_keeps_the_order_that_it_is_given(compile_with, nests):
    plan = compile_with(scheduled(nests[PRODUCT], "S0[i, j, k] -> [k, j, i]"), "product", "plan").stdout
    assert re.findall(r"along .*\[\((\w+)\)\]", plan.split("on the CPU")[-1]) == ["i2", "i1", "i1", "i0"]


def test_ties_are_settled_in_source_order(shared_perch, steered, nests, save):
    path = save(
        [
            scheduled(nests[PRODUCT], "S0[i, j, k] -> [j]"),
            scheduled(nests[RELAY], "S0[i, j] -> []", "S1[i, j] -> [0]"),
            scheduled(nests[SWEEP], "S0[i, j] -> [floor((i + j) / 2)]"),
        ]
    )
    again = shared_perch.command("compile", "--force", "--emit", "jscop", "--schedule", path, steered.module)
    settled = {nest["name"]: [s["schedule"] for s in nest["statements"]] for nest in json.loads(again.stdout)}
    assert settled[PRODUCT] == ["[n] -> { S0[i0, i1, i2] -> [i1, i0, i2] }"]
    assert settled[RELAY] == [f"[n] -> {{ S{s}[i0, i1] -> [{s}, i0, i1] }}" for s in (0, 1)]
    run = shared_perch.run("--force", "--schedule", path, steered.module)
    steered.assert_right(run)
    assert [run.runs("original", function) for function in ("product", "relay", "sweep")] == [0, 0, 0]


def test_a_reordered_reduction_does_not_race(shared_perch, tmp_path, save):
    source = tmp_path / "sums.c"
    source.write_text("""
      int printf(const char*, ...);
      unsigned cells[40][40], sums[40];
      void kernel(void) { for (int i = 0; i < 40; i++) for (int k = 0; k < 40; k++) sums[i] += cells[i][k]; }
      int main(void) {
        for (int i = 0; i < 1600; i++) cells[i / 40][i % 40] = i * i + printf("");
        kernel();
        for (int i = 0; i < 40; i++) printf("%u\\n", sums[i]);
      }""")
    path = save(
        {"name": "kernel", "statements": [{"name": "S0", "schedule": "{ S0[i, k] -> [k % 2, -k, i] }"}]}
    )
    run = shared_perch.offload("--schedule", path, emit_ir(source, tmp_path / "sums.ll"))
    assert (run.stdout, run.violations(), run.runs("cuda")) == (native_output(source), 0, 1), run.stderr


def test_a_part_that_is_no_longer_split_off_does_no_harm(compile_with, nests):
    part = {"name": "relay:3-4", "statements": []}
    assert json.loads(compile_with([nests[RELAY], part], "relay").stdout) == nests[RELAY]
    assert_refused(compile_with(part, "relay"), "'relay:3-4' matches no nest")


def test_an_export_of_one_function_imports_into_the_whole_module(shared_perch, tmp_path):
    source, path = tmp_path / "a.c", tmp_path / "a.jscop"
    source.write_text("""
      void fill(int n, int* row) { for (int j = 0; j < n; j++) row[j] = j; }
      void kernel(int n, int* a) { for (int i = 0; i < 64; i++) fill(n, a + 64 * i); }""")
    module = emit_ir(source, tmp_path / "a.ll")
    shared_perch.command("compile", "--force", "--function", "kernel", "--emit", "jscop", "-o", path, module)
    assert "S0[" in path.read_text()
    assert shared_perch.explain("--force", "--schedule", path, module)["regions"]


def test_a_broken_dependence_comes_with_an_example(compile_with, nests):
    fused = scheduled(nests[RELAY], "S0[i, j] -> [i, j, 0]", "S1[i, j] -> [i, j, 1]")
    assert_refused(
        compile_with(fused, "relay"),
        "breaks a dependence: S0[1, 0] (",
        "steered.c:17) must write between[1, 0] before S1[0, 1] (",
        "steered.c:20) reads it, when n = 2",
    )


@pytest.mark.parametrize(
    ("schedule", "words"),
    [
        ("S0[i, j] -> [i, -j]", ["breaks a dependence", "grid["]),
        ("S0[i, j] -> [i, j] : i < 900; S0[i, j] -> [i, -j] : i >= 900", ["breaks a dependence"]),
        ("S0[i, j] -> [i, j] : j != 3", ["leaves out instances, such as S0[", ", 3], when n = "]),
        ("S0[i, j] -> [i, t] : j <= t <= j + 1", ["is not a function"]),
        ("S0[i] -> [i]", ["it must map", "S0[i0, i1]"]),
        ("S7[i, j] -> [i, j]", ["it must map", "S7"]),
        ("S0[i, j] -> [i, j] : i < 5; S0[i, j] -> [i] : i >= 5", ["the same names and lengths"]),
        ("", ["it is empty"]),
        ("S0[i, j] -> [i, j + m]", ["isl cannot read it at character", "'m'"]),
        ("S0[i, j] -> [i * j]", ["isl cannot read it"]),
        ("S0[i, j] -> [i, j] } and {", ["one pair of braces"]),
        ("S0[i, j] -> [i % 0]", ["a divisor must be positive"]),
        ("rat: S0[i, j] -> [i / 2, j]", ["over the integers"]),
        ("S0[i, j] -> [i, j + 9^999999999]", ["has no meaning"]),
        ("S0[i, j] -> [4611686018427387904 * i + j]", ["2^60"]),
        pytest.param("S0[i, j] -> [" + "(" * 9000 + "i" + ")" * 9000 + "]", ["nest more than"], id="deep"),
        pytest.param("S0[i, j] -> [" + "0, " * 64 + "i]", ["more than 64 dimensions"], id="wide"),
        pytest.param(
            "S0[i, j] -> [i, j] : " + " and ".join(f"(i + {m}j) mod {m} != 1" for m in range(101, 131)),
            ["takes too long"],
            id="slow",
        ),
    ],
)
def test_a_bad_schedule_is_refused(compile_with, nests, schedule, words):
    assert_refused(compile_with(scheduled(nests[SWEEP], schedule), "sweep"), "sweep (", *words)


@pytest.mark.parametrize(
    ("old", "new", "words"),
    [
        ('"name": "sweep:1-2"', '"name": "swept"', ["'swept' matches no nest; the module has sweep:1-2"]),
        ('"name": "sweep:1-2"', r'"name": "a\u0000\nb"', [r"'a\x00\nb' matches no nest"]),
        ('"name": "S0"', '"name": "S1"', ["unknown statement 'S1'"]),
        ('"statements": [', '"statements": [], "other": [', ["leaves out the statement S0"]),
        ('"schedule": "[n]', '"schedule": "[n, m]', ["unknown parameter 'm'; the nest has [n]"]),
        (
            '"domain": "[n] -> { S0[i0, i1] :',
            '"domain": "[n] -> { S0[i0, i1] : i0 < 9 and',
            ["the domain of S0"],
        ),
        ("-> grid[", "-> grid[1 + ", ["access 1 of S0 is not that of"]),
        ("-> grid[", "-> other[", ["access 1 of S0 is not that of"]),
        ('"kind": "write"', '"kind": "read"', ["is a write"]),
        ('"context": "[n] -> {  :', '"context": "[n] -> {  : n < 99 and', ["the context"]),
        ('"schedule":', '"shedule":', ["malformed", "statements[0].schedule"]),
        ('"name": "sweep:1-2",', '"name": "sweep:1-2"', ["malformed: line 3, column 3:"]),
    ],
)
def test_a_file_for_another_nest_is_refused(compile_with, nests, old, new, words):
    text = json.dumps(nests[SWEEP], indent=2)
    assert old in text
    assert_refused(compile_with(text.replace(old, new).encode(), "sweep"), *words)


def test_a_nest_may_come_once(compile_with, nests):
    assert_refused(compile_with([nests[SWEEP]] * 2, "sweep"), "'sweep:1-2' twice")


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"", "is empty"),
        (b"7", "expected object"),
        (b"[" * 100_000, "line 1, column 33"),
        (b" " * (5 << 20), "4 MiB"),
    ],
    ids=["empty", "number", "deep", "huge"],
)
def test_a_file_that_is_no_jscop_is_refused(compile_with, content, cause):
    assert_refused(compile_with(content, "sweep"), cause)


def test_a_refused_schedule_stops_perch_run(shared_perch, steered, nests, save):
    path = save(scheduled(nests[SWEEP], "S0[i, j] -> [-i, j]"))
    assert_refused(shared_perch.command("run", "--schedule", path, steered.module), "breaks a dependence")
    assert_refused(shared_perch.command("run", "--schedule", "/dev/zero", steered.module), "4 MiB")


def test_the_worker_says_no_more_than_one_line(build, steered, nests, save):
    command = [build / "bin/perch-worker", "--schedule", save(scheduled(nests[SWEEP], "S0[i, j] -> [i j]"))]
    done = subprocess.run(
        [*command, steered.module], capture_output=True, text=True, timeout=TIMEOUT, check=False
    )
    assert_refused(done, "isl cannot read it")


@pytest.mark.parametrize(
    "encode",
    [
        lambda text: codecs.BOM_UTF8 + text.replace("\n", "\r\n").encode(),
        lambda text: codecs.BOM_UTF16_LE + text.encode("utf-16-le"),
        lambda text: text.replace("steered.c", "caf\xe9.c").replace("\n", "\r").encode("latin-1"),
        lambda text: json.dumps([json.loads(text)], sort_keys=True).replace(">", "\\u003e").encode(),
    ],
    ids=["windows", "utf-16", "latin-1", "rewritten"],
)
def test_a_file_reads_the_same_however_it_was_saved(compile_with, nests, encode):
    text = json.dumps(scheduled(nests[SWEEP], "S0[i, j] -> [i + 3j, j]"), indent=2)
    done = compile_with(encode(text), "sweep")
    assert done.returncode == 0, done.stderr
    assert json.loads(done.stdout)["statements"][0]["schedule"] == "[n] -> { S0[i0, i1] -> [i0 + 3i1, i1] }"
