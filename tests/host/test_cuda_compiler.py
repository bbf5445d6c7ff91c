"""Hand-written kernels through the command line."""

import json
import sqlite3
from contextlib import closing

import pytest
from conftest import BUILD, ROOT, make_workspace
from device_ir import emit, emit_text

PHOTO = BUILD / "examples/photo.ll"


@pytest.fixture(scope="module")
def shared(tmp_path_factory):
    workspace = make_workspace(tmp_path_factory.mktemp("cuda"))
    yield workspace
    workspace.command(BUILD / "bin/perch", "stop")


def output(workspace, *words):
    done = workspace.command(BUILD / "bin/perch", *words)
    assert (done.returncode, done.stderr) == (0, "")
    return done.stdout


def assert_refused(workspace, words, *arguments):
    done = workspace.command(BUILD / "bin/perch", *arguments)
    assert done.returncode != 0 and not done.stdout
    assert done.stderr.count("\n") == 1 and words in done.stderr, done.stderr


def test_explain(shared):
    text = output(shared, "explain", PHOTO)
    for line in [
        ": kernel blur<16>(Picture, unsigned char*)",
        "  arguments: 16 bytes with 1 pointer, array (written)",
        "  block: at most 256 threads",
        "  shared memory: 1296 bytes",
        "  may write: brightest",
        "variable weights: 36 bytes of constant memory",
    ]:
        assert line + "\n" in text
    blur, count = sorted(
        json.loads(output(shared, "explain", "--json", PHOTO))["kernels"], key=lambda k: k["name"]
    )
    assert (blur["file"], blur["uses"], blur["writes"], blur["dynamic_shared"]) == (
        "cuda/photo.cu",
        ["weights"],
        [],
        False,
    )
    assert (count["uses"], count["writes"], count["dynamic_shared"]) == (["brightest"], ["brightest"], True)


def test_ptx_is_in_the_cache_too(shared):
    ptx = output(shared, "compile", "--emit", "ptx", PHOTO)
    assert ptx.count(".entry") == 2 and all(
        word in ptx for word in (".maxntid 256", ".version 6.3", "shfl.sync")
    )
    with closing(sqlite3.connect(f"file:{shared.folder}/cache/cache.db?mode=ro", uri=True)) as cache:
        query = "SELECT block_x FROM kernels JOIN regions USING (key, region) WHERE ptx = ? ORDER BY 1"
        assert cache.execute(query, [ptx]).fetchall() == [(256,), (1024,)]


def test_the_later_target_stands(shared):
    assert ".target sm_90\n" in output(shared, "compile", "--emit", "ptx", "--gpu-arch", "sm_90", PHOTO)
    module = emit_text(
        shared.folder,
        "__global__ void k(int* p) { *p = __nvvm_redux_sync_add(*p, -1); }",
        "--cuda-gpu-arch=sm_80",
    )
    assert ".target sm_80\n" in output(shared, "compile", "--emit", "ptx", module)


def test_a_feature_of_later_ptx(shared):
    text = (
        "__global__ void k(int* p) { volatile int* a = (int*)__builtin_alloca(*p); a[p[1]] = 1; *p = a[0]; }"
    )
    assert "alloca" in output(shared, "compile", "--emit", "ptx", emit_text(shared.folder, text))


def test_exact_math_fuses_nothing(shared):
    module = emit_text(shared.folder, "__global__ void k(float* p) { p[0] = p[1] * p[2] + p[3]; }")
    assert "fma." in output(shared, "compile", "--emit", "ptx", module)
    assert "mul.rn.f32" in output(shared, "compile", "--emit", "ptx", "--exact-math", module)


def test_unused_code_may_call_anything(shared):
    text = """__device__ void missing(); __device__ void unused() { missing(); }
        __global__ void good() {} __global__ void bad() { missing(); }"""
    explained = output(shared, "explain", "--json", "--function", "good", emit_text(shared.folder, text))
    assert [kernel["name"] for kernel in json.loads(explained)["kernels"]] == ["good"]


def test_a_file_as_people_save_it(shared):
    module = emit(ROOT / "examples/cuda/photo.cu", shared.folder / "clean.ll", "-O1")
    saved = shared.write("saved.ll", b"\xef\xbb\xbf" + module.read_bytes().rstrip().replace(b"\n", b"\r\n"))
    assert output(shared, "compile", "--emit", "ptx", saved) == output(
        shared, "compile", "--emit", "ptx", module
    )


@pytest.mark.parametrize(
    ("text", "words"),
    [
        (
            "__device__ int f(int); __global__ void k(int* p) { *p = f(*p); }",
            "kernel k calls f(int), which the module",
        ),
        (
            "extern __device__ int x; __global__ void k(int* p) { *p = x; }",
            "kernel k uses x, which the module",
        ),
        (
            "__global__ void k(float* p) { *p = __builtin_expf(*p); }",
            "calls __nv_expf, which needs libdevice",
        ),
        (
            "__global__ void k(int* p) { __shared__ int s[12289]; s[p[0]] = 1; *p = s[p[1]]; }",
            "49156 bytes of static shared memory, over the limit of 49152",
        ),
        (
            "__constant__ char c[65537]; __global__ void k() {}",
            "65537 bytes of constant memory, over the limit of 65536",
        ),
        ("__device__ char c[(1 << 30) + 1]; __global__ void k() {}", "variable c has 1073741825 bytes"),
        (
            "struct B { char c[4097]; }; __global__ void k(B) {}",
            "4097 bytes of parameters, over the limit of 4096",
        ),
        ("__global__ void __launch_bounds__(2048) k() {}", "must be from 1 to 1024 threads"),
        ("template <int N> __global__ void k() {}", "has no __global__ function"),
    ],
)
def test_a_faulty_module(shared, text, words):
    assert_refused(shared, words, "explain", "--libdevice", "none", emit_text(shared.folder, text))


def test_the_wrong_command_or_file(shared):
    assert_refused(shared, "perch_launch", "run", PHOTO)
    assert_refused(shared, "has no host-ir", "compile", "--emit", "host-ir", PHOTO)
    assert_refused(shared, "is CUDA source", "explain", ROOT / "examples/cuda/photo.cu")
