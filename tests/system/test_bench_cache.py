"""`perch bench cache`: counts and verdicts. Where a time matters, the baseline is edited by a wide margin."""

import codecs
import json
import shutil
from pathlib import Path

import pytest
from harness import assert_refused, emit_ir

QUICK = ["bench", "cache", "--repetitions", "2"]
NO_LOOPS = "define void @f() {\n  ret void\n}\n"
HITS = ["memo", "sqlite", "daemon"]


@pytest.fixture(scope="module")
def module(tmp_path_factory):
    source = Path(__file__).parents[1] / "guest/module.c"
    return emit_ir(source, tmp_path_factory.mktemp("bench") / 'a "module".ll')


@pytest.fixture(scope="module")
def earlier(shared_perch, module):
    done = shared_perch.command(*QUICK, "--json", module)
    assert done.returncode == 0, done.stderr
    return json.loads(done.stdout)


def by_kind(results):
    return {entry["name"].split("/")[0]: entry for entry in results["benchmarks"]}


def baseline(perch, results, scale, prefix=b""):
    """`scale` gives each kind's factor."""
    entries = [
        entry | {"real_time": entry["real_time"] * scale(kind)} for kind, entry in by_kind(results).items()
    ]
    text = json.dumps({"benchmarks": entries}, indent=1).replace("\n", "\r\n")
    (perch.folder / "baseline.json").write_bytes(prefix + text.encode())
    return perch.folder / "baseline.json"


def test_every_lookup_hits_where_it_should(earlier, module, shared_perch):
    kinds = by_kind(earlier)
    assert list(kinds) == ["cold", "polly", *HITS] + ["ccache"] * bool(shutil.which("ccache"))
    for kind, entry in kinds.items():
        assert entry["name"] == entry["run_name"] == f"{kind}/{module}" and entry["time_unit"] == "ns"
        assert 0 < entry["p10"] <= entry["real_time"] <= entry["p90"] <= entry["p99"]
        assert (entry["iterations"], entry.get("hits")) == (
            (1, None) if kind in ("cold", "polly") else (2, 2)
        )
    assert (earlier["context"]["hits"], earlier["context"]["lookups"]) == (6, 6)
    assert earlier["context"]["restored_hit_rate"] == 0
    assert not shared_perch.cache.exists()


def test_the_built_in_module_needs_no_peer_and_leaves_nothing(perch, tmp_path):
    perch.environment |= {"PATH": "/nowhere", "TMPDIR": str(tmp_path)}
    done = perch.command(*QUICK, "--min-hit-rate", "100%")
    assert done.returncode == 0, done.stderr
    assert "hit rate in this run: 6 of 6 (100%)" in done.stdout and done.stdout.count("built-in") == 4
    assert "Polly is left out: there is no clang" in done.stdout and "ccache is left out" in done.stdout
    assert not list(tmp_path.iterdir())
    assert 30_000 <= len(perch.command("bench", "module").stdout) < 32_000


def test_the_hit_rate_is_that_of_the_restored_cache(perch, module):
    other = perch.folder / "other.ll"
    other.write_text(NO_LOOPS)
    assert perch.command("explain", module).returncode == 0
    before = perch.command("cache", "stats").stdout
    assert perch.command(*QUICK, "--min-hit-rate", "0.5", module, other).returncode == 0
    done = perch.command(*QUICK, "--min-hit-rate", "0.51", module, other)
    assert done.returncode == 1 and "serves 1 of 2 (50%)" in done.stderr
    assert f"{other} is not in the cache" in done.stdout
    assert perch.command("cache", "stats").stdout == before


def test_a_baseline_from_a_far_quicker_machine_passes(perch, module, earlier):
    path = baseline(perch, earlier, lambda kind: 1e-6, codecs.BOM_UTF8)
    done = perch.command(*QUICK, "--baseline", path, "--tolerance", "1000", module)
    assert done.returncode == 0, done.stderr


def test_a_worse_ratio_fails_and_is_named(perch, module, earlier):
    path = baseline(perch, earlier, lambda kind: 1e-6 if kind == "sqlite" else 1)
    done = perch.command(*QUICK, "--baseline", path, "--tolerance", "1000", "-o", path, module)
    assert done.returncode == 1 and f"sqlite/{module} takes" in done.stderr and "memo/" not in done.stderr
    assert json.loads(path.read_text())["context"]["hits"] == 6


def test_a_baseline_of_other_modules_cannot_pass(perch, earlier):
    (perch.folder / "empty.ll").write_text(NO_LOOPS)
    done = perch.command(
        *QUICK, "--baseline", baseline(perch, earlier, lambda kind: 1), perch.folder / "empty.ll"
    )
    assert done.returncode == 1 and "none of these modules" in done.stderr


@pytest.mark.parametrize(
    "text",
    ["", "{", "[]", '{"benchmarks": []}', '{"benchmarks": [{"name": "a", "real_time": 0}]}', "[" * 100_000],
    ids=lambda text: text[:20],
)
def test_a_bad_baseline_is_refused(perch, text):
    (perch.folder / "bad.json").write_text(text)
    assert_refused(perch.command(*QUICK, "--baseline", perch.folder / "bad.json"), "bad.json is not the JSON")


def test_bad_arguments_are_refused(perch):
    for flag, value in [
        ("--min-hit-rate", "90"),
        ("--min-hit-rate", "nan"),
        ("--repetitions", "0"),
        ("--tolerance", "0.5"),
    ]:
        assert_refused(perch.command("bench", "cache", flag, value), flag)
    assert_refused(perch.command(*QUICK, perch.folder / "missing.ll"), "missing.ll")
    (perch.folder / "prose.ll").write_text("not IR")
    assert_refused(perch.command(*QUICK, perch.folder / "prose.ll"), "prose.ll")
