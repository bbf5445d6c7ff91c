"""Which variant of a kernel a launch takes, and what the variants' code holds."""

import re
import subprocess

import pytest


@pytest.fixture(scope="module")
def shapes(program):
    return program("programs/shapes.c")


@pytest.fixture
def run(shared_perch, shapes):
    def checked(name, *sizes, options=()):
        words = [name, *map(str, sizes)]
        done = shared_perch.offload(*options, shapes.module, *words)
        shapes.assert_right(done, *words)
        assert done.runs("cuda", name) == 1, done.report
        return done

    return checked


def launched(run, name):
    """The suffixes of the kernels that ran: `k0` is a kernel's first variant, and `k0_1` its second."""
    kernels = [kernel for region in run.regions(name) for kernel in region["kernels"] if kernel["launches"]]
    return [kernel["name"].split("_", 2)[2] for kernel in kernels]


@pytest.fixture(scope="module")
def entries(shared_perch, shapes):
    """The PTX of each variant, by function."""
    done = shared_perch.command("compile", "--emit", "ptx", "--force", shapes.module)
    bodies = {re.match(r"\w+", body)[0]: body for body in done.stdout.split(".entry ")[1:]}
    regions = shared_perch.explain("--force", shapes.module)["regions"]
    return {
        r["function"]: [bodies[kernel["name"]] for kernel in r["kernels"]] for r in regions if r["kernels"]
    }


@pytest.mark.parametrize(
    ("sizes", "variant"),
    [
        ((128, 256, 16), "k0"),  # Whole tiles, one for each multiprocessor.
        ((123, 250, 19), "k0"),  # Every edge is ragged.
        ((123, 250, 0), "k0"),
        ((64, 128, 9), "k0_1"),  # One large tile would leave most of the device idle.
        ((130, 70, 33), "k0_1"),  # Large tiles would be mostly empty.
        ((300, 3, 5), "k0_2"),
    ],
)
def test_a_product_takes_the_tile_that_suits_its_sizes(run, sizes, variant):
    done = run("product", *sizes)
    assert launched(done, "product") == [variant]
    assert (done.totals["shared_accesses"] > 0) == (variant != "k0_2" and sizes[2] > 0)


def blocks_of(perch, shapes, name, choices):
    """The block of each of the function's variants."""
    explained = perch.explain("--force", "--function", name, "--choices", choices, shapes.module)
    return [kernel["block"] for region in explained["regions"] for kernel in region["kernels"]]


def test_wide_indices_keep_every_tile(shared_perch, shapes):
    assert blocks_of(shared_perch, shapes, "product", "narrow=off") == [[16, 8, 1], [16, 8, 1], [32, 8, 1]]


@pytest.mark.parametrize(
    ("name", "choices", "blocks"),
    [
        ("transpose", "block=256", [[256, 1, 1], [256, 1, 1]]),
        ("transpose", "block=autox64", [[4, 64, 1], [4, 64, 1]]),
        ("product", "tile=1024", [[16, 8, 1], [32, 8, 1]]),
    ],
)
def test_open_sizes_make_room_for_the_given_ones(shared_perch, shapes, name, choices, blocks):
    assert blocks_of(shared_perch, shapes, name, choices) == blocks


def test_shared_memory_coalesces_a_transposition(run):
    def sectors(done):
        return done.totals["global_load_sectors"] + done.totals["global_store_sectors"]

    staged = run("transpose", 128, 256)
    assert sectors(staged) == 2 * 128 * 256 * 4 // 32
    assert staged.totals["shared_phase_conflicts"] == 0
    assert launched(run("transpose", 99, 61), "transpose") == ["k0"]


@pytest.mark.parametrize("sizes", [(131, 131, 13), (260, 260, 4)])
def test_a_stage_leaves_out_what_other_blocks_write(run, sizes):
    assert run("corner", *sizes).totals["shared_accesses"] > 0


def test_idle_threads_run_no_division(run):
    assert run("quotients", 50, 70, 11).totals["shared_accesses"] > 0


def test_kernels_are_fused_only_where_a_point_needs_no_other(run):
    fused = run("chain", 9000)
    assert fused.total("launches", "chain") == 1
    assert fused.totals["global_load_sectors"] < 1.5 * 9000 * 4 / 32  # x once, and y not at all.
    assert run("neighbours", 9000).total("launches", "neighbours") == 2
    assert run("chain", 9000, options=["--choices", "fuse=off"]).total("launches", "chain") == 2


@pytest.mark.parametrize(
    ("first", "variant"),
    [
        (0, "k0"),
        (2**29, "k0"),
        (-(2**29), "k0"),
        (2**29 + 1, "k0_1"),
        (2**31 - 4000, "k0_1"),
        (-(2**33), "k0_1"),
    ],
)
def test_narrow_indices_are_guarded(run, first, variant):
    assert launched(run("distant", first, 9000), "distant") == [variant]


def test_fixed_sizes_need_no_wide_variant(entries):
    assert len(entries["fixed"]) == 2  # The reduction, and what combines its results.
    assert len(entries["rows"]) == 3


@pytest.mark.parametrize(("sizes", "variants"), [((300, 70), ["k0"]), ((3, 5000), ["k0", "k0_2"])])
def test_rows_are_cut_only_if_there_are_few(run, sizes, variants):
    assert launched(run("rows", *sizes), "rows") == variants


def test_what_the_code_holds(entries):
    large = entries["product"][0]
    assert ".reqntid 16, 8, 1" in large
    assert "ld.global.nc.v4" in large and "ld.shared.v4" in large and "st.global.v4" in large
    assert all(re.search(r"\.(req|max)ntid", body) for bodies in entries.values() for body in bodies)
    assert not any(".local" in body for bodies in entries.values() for body in bodies)
    assert all("shfl.sync" in body and "atom" not in body for body in entries["rows"])


def test_shuffles_assemble_for_the_oldest_target(shared_perch, shapes, ptxas, tmp_path):
    options = ["--emit", "ptx", "--force", "--gpu-arch", "sm_50", "-o", tmp_path / "all.ptx"]
    assert shared_perch.command("compile", *options, shapes.module).returncode == 0
    assert "shfl.sync" in (tmp_path / "all.ptx").read_text()
    subprocess.run([ptxas, "-arch=sm_80", "all.ptx", "-o", "all.cubin"], cwd=tmp_path, check=True)
