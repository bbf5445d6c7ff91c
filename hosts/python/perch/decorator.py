"""The decorator, and the choice between Perch and plain Numba.

Only an import in here leads to the modules that depend on Numba's internals.
"""

import functools
from collections.abc import Callable
from typing import Any

import numba
import numpy as np

from perch import library, remarks
from perch.arrays import HostArray, ResidentArray
from perch.errors import UnusableError, warn_once

TESTED_NUMBA = "0.68"


def _numba_is_tested() -> bool:
    return bool(numba.__version__.split(".")[:2] == TESTED_NUMBA.split("."))


if _numba_is_tested():
    from perch import capture, dispatcher

    capture.install()


@functools.cache
def _obstacle() -> str | None:
    """Why this process gets plain Numba, if it does."""
    if not _numba_is_tested():
        return f"Perch is tested with Numba {TESTED_NUMBA}, and this is {numba.__version__}"
    try:
        library.client()
    except UnusableError as error:
        return str(error)
    return None


def jit(signature_or_function: Any = None, **options: Any) -> Any:
    """Compiles a function as `numba.njit` does, and swaps in Perch's code once that is ready.

    It takes the same signatures and options. The result also has `wait`, `explain` and `report`.
    """
    is_signature = isinstance(signature_or_function, list) or numba.core.sigutils.is_signature(
        signature_or_function
    )
    if signature_or_function is not None and not is_signature:
        return _decorate(signature_or_function, None, options)
    return lambda function: _decorate(function, signature_or_function, options)


def _decorate(function: Callable[..., Any], signatures: Any, options: dict[str, Any]) -> Any:
    if numba.config.DISABLE_JIT:
        return _plain(function, "NUMBA_DISABLE_JIT is set")
    if obstacle := _obstacle():
        warn_once("perch.jit", obstacle, stacklevel=3)
        return _plain(numba.njit(signatures, **options)(function), obstacle)
    return dispatcher.create(function, signatures, options)


def _plain(function: Any, obstacle: str) -> Any:
    function.wait = lambda timeout=None: True
    function.explain = lambda: remarks.Text(f"{function.__qualname__}: runs as plain Numba: {obstacle}")
    function.report = lambda: remarks.unavailable(obstacle)
    return function


def resident(array: Any) -> ResidentArray | HostArray:
    """A copy of the array that stays on the GPU between calls of perch.jit functions, if there is a GPU."""
    if numba.config.DISABLE_JIT or _obstacle():
        return np.array(array).view(HostArray)
    return ResidentArray.copy_of(array)
