"""A user's project gets libperch by find_package, pkg-config, add_subdirectory or FetchContent."""

import os
import re
import shlex
import shutil
from pathlib import Path

import pytest
from installations import C_HOST, ROOT, call, install, library_folder, user_of

CONSUMER = Path(__file__).with_name("consumer")

second_build = pytest.mark.skipif(
    not os.environ.get("PERCH_TEST_SECOND_BUILD"), reason="PERCH_TEST_SECOND_BUILD is not set"
)


def configure(folder, **options):
    flags = (f"-D{name}={value}" for name, value in options.items())
    call("cmake", "-S", CONSUMER, "-B", folder, "-G", "Ninja", *flags)


def assert_parent_is_untouched(folder):
    assert (folder / "after.txt").read_text() == (folder / "before.txt").read_text()
    assert not (folder / "compile_commands.json").exists() and not list(folder.glob("CPack*"))
    assert "Total Tests: 0" in call("ctest", "--test-dir", folder, "-N")
    assert not re.search("perch_sim|_test\\b|perch-example", (folder / "build.ninja").read_text())
    commands = call("ninja", "-C", folder, "-t", "commands").splitlines()
    own = next(line for line in commands if line.endswith("c_api/host.c"))
    assert not re.search(" -(W|O|f|std)", own), own


@pytest.fixture(scope="module")
def found(build):
    """What the build has learnt from pkg-config, which takes many seconds over gRPC's dependencies."""
    entries = re.findall(
        r"^(\w*PERCH_GRPC\w*:\w+)=(.*)", (build / "CMakeCache.txt").read_text(), re.MULTILINE
    )
    return dict(entries)


@pytest.fixture(scope="module")
def repository(tmp_path_factory):
    """The checkout's files as they are now, committed or not."""
    copy = tmp_path_factory.mktemp("git") / "perch"
    shutil.copytree(ROOT, copy, ignore=shutil.ignore_patterns(".*", "build", "build-*", "dist", "tests"))
    someone = ("-c", "user.name=Someone", "-c", "user.email=someone@example.org")
    for words in (("init", "-b", "main"), ("add", "."), (*someone, "commit", "--no-gpg-sign", "-m", "All")):
        call("git", *words, cwd=copy)
    return copy


def test_find_package(user, blend, tmp_path):
    configure(tmp_path, WAY="find_package", CMAKE_PREFIX_PATH=user.prefix)
    call("cmake", "--build", tmp_path, "--target", "host", "perch_orc_binding")
    user.assert_hosts(tmp_path / "host", blend)
    program, layer = (tmp_path / "found.txt").read_text().splitlines()
    assert Path(program).samefile(user.prefix / "bin/perch")
    assert sorted(os.listdir(layer)) == sorted(os.listdir(ROOT / "hosts/orc/layer"))


def test_pkg_config(user, blend):
    folder = library_folder(user.prefix)
    flags = user.call("pkg-config", "--cflags", "--libs", "perch", PKG_CONFIG_PATH=str(folder / "pkgconfig"))
    user.call("clang-22", *C_HOST, *shlex.split(flags), "-o", "host")
    user.assert_hosts(user.folder / "host", blend, LD_LIBRARY_PATH=str(folder))


def test_add_subdirectory(build, found, tmp_path):
    llvm = re.search("PERCH_LLVM_CONFIG:.*=(.*)", (build / "CMakeCache.txt").read_text())[1]
    configure(tmp_path, WAY="add_subdirectory", FROM=ROOT, PERCH_LLVM_CONFIG=llvm, **found)
    assert_parent_is_untouched(tmp_path)
    made = call("ninja", "-C", tmp_path, "-t", "commands", "host")
    for part in ("lib/libperch-threads.so", "bin/perch-courier", "bin/perchd", "bin/perch-worker"):
        assert f"-o perch/{part} " in made


def test_fetch_content_of_the_client_alone(repository, found, tmp_path):
    configure(tmp_path, WAY="FetchContent", FROM=repository, PERCH_CLIENT_ONLY="ON", **found)
    assert_parent_is_untouched(tmp_path)
    assert not re.search("PERCH_(LLVM|CLANG)", (tmp_path / "CMakeCache.txt").read_text())
    assert not re.search("libLLVM|perch-worker", (tmp_path / "build.ninja").read_text())


@second_build
def test_a_fetched_client_builds_installs_and_runs(repository, daemon, blend, tmp_path):
    """With the machine's default compiler."""
    folder = tmp_path / "build"
    options = {
        "PERCH_CLIENT_ONLY": "ON",
        "PERCH_INSTALL": "ON",
        "CMAKE_INSTALL_LIBDIR": "lib/x86_64-linux-gnu",
    }
    configure(folder, WAY="FetchContent", FROM=repository, **options)
    call("cmake", "--build", folder, "--", "-k", "0", timeout=3600)
    prefix = install(folder, tmp_path / "prefix")
    server = f"unix:{daemon.start().socket}"
    with user_of(prefix) as user:
        user.assert_hosts(folder / "host", blend, PERCH_SERVER=server)
        shutil.rmtree(folder)
        configure(folder, WAY="find_package", CMAKE_PREFIX_PATH=prefix)
        call("cmake", "--build", folder)
        user.assert_hosts(folder / "host", blend, PERCH_SERVER=server)
