"""The few calls of the CUDA driver that it takes to borrow another library's memory."""

import contextlib
import ctypes
import functools
import os
from collections.abc import Iterator
from ctypes import byref, c_char_p, c_int, c_size_t, c_uint64, c_void_p
from typing import Any


class DriverError(RuntimeError):
    pass


def _call(name: str, *arguments: Any) -> None:
    if code := getattr(_driver(), name)(*arguments):
        text = c_char_p()
        _driver().cuGetErrorName(code, byref(text))
        raise DriverError(f"cannot use the device array: {name}: {(text.value or b'error').decode()}")


@functools.cache
def _driver() -> ctypes.CDLL:
    try:
        return ctypes.CDLL(os.environ.get("PERCH_CUDA_LIBRARY") or "libcuda.so.1")
    except OSError as error:
        raise DriverError(f"cannot use the device array: {error}") from None


@functools.cache
def _primary_context() -> c_void_p:
    device, context = c_int(), c_void_p()
    _call("cuInit", 0)
    _call("cuDeviceGet", byref(device), 0)
    _call("cuDevicePrimaryCtxRetain", byref(context), device)
    return context


@contextlib.contextmanager
def current() -> Iterator[None]:
    """The other functions need this. The caller's context is put back."""
    _call("cuCtxPushCurrent_v2", _primary_context())
    try:
        yield
    finally:
        _driver().cuCtxPopCurrent_v2(byref(c_void_p()))


def synchronise(stream: int | None = None) -> None:
    if stream:
        _call("cuStreamSynchronize", c_void_p(stream))
    else:
        _call("cuCtxSynchronize")


def allocate(size: int) -> int:
    address = c_uint64()
    _call("cuMemAlloc_v2", byref(address), c_size_t(size))
    return address.value


def free(address: int) -> None:
    _driver().cuMemFree_v2(c_uint64(address))


def copy(to: int, source: int, size: int) -> None:
    """Either address may be the host's. The copy is complete only after `synchronise`."""
    _call("cuMemcpy", c_uint64(to), c_uint64(source), c_size_t(size))
