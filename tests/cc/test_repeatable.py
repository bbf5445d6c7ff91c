"""An object's bytes depend on the command and the source, and not on the machine or what it has seen."""

import json
import re
import sqlite3
import struct

import pytest

NO_PTXAS = {"PERCH_PTXAS": "none"}
INSERT = """INSERT INTO tunings (nest, route, device, size_class, choices, parameters, standing, function,
  default_nanoseconds, tuned_nanoseconds, created) VALUES (?, ?, ?, ?, ?, '', 'won', 'scale', 2, 1, 0)"""


def embedded_code(project, name):
    """The disassembly of the artifact's native code, which the object holds as an ELF file."""
    data = project.bytes_of(name)
    for found in re.finditer(rb"\x7fELF\x02\x01", data[1:]):
        image = data[found.start() + 1 :]
        headers, size, count = struct.unpack_from("<Q10xHH", image, 0x28)
        image = image[: headers + size * count]
        if b"perch.body." in image or b"perch.entry." in image:
            (project.folder / "artifact.so").write_bytes(image)
            return project.do("objdump", "-d", "artifact.so")
    raise AssertionError(f"{name} holds no artifact")


@pytest.mark.parametrize(
    ("flags", "registers", "fused"),
    [
        ("", {"xmm"}, False),
        ("-march=x86-64-v3 -mno-bmi2 -mno-avx", {"xmm"}, False),
        ("-march=haswell", {"xmm", "ymm"}, True),
    ],
)
def test_code_follows_march(project, flags, registers, fused):
    project.do("perch", "cc", "-O2", *flags.split(), "-c", "scale.c")
    code = embedded_code(project, "scale.o")
    assert set(re.findall(r"%([xyz]mm)", code)) == registers and ("vfmadd" in code) == fused


def test_same_bytes_from_another_folder_cache_and_toolkit(project, fresh_project):
    for each, variables in [(project, {}), (fresh_project, NO_PTXAS)]:
        paths = f"-ffile-prefix-map={each.folder}=."
        each.do("perch", "cc", "-O2", "-c", each.folder / "scale.c", "-o", "plain.o", env=variables)
        each.do(
            "perch", "cc", "-O2", "-g", paths, "-c", each.folder / "scale.c", "-o", "debug.o", env=variables
        )
    for name in ["plain.o", "debug.o"]:
        assert project.bytes_of(name) == fresh_project.bytes_of(name)


def blocks_launched(run):
    return [k["block"] for region in run.report["regions"] for k in region["kernels"] if k["launches"]]


def test_tuning_comes_only_from_a_file(project, fresh_project):
    project.do("perch", "cc", "-O2", "main.c", "scale.c")
    timed = project.run("./a.out", "1024", device="cuda", env={"PERCH_TIME_CALLS": "on"})
    [region] = timed.report["regions"]
    [call] = region["size_classes"]
    assert blocks_launched(timed) != [[64, 1, 1]]

    fresh_project.do("perch", "cc", "-c", "report.c")  # This makes the cache.
    row = (region["nest"], "cuda", call["device"], call["size_class"], "block=64")
    with sqlite3.connect(fresh_project.cache / "cache.db") as database:
        database.execute(INSERT, row)
    database.close()
    fresh_project.do("perch", "cc", "-O2", "main.c", "scale.c")
    assert fresh_project.bytes_of("a.out") == project.bytes_of("a.out")

    listed = fresh_project.do("perch", "tune", "--list", "--json")
    assert len(json.loads(listed)) == 1
    project.write("tuned.json", "\ufeff" + listed.replace("\n", "\r\n"))
    project.do("perch", "cc", "--perch-tuning-file=tuned.json", "-O2", "main.c", "scale.c")
    tuned = project.run("./a.out", "1024", device="cuda")
    assert (tuned.output, blocks_launched(tuned)) == (timed.output, [[64, 1, 1]])
