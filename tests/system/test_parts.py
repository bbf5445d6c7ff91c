"""After an edit, only the parts that changed are compiled, and the artifact is the one of a cold compile."""

import re
import sqlite3
import struct
import subprocess
from collections import Counter
from contextlib import closing
from pathlib import Path

import pytest
from harness import TIMEOUT, emit_ir, native_output, private_perch
from test_variants import SIMULATOR, field, store

SOURCE = (Path(__file__).parent / "programs/edited.c").read_text()
NAMES = "brighten|blend|fill|total|decay|grid|sums|gain|picture|Picture|pixels|light|cells|row|side|sum"
NEW_FUNCTION = "void wipe(long n, int* c) {\n  for (long i = 0; i < n; i++)\n    c[i] = 7 * i;\n}\n"
CATCHING = """#include <cstdio>
#include <stdexcept>
int cells[100];
void fail() { throw std::ERROR("no"); }
extern "C" int kernel(void (*call)()) {
  for (int i = 0; i < 100; i++)
    cells[i] = i;
  try { call(); } catch (const std::ERROR&) { return cells[99]; }
  return 0;
}
int main() { std::printf("%d\\n", kernel(fail)); }
"""
ONE_NEST = Counter(region=1, object=2)  # Its own code, and the function around it.


def replaced(old, new):
    assert old in SOURCE
    return SOURCE.replace(old, new)


def renamed():
    return re.sub(rf"\b({NAMES})\b", r"other_\1", SOURCE)


def reordered():
    fill = re.search(r"^void fill.*?^}\n", SOURCE, re.MULTILINE | re.DOTALL)[0]
    return replaced(fill, "").replace("int main", fill + "int main")


def module_of(perch, text=SOURCE, name="edited"):
    source = perch.folder / f"{name}.c"
    source.write_text(text)
    return emit_ir(source, source.with_suffix(".ll"), flags=["-g", "-fno-discard-value-names"])


def sql(perch, text):
    with closing(sqlite3.connect(perch.cache / "cache.db")) as database, database:
        return database.execute(text).fetchall()


def parts(perch):
    return Counter(dict(sql(perch, "SELECT kind, count(*) FROM parts GROUP BY kind")))


def figure(perch, command, label):
    return int(re.search(rf"^\s*{label}\s+(\d+)$", perch.command(*command.split()).stdout, re.MULTILINE)[1])


def artifact(perch, module, *options):
    output = perch.folder / "artifact"
    done = perch.command("compile", "--emit", "artifact", "-o", output, *options, module)
    assert done.returncode == 0, done.stderr
    return output.read_bytes()


@pytest.fixture(scope="module")
def cold(build):
    with private_perch(build) as perch:

        def compile_from_nothing(module, *options):
            assert perch.command("cache", "clear").returncode == 0
            return artifact(perch, module, *options)

        yield compile_from_nothing


@pytest.fixture(scope="module")
def warm(shared_perch):
    artifact(shared_perch, module_of(shared_perch))
    return shared_perch


@pytest.fixture
def recompile(warm, cold):
    """Gives the parts that had to be made."""

    def compile_both_ways(module, *options):
        before, compiled = parts(warm), figure(warm, "status", "parts compiled")
        same = artifact(warm, module, *options) == cold(module, *options)
        assert same, "the artifact differs from that of a cold compile"
        added = parts(warm) - before
        assert figure(warm, "status", "parts compiled") - compiled == added.total()
        return added

    return compile_both_ways


EDITS = {
    "lines": ("\n\n" + replaced("  for (", "\n    for ("), Counter()),
    "order": (reordered(), Counter()),
    "constant": (replaced("0.25", "0.75"), ONE_NEST),
    "guard": (replaced("x = 0; x <", "x = 1; x <"), ONE_NEST),
    "flag": (replaced("double sum = 0;", '_Pragma("clang fp reassociate(on)") double sum = 0;'), ONE_NEST),
    "outside": (replaced('"filled"', '"full"'), Counter(object=1)),
    "first": (replaced("void brighten", NEW_FUNCTION + "void brighten"), ONE_NEST),
}


@pytest.mark.parametrize("edit", EDITS)
def test_an_edit_compiles_only_what_it_changed(warm, recompile, edit):
    text, expected = EDITS[edit]
    assert recompile(module_of(warm, text)) == expected


def test_renaming_compiles_nothing_and_shows_the_new_names(warm, recompile):
    module = module_of(warm, "\n" + renamed(), "moved")
    assert recompile(module) == Counter()
    plan = warm.command("compile", "--emit", "plan", module).stdout
    assert "other_cells" in plan and "other_gain" in plan and "(other_side)" in plan
    line = SOURCE[: SOURCE.index("for (int t")].count("\n") + 2
    assert re.search(rf"moved\.c:{line}\b.*not offloaded", warm.command("explain", module).stdout)


@pytest.mark.parametrize("device", ["cuda", "cpu"])
def test_reused_parts_run_in_their_new_places(warm, device):
    artifact(warm, module_of(warm), "--force")
    before = parts(warm)
    module = module_of(
        warm, reordered().replace("gain", "boost").replace("void total", "void\ntotal"), device
    )
    run = warm.run("--wait", "--force", "--device", device, module)
    assert run.stdout == native_output(module.with_suffix(".c")), run.stderr
    assert [run.runs(device, name) for name in ("fill", "total", "brighten")] == [1, 1, 1]
    assert parts(warm) == before


@pytest.mark.parametrize(
    "options",
    [
        ["--exact-math"],
        ["--reassociate"],
        ["--cpu-level", "x86-64"],
        ["--gpu-arch", "sm_80"],
        ["--choices", "block=64"],
        ["--libdevice", "none"],
    ],
    ids=lambda options: options[0],
)
def test_no_option_is_served_the_parts_of_another(warm, recompile, options):
    assert recompile(module_of(warm), "--function", "brighten", *options)["region"] == 1


def test_only_a_regions_own_code_is_compiled_apart_from_its_function(warm):
    code = warm.command("compile", "--emit", "host-ir", "--function", "brighten", module_of(warm)).stdout
    body = re.search(r"^define [^\n]*@perch\.body\.brighten.*?^}", code, re.MULTILINE | re.DOTALL)[0]
    assert set(re.findall(r"call [^@\n]*@perch\.([a-z_]+)", body)) == {"routes", "peek_word"}


def test_a_reused_function_catches_its_own_exception(warm):
    source = warm.folder / "catching.cpp"
    counts = []
    for name in ("range_error", "length_error"):
        source.write_text(CATCHING.replace("ERROR", name))
        run = warm.run("--wait", "--force", "--device", "cpu", emit_ir(source, source.with_suffix(".ll")))
        assert (run.stdout, run.runs("cpu")) == (b"99\n", 1), run.stderr
        counts.append(parts(warm))
    assert counts[0] == counts[1]


def test_a_cubin_is_reused_at_another_place(warm, recompile, ptxas):
    artifact(warm, module_of(warm), "--gpu-arch", "sm_86")
    assert recompile(module_of(warm, reordered()), "--gpu-arch", "sm_86", "--function", "fill") == Counter()


def test_a_choice_for_one_function_spares_the_others(warm, recompile):
    assert recompile(module_of(warm), "--choices", "@fill block=32x2") == Counter(region=1, object=1)


def test_hints_and_schedules_are_in_the_key(warm, recompile):
    hinted = replaced("  for (long x", '_Pragma("clang loop vectorize(assume_safety)")\n  for (long x')
    assert recompile(module_of(warm, hinted), "--function", "brighten")["region"] == 1
    module = module_of(warm, hinted.replace("light", "lamp"))
    assert recompile(module, "--function", "brighten") == Counter()
    assert "followed the hint" in warm.command("explain", "--function", "brighten", module).stdout

    false = replaced("  for (int t", '_Pragma("clang loop vectorize(assume_safety)")\n  for (int t')
    artifact(warm, module_of(warm, false), "--function", "decay")
    module = module_of(warm, false.replace("samples", "echoes"))
    assert recompile(module, "--function", "decay") == Counter()
    assert "earlier one through echoes" in warm.command("explain", "--function", "decay", module).stdout

    module, schedule = module_of(warm), warm.folder / "fill.jscop"
    warm.command("compile", "--emit", "jscop", "--function", "fill", "-o", schedule, module)
    exported = schedule.read_text()
    swapped = re.sub(r'("schedule": ".*-> \[)(.*)i0(.*)i1', r"\1\2i1\3i0", exported)
    assert swapped != exported
    for text in (exported, swapped):
        schedule.write_text(text)
        assert recompile(module, "--function", "fill", "--schedule", schedule)["region"] == 1


def test_a_tuning_compiles_only_its_variant(perch):
    module = module_of(perch)
    artifact(perch, module, "--function", "fill")
    before = parts(perch)
    [(nest,)] = sql(perch, "SELECT nest FROM nests")
    store(perch, nest, SIMULATOR, "32x32", "block=16x4")
    assert (parts(perch) - before)["region"] == 1
    tuned = artifact(perch, module, "--function", "fill")
    assert b"block=16x4" in tuned
    perch.command("cache", "clear")
    assert artifact(perch, module, "--function", "fill") == tuned


def test_a_decline_is_remembered(perch):
    artifact(perch, module_of(perch), "--function", "decay")
    assert parts(perch) == Counter(region=1)
    artifact(perch, module_of(perch, "\n" + SOURCE), "--function", "decay")
    assert (figure(perch, "status", "parts compiled"), figure(perch, "status", "parts reused")) == (1, 1)


def test_corrupt_parts_are_compiled_again_and_clear_removes_them(perch):
    module = module_of(perch)
    first = artifact(perch, module, "--function", "brighten")
    assert parts(perch) == ONE_NEST
    sql(perch, "UPDATE parts SET part = substr(part, 1, length(part) / 2)")
    sql(perch, "UPDATE contents SET checksum = ''")
    assert artifact(perch, module, "--function", "brighten") == first
    figures = {"parts compiled": 6, "parts reused": 0, "corrupt": 4, "region parts": 1, "object parts": 2}
    assert {label: figure(perch, "cache stats", label) for label in figures} == figures
    assert perch.command("cache", "clear").stdout == "removed 1 artifact and 3 parts\n"
    assert not parts(perch)


def test_parts_follow_their_tools_and_a_killed_tool_is_tried_again(perch):
    perch.environment["PERCH_PTXAS"] = perch.script("ptxas", "kill -KILL $$")
    module = module_of(perch)
    artifact(perch, module, "--function", "brighten")
    assert parts(perch) == Counter(object=2)
    for version in ("1", "22"):
        perch.script("ptxas", f"exit 1 # {version}")
        artifact(perch, module, "--function", "brighten")
    assert (figure(perch, "status", "parts compiled"), figure(perch, "status", "parts reused")) == (8, 0)
    perch.command("stop")
    artifact(perch, module_of(perch, "\n" + SOURCE), "--function", "brighten")
    assert parts(perch) == ONE_NEST


def test_a_cache_from_before_parts_is_read_and_extended(perch):
    module = module_of(perch)
    artifact(perch, module, "--function", "decay")
    perch.command("stop")
    for table in ("parts", "migrations", "failures", "key_fields", "opencl"):
        sql(perch, f"DROP TABLE {table}")
    sql(perch, "DROP INDEX artifacts_by_use")
    assert figure(perch, "cache stats", "region parts") == 0
    artifact(perch, module_of(perch, "\n" + SOURCE), "--function", "decay")
    assert parts(perch) == Counter(region=1) and figure(perch, "cache stats", "artifacts") == 2
    assert sql(perch, "PRAGMA user_version") == [(1,)]


def test_a_worker_asks_nothing_of_a_daemon_that_offers_no_parts(perch):
    source = perch.folder / "wipe.c"
    source.write_text(NEW_FUNCTION)
    options = field(2, b"x86-64") + field(4, b"sm_70")
    request = field(1, emit_ir(source, source.with_suffix(".bc")).read_bytes()) + field(2, options)
    output = subprocess.run(
        [perch.build / "bin/perch-worker", "--serve", "--linker", perch.script("ld", 'exec ld "$@"')],
        input=struct.pack("<Q", len(request)) + request + struct.pack("<Q", 0),
        stdout=subprocess.PIPE,
        check=True,
        timeout=TIMEOUT,
    ).stdout
    assert struct.unpack_from("<Q", output) == (len(output) - 8,) and b".entry perch_r" in output
