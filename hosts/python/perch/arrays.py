"""Arrays whose data is on the GPU. Neither kind is an ndarray, so Numba's own code can never be given one."""

import contextlib
import os
import threading
import weakref
from typing import Any

import numpy as np
from numpy.typing import NDArray

from perch import library
from perch.errors import DataLostError

# Held for each use of memory on the GPU. libperch runs such calls in turn anyway, and records one failure.
turn = threading.RLock()


class DeviceArray:
    """Device memory, by its CUDA array interface. A returned view of such memory is one of these."""

    def __init__(self, owner: Any, interface: dict[str, Any] | None = None) -> None:
        self.owner = owner
        self.__cuda_array_interface__ = interface or owner.__cuda_array_interface__


class Storage:
    """The memory behind a resident array and its views. Use it under `turn`."""

    def __init__(self, host: NDArray[Any]) -> None:
        self.host = host
        self.address: int = host.ctypes.data
        self._release: Any = None  # Set while it is kept.

    def keep(self) -> None:
        if not self._release and library.keep(self.address, self.host.nbytes):
            self._release = weakref.finalize(self, _drop, self.host)
            self._release.atexit = False
            _kept.add(self)

    def unkeep(self) -> None:
        """Makes it ordinary memory, which Numba's code may use."""
        if self._release:
            self.fetch()  # If data is lost, it must stay kept to be known as lost.
            self._release()
            self._release = None

    def fetch(self) -> None:
        if self._release:
            library.fetch(self.address, self.host.nbytes)

    def changed(self) -> None:
        if self._release:
            library.changed(self.address, self.host.nbytes)


def _drop(host: NDArray[Any]) -> None:
    library.changed(host.ctypes.data, host.nbytes)  # So that nothing is fetched.
    with contextlib.suppress(DataLostError):
        library.unkeep(host.ctypes.data)


class ResidentArray:
    """What `perch.resident` returns. Reading it brings the data back; writing it sends the data again."""

    def __init__(self, storage: Storage, view: NDArray[Any]) -> None:
        self._storage, self._view = storage, view
        self.shape, self.dtype, self.ndim, self.size = view.shape, view.dtype, view.ndim, view.size

    @classmethod
    def copy_of(cls, array: Any) -> "ResidentArray":
        host = np.array(array)
        if host.dtype.hasobject:
            raise TypeError("an array of Python objects cannot be kept on the GPU")
        return cls(Storage(host), host)

    def fetch(self) -> NDArray[Any]:
        """A copy of the present values."""
        with turn:
            self._storage.fetch()
            return self._view.copy(order="K")

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> NDArray[Any]:
        if copy is False:
            raise ValueError("a resident array can only be copied")
        return np.asarray(self.fetch(), dtype)

    def __getitem__(self, index: Any) -> Any:
        with turn:
            self._storage.fetch()
            part = self._view[index].copy()
        if isinstance(part, np.ndarray):
            part.flags.writeable = False  # A write to the copy would be lost.
        return part

    def __setitem__(self, index: Any, value: Any) -> None:
        with turn:
            # To replace it all needs nothing of the old values, and so mends lost ones.
            if index is not Ellipsis or self._view is not self._storage.host:
                self._storage.fetch()
            self._view[index] = value
            self._storage.changed()

    def __len__(self) -> int:
        return len(self._view)

    def __reduce__(self) -> tuple[Any, ...]:
        return ResidentArray.copy_of, (self.fetch(),)

    def __repr__(self) -> str:
        return f"ResidentArray(shape={self.shape}, dtype={self.dtype})"


class HostArray(np.ndarray[Any, Any]):
    """Stands in for a resident array where perch.jit is plain Numba."""

    def fetch(self) -> NDArray[Any]:
        return np.array(self)


def holds_device_array(value: Any) -> bool:
    if isinstance(value, tuple):
        return any(map(holds_device_array, value))
    if isinstance(value, np.ndarray):
        return False
    return isinstance(value, ResidentArray) or hasattr(value, "__cuda_array_interface__")


_kept: weakref.WeakSet[Storage] = weakref.WeakSet()


def _before_fork() -> None:
    """A child cannot reach the GPU."""
    turn.acquire()
    for storage in _kept:
        with contextlib.suppress(DataLostError):
            storage.fetch()


os.register_at_fork(before=_before_fork, after_in_parent=turn.release, after_in_child=turn.release)
