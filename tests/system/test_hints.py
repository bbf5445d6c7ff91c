"""Hints in loop metadata: followed where that is safe, and harmless when they lie or are malformed."""

import re

import pytest
from harness import emit_ir, launch_shapes, native_output


@pytest.fixture
def hinted(steered, tmp_path):
    """The module, with more properties on the loops that start at some source lines."""

    def write(properties):
        text = steered.module.read_text()
        for line, added in properties.items():
            for start in re.findall(rf"^(!\d+) = !DILocation\(line: {line},", text, re.MULTILINE):
                text = re.sub(
                    rf"^((!\d+) = distinct !\{{\2, {start},.*)\}}$",
                    rf"\1, {added}}}",
                    text,
                    flags=re.MULTILINE,
                )
        path = tmp_path / "hinted.ll"
        path.write_text(text)
        return path

    return write


def notes(explained):
    return {loop["line"]: loop["notes"] for loop in explained["loops"] if loop["notes"]}


def test_sizes_are_followed(shared_perch, steered, hinted):
    module = hinted(
        {
            8: '!{!"perch.tile", i32 16, i32 8}, !{!"perch.grid", i64 1, i64 2}',
            9: '!{!"perch.block", i32 8, i32 4}',
        }
    )
    assert notes(shared_perch.explain("--force", module)) == {
        8: ["followed the hint tile=16x8", "followed the hint cpu.tile=16x8", "followed the hint grid=1x2"],
        9: ["followed the hint block=8x4"],
    }
    assert (
        "  note: followed the hint block=8x4\n" in shared_perch.command("explain", "--force", module).stdout
    )
    run = shared_perch.offload(module)
    steered.assert_right(run)
    assert run.launched("product") == [([1, 2, 1], [8, 4, 1])]


def test_a_device_is_preferred_among_those_allowed(shared_perch, steered, hinted):
    module = hinted({8: '!{!"perch.device", !"cpu"}', 15: '!{!"perch.device", !"gpu"}'})
    free = shared_perch.run("--wait", "--force", module)
    steered.assert_right(free)
    assert (free.runs("cpu", "product"), free.runs("cuda", "relay")) == (1, 1)
    assert shared_perch.offload(module).runs("cuda", "product") == 1


def test_the_user_and_the_outer_loop_win(shared_perch, hinted):
    module = hinted(
        {
            8: '!{!"perch.block", i32 8, i32 8}, !{!"perch.depth", i32 4}, !{!"perch.tile", i32 24}',
            9: '!{!"perch.depth", i32 8}',
        }
    )
    explained = shared_perch.explain("--force", "--function", "product", "--block", "16x2", module)
    assert launch_shapes(explained) == {"product": {(16, 2, 1)}}
    assert notes(explained) == {
        8: [
            "ignored the hint block=8x8: your own choice, or a tuning, overrules it",
            "followed the hint depth=4",
            "ignored the hint tile=24: 'tile=24' is not a multiple of 'block=16x2' along x",
            "followed the hint cpu.tile=24",
        ],
        9: ["ignored the hint depth=8: an earlier hint in the nest overrules it"],
    }


def test_a_nest_that_cannot_follow_its_hints_does_without(shared_perch, steered, hinted):
    sizes = '!{!"perch.tile", i32 128, i32 128}, !{!"perch.depth", i32 512}, !{!"perch.shared", !"on"}'
    options = ["--force", "--function", "product", "--block", "32x32"]
    explained = shared_perch.explain(*options, hinted({8: sizes}))
    assert explained["regions"] == shared_perch.explain(*options, steered.module)["regions"]
    assert all(re.match("ignored the hint .*: .*shared", note) for note in notes(explained)[8])


def test_a_reduction_says_that_it_keeps_its_sizes(shared_perch, tmp_path):
    source = tmp_path / "a.c"
    source.write_text("int kernel(int n, int* x) { int s = 0; while (n-- > 0) s += x[n]; return s; }")
    module = emit_ir(source, tmp_path / "a.ll")
    hints = '!{!"perch.block", i32 64}, !{!"perch.grid", i32 2}'
    module.write_text(re.sub(r"((!\d+) = distinct !\{\2,)", rf"\1 {hints},", module.read_text()))
    explained = shared_perch.explain("--force", module)
    block, grid = explained["loops"][0]["notes"]
    assert block.startswith("ignored the hint block=64: a kernel that shares a reduction")
    assert grid == "followed the hint grid=2"
    assert (256, 1, 1) in launch_shapes(explained)["kernel"]


MALFORMED = [
    '!{!"perch.tile"}',
    '!{!"perch.tile", i32 0}',
    '!{!"perch.tile", i32 1, i32 2, i32 3, i32 4}',
    '!{!"perch.tile", null}',
    '!{!"perch.threads", i32 -4}',
    '!{!"perch.threads", i128 36893488147419103232}',
    '!{!"perch.threads", double 2.0}',
    '!{!"perch.chunk", !{i32 2}}',
    '!{!"perch.schedule", !"static chunk=4"}',
    '!{!"perch.device", !"tpu"}',
    '!{!"perch.source_loop", i32 99999}',
    '!"perch.tile"',
    '!{!"llvm.loop.parallel_accesses", i32 1}',
]


def test_malformed_hints_only_get_a_remark(shared_perch, steered, hinted):
    module = hinted({8: ", ".join([*MALFORMED, "null", "!{}", "!{null, null}", "i32 7"])})
    explained = shared_perch.explain("--force", module)
    assert [note.split(" hint ")[0] for note in notes(explained)[8]] == ["ignored the malformed"] * len(
        MALFORMED
    )
    assert explained["regions"] == shared_perch.explain("--force", steered.module)["regions"]


def test_a_loop_outside_any_nest_says_so(shared_perch, hinted):
    explained = shared_perch.explain("--function", "show", hinted({30: '!{!"perch.threads", i32 2}'}))
    assert notes(explained) == {30: ["ignored the hint threads=2: the loop runs as it was written"]}


@pytest.mark.parametrize("depth", [0, 1])
def test_a_loop_that_is_called_parallel_is_preferred_for_threads(shared_perch, tmp_path, depth):
    loops = [f"for (long {i} = 0; {i} < n; {i}++)\n" for i in "hijk"]
    loops.insert(depth, "#pragma omp simd\n")
    source = tmp_path / "a.c"
    source.write_text(f"void kernel(long n, float a[n][n][n][n]) {{\n{''.join(loops)} a[h][i][j][k] += 1; }}")
    module = emit_ir(source, tmp_path / "a.ll", flags=["-fopenmp-simd"])
    messages = [loop["message"] for loop in shared_perch.explain(module)["loops"]]
    assert "as GPU threads" in messages[depth]
    assert f"threads along x{depth}" in shared_perch.command("compile", "--emit", "plan", module).stdout


LIES = """
int printf(const char*, ...);
float cells[64][64], chain[4096];
void kernel(int n, float* to, float* from) {
  PRAGMA
  for (int i = 0; i < 64; i++)
    PRAGMA
    for (int j = n; j < 64; j++)
      cells[i][j] = cells[i][j - n] + 1 + i;
  printf("between\\n");
  PRAGMA
  for (int i = 0; i < 4000; i++)
    to[i] = from[i] + 0.1f;
  printf("between\\n");
  float sum = 0;
  PRAGMA
  for (int i = 0; i < 4000; i++)
    sum += from[i] * from[i];
  printf("%a %a %a\\n", cells[63][63], from[4000], sum);
}
int main(int count, char** words) { kernel(count, chain + count, chain); }
"""


@pytest.mark.parametrize("pragma", ["clang loop vectorize(assume_safety)", "omp simd"])
def test_a_claim_of_independence_never_changes_a_result(shared_perch, tmp_path, pragma):
    source = tmp_path / "lies.c"
    source.write_text(LIES.replace("PRAGMA", f"#pragma {pragma}"))
    module = emit_ir(source, tmp_path / "lies.ll", flags=["-g", "-fopenmp-simd", "-ffp-contract=off"])
    expected = native_output(source, flags=["-ffp-contract=off"])
    for device, threads in (("cuda", 64), ("cpu", 0)):
        run = shared_perch.run("--wait", "--force", "--device", device, module)
        assert (run.stdout, run.violations()) == (expected, 0), run.stderr
        assert run.runs(device) >= 1 and run.max_threads() >= threads
        assert run.fallbacks()["arrays overlap"] == 1
    outer, inner = list(notes(shared_perch.explain("--force", module)).values())[:2]
    assert outer == ["followed the hint parallel_accesses"]
    assert inner == [
        "ignored the hint parallel_accesses: an iteration may depend on an earlier one through cells"
    ]
