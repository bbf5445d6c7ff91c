"""Each program holds only the libraries that its job needs."""

import re
import subprocess
from pathlib import Path

import pytest

# A library shows as a dependency if it is shared, and by its symbols if it was linked in.
SIGNS = {
    "LLVM": r"libLLVM|libclang|\b_ZNK?(4llvm|5polly)|\bisl_ctx_alloc\b",
    "gRPC": r"libgrpc|\bgrpc_init\b|\b_ZNK?4grpc",
    "protobuf": r"libprotobuf|\b_ZNK?6google8protobuf",
    "SQLite": r"libsqlite|\bsqlite3_",
    "CUDA": r"libcuda|\bcuInit\b$",
    "oneTBB": r"libtbb|\b_ZNK?3tbb",
}

# What each must not hold, and one thing that it must, which shows that the signs still work.
PARTS = [
    ("lib/libperch.so", ["LLVM", "gRPC", "protobuf", "CUDA", "oneTBB"], "SQLite"),
    ("lib/libperch-threads.so", ["LLVM", "gRPC", "SQLite"], "oneTBB"),
    ("lib/libperch-plugin.so", ["gRPC", "protobuf", "CUDA", "oneTBB"], "SQLite"),
    ("bin/perch-courier", ["LLVM", "CUDA"], "gRPC"),
    ("bin/perchd", ["LLVM", "CUDA"], "protobuf"),
    ("bin/perch-worker", ["gRPC", "protobuf", "SQLite", "CUDA"], "LLVM"),
    ("bin/perch", ["LLVM", "CUDA"], "SQLite"),
    ("bin/perch-run", ["gRPC", "protobuf", "CUDA"], "LLVM"),
]


def output(*command):
    return subprocess.run(command, capture_output=True, text=True, check=True).stdout


def libraries_in(path):
    needed = [line.split()[0] for line in output("ldd", path).splitlines()]
    text = "\n".join([*needed, output("nm", path), output("nm", "--dynamic", path)])
    return {name for name, sign in SIGNS.items() if re.search(sign, text, re.MULTILINE)}


@pytest.mark.parametrize("path, forbidden, required", PARTS, ids=[part[0] for part in PARTS])
def test_never_contains(build, path, forbidden, required):
    found = libraries_in(build / path)
    assert required in found
    assert found.isdisjoint(forbidden)


def test_libperch_exports_exactly_its_header(build):
    header = "".join(path.read_text() for path in Path(__file__).parents[2].glob("client/include/perch/*.h"))
    declared = set(re.findall(r"^PERCH_API .*?\b(perch_\w+)\(", header, re.MULTILINE))
    table = [
        line.split() for line in output("nm", "-D", "--defined-only", build / "lib/libperch.so").splitlines()
    ]
    assert {name.partition("@")[0] for _, kind, name in table if kind != "A"} == declared


def test_libperch_cannot_exit_or_print_for_its_host(build):
    imported = output("nm", "-D", "--undefined-only", "--format=just-symbols", build / "lib/libperch.so")
    names = {name.partition("@")[0] for name in imported.split()}
    assert "dlopen" in names
    assert names.isdisjoint({"exit", "quick_exit", "stdout", "printf", "puts", "_ZSt4cout"})
