"""Ordinary Numba code takes Perch's routes, and does what njit does."""

import inspect
import re

import forms
import numpy as np
import pytest
from checks import assert_same, ready, runs
from forms import FORMS, integers, values
from kernels import KERNELS, arguments_for, normalise_rows


@pytest.mark.parametrize("name", FORMS)
def test_form(name, use_route):
    function, make, options = FORMS[name]
    for route in ("cpu", "cuda"):
        use_route(route)
        jitted = ready(function, *make(), **options)
        if any("libdevice" in line for line in jitted.explain().splitlines()) and route == "cuda":
            pytest.skip("no libdevice was found")
        assert_same(jitted, make, exact=name != "functions", **options)
        assert runs(jitted)[route] and not runs(jitted)["original"], (jitted.explain(), jitted.report())
        source = inspect.getsource(function)
        assert all(loop in jitted.explain() for loop in re.findall("for .*:", source)), jitted.explain()


@pytest.mark.parametrize("kernel", KERNELS, ids=lambda kernel: kernel.function.__name__)
def test_benchmark_kernel(kernel, use_route):
    use_route("cpu")
    jitted = ready(kernel.function, *arguments_for(kernel, 53))
    assert_same(jitted, lambda: arguments_for(kernel, 53), exact=kernel.exact)
    assert runs(jitted)["cpu"] and not runs(jitted)["original"], (jitted.explain(), jitted.report())


def with_value(array, index, value):
    array[index] = value
    return array


def overlapping():
    whole = values(41, 50)
    return whole[:-1], values(40, 50), whole[1:]


# A form, arguments that break what it was compiled to assume, and the exception that njit raises.
BROKEN = {
    "negative index": ("window", lambda: (values(50, 50), np.zeros((50, 50)), 0, 47), None),
    "negative bounds": ("window", lambda: (values(50, 50), np.zeros((50, 50)), -20, 5), None),
    "empty range": ("window", lambda: (values(50, 50), np.zeros((50, 50)), 9, -3), None),
    "overlap": ("c_order", overlapping, None),
    "reversed view": (
        "views",
        lambda: (values(40, 50)[::-1], values(40, 50)[:, ::-1], values(40, 100)[:, ::2]),
        None,
    ),
    "zero scalar": ("by_scalar", lambda: (values(40, 50), 0.0), "ZeroDivisionError"),
    "zero scalar, unused": ("by_scalar", lambda: (np.zeros((0, 50)), 0.0), None),
    "zero element": (
        "by_element",
        lambda: (values(40, 50), with_value(values(50, 60), (27, 13), 0)),
        "ZeroDivisionError",
    ),
    "zero element, unused": (
        "by_element",
        lambda: (values(40, 50), with_value(values(50, 60), (7, 55), 0)),
        None,
    ),
    "zero integer": (
        "floor_division",
        lambda: (integers(999), with_value(integers(1000), 700, 0), integers(999)),
        "ZeroDivisionError",
    ),
    "raise": ("checked", lambda: (with_value(values(999), 500, -1), np.zeros(999)), "ValueError('negative')"),
    "assert": ("checked", lambda: (values(999), np.zeros(998)), "AssertionError"),
    "in a callee": (
        "helper_in_loop",
        lambda: (with_value(values(40, 50), (20, 20), -1), np.zeros((40, 50))),
        "ZeroDivisionError",
    ),
    "out of bounds": (
        "bounds_checked",
        lambda: (values(40, 50), values(30, 50), values(41, 50)),
        "IndexError",
    ),
    "unequal shapes": ("slice_assignment", lambda: (values(40, 50), np.zeros((30, 50))), "ValueError"),
}


@pytest.mark.parametrize("name", BROKEN)
def test_broken_assumption(name, use_route):
    form, make, exception = BROKEN[name]
    function, _, options = FORMS[form]
    for route in ("cpu", "cuda"):
        use_route(route)
        jitted = ready(function, *make(), **options)
        assert jitted.report()["replaced"]
        result = assert_same(jitted, make, **options)
        assert result.startswith(exception) if exception else result is None


def test_a_fresh_result_is_written_in_place(use_route, monkeypatch):
    monkeypatch.setenv("PERCH_SCRATCH_MEMORY", "16K")
    use_route("cpu")
    jitted = ready(normalise_rows, values(9, 9))
    assert_same(jitted, lambda: (values(100, 100),))
    assert runs(jitted) == {"cpu": 1}
    assert "ZeroDivisionError" in assert_same(jitted, lambda: (with_value(values(100, 100), 70, 0),))


def test_numpys_error_model(use_route):
    use_route("cpu")
    _, make, _ = BROKEN["zero element"]
    jitted = ready(forms.by_element, *make(), error_model="numpy")
    assert assert_same(jitted, make, error_model="numpy") is None
    assert runs(jitted) == {"cpu": 1}
