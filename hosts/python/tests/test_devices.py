"""Resident arrays and other libraries' device arrays, on the simulated driver.

Its device memory faults when the CPU touches it, so a test that lets Numba's code do that crashes.
"""

import ctypes
import os
import pickle
from types import SimpleNamespace

import forms
import numpy as np
import perch
import pytest
from checks import ready, runs
from forms import values
from perch import cuda


@pytest.fixture(autouse=True)
def on_the_gpu(use_route):
    use_route("cuda")
    yield
    total = ctypes.CDLL(os.environ["PERCH_CUDA_LIBRARY"]).perch_sim_total
    total.restype = ctypes.c_int64
    assert total(b"violations") == 0


class OnDevice:
    """As CuPy's arrays are."""

    def __init__(self, array):
        with cuda.current():
            self.address = cuda.allocate(array.nbytes)
            cuda.copy(self.address, array.ctypes.data, array.nbytes)
        self.like = np.empty_like(array)
        self.__cuda_array_interface__ = self.view(self.like).__cuda_array_interface__

    def view(self, part):
        """Of the bytes that `part` has in `self.like`."""
        address = self.address + part.ctypes.data - self.like.ctypes.data
        return SimpleNamespace(__cuda_array_interface__=part.__array_interface__ | {"data": (address, False)})

    def get(self):
        with cuda.current():
            cuda.copy(self.like.ctypes.data, self.address, self.like.nbytes)
        return self.like.copy()


def moved(jitted):
    """In whole kilobytes each way, which leaves out scalars."""
    regions = jitted.report()["regions"]
    return tuple(
        sum(region[way] for region in regions) // 1000 for way in ("bytes_to_device", "bytes_to_host")
    )


def step(x):
    for i in range(len(x)):
        x[i] = 2 * x[i] + 1
    return x, x[1:]


def prefix_sums(x):
    for i in range(1, len(x)):
        x[i] += x[i - 1]


def test_a_resident_array_crosses_once():
    jitted = ready(step, np.zeros(9))
    x = perch.resident(np.zeros(500))
    for _ in range(5):
        same, tail = jitted(x)
    assert same is x and runs(jitted) == {"cuda": 5} and moved(jitted) == (4, 0)
    assert (x.fetch() == 31).all() and np.asarray(tail).shape == (499,)
    tail[0] = 0
    jitted(x)
    assert list(x[:3]) == [63, 1, 63] and pickle.loads(pickle.dumps(x))[1] == 1


def test_numbas_code_sees_a_resident_arrays_values():
    jitted, sequential = ready(step, np.zeros(9)), perch.jit(prefix_sums)
    x = perch.resident(np.zeros(500))
    jitted(x)
    sequential(x)
    jitted(x)
    np.testing.assert_array_equal(x, 2 * np.arange(1, 501) + 1)
    assert runs(jitted) == {"cuda": 2}


def test_a_forked_child_has_the_values():
    x = perch.resident(np.zeros(500))
    jitted = ready(step, np.zeros(9))
    jitted(x)
    if (child := os.fork()) == 0:
        try:
            os._exit(int(jitted(x)[0][7]))
        finally:
            os._exit(99)
    assert os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]) == 3 and x[7] == 1


def test_device_memory_is_used_in_place():
    jitted = perch.jit("UniTuple(float64[::1], 2)(float64[::1])")(step)
    assert jitted.wait()
    x = OnDevice(np.arange(500.0))
    same, tail = jitted(x)
    assert same is x and tail.__cuda_array_interface__["data"][0] == x.address + 8
    jitted(tail)
    np.testing.assert_array_equal(x.get(), [1, *(4 * np.arange(1, 500) + 3)])
    assert runs(jitted) == {"cuda": 2} and moved(jitted) == (0, 0)


def test_device_and_host_arrays_in_one_call():
    a, b = values(40, 50), values(50, 40).reshape(40, 50)
    out = OnDevice(np.zeros((40, 50)))
    jitted = ready(forms.add, a, b, b)
    jitted(OnDevice(a), b=perch.resident(b), out=out)
    np.testing.assert_array_equal(out.get(), a + 2 * b)
    assert moved(jitted) == (16, 0)


def test_numbas_code_gets_a_copy_of_device_memory():
    x = OnDevice(np.ones(500))
    perch.jit(prefix_sums)(x.view(x.like[::-2]))
    np.testing.assert_array_equal(x.get()[::-2], np.arange(1, 251))
    assert (x.get()[::2] == 1).all()


def test_a_call_that_needs_the_cpu_part_of_the_way_starts_again():
    def twice_then_shift(a, b):
        for i in range(len(a)):
            a[i] *= 2
        a[0] = a[1] + b[2]
        for i in range(len(a)):
            b[i] = a[i] + 1

    jitted = ready(twice_then_shift, np.ones(9), np.ones(9))
    x, wanted = OnDevice(values(500)), values(500)
    jitted(x.view(x.like[:-1]), x.view(x.like[1:]))
    twice_then_shift(wanted[:-1], wanted[1:])
    np.testing.assert_array_equal(x.get(), wanted)


def test_an_exception_leaves_device_memory_as_njit_would():
    divisors = np.full((40, 50), 2.0)
    divisors[20, 10] = 0
    a = OnDevice(np.ones((40, 50)))
    with pytest.raises(ZeroDivisionError):
        ready(forms.by_element, divisors, divisors)(a, OnDevice(divisors))
    np.testing.assert_array_equal(a.get().ravel(), [0.5] * 1010 + [1] * 990)
