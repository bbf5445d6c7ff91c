"""Compares perch.jit with njit."""

import functools
from collections import Counter

import numba
import numpy as np
import perch


def runs(function):
    return sum((Counter(region["runs"]) for region in function.report()["regions"]), Counter())


def ready(function, *arguments, **options):
    """Perch has answered for these types, and nothing has run."""
    jitted = perch.jit(**options)(function)
    jitted.compile(tuple(map(numba.typeof, arguments)))
    assert jitted.wait()
    assert jitted.report()["artifact"] in ("compiled", "cached"), jitted.report()
    return jitted


@functools.cache
def njit(function, **options):
    return numba.njit(**options)(function)


def outcome(function, arguments):
    """The result or the exception, and then what the call left in its arguments and around them."""
    try:
        result = function(*arguments)
    except Exception as error:
        result = repr(error)
    whole = [each.base if isinstance(getattr(each, "base", None), np.ndarray) else each for each in arguments]
    return [result, *whole]


def assert_same(jitted, make_arguments, exact=True, **options):
    """Returns the result."""
    got = outcome(jitted, make_arguments())
    wanted = outcome(njit(jitted.py_func, **options), make_arguments())
    for mine, theirs in zip(got, wanted, strict=True):
        assert type(mine) is type(theirs)
        if exact or not isinstance(mine, np.ndarray):
            np.testing.assert_array_equal(mine, theirs, strict=True)
        else:
            np.testing.assert_allclose(mine, theirs, rtol=1e-12, atol=1e-14)
    return got[0]
