"""What `cmake --install` makes does the main job by itself."""

import json
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from harness import emit_ir, native_output
from installations import C_HOST, ROOT, call, files_in, install, is_elf, library_folder, user_of

SIZED = ROOT / "tests/system/programs/sized.c"
LENGTH = "300000"  # Enough for threads.


@pytest.fixture(scope="module")
def sized(tmp_path_factory):
    return emit_ir(SIZED, tmp_path_factory.mktemp("sized") / "sized.ll")


@pytest.fixture(scope="module")
def answer():
    return native_output(SIZED, arguments=[LENGTH]).decode()


def test_nothing_leads_back_to_the_checkout(build, prefix):
    for path in files_in(prefix):
        assert not re.search(r"libcuda|_test|stand_in|\.pyc$", path.name)
        if "doc" not in path.relative_to(prefix).parts:
            for folder in (ROOT, build) if path.name == "perchd.service" else (ROOT, build, prefix.parent):
                assert f"{folder}/".encode() not in path.read_bytes(), path
    links = [path for path in prefix.rglob("*") if path.is_symlink()]
    assert links and all(link.resolve(strict=True).is_relative_to(prefix.resolve()) for link in links)


def test_every_library_is_found_and_none_in_the_working_directory(prefix):
    programs = list(filter(is_elf, files_in(prefix)))
    assert len(programs) >= 10
    for path in programs:
        assert "not found" not in call("ldd", path), path
        for search in re.findall(r"R(?:UN)?PATH.*\[(.*)\]", call("readelf", "-d", path)):
            assert all(entry.startswith(("/", "$ORIGIN")) for entry in search.split(":")), path


def test_run_and_explain(user, sized, answer):
    assert user.assert_offloads("perch", "run", "--wait", sized, LENGTH) == answer
    explained = json.loads(user.call("perch", "explain", "--json", "--force", sized))
    assert any(loop["function"] == "kernel" and loop["offloaded"] for loop in explained["loops"])
    assert f"{user.prefix.resolve()}/" in re.search(r"worker +(.*)", user.call("perch", "status"))[1]


def test_cc(user, answer):
    user.call("perch", "cc", "--perch-strict", "-O2", "-w", SIZED, "-o", "sized", "-lm")
    assert user.assert_offloads("./sized", LENGTH) == answer


def test_bench_cache(user, blend):
    user.call("perch", "explain", blend)
    assert "hit" in user.call("perch", "bench", "cache", "--repetitions", "2", "--min-hit-rate", "1", blend)


def test_a_program_from_before_the_soname(user, build, blend, tmp_path):
    """Such a program asks the loader for libperch.so."""
    names = re.findall(r" T (perch_\w+)", call("nm", "-D", build / "lib/libperch.so"))
    (tmp_path / "old.c").write_text("".join(f"void {name}(void) {{}}\n" for name in names))
    call("clang-22", "-shared", "-Wl,-soname,libperch.so", "old.c", "-o", "libperch.so", cwd=tmp_path)
    call("clang-22", *C_HOST, "-I", user.prefix / "include", "-L.", "-lperch", "-o", "host", cwd=tmp_path)
    assert "[libperch.so]" in call("readelf", "-d", tmp_path / "host")
    assert "[libperch.so.0]" in call("readelf", "-d", build / "lib/libperch.so")
    for folder in (library_folder(user.prefix), build / "lib"):
        user.assert_hosts(tmp_path / "host", blend, LD_LIBRARY_PATH=str(folder))


def test_libraries_a_level_deeper(prefix, sized, answer, tmp_path):
    """As with LIBDIR=lib/x86_64-linux-gnu, where only the links in bin differ."""
    shutil.copytree(library_folder(prefix), tmp_path / "lib/x86_64-linux-gnu", symlinks=True)
    (tmp_path / "bin").mkdir()
    (tmp_path / "bin/perch").symlink_to("../lib/x86_64-linux-gnu/perch/bin/perch")
    with user_of(tmp_path) as user:
        assert user.assert_offloads("perch", "run", "--wait", sized, LENGTH) == answer


def test_the_client_alone(build, sized, tmp_path):
    install(build, tmp_path, "client")
    assert not any("LLVM" in call("ldd", path) for path in filter(is_elf, files_in(tmp_path)))
    done = subprocess.run([tmp_path / "bin/perch", "run", sized], capture_output=True, text=True, check=False)
    assert done.returncode == 1 and "install Perch's compiler" in done.stderr


SCRIPT = """
import numpy, perch

@perch.jit
def double(a):
    for i in range(len(a)):
        a[i] = 2 * a[i]

a = numpy.ones(1 << 20)
double(a)
double.wait()
double(a)
assert (a == 4).all() and double.report()["replaced"]
print(open("/proc/self/maps").read())
"""


@pytest.fixture(scope="module")
def numba_python():
    found = subprocess.run(
        ["bash", "-c", 'source "$0" && perch_find_python', ROOT / "scripts/lib/setup.sh"],
        capture_output=True,
        text=True,
        check=False,
    )
    return found.stdout.strip() or pytest.skip("there is no Python with Numba")


def test_the_python_package(user, numba_python):
    package = library_folder(user.prefix) / "perch/python"
    maps = user.call(numba_python, "-c", SCRIPT, PYTHONPATH=str(package), PATH="/usr/bin", PERCH_FORCE="1")
    assert f"{library_folder(user.prefix).resolve()}/libperch.so.0" in maps


@pytest.mark.parametrize("by", ["PATH", "PERCH_HOME"])
def test_a_python_package_from_elsewhere_finds_the_library(user, tmp_path, by):
    (tmp_path / "perch").mkdir()
    for name in ("errors.py", "library.py"):  # The others need Numba.
        shutil.copy(ROOT / "hosts/python/perch" / name, tmp_path / "perch")
    variables = {"PERCH_HOME": str(user.prefix), "PATH": "/usr/bin"} if by == "PERCH_HOME" else {}
    script = "from perch.library import api; print(api()._name)"
    loaded = user.call(sys.executable, "-c", script, PYTHONPATH=str(tmp_path), **variables)
    assert Path(loaded.strip()).is_relative_to(user.prefix.resolve())
