"""Keys, later processes, multiprocessing, plain Numba and the wheel. Each test runs whole programs."""

import os
import re
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

import pytest
from conftest import BUILD, PACKAGE, ROOT

KEYS = """
    import json, sys
    import numba, numpy as np, perch

    def make(constant, power):
        table = np.full(200_000, float(sys.argv[2]))  # Numba embeds the address of one this large.

        @numba.njit
        def helper(v):
            return v**power

        @perch.jit
        def kernel(x):
            out = np.empty(len(x))
            for i in range(len(x)):
                out[i] = helper(x[i]) + constant + table[i]
            return out

        return helper, kernel

    order = [(1, 2), (5, 2), (1, 3)]
    found = {}
    for variant in order[::-1] if sys.argv[1] == "backwards" else order:
        helper, kernel = make(*variant)
        if sys.argv[1] == "backwards":
            helper(1.0), helper(1)
        first = kernel(np.full(99, 3.0))[7]
        kernel.wait()
        report = kernel.report()
        found[str(variant)] = [report["key"], report["artifact"], first, kernel(np.full(99, 3.0))[7]]
        assert kernel.report()["regions"][0]["runs"]["cpu"]
    print(json.dumps({"found": found}))
"""


def test_keys_and_later_processes(script):
    first = script(KEYS, "forwards", "100", PYTHONHASHSEED="1")["found"]
    later = script(KEYS, "backwards", "200", PYTHONHASHSEED="2")["found"]
    assert len({key for key, *_ in first.values()}) == 3
    for variant, value in {"(1, 2)": 10, "(5, 2)": 14, "(1, 3)": 28}.items():
        key = first[variant][0]
        assert first[variant] == [key, "compiled", 100 + value, 100 + value]
        assert later[variant] == [key, "cached", 200 + value, 200 + value]


DISK_CACHE = """
    import json
    import numba, numpy as np, perch

    @numba.njit
    def complain(n):
        return "only " + "x" * n

    @perch.jit(cache=True)
    def kernel(x):
        if len(x) < 5:
            raise ValueError(complain(len(x)))
        for i in range(len(x)):
            x[i] += 1

    @numba.njit(cache=True)
    def halve(x):
        for i in range(len(x)):
            x[i] /= 2

    @numba.njit(cache=True)
    def caller(x):
        kernel(x)

    @perch.jit
    def both(x):
        kernel(x)
        halve(x)
        for i in range(len(x)):
            x[i] += 3

    x = np.zeros(99)
    kernel(x), both(x)
    kernel.wait(), both.wait()
    before = kernel.report()["regions"][0]["runs"]["cpu"]
    kernel(x), caller(x), both(x)
    try:
        kernel(x[:2])
    except ValueError as error:
        message = str(error)
    report = kernel.report()
    print(json.dumps({
        "hits": sum(kernel.stats.cache_hits.values()), "key": report["key"], "value": x[7],
        "message": message, "runs": report["regions"][0]["runs"]["cpu"] - before,
        "both": both.report()["replaced"],
    }))
"""


def test_numbas_disk_cache(script):
    first, later = script(DISK_CACHE), script(DISK_CACHE)
    assert first == {
        "hits": 0,
        "key": later["key"],
        "value": 6.5,
        "message": "only xx",
        "runs": 2,
        "both": True,
        "stderr": "",
    }
    assert later == first | {"hits": 1}


# The linker is the last step of a compile. This one goes on once the file `go` exists.
HELD = """
    import json, multiprocessing, os, sys
    import numpy as np, perch

    @perch.jit
    def kernel(x):
        for i in range(len(x)):
            x[i] += 1
        return x[7]

    def work(function):
        function(np.zeros(99))
        open(os.environ["GO"], "w").close()
        function.wait()
        return function(np.ones(99)), function.report()["regions"][0]["runs"]["cpu"] > 0

    if __name__ == "__main__":
        found = {"first": kernel(np.zeros(99)), "ready": kernel.wait(0)}
        found["artifact"] = kernel.report()["artifact"]
        for method in sys.argv[1:]:
            with multiprocessing.get_context(method).Pool(1) as pool:
                found[method] = pool.apply(work, [kernel])
        print(json.dumps(found))
"""


@pytest.fixture
def held():
    with tempfile.TemporaryDirectory(prefix="perch-") as folder:
        linker, go = Path(folder, "linker"), Path(folder, "go")
        linker.write_text(f'#!/bin/sh\nwhile [ ! -e {go} ]; do sleep 0.02; done\nexec ld "$@"\n')
        linker.chmod(0o755)
        variables = {"PERCH_CACHE_DIR": f"{folder}/cache", "PERCH_LINKER": str(linker), "GO": str(go)}
        yield variables
        go.touch()
        subprocess.run(
            [BUILD / "bin/perch", "stop"], env=os.environ | variables, capture_output=True, check=False
        )


def test_exit_fork_and_spawn_with_a_compile_pending(script, held):
    pending = {"first": 1, "ready": False, "artifact": "pending", "stderr": ""}
    assert script(HELD, **held) == pending
    assert script(HELD, "fork", "spawn", **held) == pending | {"fork": [2, True], "spawn": [2, True]}


PLAIN = """
    import json, os
    import numba, numpy as np
    numba.__version__ = os.environ.get("VERSION", numba.__version__)
    import perch

    def add(x, amount):
        for i in range(len(x)):
            x[i] += amount

    x = perch.resident(np.zeros(9))
    for function, amount in (perch.jit(add), 1), (perch.jit("void(f8[::1], f8)")(add), 2.0):
        function(x, amount)
        assert function.wait() and "Numba" in function.explain()
    print(json.dumps({"value": x.fetch()[3], "artifact": function.report()["artifact"]}))
"""


@pytest.mark.parametrize(
    ("variables", "cause"),
    [
        ({"PERCH_SERVER": "unix:{}/absent"}, "absent"),
        ({"PERCH_HOME": "{}"}, "libperch-python.so"),
        ({"PERCH_DEVICE": "abacus"}, "PERCH_DEVICE"),
        ({"VERSION": "0.99.0"}, "this is 0.99.0"),
        ({"PERCH_DISABLE": "1"}, None),
    ],
    ids=["no daemon", "no library", "bad setting", "untested Numba", "disabled"],
)
def test_plain_numba(script, variables, cause):
    with tempfile.TemporaryDirectory(prefix="perch-") as empty:
        variables = {name: value.format(empty) for name, value in variables.items()}
        found = script(PLAIN, warnings=1 if cause else 0, PERCH_CACHE_DIR=f"{empty}/cache", **variables)
    assert (found["value"], found["artifact"]) == (3, "unavailable")
    assert not cause or cause in found["stderr"]


def test_the_wheel_runs_the_readmes_example(tmp_path):
    """It is built from copies, which are gone by the time that it runs."""
    copy, site = tmp_path / "copy", tmp_path / "site"
    shutil.copytree(PACKAGE, copy / "hosts/python", ignore=shutil.ignore_patterns("build", "*.egg-info"))
    for pattern in ("bin/perch", "bin/perchd", "bin/perch-[cw]*", "lib/libperch*.so*"):
        for file in BUILD.glob(pattern):
            (copy / "build" / file.parent.name).mkdir(parents=True, exist_ok=True)
            shutil.copy(file, copy / "build" / file.parent.name)
    environment = {name: value for name, value in os.environ.items() if not name.startswith("PERCH_")}

    def run(*command):
        done = subprocess.run(
            command, cwd=tmp_path, env=environment, capture_output=True, text=True, check=False
        )
        assert done.returncode == 0 and "PerchWarning" not in done.stderr, done.stdout + done.stderr
        return done.stdout

    offline = ("--quiet", "--no-deps", "--no-index", "--no-build-isolation", "--no-cache-dir")
    run(sys.executable, "-m", "pip", "wheel", *offline, copy / "hosts/python")
    shutil.rmtree(copy)
    (wheel,) = tmp_path.glob("perch-*-py3-none-linux_x86_64.whl")
    run(sys.executable, "-m", "pip", "install", *offline, "--target", site, wheel)

    example = re.search(r"```python\n(.*?)```", (ROOT / "README.md").read_text(), re.DOTALL)[1]
    (tmp_path / "example.py").write_text(example + "print(open('/proc/self/maps').read())\n")
    with tempfile.TemporaryDirectory(prefix="perch-") as folder:
        environment |= {"PYTHONPATH": str(site), "PERCH_CACHE_DIR": f"{folder}/cache"}
        try:
            output = run(sys.executable, "example.py")
        finally:
            run(site / "perch/native/bin/perch", "stop")
    assert "runs Perch's code" in output and "on threads" in output
    assert str(site / "perch/native/lib/libperch.so") in output and str(BUILD) not in output


def test_opencl_beside_numbas_own_llvm(script, tmp_path):
    program = """
        import json, numpy as np, perch

        @perch.jit
        def step(x):
            for i in range(len(x)):
                x[i] = 2 * x[i] + 1

        x = np.arange(1000.0)
        step(x)
        step.wait()
        step(x)
        opencl = sum(region["runs"]["opencl"] for region in step.report()["regions"])
        print(json.dumps({"right": bool((x == 4 * np.arange(1000.0) + 3).all()), "runs": opencl}))
    """
    result = script(program, PERCH_DEVICE="opencl", POCL_CACHE_DIR=str(tmp_path / "pocl"))
    assert result["right"] and result["runs"] >= 1
