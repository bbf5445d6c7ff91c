"""The wrapper takes the compiler's place, and differs from it only where there is a nest."""

import os
import re

import pytest

NO_DAEMON = {"PERCH_SERVER": "unix:/nonexistent/socket"}


def files_in(project):
    return {path.name: path.read_bytes() for path in project.folder.iterdir()}


@pytest.mark.parametrize(
    "arguments",
    [
        "--version",
        "-v",
        "",
        "-E scale.c",
        "-M main.c",
        "-Werror -fsyntax-only scale.c",
        "-c missing.c",
        "-c wrong.c",
        "--no-such-option -c scale.c",
        "-Wall -c unused.c",
        "-Werror -Wall -c unused.c",
        "-Werror -c empty.s",
        "-S -O2 -o - main.c",
        "-O2 -m32 -S -o - scale.c",
        "-O1 -fsanitize=address -S -o - scale.c",
        "-O1 --coverage -S -o - scale.c",
        "-cc1 -E scale.c",
    ],
)
def test_same_as_the_compiler(project, arguments):
    project.write("wrong.c", "int f(void) { return g; }\n")
    project.write("unused.c", "void f(void) { int unused; }\n")
    project.write("empty.s", "nop\n")
    own = project.attempt("clang-22", *arguments.split())
    wrapped = project.attempt("perch", "cc", *arguments.split(), env=NO_DAEMON)
    assert (wrapped.returncode, wrapped.stdout, wrapped.stderr) == (own.returncode, own.stdout, own.stderr)


@pytest.mark.parametrize("flags", ["-O0 -g", "-O2", "-O2 -g -fPIC", "-O2 -flto"])
def test_no_nest_gives_the_same_object(project, flags):
    project.do("clang-22", *flags.split(), "-c", "main.c", "report.c")
    own = files_in(project)
    project.do("perch", "cc", *flags.split(), "-c", "main.c", "report.c")
    assert files_in(project) == own


def test_a_nest_that_is_always_small_adds_nothing(project):
    project.write("small.c", "void twice(double* a) { for (int i = 0; i < 64; i++) a[i] *= 2; }")
    project.do("clang-22", "-O2", "-c", "small.c", "-o", "own.o")
    project.do("perch", "cc", "-O2", "-c", "small.c", "-o", "plain.o")
    project.do("perch", "cc", "--perch-force", "-O2", "-c", "small.c", "-o", "forced.o")
    assert project.bytes_of("own.o") == project.bytes_of("plain.o") != project.bytes_of("forced.o")


def test_response_file_dependencies_and_several_sources(project):
    project.write("all options", '-O2 -MD\r\n"main.c" scale.c -c')
    project.do("perch", "cc", "@all options")
    assert project.bytes_of("scale.d") == b"scale.o: scale.c\n"
    project.do("perch", "cc", "-Werror", "main.o", "scale.o")
    assert project.run("./a.out", device="cpu").runs("cpu") == {"scale": 1}


def test_standard_input_assembly_and_ir(project):
    source = project.bytes_of("scale.c").decode()
    project.do("perch", "cc", "-O2", "-S", "-xc", "-", "-o", "scale.s", input=source)
    project.do("perch", "cc", "-O2", "-c", "-emit-llvm", "scale.c")
    for made in ["scale.s", "scale.bc"]:
        project.do("perch", "cc", "-O2", "main.c", made)
        assert project.run("./a.out", device="cpu").runs("cpu") == {"scale": 1}


def test_no_daemon_is_one_warning(project):
    command = ["-O2", "-Werror", "-DUNCACHED", "-DNAME=other", "-c", "scale.c", "report.c"]
    project.do("clang-22", *command)
    own = files_in(project)
    done = project.attempt("perch", "cc", "--perch-force", *command, env=NO_DAEMON)
    assert done.returncode == 0 and files_in(project) == own
    assert re.fullmatch(r"perch: warning: .*/nonexistent/socket.*; loops are not offloaded\n", done.stderr)


def test_strict_makes_that_an_error(project):
    done = project.attempt("perch", "cc", "-c", "-DNAME=other", "scale.c", "--perch-strict", env=NO_DAEMON)
    assert done.returncode == 1 and not (project.folder / "scale.o").exists()
    assert re.match(r"error: perch: scale.c: .*/nonexistent/socket", done.stderr)


def test_a_hit_needs_no_daemon(project):
    project.do("perch", "cc", "-O2", "-c", "scale.c")
    first = project.bytes_of("scale.o")
    project.do("perch", "cc", "--perch-strict", "-O2", "-c", "scale.c", env=NO_DAEMON)
    assert project.bytes_of("scale.o") == first


def test_remarks_without_debug_information(project):
    taken = project.attempt("perch", "cc", "-O2", "-Rpass=perch", "-c", "scale.c", "report.c").stderr
    assert re.search(r"^scale.c:6:3: remark: offloaded: .* \[-Rpass=perch\]$", taken, re.MULTILINE)
    assert re.search(r"^scale.c:6:3: remark: CPU route: ", taken, re.MULTILINE) and "report.c" not in taken
    missed = project.attempt("perch", "cc", "-O2", "-Rpass-missed=perch", "-c", "scale.c", "report.c").stderr
    assert re.match(r"report.c:4:3: remark: not offloaded: .*printf.* \[-Rpass-missed=perch\]\n", missed)
    whole = project.attempt(
        "perch", "cc", "-fsanitize=address", "-Rpass-missed=perch", "-c", "scale.c"
    ).stderr
    assert re.match(r"scale.c:5:\d+: remark: no loop in this file is offloaded: a sanitizer is on", whole)


def test_launcher(project):
    """A script hides which compiler it is. And neither a program nor a library to link is taken for one."""
    project.write("hidden", '#!/bin/sh\nexec clang-22 "$@"\n')
    os.chmod(project.folder / "hidden", 0o755)
    project.do("perch", "cc", "./hidden", "-O2", "-shared", "-fPIC", "scale.c", "-o", "libscale.so.1")
    project.do("perch", "cc", "./libscale.so.1", "main.c")
    assert project.run("./a.out", device="cpu").runs("cpu") == {"scale": 1}


def test_another_compiler_runs_as_it_is(project):
    project.write("cc-4.9", '#!/bin/sh\necho "$@"\nexit 3\n')
    os.chmod(project.folder / "cc-4.9", 0o755)
    done = project.attempt("perch", "cc", "./cc-4.9", "-c", "scale.c")
    assert (done.returncode, done.stdout) == (3, "-c scale.c\n")
    assert done.stderr == "perch: warning: ./cc-4.9 is not clang or flang 22; loops are not offloaded\n"
    done = project.attempt("perch", "cc", "--perch-strict", "./cc-4.9", "-c", "scale.c")
    assert (done.returncode, done.stdout, done.stderr) == (
        1,
        "",
        "perch: ./cc-4.9 is not clang or flang 22\n",
    )


@pytest.mark.parametrize(
    ("option", "cause"),
    [
        ("--perch-stirct", "unknown option '--perch-stirct'"),
        ("--perch-choices=tiel=4", "tiel"),
        ("--perch-tuning-file=missing.json", "missing.json"),
        ("--perch-tuning-file=scale.c", "scale.c is not what perch tune --list --json writes"),
    ],
)
def test_bad_option(project, option, cause):
    done = project.attempt("perch", "cc", option, "-c", "scale.c")
    assert done.returncode == 1 and done.stderr.count("\n") == 1 and cause in done.stderr


def test_prefetch_writes_nothing_and_has_the_builds_key(project):
    command = [
        "clang-22",
        "-O2",
        "-g",
        "-DNAME=ahead",
        "-MD",
        "-MF",
        "deps",
        "-c",
        "scale.c",
        "-o",
        "scale.o",
    ]
    project.write("scale.o", "from an earlier build")
    project.write("wrong.c", "int f(void) { return g; }\n")
    before = files_in(project)
    assert project.do("perch", "cc", "--perch-prefetch", *command) == "compiled\n"
    assert project.do("perch", "cc", "--perch-prefetch", *command) == "cached\n"
    assert project.do("perch", "cc", "--perch-prefetch", "main.c", "-lm") == "none\n"
    failed = project.attempt("perch", "cc", "--perch-prefetch", "-c", "wrong.c", "-o", "scale.o")
    assert failed.returncode == 1 and "undeclared identifier 'g'" in failed.stderr
    assert files_in(project) == before
    project.do("perch", "cc", "--perch-strict", *command, env=NO_DAEMON)


def test_fortran_prefetch_strictness_and_remarks(project, flang):
    project.write(
        "fill.f90",
        "module m\ncontains\nsubroutine fill(a, n)\ninteger :: a(n)\n"
        "do i = 1, n\na(i) = i\nend do\nend subroutine\nend module\n",
    )
    command = [flang, "-O2", "-Rpass=perch", "-J", ".", "-c", "fill.f90"]
    refused = project.attempt("perch", "fc", "--perch-strict", *command, env=NO_DAEMON)
    assert refused.returncode == 1 and "/nonexistent/socket" in refused.stderr
    (project.folder / "m.mod").unlink()
    before = files_in(project)
    assert project.do("perch", "fc", "--perch-prefetch", *command) == "compiled\n"
    assert files_in(project) == before and "fill.o" not in before
    built = project.attempt("perch", "fc", "--perch-strict", *command, env=NO_DAEMON)
    assert built.returncode == 0 and re.search(r"fill.f90:5:\d+: remark: offloaded", built.stderr)
