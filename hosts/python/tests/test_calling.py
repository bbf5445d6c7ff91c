"""perch.jit takes njit's forms and options, and can be called wherever an njit function can."""

import ctypes
import inspect
import pickle
import sys
from concurrent.futures import ThreadPoolExecutor

import numba
import numpy as np
import perch
import pytest
from checks import assert_same, ready, runs
from forms import values
from numba import prange


@pytest.fixture(autouse=True)
def on_the_cpu(use_route):
    use_route("cpu")


def scale(x, factor=2.0, *more):
    """Scales in place."""
    for i in range(len(x)):
        x[i] *= factor + len(more)
    return x


def assert_perch_runs(jitted, call):
    """Returns the result of the second call."""
    call()
    assert jitted.wait()
    before = runs(jitted)["cpu"]
    result = call()
    assert runs(jitted)["cpu"] > before, jitted.explain()
    return result


def test_keywords_defaults_and_several_signatures():
    jitted = perch.jit(scale)
    assert jitted.py_func is scale and jitted.__doc__ == "Scales in place."
    assert jitted.report()["artifact"] == "unavailable" and "not been called" in jitted.explain()
    assert assert_perch_runs(jitted, lambda: jitted(np.ones(99))).sum() == 198
    assert assert_perch_runs(jitted, lambda: jitted(factor=3, x=np.ones(99, np.int64))).sum() == 297
    assert assert_perch_runs(jitted, lambda: jitted(np.ones(99), 1.0, 7, 7, 7)).sum() == 396
    assert len(jitted.report()["modules"]) == len(jitted.report()["regions"]) == 3


def test_fixed_signatures():
    @perch.jit(["void(float64[::1], float64)"], nogil=True, locals={"i": numba.int32})
    def add(x, amount):
        for i in range(len(x)):
            x[i] += amount

    assert add.wait() and add.report()["replaced"]
    arrays = [np.full(999, float(i)) for i in range(8)]
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(lambda x: add(x, 1), arrays))  # The integer is converted.
    assert [x.sum() for x in arrays] == [999 * (i + 1) for i in range(8)]
    assert runs(add) == {"cpu": 8}
    with pytest.raises(TypeError, match="No matching definition"):
        add(np.ones(9, np.int32), 1.0)


def test_mistakes_get_numbas_errors():
    with pytest.raises(TypeError, match="not a function"):
        perch.jit(3)
    with pytest.raises(KeyError, match="speed"):
        perch.jit(speed=11)(scale)(np.ones(3))
    with pytest.raises(numba.TypingError):
        perch.jit(scale)(object())


def test_called_from_njit_and_from_perch():
    inner = perch.jit(scale)
    outer = numba.njit(lambda x: inner(x, 3.0)[5])
    assert assert_perch_runs(inner, lambda: outer(np.ones(99))) == 3

    @perch.jit
    def twice(x):
        return inner(inner(x, 3.0), 5.0)

    assert assert_perch_runs(twice, lambda: twice(np.ones(99))).sum() == 99 * 15


@perch.jit
def halve(x, times):
    for i in range(len(x)):
        x[i] *= 0.5
    return 1 if times == 1 else 1 + halve(x, times - 1)


def test_recursion():
    x = np.full(99, 64.0)
    assert assert_perch_runs(halve, lambda: halve(x, 3)) == 3
    assert (x == 1).all() and runs(halve)["cpu"] >= 3


def test_fastmath_lets_a_sum_be_reordered():
    def total(x):
        result = 0.0
        for i in range(len(x)):
            result += x[i]
        return result

    x = np.arange(9999.0)
    assert "fastmath=True" in ready(total, x).explain()
    fast = ready(total, x, fastmath=True)
    assert fast(x) == x.sum() and runs(fast) == {"cpu": 1}


def test_parallel_loops():
    def reciprocals(a):
        out = np.zeros(a.shape)
        for i in prange(a.shape[0]):
            row = a[i]
            for j in range(a.shape[1]):
                out[i, j] = 1 / row[j] if j % 2 else row[j]
        return out

    def with_a_zero():
        a = values(60, 70)
        a[9, 9] = 0
        return (a,)

    jitted = ready(reciprocals, *with_a_zero(), parallel=True)
    assert assert_same(jitted, with_a_zero, parallel=True)[9, 9] == np.inf
    assert runs(jitted)["cpu"], jitted.explain()


def test_numbas_threads_stay_if_perch_would_have_none():
    def fill_and_sum(x):
        for i in prange(len(x)):
            x[i] = i
        total = 0.0
        for i in prange(len(x)):
            total += x[len(x) - 1 - i]
        return total

    jitted = ready(fill_and_sum, np.ones(9), parallel=True)
    assert jitted(np.ones(100)) == 4950
    assert not jitted.report()["replaced"] and "each parallel loop" in jitted.explain()


def test_exceptions_with_values_and_handlers():
    def risky(x, limit):
        for i in range(len(x)):
            x[i] += 1
        try:
            x[0] = 1 / (limit - 3)
        except Exception:
            x[0] = -1
        if limit < 5:
            raise ValueError("limit", limit)

    jitted = ready(risky, np.ones(9), 3)
    assert assert_same(jitted, lambda: (values(99), 3)) == "ValueError('limit', 3)"
    assert runs(jitted) == {"cpu": 1}


def test_references_are_balanced():
    def rows(a):
        out = np.empty_like(a)
        for i in range(len(a)):
            for j in range(len(a[i])):
                out[i][j] = a[i][j] + 1
        return out

    a = values(30, 40)
    jitted = ready(rows, a)
    before = sys.getrefcount(a)
    assert jitted(a).base.refcount == 1
    assert sys.getrefcount(a) == before and runs(jitted) == {"cpu": 1}


def test_a_loop_that_stays_counts_no_references_that_numba_would_prune():
    def zigzag(a):
        for i in range(len(a)):
            a[i, 0] = i
        total = 0.0
        for i in range(len(a)):
            for j in range(a.shape[1]):
                row = a[i] if j & 1 else a[0]
                total = total / 2 + row[j]
                if total > 30:
                    break
        return total

    a = values(30, 40)
    jitted = ready(zigzag, a)
    assert "left as it is" in jitted.explain() and "holds a reference" not in jitted.explain()
    before = sys.getrefcount(a)
    jitted(a)
    assert sys.getrefcount(a) == before and runs(jitted)["cpu"]
    assert_same(jitted, lambda: (values(30, 40),))


def test_captured_data_and_c_functions():
    small, large = np.arange(50.0), np.arange(200_000.0)
    c_abs = ctypes.CDLL(None).labs
    c_abs.restype, c_abs.argtypes = ctypes.c_long, [ctypes.c_long]

    @perch.jit
    def größe(ä):
        for i in range(len(ä)):
            ä[i] = small[i] + large[i]
        return c_abs(-7)

    x = np.zeros(50)
    assert assert_perch_runs(größe, lambda: größe(x)) == 7
    assert (x == 2 * small).all()


def test_what_perch_leaves_to_numba():
    @perch.jit
    def count(n):
        for i in range(n):  # noqa: UP028
            yield i

    @perch.jit
    def interpreted(x):
        for i in range(len(x)):
            x[i] *= 2
        with numba.objmode(total="float64"):
            total = float(sum(x.tolist()))
        return total + 1

    assert interpreted(np.ones(9)) == 19 and "objmode" in interpreted.explain()
    square = perch.jit(lambda x: x * x)
    assert square(3) == 9 and square.wait() and "no loops" in square.explain()
    assert "perch.gate" not in square.inspect_llvm(square.signatures[0])
    assert list(count(3)) == [0, 1, 2] and count.wait() and "generator" in count.explain()


def test_explain_speaks_of_python_lines():
    def mixed(x):
        for i in range(len(x)):
            x[i] = 2 * x[i]
        for k in range(len(x)):
            print(x[k])

    first = inspect.getsourcelines(mixed)[1]
    text = ready(mixed, np.ones(9), debug=True).explain()
    taken, left = text.split(f"test_calling.py:{first + 3}: for k in range(len(x)):")
    assert f"test_calling.py:{first + 1}: for i in range(len(x)):" in taken and "on threads" in taken
    assert "left as it is" in left and "calls the interpreter" in left


def test_pickling():
    jitted = perch.jit(scale)
    assert pickle.loads(pickle.dumps(jitted)) is jitted
