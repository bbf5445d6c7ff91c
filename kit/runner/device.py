"""Asks the CUDA driver what it drives. The kit's runner needs Python 3.8 and nothing else."""

from __future__ import annotations

import ctypes
import re
from dataclasses import dataclass
from pathlib import Path

COMPUTE_CAPABILITY_MAJOR, COMPUTE_CAPABILITY_MINOR = 75, 76


class NoDeviceError(Exception):
    pass


@dataclass
class Device:
    name: str
    compute_capability: str
    cuda_version: str  # The newest that the driver supports.
    driver_version: str
    simulated: bool


def kernel_driver_version() -> str:
    path = Path("/proc/driver/nvidia/version")
    found = re.search(r"\s(\d+\.\d+(\.\d+)?)\s", path.read_text()) if path.exists() else None
    return found.group(1) if found else "unknown"


def find_device(library: str) -> Device:
    try:
        driver = ctypes.CDLL(library)
    except OSError as error:
        raise NoDeviceError(f"cannot load the CUDA driver: {error}") from None

    def call(function: str, *arguments: object) -> None:
        if not hasattr(driver, function):
            raise NoDeviceError(f"{library} is not a CUDA driver: it has no {function}")
        code = getattr(driver, function)(*arguments)
        if code != 0:
            raise NoDeviceError(f"no usable GPU: {function} returned {code}")

    def number(function: str, *arguments: int) -> int:
        value = ctypes.c_int()
        call(function, ctypes.byref(value), *arguments)
        return value.value

    call("cuInit", 0)
    device = number("cuDeviceGet", 0)
    buffer = ctypes.create_string_buffer(256)
    call("cuDeviceGetName", buffer, len(buffer), device)
    name = buffer.value.decode(errors="replace")
    major = number("cuDeviceGetAttribute", COMPUTE_CAPABILITY_MAJOR, device)
    minor = number("cuDeviceGetAttribute", COMPUTE_CAPABILITY_MINOR, device)
    cuda = number("cuDriverGetVersion")
    simulated = hasattr(driver, "perch_sim_total")  # Only the simulator exports it.
    version = "none" if simulated else kernel_driver_version()
    return Device(name, f"{major}.{minor}", f"{cuda // 1000}.{cuda % 1000 // 10}", version, simulated)
