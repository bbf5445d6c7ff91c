"""Loop kernels as Numba's users write them.

Each has `prange` where a person would put it. Without `parallel=True` that is plain `range`, so one source
serves njit, njit(parallel=True) and perch.jit.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from numba import prange

Array = Any
Random = Callable[..., Array]


def matmul(a: Array, b: Array) -> Array:
    c = np.zeros((a.shape[0], b.shape[1]))
    for i in prange(a.shape[0]):
        for k in range(a.shape[1]):
            for j in range(b.shape[1]):
                c[i, j] += a[i, k] * b[k, j]
    return c


def gram(x: Array) -> Array:
    n, d = x.shape
    g = np.empty((n, n))
    for i in prange(n):
        for j in range(n):
            total = 0.0
            for k in range(d):
                total += x[i][k] * x[j][k]
            g[i][j] = total
    return g


def distances(x: Array) -> Array:
    n, d = x.shape
    out = np.zeros((n, n))
    for i in prange(n):
        for j in range(i + 1, n):
            total = 0.0
            for k in range(d):
                total += (x[i, k] - x[j, k]) ** 2
            out[i, j] = out[j, i] = math.sqrt(total)
    return out


def laplacian(u: Array, out: Array, h: float) -> None:
    for i in prange(1, u.shape[0] - 1):
        for j in range(1, u.shape[1] - 1):
            out[i, j] = (u[i - 1, j] + u[i + 1, j] + u[i, j - 1] + u[i, j + 1] - 4 * u[i, j]) / (h * h)


def heat(u: Array, v: Array, steps: int) -> None:
    n, m = u.shape
    for _ in range(steps):
        for i in prange(1, n - 1):
            for j in range(1, m - 1):
                v[i, j] = 0.2 * (u[i, j] + u[i - 1, j] + u[i + 1, j] + u[i, j - 1] + u[i, j + 1])
        for i in prange(1, n - 1):
            for j in range(1, m - 1):
                u[i, j] = 0.2 * (v[i, j] + v[i - 1, j] + v[i + 1, j] + v[i, j - 1] + v[i, j + 1])


def convolve(image: Array, weights: Array) -> Array:
    p, q = weights.shape
    out = np.empty((image.shape[0] - p + 1, image.shape[1] - q + 1))
    for i in prange(out.shape[0]):
        for j in range(out.shape[1]):
            total = 0.0
            for k in range(p):
                for m in range(q):
                    total += image[i + k, j + m] * weights[k, m]
            out[i, j] = total
    return out


def nbody(position: Array, mass: Array) -> Array:
    n = len(mass)
    pull = np.empty((n, 3))
    for i in prange(n):
        ax = ay = az = 0.0
        for j in range(n):
            dx = position[j, 0] - position[i, 0]
            dy = position[j, 1] - position[i, 1]
            dz = position[j, 2] - position[i, 2]
            square = dx * dx + dy * dy + dz * dz + 1e-3
            weight = mass[j] / (square * math.sqrt(square))
            ax += weight * dx
            ay += weight * dy
            az += weight * dz
        pull[i, 0] = ax
        pull[i, 1] = ay
        pull[i, 2] = az
    return pull


def black_scholes(price: Array, strike: Array, years: Array, rate: float, sigma: float) -> Array:
    call = np.empty_like(price)
    for i in prange(len(price)):
        spread = sigma * math.sqrt(years[i])
        d1 = (math.log(price[i] / strike[i]) + (rate + 0.5 * sigma * sigma) * years[i]) / spread
        n1 = 0.5 + 0.5 * math.erf(d1 / math.sqrt(2.0))
        n2 = 0.5 + 0.5 * math.erf((d1 - spread) / math.sqrt(2.0))
        call[i] = price[i] * n1 - strike[i] * math.exp(-rate * years[i]) * n2
    return call


def covariance(data: Array) -> Array:
    n, m = data.shape
    mean = np.zeros(m)
    for i in range(n):
        for j in range(m):
            mean[j] += data[i, j] / n
    cov = np.empty((m, m))
    for i in prange(m):
        for j in range(i, m):
            total = 0.0
            for k in range(n):
                total += (data[k, i] - mean[i]) * (data[k, j] - mean[j])
            cov[i, j] = cov[j, i] = total / (n - 1)
    return cov


def normalise_rows(x: Array) -> Array:
    out = np.empty_like(x)
    for i in prange(x.shape[0]):
        total = 0.0
        for j in range(x.shape[1]):
            total += x[i, j] * x[i, j]
        norm = math.sqrt(total)
        for j in range(x.shape[1]):
            out[i, j] = x[i, j] / norm
    return out


def softmax(x: Array) -> Array:
    out = np.empty_like(x)
    for i in prange(x.shape[0]):
        top = x[i, 0]
        for j in range(1, x.shape[1]):
            top = max(top, x[i, j])
        total = 0.0
        for j in range(x.shape[1]):
            out[i, j] = math.exp(x[i, j] - top)
            total += out[i, j]
        for j in range(x.shape[1]):
            out[i, j] /= total
    return out


def solve_lower(lower: Array, b: Array) -> Array:
    n, m = b.shape
    x = np.empty_like(b)
    for j in prange(m):
        for i in range(n):
            total = b[i, j]
            for k in range(i):
                total -= lower[i, k] * x[k, j]
            x[i, j] = total / lower[i, i]
    return x


def lu(a: Array) -> None:
    n = a.shape[0]
    for k in range(n):
        for i in prange(k + 1, n):
            a[i, k] /= a[k, k]
            for j in range(k + 1, n):
                a[i, j] -= a[i, k] * a[k, j]


def transpose(a: Array, out: Array) -> None:
    for i in prange(a.shape[0]):
        for j in range(a.shape[1]):
            out[j, i] = a[i, j]


def column_sums(a: Array) -> Array:
    sums = np.zeros(a.shape[1])
    for j in prange(a.shape[1]):
        for i in range(a.shape[0]):
            sums[j] += a[i, j]
    return sums


@dataclass(frozen=True)
class Kernel:
    function: Callable[..., Any]
    size: int
    arguments: Callable[[Random, int], tuple[Any, ...]]  # From a source of values in [0.5, 1.5), and a size.
    exact: bool = True  # It calls no math function whose last digits may differ.


KERNELS = [
    Kernel(matmul, 700, lambda r, n: (r(n, n), r(n, n))),
    Kernel(gram, 1000, lambda r, n: (r(n, n // 8),)),
    Kernel(distances, 1500, lambda r, n: (r(n, n // 24),)),
    Kernel(laplacian, 3000, lambda r, n: (r(n, n), r(n, n), 0.1)),
    Kernel(heat, 1500, lambda r, n: (r(n, n), r(n, n), 20)),
    Kernel(convolve, 1500, lambda r, n: (r(n, n), r(7, 7))),
    Kernel(nbody, 4000, lambda r, n: (r(n, 3), r(n))),
    Kernel(black_scholes, 1400, lambda r, n: (r(n * n), r(n * n), r(n * n), 0.02, 0.3), exact=False),
    Kernel(covariance, 500, lambda r, n: (r(2 * n, n),)),
    Kernel(normalise_rows, 2000, lambda r, n: (r(2 * n, n // 2),)),
    Kernel(softmax, 2000, lambda r, n: (r(2 * n, n // 2),), exact=False),
    Kernel(solve_lower, 600, lambda r, n: (r(n, n) + n * np.eye(n), r(n, n))),
    Kernel(lu, 700, lambda r, n: (r(n, n) + n * np.eye(n),)),
    Kernel(transpose, 3000, lambda r, n: (r(n, n), r(n, n))),
    Kernel(column_sums, 3000, lambda r, n: (r(n, n),)),
]


def arguments_for(kernel: Kernel, size: int) -> tuple[Any, ...]:
    """The same values on each call."""
    generator = np.random.default_rng(size)
    return kernel.arguments(lambda *shape: generator.random(shape) + 0.5, size)
