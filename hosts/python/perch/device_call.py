"""Calls with arrays on the GPU.

Only Perch's code knows where a resident array's values are, and only its kernels can follow a device pointer.
Whenever Numba's code is to run, it gets ordinary memory.
"""

import contextlib
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
from numba.core import types
from numpy.typing import NDArray

from perch import arrays, borrowed, cuda, library
from perch.arrays import ResidentArray
from perch.borrowed import Range
from perch.errors import DataLostError

Arguments = tuple[Any, ...]


def call(overload_for: Callable[[Arguments], Any], arguments: Arguments) -> Any:
    owners = {id(each): each for each in _leaves(arguments) if arrays.holds_device_array(each)}
    residents = [each for each in owners.values() if isinstance(each, ResidentArray)]
    foreign = [
        (each, borrowed.describe(each)) for each in owners.values() if not isinstance(each, ResidentArray)
    ]
    given = {id(each): each._view for each in residents} | {id(each): array for each, array in foreign}
    overload = overload_for(_map(arguments, lambda each: given.get(id(each), each)))
    job = getattr(overload.library, "perch_job", None)

    with arrays.turn:
        resides = (
            not foreign and job is not None and job.replaced and _is_plain(overload.signature.return_type)
        )
        for resident in residents:
            if resides:
                resident._storage.keep()
            else:
                resident._storage.unkeep()
        if foreign:
            result = _call_with_foreign(overload, arguments, given, foreign)
        else:
            try:
                result = overload.entry_point(*_map(arguments, lambda each: given.get(id(each), each)))
            finally:
                library.check()
    return _map(result, lambda each: _as_resident(each, residents))


def _call_with_foreign(
    overload: Any,
    arguments: Arguments,
    given: dict[int, NDArray[Any]],
    foreign: list[tuple[Any, NDArray[Any]]],
) -> Any:
    ranges = borrowed.ranges_of(foreign)

    def run(offsets: list[int], memory: Any) -> Any:
        """With each range moved by its offset."""
        placed = dict(given)
        for place, offset in zip(ranges, offsets, strict=True):
            for owner in place.owners:
                placed[id(owner)] = borrowed.moved(given[id(owner)], offset, memory)
        result = overload.entry_point(*_map(arguments, lambda each: placed.get(id(each), each)))
        owners = {id(placed[id(owner)]): owner for owner, _ in foreign}
        return _map(result, lambda each: owners.get(id(each), _as_foreign(each, ranges, offsets)))

    with cuda.current():
        # Perch's streams are ordered with nobody else's.
        for stream in {owner.__cuda_array_interface__.get("stream") for owner, _ in foreign} | {None}:
            cuda.synchronise(stream)
        if _may_work_in_place(overload):
            leaves = [each._view if isinstance(each, ResidentArray) else each for each in _leaves(arguments)]
            on_host = [each for each in leaves if isinstance(each, np.ndarray)]
            with contextlib.suppress(Exception), _undone_on_failure(ranges, on_host), _kept(ranges):
                return run([0] * len(ranges), None)
        with _staged(ranges) as copies:
            return run([c.ctypes.data - r.begin for c, r in zip(copies, ranges, strict=True)], copies)


def _may_work_in_place(overload: Any) -> bool:
    """Whether all its loops have kernels, and a call changes only its arrays, so that it can be repeated."""
    job = getattr(overload.library, "perch_job", None)
    return (
        job is not None
        and job.replaced
        and job.source.link().self_contained
        and all(map(_is_plain, (*overload.signature.args, overload.signature.return_type)))
        and all(
            loop["offloaded"] or loop["reason"] in ("simplified away", "no effect")
            for loop in job.module.loops()
        )
    )


@contextlib.contextmanager
def _undone_on_failure(ranges: list[Range], on_host: list[NDArray[Any]]) -> Iterator[None]:
    """A call that turns out to need the CPU stops part of the way, and must start from the old values."""
    saved = [(array, array.copy()) for array in on_host if array.flags.writeable]
    with contextlib.ExitStack() as allocations:
        backups = []
        for place in ranges:
            if place.writable:
                backup = cuda.allocate(place.size)
                allocations.callback(cuda.free, backup)
                cuda.copy(backup, place.begin, place.size)
                backups.append((place, backup))
        cuda.synchronise()
        try:
            yield
        except Exception:
            for array, values in saved:
                array[...] = values
            for place, backup in backups:
                cuda.copy(place.begin, backup, place.size)
            cuda.synchronise()
            raise


@contextlib.contextmanager
def _kept(ranges: list[Range]) -> Iterator[None]:
    with contextlib.ExitStack() as kept:
        for place in ranges:
            if not library.keep(place.begin, place.size):
                raise DataLostError("Perch cannot use this memory in place")
            kept.callback(library.unkeep, place.begin)
        try:
            yield
        finally:
            library.check()


@contextlib.contextmanager
def _staged(ranges: list[Range]) -> Iterator[list[NDArray[np.uint8]]]:
    """Copies on the host. What the call changes goes back, also if it raises."""
    copies = [np.empty(place.size, np.uint8) for place in ranges]
    for place, copy in zip(ranges, copies, strict=True):
        cuda.copy(copy.ctypes.data, place.begin, place.size)
    cuda.synchronise()
    before = [copy.copy() if place.writable else copy for place, copy in zip(ranges, copies, strict=True)]
    try:
        yield copies
    finally:
        for place, copy, old in zip(ranges, copies, before, strict=True):
            differs = copy != old
            if differs.any():
                first, end = int(differs.argmax()), place.size - int(differs[::-1].argmax())
                cuda.copy(place.begin + first, copy.ctypes.data + first, end - first)
        cuda.synchronise()


def _as_foreign(value: Any, ranges: list[Range], offsets: list[int]) -> Any:
    if isinstance(value, np.ndarray) and value.size:
        for place, offset in zip(ranges, offsets, strict=True):
            if place.begin <= value.ctypes.data - offset < place.end:
                return borrowed.as_device_array(value, -offset, place.owners)
    return value


def _as_resident(value: Any, residents: list[ResidentArray]) -> Any:
    if not isinstance(value, np.ndarray):
        return value
    for resident in residents:
        if value is resident._view:
            return resident
    for storage in (resident._storage for resident in residents):
        if storage.address <= value.ctypes.data < storage.address + storage.host.nbytes:
            return ResidentArray(storage, value)
    return value


def _is_plain(kind: Any) -> bool:
    """Whether each array in a value of this type can be found, and nothing else in it can change."""
    if isinstance(kind, types.BaseTuple):
        return all(map(_is_plain, kind))
    return isinstance(kind, (types.Array, types.Number, types.Boolean, types.NoneType, types.Omitted))


def _leaves(value: Any) -> Iterator[Any]:
    if isinstance(value, tuple):
        for each in value:
            yield from _leaves(each)
    else:
        yield value


def _map(value: Any, change: Callable[[Any], Any]) -> Any:
    if type(value) is list and any(isinstance(each, np.ndarray) for each in value[:1]):
        changed = [change(each) for each in value]
        return value if all(a is b for a, b in zip(changed, value, strict=True)) else changed
    if isinstance(value, tuple):
        return getattr(type(value), "_make", tuple)(_map(each, change) for each in value)
    return change(value)
