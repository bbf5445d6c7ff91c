import os
from contextlib import ExitStack
from itertools import count
from pathlib import Path

import pytest
from daemons import Daemon
from network import Credentials


@pytest.fixture(scope="session")
def build():
    return Path(os.environ.get("PERCH_BUILD_DIR", Path(__file__).parents[2] / "build")).resolve()


@pytest.fixture
def new_daemon(build, tmp_path_factory):
    """Makes daemons that have not been started. Each is ended with the test."""
    folder, numbers = tmp_path_factory.mktemp("d"), count()
    with ExitStack() as ending:

        def make():
            daemon = Daemon(build, folder / str(next(numbers)))
            ending.callback(daemon.end)
            return daemon

        yield make


@pytest.fixture
def daemon(new_daemon):
    return new_daemon()


@pytest.fixture(scope="session")
def credentials(tmp_path_factory):
    return Credentials(tmp_path_factory.mktemp("credentials"))
