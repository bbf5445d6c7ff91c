"""The installed man pages and completion scripts know what --help knows."""

import os
import pty
import re
import select
import subprocess

import pytest
from installations import PATIENCE, missing

WRAPPERS = ("cc", "c++", "fc")


def read_help(user, *words):
    """The long options of a command and of each one below it."""
    if words[-1] in WRAPPERS:  # Their --help is the compiler's.
        done = subprocess.run([*words, "--perch-?"], env=user.environment, capture_output=True, check=False)
        names = done.stderr.decode().partition("may come ")[2].strip().split(", ")
        return {words: {f"--perch-{name}" for name in names}}
    options, _, commands = user.call(*words, "--help").partition("\nSubcommands:\n")
    found = {words: set(re.findall(r"^  (?:-\w,)?(--[\w-]+)", options, re.MULTILINE)) | {"--help"}}
    for name in re.findall(r"^  (\S+)", commands, re.MULTILINE):
        found |= read_help(user, *words, name)
    return found


@pytest.fixture(scope="module")
def commands(user):
    found = read_help(user, "perch") | read_help(user, "perchd")
    assert "--wait" in found["perch", "run"] and "--perch-strict" in found["perch", "fc"]
    assert "--json" in found["perch", "bench", "cache"] and "--jobs" in found["perchd",]
    return found


@pytest.fixture(scope="module")
def pages(user):
    texts = {}
    for path in (user.prefix / "share/man").glob("*/*"):
        done = subprocess.run(
            ["man", "--warnings=w", "--local-file", path],
            env=user.environment | {"MANWIDTH": "80"},
            capture_output=True,
            text=True,
            check=True,
        )
        assert not done.stderr, path
        texts[path.name] = done.stdout
    return texts


@pytest.mark.skipif(missing("man"), reason="there is no man")
def test_man_pages(commands, pages):
    for words, options in commands.items():
        page = pages["-".join(words[:2]) + ".1"]
        assert " ".join(words) in page
        assert options <= set(re.findall(r"^ {7}(?:-\w, )?(--[\w-]+=?)", page, re.MULTILINE)), words
    keys = {f"--{key}" for key in re.findall(r"^ {7}([\w-]+) = ", pages["perchd.toml.5"], re.MULTILINE)}
    only_flags = {"--help", "--version", "--config", "--check-config", "--on-demand", "--completion"}
    assert keys == commands["perchd",] - only_flags


def test_bash_offers_each_option_and_command(user, commands):
    script = """
        source <("$1" "$2" bash)
        COMP_WORDS=("${@:3}") COMP_CWORD=$(($# - 3))
        "_$1"
        echo "${COMPREPLY[@]}"
    """
    for words, options in commands.items():
        start = (
            "bash",
            "-uc",
            script,
            "-",
            words[0],
            "completion" if words[0] == "perch" else "--completion",
        )
        assert set(user.call(*start, *words, "--").split()) == options
        if below := {each[-1] for each in commands if each[:-1] == words}:
            assert set(user.call(*start, *words, "").split()) == below


# What is typed before the tab, and the words that the shell then runs.
TYPED = {
    "perch expl": "perch|explain",
    "perch cache stat": "perch|cache|stats",
    "perch bench cache --repet": "perch|bench|cache|--repetitions",
    "perch compile --force --emit jsc": "perch|compile|--force|--emit|jscop",
    "perch compile --emit=pla": "perch|compile|--emit=plan",
    "perch compile --emit=plan a": "perch|compile|--emit=plan|a module.ll",
    "perch run --device cpu --wa": "perch|run|--device|cpu|--wait",
    "perch run --device op": "perch|run|--device|opencl",
    "perch run --report a": "perch|run|--report|a module.ll",
    "perch c++ -O2 --perch-str": "perch|c++|-O2|--perch-strict",
    "perch cc --perch-schedule=a": "perch|cc|--perch-schedule=a module.ll",
    "perch cache show a": "perch|cache|show|a",
    "perch completion z": "perch|completion|zsh",
    "perchd --log-format j": "perchd|--log-format|json",
}

# Each defines commands that only print their words, and says how to find the installed scripts.
PRINTERS = 'perch() { (IFS="|"; echo "<perch|$*>"); }; perchd() { (IFS="|"; echo "<perchd|$*>"); }; '
SHELLS = {
    "bash": (
        ["bash", "--norc"],
        PRINTERS + 'for f in "$SHARE"/bash-completion/completions/*; do source "$f"; done',
    ),
    "zsh": (
        ["zsh", "-f"],
        PRINTERS + 'fpath=("$SHARE/zsh/site-functions" $fpath); autoload compinit; compinit -u -D',
    ),
    "fish": (
        ["fish", "--no-config", "--private"],
        (
            'for p in perch perchd; function $p -V p; echo "<"(string join -- "|" $p $argv)">"; end; end; '
            'set -p fish_complete_path "$SHARE/fish/vendor_completions.d"'
        ),
    ),
}


@pytest.mark.parametrize("shell", SHELLS)
def test_pressing_tab(user, tmp_path, shell):
    if missing(shell):
        pytest.skip(f"there is no {shell}")
    command, setup = SHELLS[shell]
    (tmp_path / "a module.ll").touch()
    environment = user.environment | {"SHARE": str(user.prefix / "share"), "TERM": "vt100"}
    process, terminal = pty.fork()
    if process == 0:
        try:
            os.chdir(tmp_path)
            os.execvpe(shell, command, environment)
        finally:
            os._exit(1)

    def enter(line):
        os.write(terminal, line.encode() + b"\n")
        seen = b""
        while not (ran := re.search(rb"<(perchd?\|[^$]*?)>", seen)):
            assert select.select([terminal], [], [], PATIENCE / 10)[0], seen
            seen += os.read(terminal, 4096)
        return ran[1].decode()

    try:
        enter(setup + "; perch ready")
        assert {typed: enter(typed + "\t") for typed in TYPED} == TYPED
    finally:
        os.kill(process, 9)
        os.waitpid(process, 0)
        os.close(terminal)


def test_an_unknown_shell(user):
    done = subprocess.run(
        ["perch", "completion", "csh"], env=user.environment, capture_output=True, text=True, check=False
    )
    assert done.returncode == 1 and not done.stdout and "'csh'; choose bash, zsh or fish" in done.stderr
