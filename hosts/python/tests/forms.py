"""The forms of ordinary Numba code, each with arguments that it should be offloaded for."""

import math

import numpy as np
from numba import njit, prange


def values(*shape):
    return np.random.default_rng(shape).random(shape) + 0.5


def add(a, b, out):
    for i in range(a.shape[0]):
        for j in range(a.shape[1]):
            out[i, j] = a[i, j] + 2 * b[i, j]


def chained(a, b, out):
    for i in range(len(a)):
        for j in range(len(a[i])):
            out[i][j] = a[i][j] + 2 * b[i][j]


def row_slices(a, out):
    for i in range(a.shape[0]):
        row = a[i, 1:]
        for j in range(row.size):
            out[i, j] = row[j] - a[i, j]


def transposed_inside(a, out):
    t = a.T
    for i in range(t.shape[0]):
        for j in range(t.shape[1]):
            out[i, j] = t[i, j]


def triangle(a):
    n = a.shape[0]
    for i in range(n):
        for j in range(i + 1, n):
            a[i, j] = a[i, j] * 2 + i - j


def window(a, out, low, high):
    for i in range(low, high):
        for j in range(low, high):
            out[i, j] = a[i - 1, j] + a[i, j - 1]


def last_column(a, out):
    for i in range(a.shape[0]):
        for j in range(a.shape[1]):
            out[i, j] = a[i, j] - a[i, -1]


def backwards(a, out):
    for i in range(len(a) - 1, -1, -2):
        out[i] = a[i] + i


def outer_product(x, y):
    out = np.empty((len(x), len(y)))
    for i in prange(len(x)):
        for j in range(len(y)):
            out[i, j] = x[i] * y[j]
    return out


def row_sums(a):
    sums = np.zeros(a.shape[0], a.dtype)
    for i in range(a.shape[0]):
        for j in range(a.shape[1]):
            sums[i] += a[i, j]
    return sums


def functions(x, out):
    for i in range(x.size):
        out[i] = math.sin(x[i]) + np.exp(-x[i]) + math.tanh(x[i]) + abs(x[i]) ** 1.5 + math.atan2(x[i], 2.0)


def by_scalar(a, divisor):
    for i in range(a.shape[0]):
        for j in range(a.shape[1]):
            a[i, j] /= divisor


def by_element(a, b):
    for i in range(a.shape[0]):
        for j in range(a.shape[1]):
            a[i, j] /= b[i, j]


def floor_division(a, b, out):
    for i in range(len(a)):
        out[i] = a[i] // b[i] + a[i] % 7


def checked(x, out):
    assert len(x) == len(out)
    for i in range(len(x)):
        if x[i] < 0:
            raise ValueError("negative")
        out[i] = math.sqrt(x[i])


@njit
def ratio(a, i, j):
    return a[i, j] / (1.0 + a[i, j])


def helper_in_loop(a, out):
    for i in range(a.shape[0]):
        for j in range(a.shape[1]):
            out[i, j] = ratio(a, i, j)


@njit
def double_in_place(a):
    for i in range(a.shape[0]):
        for j in range(a.shape[1]):
            a[i, j] *= 2


def loops_in_callee(a):
    double_in_place(a)


def enumerated(x, out):
    for i, value in enumerate(x):
        out[i] = value * i


def whole_arrays(a, b):
    return 2 * a + b * b


def slice_assignment(u, out):
    out[1:-1, 1:-1] = u[:-2, 1:-1] + u[2:, 1:-1]


def fortran(*shape):
    return np.asfortranarray(values(*shape))


def integers(n):
    return (values(n) * 1000).astype(np.int64)


# A name, the function, what makes its arguments, and options for the decorator.
FORMS = {
    "c_order": (add, lambda: (values(40, 50), values(50, 40).reshape(40, 50), np.zeros((40, 50))), {}),
    "fortran_order": (add, lambda: (fortran(40, 50), fortran(40, 50), fortran(40, 50)), {}),
    "views": (add, lambda: (values(44, 60)[2:-2, 5:-5], values(50, 40).T, values(80, 100)[::2, ::2]), {}),
    "bounds_checked": (add, lambda: (values(40, 50), values(41, 51), values(42, 52)), {"boundscheck": True}),
    "chained": (chained, lambda: (values(40, 50), values(40, 50), np.zeros((40, 50))), {}),
    "row_slices": (row_slices, lambda: (values(40, 50), np.zeros((40, 50))), {}),
    "transposed_inside": (transposed_inside, lambda: (values(40, 50), np.zeros((50, 40))), {}),
    "triangle": (triangle, lambda: (values(50, 50),), {}),
    "window": (window, lambda: (values(50, 50), np.zeros((50, 50)), 3, 47), {}),
    "last_column": (last_column, lambda: (values(40, 50), np.zeros((40, 50))), {}),
    "backwards": (backwards, lambda: (values(999), np.zeros(999)), {}),
    "outer_product": (outer_product, lambda: (values(40), values(50)), {}),
    "row_sums": (row_sums, lambda: (values(70, 50).astype(np.float32),), {}),
    "functions": (functions, lambda: (values(999), np.zeros(999)), {}),
    "by_scalar": (by_scalar, lambda: (values(40, 50), 3.0), {}),
    "by_element": (by_element, lambda: (values(40, 50), values(50, 60)), {}),
    "floor_division": (floor_division, lambda: (-integers(999), integers(1000), integers(999)), {}),
    "checked": (checked, lambda: (values(999), np.zeros(999)), {}),
    "helper_in_loop": (helper_in_loop, lambda: (values(40, 50), np.zeros((40, 50))), {}),
    "loops_in_callee": (loops_in_callee, lambda: (values(40, 50),), {}),
    "enumerated": (enumerated, lambda: (values(999), np.zeros(999)), {}),
    "whole_arrays": (whole_arrays, lambda: (values(40, 50), values(40, 50)), {}),
    "slice_assignment": (slice_assignment, lambda: (values(40, 50), np.zeros((40, 50))), {}),
}
