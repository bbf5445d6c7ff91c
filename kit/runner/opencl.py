"""Asks the ICD loader what it drives."""

from __future__ import annotations

import ctypes
from dataclasses import dataclass

from device import NoDeviceError

TYPE, NAME, DRIVER_VERSION, VERSION = 0x1000, 0x102B, 0x102D, 0x102F
CPU, ALL = 2, 0xFFFFFFFF
MOST_HANDLES = 16


@dataclass
class OpenclDevice:
    place: str  # As PERCH_OPENCL_DEVICE takes it.
    name: str
    version: str
    driver_version: str
    is_cpu: bool


def list_handles(loader: ctypes.CDLL, function: str, *arguments: object) -> list[ctypes.c_void_p]:
    handles = (ctypes.c_void_p * MOST_HANDLES)()
    getattr(loader, function)(*arguments, MOST_HANDLES, handles, None)  # A failure leaves them null.
    return [ctypes.c_void_p(handle) for handle in handles if handle]


def describe(loader: ctypes.CDLL, device: ctypes.c_void_p, place: str) -> OpenclDevice:
    def ask(question: int) -> bytes:
        answer = ctypes.create_string_buffer(1024)
        loader.clGetDeviceInfo(device, question, ctypes.c_size_t(len(answer)), answer, None)
        return answer.value

    name, version, driver = (ask(each).decode(errors="replace") for each in (NAME, VERSION, DRIVER_VERSION))
    return OpenclDevice(place, name, version, driver, bool(int.from_bytes(ask(TYPE), "little") & CPU))


def find_opencl_device(library: str, place: str | None) -> OpenclDevice:
    """The one at that place, or else the first that is not a CPU, or else the first."""
    try:
        loader = ctypes.CDLL(library)
        devices = [
            describe(loader, device, f"{p}:{d}")
            for p, platform in enumerate(list_handles(loader, "clGetPlatformIDs"))
            for d, device in enumerate(list_handles(loader, "clGetDeviceIDs", platform, ctypes.c_uint64(ALL)))
        ]
    except (OSError, AttributeError) as error:
        raise NoDeviceError(f"cannot load OpenCL: {error}") from None
    matches = [device for device in devices if place in (None, device.place)]
    if not matches:
        known = ", ".join(f"{device.place} ({device.name})" for device in devices)
        raise NoDeviceError(f"no such OpenCL device; there are: {known or 'none'}")
    return min(matches, key=lambda device: device.is_cpu)
