import json
import sys


def test_c_api(perch):
    examples = perch.build / "examples"
    run = perch.command(examples / "perch-example-c-api", examples / "blend.ll", env={"PERCH_FORCE": "1"})
    own, replaced, report = run.stdout.split("\n", 2)
    assert (own, replaced) == ("own code: gain 2, sum 100000000", "replacement: gain 3, sum 149995000")
    [region] = json.loads(report)["regions"]
    assert (region["function"], region["runs"]["cuda"], region["runs"]["original"]) == ("blend", 1, 0)


def test_residency(perch):
    examples = perch.build / "examples"
    command = [examples / "perch-example-residency", examples / "heat.ll"]
    expected = perch.command(*command, env={"PERCH_DISABLE": "1"}).stdout.splitlines()[:2]
    run = perch.command(*command, env={"PERCH_FORCE": "1"})
    *lines, report = run.stdout.split("\n", 2)
    assert expected[1].startswith("all heat") and lines == expected
    [region] = json.loads(report)["regions"]
    assert (region["runs"]["cuda"], region["bytes_to_host"]) == (20, 0)
    assert region["bytes_to_device"] <= 2 * 64 * 64 * 4 + 20 * 4


def test_frames(perch):
    arguments = ["40", "2", "0"]
    expected = perch.native(perch.root / "examples/frames.c", *arguments).stdout.splitlines()[-1]
    run = perch.run(
        "--wait", "--force", "--report", "report.json", perch.build / "examples/frames.ll", *arguments
    )
    assert expected.startswith("checksum")
    assert run.stdout.splitlines()[-1] == expected
    assert [perch.runs(function, "cuda") for function in ["draw", "blur", "correlate"]] == [2, 2, 2]


def test_demo_on_the_simulator(alone):
    run = alone.command(sys.executable, alone.root / "examples/demo.py", "--simulate", "--build", alone.build)
    assert run.returncode == 0, run.stderr
    for shown in [
        "on the simulator (",
        "blocks of",
        ".entry",
        "The artifact was cached",
        "No time above is a GPU's",
    ]:
        assert shown in run.stdout
