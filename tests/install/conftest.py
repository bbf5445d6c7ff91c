import os
from pathlib import Path

import pytest
from daemons import Daemon
from harness import emit_ir
from installations import ROOT, call, install, user_of
from network import TOKEN, Credentials, write_secret


@pytest.fixture(scope="session")
def build():
    return Path(os.environ.get("PERCH_BUILD_DIR", ROOT / "build")).resolve()


@pytest.fixture(scope="session")
def prefix(build, tmp_path_factory):
    """It has a space, and is not where it was installed."""
    folder = tmp_path_factory.mktemp("prefix")
    return install(build, folder / "first").rename(folder / "moved here")


@pytest.fixture(scope="module")
def user(prefix):
    with user_of(prefix) as someone:
        yield someone


@pytest.fixture(scope="session")
def blend(tmp_path_factory):
    return emit_ir(ROOT / "examples/c_api/blend.c", tmp_path_factory.mktemp("blend") / "blend.ll")


@pytest.fixture
def daemon(build, tmp_path_factory):
    made = Daemon(build, tmp_path_factory.mktemp("d") / "0").use_real_worker()
    yield made
    made.end()


@pytest.fixture(scope="session")
def secrets(build, tmp_path_factory):
    """A folder with the files that the settings in deploy/ name."""
    made, folder = Credentials(tmp_path_factory.mktemp("made")), tmp_path_factory.mktemp("secrets")
    sources = {"tls.crt": made.certificate, "tls.key": made.key, "ca.crt": made.authority.certificate}
    for name, source in {**sources, "tokens": made.tokens}.items():
        write_secret(folder / name, source.read_text())
    write_secret(folder / "token", TOKEN)
    write_secret(folder / "redis-password", "0123456789abcdef")
    call(build / "bin/perch", "cache", "keygen", folder / "seal.key")
    return folder
