"""Another library's device arrays, for the length of one call."""

from dataclasses import dataclass, field
from types import SimpleNamespace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from perch.arrays import DeviceArray


class _Untouchable(np.ndarray[Any, Any]):
    """Its data may be the device's. A debugger or a traceback that shows it must not read that."""

    def __repr__(self) -> str:
        return f"<device array of shape {self.shape}>"

    __str__ = __repr__


@dataclass
class Range:
    """Bytes that one or more of the arguments lie in."""

    begin: int
    end: int
    writable: bool
    owners: list[Any] = field(default_factory=list)

    @property
    def size(self) -> int:
        return self.end - self.begin


def describe(owner: Any) -> NDArray[Any]:
    """An ndarray with the device's address in it, for Numba to type and unbox."""
    interface = dict(owner.__cuda_array_interface__)
    if interface.get("mask") is not None:
        raise TypeError("a masked device array cannot be passed")
    if 0 in interface["shape"]:
        empty = np.empty(interface["shape"], interface["typestr"])
        empty.flags.writeable = not interface["data"][1]
        return empty
    return _array_from(interface, owner)


def moved(array: NDArray[Any], offset: int, memory: Any) -> NDArray[Any]:
    """The same array at another address, in `memory`."""
    interface = dict(array.__array_interface__)
    interface["data"] = (interface["data"][0] + offset, interface["data"][1])
    return _array_from(interface, memory)


def _array_from(interface: dict[str, Any], owner: Any) -> NDArray[Any]:
    holder = SimpleNamespace(__array_interface__=interface | {"version": 3}, owner=owner)
    return np.asarray(holder).view(_Untouchable)


def as_device_array(array: NDArray[Any], offset: int, owners: list[Any]) -> DeviceArray:
    interface = dict(array.__array_interface__)
    interface["data"] = (interface["data"][0] + offset, interface["data"][1])
    return DeviceArray(owners, interface | {"version": 3, "stream": None})


def bounds(array: NDArray[Any]) -> tuple[int, int]:
    spans = [(extent - 1) * stride for extent, stride in zip(array.shape, array.strides, strict=True)]
    first = array.ctypes.data
    return first + sum(s for s in spans if s < 0), first + sum(s for s in spans if s > 0) + array.itemsize


def ranges_of(arrays: list[tuple[Any, NDArray[Any]]]) -> list[Range]:
    """From each owner and its array. Those that overlap share a range, so they overlap in any copy too."""
    ranges: list[Range] = []
    for owner, array in sorted((each for each in arrays if each[1].size), key=lambda each: bounds(each[1])):
        begin, end = bounds(array)
        if not ranges or begin >= ranges[-1].end:
            ranges.append(Range(begin, end, False))
        last = ranges[-1]
        last.end, last.writable = max(last.end, end), last.writable or array.flags.writeable
        last.owners.append(owner)
    return ranges
