"""The file, the environment and the flags."""

import os
import re
import subprocess
from pathlib import Path

import pytest
from daemons import perchd_program

DOCS = Path(__file__).parents[2] / "docs"


def write(daemon, content, name="perchd.toml"):
    path = daemon.folder / name
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(content if isinstance(content, bytes) else content.encode())
    path.chmod(0o644)
    return path


def test_a_flag_overrides_a_variable_and_that_the_file(daemon):
    for tool in ("file", "variable", "flag"):
        write(daemon, "", tool).chmod(0o755)
    config = write(daemon, 'ptxas = "file"\nlinker = "file"\nlibdevice = "file"\n')
    daemon.environment["PERCH_PTXAS"] = daemon.environment["PERCH_LINKER"] = str(daemon.folder / "variable")
    status = daemon.start("--config", config, "--linker", daemon.folder / "flag").status()
    chosen = [status[tool] for tool in ("libdevice", "ptxas", "linker")]
    assert chosen == [str(daemon.folder / name) for name in ("file", "variable", "flag")]


@pytest.mark.parametrize(
    "saved",
    [
        lambda text: text,
        lambda text: text.replace("\n", "\r\n"),
        lambda text: "\ufeff" + text.replace("\n", "\r\n"),
        lambda text: text.rstrip("\n"),
        lambda text: "\n\n" + text.replace("\n", " \t\n"),
    ],
    ids=["clean", "crlf", "bom", "no last newline", "spaces"],
)
def test_a_file_reads_the_same_however_it_was_saved(daemon, saved):
    config = write(daemon, saved('time-limit = 0.25 # Café\n\nlog-format = "json"\n'))
    daemon.start("--config", config)
    assert "time limit of 0.25 s" in daemon.compile("hang").stderr
    assert daemon.log().startswith('{"time"')


@pytest.mark.parametrize(
    ("content", "error"),
    [
        ("jobs = 2\n\ntime_limit = 3\n", ":3: unknown key 'time_limit'; did you mean 'time-limit'?"),
        ("\ufeffjobs = 2\r\nzzz-nonsense = 1\r\naaa-nonsense = 1\r\n", ":2: unknown key 'zzz-nonsense'"),
        ('# A comment\n[cache]\ndir = "x"\n', ":2: unknown table 'cache'"),
        ("\njobs = 0\n", ":2: jobs must be a number from 1 to 1024, not '0'"),
        ("jobs = 1.5\n", ":1: jobs must be a number from 1 to 1024, not '1.5'"),
        ("time-limit = nan\n", ":1: time-limit must be a number from 0 to 86400, not 'nan'"),
        ("cache-size = 20\n", ":1: cache-size must be 0, or a size of at least 1M"),
        ('jobs = "2"\n', ":1: jobs must be a number, without quotes"),
        ("worker = 3\n", ":1: worker must be a string"),
        ('worker = "a\\u0000b"\n', ":1: worker must be free of null characters"),
        ('cache-dir = ""\n', ":1: cache-dir must be a path"),
        ('log-format = "x\\nml"\n', ":1: log-format must be one of text, json, not 'x\\nml'"),
        ('metrics-listen = "9464"\n', ":1: metrics-listen must be an address and port"),
        ("jobs = 1\njobs = 2\n", ":2: "),
        ("\n\njobs\n", ":3: "),
        ("jobs = 1\n".encode("utf-16"), ":1: the file is in UTF-16"),
        ("\n" + "a." * 100_000 + "a = 1\n", ":2: the line is longer than the limit"),
    ],
    ids=range(17),
)
def test_a_mistake_is_refused_with_its_line(daemon, content, error):
    config = write(daemon, content)
    assert f"{config}{error}" in daemon.refusal("--config", config)
    assert not daemon.cache.exists()


def test_a_bad_variable_or_flag_is_named(daemon):
    assert "--jobs must be a number from 1 to 1024, not 'many'" in daemon.refusal("--jobs", "many")
    daemon.environment["PERCH_LOG_LEVEL"] = "loud"
    assert "PERCH_LOG_LEVEL must be one of" in daemon.refusal()


def test_a_file_that_is_missing_or_open_to_others_is_refused(daemon):
    assert "absent.toml" in daemon.refusal("--config", daemon.folder / "absent.toml")
    config = write(daemon, "jobs = 1\n")
    config.chmod(0o666)
    assert "others can write" in daemon.refusal("--config", config)


def test_checking_starts_nothing(daemon):
    config = write(daemon, "jobs = 1\n")
    assert daemon.launch(perchd_program(daemon.build), "--config", config, "--check-config").wait() == 0
    assert not daemon.cache.exists()


def test_a_daemon_on_demand_reads_the_users_file(daemon):
    write(daemon, "\njobs = -1\n", "config/perch/perchd.toml")
    settings = {"PERCH_SERVER": "", "PERCH_CONFIG": "", "XDG_CONFIG_HOME": str(daemon.folder / "config")}
    assert "perchd.toml:2: jobs must be" in daemon.compile("module", settings).stderr


def test_a_daemon_on_demand_reads_a_file_named_from_the_clients_folder(daemon, monkeypatch):
    write(daemon, "\njobs = -1\n")
    monkeypatch.chdir(daemon.folder)
    settings = {"PERCH_SERVER": "", "PERCH_CONFIG": "perchd.toml"}
    assert "perchd.toml:2: jobs must be" in daemon.compile("module", settings).stderr


@pytest.mark.skipif(os.geteuid() != 0, reason="cannot give a file to another user")
@pytest.mark.parametrize("theirs", ["home", "home/.config/perch/perchd.toml"])
def test_another_users_file_is_not_read_under_sudo(daemon, theirs):
    write(daemon, "jobs = -1\n", "home/.config/perch/perchd.toml")
    daemon.environment |= {"PERCH_CONFIG": "", "XDG_CONFIG_HOME": "", "HOME": str(daemon.folder / "home")}
    assert "jobs must be" in daemon.refusal("--check-config")
    try:
        os.chown(daemon.folder / theirs, 4242, 4242)
    except OSError:
        pytest.skip("this user namespace has no other user")
    assert daemon.launch(perchd_program(daemon.build), "--check-config").wait() == 0


def test_the_manual_has_every_setting(build):
    usage = subprocess.run(
        [perchd_program(build), "--help"], capture_output=True, text=True, check=True
    ).stdout
    manual = "".join(page.read_text() for page in DOCS.glob("*.md"))
    names = set(re.findall(r"^  --([a-z-]+)", usage, re.MULTILINE)) - {"version"}
    assert len(names) > 15
    assert {name for name in names if not re.search(f"`(perchd )?(--)?{name}[` ]", manual)} == set()
