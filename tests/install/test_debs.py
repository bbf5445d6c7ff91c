"""The packages are made and unpacked, and never installed."""

import re
import tarfile
from functools import cache
from io import BytesIO
from subprocess import check_output

import pytest
from installations import C_HOST, DEPLOY, call, files_in, is_elf, library_folder, missing, user_of
from network import Credentials, address_of

pytestmark = pytest.mark.skipif(missing("dpkg-deb", "dpkg-shlibdeps", "file"), reason="this is not Debian")


@pytest.fixture(scope="module")
def debs(build, tmp_path_factory):
    folder = tmp_path_factory.mktemp("debs")
    call(
        "cpack",
        "--config",
        build / "CPackConfig.cmake",
        "-B",
        folder,
        "-D",
        "CPACK_DEBIAN_COMPRESSION_TYPE=zstd",
    )
    return {path.name.partition("_")[0].removeprefix("perch-"): path for path in folder.glob("*.deb")}


def unpack(debs, root, *names):
    for name in names:
        call("dpkg-deb", "--extract", debs[name], root)
    return root / "usr"


def depends(deb):
    return {each.split()[0] for each in call("dpkg-deb", "--field", deb, "Depends").split(",")}


@cache
def installed():
    return call("dpkg-query", "--show", "--showformat=${binary:Package} ${Provides} \n")


def provider(package):
    """It may be a virtual one."""
    return re.search(rf"^(?=(\S+))(.* )?{re.escape(package)}(:amd64)?[ ,]", installed(), re.MULTILINE)[1]


def test_each_file_is_roots_and_in_one_package(debs):
    assert sorted(debs) == ["client", "compiler", "dev", "service"]
    names = []
    for deb in debs.values():
        with tarfile.open(fileobj=BytesIO(check_output(["dpkg-deb", "--fsys-tarfile", deb]))) as archive:
            for member in archive:
                assert member.uid == 0 and (member.issym() or member.mode in (0o644, 0o755)), member
                names += [] if member.isdir() else [member.name]
    assert len(names) == len(set(names))
    assert {"./usr/share/man/man1/perch.1.gz", "./usr/share/zsh/vendor-completions/_perch"} <= set(names)


@pytest.mark.parametrize("name", ["client", "compiler"])
def test_each_library_that_is_linked_is_depended_on(debs, tmp_path, name):
    needed = set()
    for path in filter(is_elf, files_in(unpack(debs, tmp_path, name))):
        needed |= set(re.findall(r"NEEDED.*\[(.*)\]", call("readelf", "-d", path)))
    packages = sorted(depends(debs[name]) - {"perch-client"})
    listing = call("dpkg-query", "--listfiles", *map(provider, packages))
    provided = {line.rpartition("/")[2] for line in listing.splitlines()}
    assert needed - provided == {"libperch.so.0"}
    assert any("llvm" in package for package in packages) == (name == "compiler")


def test_the_others_need_the_same_client(debs):
    version = call("dpkg-deb", "--field", debs["client"], "Version").strip()
    for name in ("compiler", "dev", "service"):
        assert f"perch-client (= {version})" in call("dpkg-deb", "--field", debs[name], "Depends")


def test_the_service_has_its_settings_and_units(debs, tmp_path):
    unpack(debs, tmp_path, "service")
    assert call("dpkg-deb", "--info", debs["service"], "conffiles") == "/etc/perch/perchd.toml\n"
    assert (tmp_path / "etc/perch/perchd.toml").read_text() == (DEPLOY / "perchd.toml").read_text()
    for unit in ("perchd.service", "perchd.socket"):
        assert (tmp_path / "usr/lib/systemd/system" / unit).read_text() == (
            DEPLOY / "systemd" / unit
        ).read_text()
    for script in ("postinst", "prerm", "postrm"):
        call("sh", "-n", "-c", call("dpkg-deb", "--info", debs["service"], script))


def test_a_client_with_no_llvm_uses_an_upstream_and_then_its_own_cache(debs, daemon, blend, tmp_path):
    server = unpack(debs, tmp_path / "server", "client", "compiler")
    laptop = unpack(debs, tmp_path / "laptop", "client", "dev")
    host, libraries = tmp_path / "host", library_folder(laptop)
    call(
        "clang-22",
        *C_HOST,
        f"-I{laptop}/include",
        f"-L{libraries}",
        f"-Wl,-rpath,{libraries}",
        "-lperch",
        "-o",
        host,
    )
    credentials = Credentials(tmp_path)
    del daemon.environment["PERCH_WORKER"]
    listen = ("--listen", "tls://127.0.0.1:0", *credentials.tls, "--listen-tokens", credentials.tokens)
    daemon.launch(server / "bin/perchd", *listen)
    with user_of(laptop) as user:
        user.assert_hosts(host, blend, PERCH_UPSTREAMS=address_of(daemon), **credentials.user)
        daemon.end()
        user.call("perch", "stop")
        user.assert_hosts(host, blend)
