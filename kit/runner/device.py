"""Asks the CUDA driver what it drives. The kit's runner needs Python 3.8 and nothing else."""

from __future__ import annotations

import ctypes
import re
from dataclasses import dataclass
from pathlib import Path

COMPUTE_MODE, COMPUTE_CAPABILITY_MAJOR, COMPUTE_CAPABILITY_MINOR = 20, 75, 76


class NoDeviceError(Exception):
    pass


@dataclass
class Device:
    name: str
    compute_capability: str
    cuda_version: str  # The newest that the driver supports.
    driver_version: str
    simulated: bool
    is_exclusive: bool  # To one process at a time.


def kernel_driver_version() -> str:
    path = Path("/proc/driver/nvidia/version")
    found = re.search(r"\s(\d+\.\d+(\.\d+)?)\s", path.read_text()) if path.exists() else None
    return found.group(1) if found else "unknown"


class Driver:
    def __init__(self, path: str) -> None:
        self.path = path
        try:
            self.library = ctypes.CDLL(path)
        except OSError as error:
            raise NoDeviceError(f"cannot load the CUDA driver: {error}") from None

    def call(self, function: str, *arguments: object) -> None:
        if not hasattr(self.library, function):
            raise NoDeviceError(f"{self.path} is not a CUDA driver: it has no {function}")
        code = getattr(self.library, function)(*arguments)
        if code != 0:
            raise NoDeviceError(f"no usable GPU: {function} returned {code}")

    def number(self, function: str, *arguments: int) -> int:
        value = ctypes.c_int()
        self.call(function, ctypes.byref(value), *arguments)
        return value.value

    def handle(self, function: str, *arguments: object) -> ctypes.c_void_p:
        value = ctypes.c_void_p()
        self.call(function, ctypes.byref(value), *arguments)
        return value


def find_device(driver: Driver) -> Device:
    driver.call("cuInit", 0)
    device = driver.number("cuDeviceGet", 0)
    buffer = ctypes.create_string_buffer(256)
    driver.call("cuDeviceGetName", buffer, len(buffer), device)
    name = buffer.value.decode(errors="replace")
    major = driver.number("cuDeviceGetAttribute", COMPUTE_CAPABILITY_MAJOR, device)
    minor = driver.number("cuDeviceGetAttribute", COMPUTE_CAPABILITY_MINOR, device)
    is_exclusive = driver.number("cuDeviceGetAttribute", COMPUTE_MODE, device) != 0
    cuda = driver.number("cuDriverGetVersion")
    simulated = hasattr(driver.library, "perch_sim_total")  # Only the simulator exports it.
    version = "none" if simulated else kernel_driver_version()
    return Device(
        name, f"{major}.{minor}", f"{cuda // 1000}.{cuda % 1000 // 10}", version, simulated, is_exclusive
    )


def copy_bandwidth(driver: Driver, size: int) -> float:
    """Bytes read and written in a second, by the best of several copies within the device."""
    device = driver.number("cuDeviceGet", 0)
    context = driver.handle("cuDevicePrimaryCtxRetain", device)
    try:
        driver.call("cuCtxSetCurrent", context)
        length = ctypes.c_size_t(size)
        source, target = (driver.handle("cuMemAlloc_v2", length) for _ in range(2))
        start, end = (driver.handle("cuEventCreate", 0) for _ in range(2))
        samples = []
        for _ in range(10):
            # The fill keeps the device busy until the copy is queued, so Python's delays are not timed.
            driver.call("cuMemsetD8_v2", source, 1, length)
            driver.call("cuEventRecord", start, None)
            driver.call("cuMemcpyDtoDAsync_v2", target, source, length, None)
            driver.call("cuEventRecord", end, None)
            driver.call("cuEventSynchronize", end)
            milliseconds = ctypes.c_float()
            driver.call("cuEventElapsedTime", ctypes.byref(milliseconds), start, end)
            samples.append(milliseconds.value / 1000)
        return 2 * size / min(samples)
    finally:
        # This frees everything, and lets the programs in if the card takes one process at a time.
        driver.call("cuDevicePrimaryCtxRelease_v2", device)
