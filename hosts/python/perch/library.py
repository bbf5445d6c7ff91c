"""Finds libperch, and wraps the part of its C API that the package uses. No call holds the GIL."""

import ctypes
import functools
import json
import os
import shutil
from collections.abc import Mapping
from ctypes import POINTER, byref, c_char_p, c_int, c_int64, c_size_t, c_void_p
from pathlib import Path
from typing import Any, TypeVar

from perch.errors import DataLostError, UnusableError

OK, PENDING, UNCHANGED, UNAVAILABLE = 0, 1, 2, -1
FOREVER = -1

_CALLBACKS = "lib/libperch-python.so"
_T = TypeVar("_T")


class _ModuleOptions(ctypes.Structure):
    _fields_ = (
        ("size", c_size_t),
        ("name", c_char_p),
        ("entry_points", POINTER(c_char_p)),
        ("entry_point_count", c_size_t),
        ("resolve", c_void_p),
        ("on_ready", c_void_p),
        ("context", c_void_p),
    )


class _Binding(ctypes.Structure):
    _fields_ = (
        ("count", c_size_t),
        ("names", POINTER(c_char_p)),
        ("addresses", POINTER(c_void_p)),
        ("entry", c_char_p),
        ("slot", POINTER(c_void_p)),
    )


_FUNCTIONS: dict[str, tuple[Any, ...]] = {
    "perch_last_error": (c_char_p,),
    "perch_options_new": (c_void_p,),
    "perch_options_set": (c_int, c_void_p, c_char_p, c_char_p),
    "perch_options_free": (None, c_void_p),
    "perch_open": (c_int, c_void_p, POINTER(c_void_p)),
    "perch_submit": (c_int, c_void_p, c_char_p, c_size_t, POINTER(_ModuleOptions), POINTER(c_void_p)),
    "perch_wait": (c_int, c_void_p, c_int64),
    "perch_lookup": (c_int, c_void_p, c_char_p, POINTER(c_void_p)),
    "perch_report": (c_int, c_void_p, POINTER(c_void_p)),
    "perch_remarks": (c_int, c_void_p, POINTER(c_void_p)),
    "perch_free": (None, c_void_p),
    "perch_keep": (c_int, c_void_p, c_void_p, c_size_t),
    "perch_changed": (c_int, c_void_p, c_size_t),
    "perch_fetch": (c_int, c_void_p, c_size_t),
    "perch_unkeep": (c_int, c_void_p),
    "perch_check": (c_int,),
    "perch_python_resolve": (c_void_p, c_void_p, c_char_p),
    "perch_python_swap": (None, c_void_p, c_void_p, c_int),
}


def forever(value: _T) -> _T:
    """Never frees the value, not even at exit: compiled code and libperch's threads have its address."""
    ctypes.pythonapi.Py_IncRef(ctypes.py_object(value))
    return value


def _homes() -> list[Path]:
    """The folders whose lib/ may have Perch's libraries, best first."""
    if chosen := os.environ.get("PERCH_HOME"):
        home = Path(chosen).absolute()
        return [home, _home_of(home / "bin/perch")]  # It may be an installation's prefix.
    package = Path(__file__).resolve().parent
    homes = [package / "native"]  # The wheel's.
    if (package.parent / "callbacks.c").exists():
        homes = [package.parents[2] / "build"]
    elif package.parts[-3:] == ("perch", "python", "perch"):  # Where cmake --install puts it.
        homes = [package.parents[1]]
    if program := shutil.which("perch"):
        homes.append(_home_of(Path(program)))
    return homes


def _home_of(program: Path) -> Path:
    return program.resolve().parent.parent


@functools.cache
def api() -> ctypes.CDLL:
    paths = [home / _CALLBACKS for home in _homes()]
    path = next((each for each in paths if each.exists()), paths[0])
    if not path.exists():
        raise UnusableError(f"there is no {path}; build or install Perch, or set PERCH_HOME to where it is")
    try:
        loaded = ctypes.CDLL(str(path))
        for name, (result, *parameters) in _FUNCTIONS.items():
            function = getattr(loaded, name)
            function.restype, function.argtypes = result, parameters
    except (OSError, AttributeError) as error:
        raise UnusableError(f"libperch cannot be loaded: {error}") from None
    return loaded


def last_error() -> str:
    return str(api().perch_last_error().decode(errors="replace"))


def _open(**settings: str) -> c_void_p:
    options, opened = api().perch_options_new(), c_void_p()
    for name, value in settings.items():
        api().perch_options_set(options, name.encode(), value.encode())
    status = api().perch_open(options, byref(opened))
    api().perch_options_free(options)
    if status != OK:
        raise UnusableError(last_error())
    return opened


@functools.cache
def client() -> c_void_p:
    return _open()


@functools.cache
def _keeper() -> c_void_p:
    """A client keeps nothing while any of its modules is pending, so this one has none."""
    return _open(report="")


class Module:
    """A submitted module. Like Numba's code, it lasts as long as the process."""

    def __init__(
        self, name: str, text: str, entry: str, imports: Mapping[str, int], slot: c_void_p | None
    ) -> None:
        """With a `slot`, the entry's replacement is stored there as soon as it arrives."""
        self._entry = entry.encode()
        binding = _Binding(
            len(imports),
            (c_char_p * len(imports))(*(each.encode() for each in imports)),
            (c_void_p * len(imports))(*imports.values()),
            self._entry,
            None if slot is None else ctypes.pointer(slot),
        )
        options = _ModuleOptions(
            ctypes.sizeof(_ModuleOptions),
            name.encode(errors="replace"),
            (c_char_p * 1)(self._entry),
            1,
            ctypes.cast(api().perch_python_resolve, c_void_p),
            None if slot is None else ctypes.cast(api().perch_python_swap, c_void_p),
            ctypes.addressof(forever(binding)),
        )
        self._handle = c_void_p()
        ir = text.encode()
        if api().perch_submit(client(), ir, len(ir), byref(options), byref(self._handle)) != OK:
            raise UnusableError(last_error())

    def wait(self, milliseconds: int) -> int:
        return int(api().perch_wait(self._handle, milliseconds))

    def look_up(self, slot: c_void_p) -> None:
        api().perch_lookup(self._handle, self._entry, byref(slot))

    def report(self) -> dict[str, Any]:
        return self._json(api().perch_report)

    def loops(self) -> list[dict[str, Any]]:
        return list(self._json(api().perch_remarks).get("loops", []))

    def _json(self, function: Any) -> dict[str, Any]:
        text = c_void_p()
        if function(self._handle, byref(text)) != OK:
            return {}
        try:
            return dict(json.loads(ctypes.string_at(text)))
        finally:
            api().perch_free(text)


def keep(address: int, size: int) -> bool:
    return bool(api().perch_keep(_keeper(), address, size) == OK)


def changed(address: int, size: int) -> None:
    api().perch_changed(address, size)


def fetch(address: int, size: int) -> None:
    _unless_lost(api().perch_fetch(address, size))


def unkeep(address: int) -> None:
    _unless_lost(api().perch_unkeep(address))


def check() -> None:
    _unless_lost(api().perch_check())


def _unless_lost(status: int) -> None:
    if status != OK:
        raise DataLostError(last_error())
