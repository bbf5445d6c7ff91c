"""The addresses, in this process, of what a module uses and does not hold."""

import ctypes
from collections.abc import Iterable
from typing import Any

import llvmlite.binding as llvm

from perch.library import forever
from perch.link import Linked


class _Exception(ctypes.Structure):
    """Numba's excinfo_t."""

    _fields_ = (
        ("pickle", ctypes.c_char_p),
        ("size", ctypes.c_int32),
        ("digest", ctypes.c_char_p),
        ("unwrap", ctypes.c_void_p),
        ("dynamic_arguments", ctypes.c_int32),
    )


def look_up(codegen: Any, symbols: Iterable[str]) -> dict[str, int]:
    """Those that exist so far. Call it under Numba's compiler lock."""
    engine = codegen._engine
    found = {}
    for symbol in symbols:
        # The engine ends the process if it is asked for a symbol that it lacks.
        if engine.is_symbol_defined(symbol):
            found[symbol] = engine.get_global_value_address(symbol)
        else:
            found[symbol] = llvm.address_of_symbol(symbol)
    return {symbol: address for symbol, address in found.items() if address}


def bind(linked: Linked, known: dict[str, int]) -> dict[str, int]:
    """The module's names for them, with the data that linking took out of it."""
    imports = {name: known[symbol] for name, symbol in linked.symbols.items() if symbol in known}
    for name, address in linked.addresses.items():
        imports[name] = ctypes.addressof(forever(ctypes.c_void_p(address)))
    for name, (pickle, digest) in linked.exceptions.items():
        imports[name] = ctypes.addressof(forever(_Exception(pickle, len(pickle), digest)))
    return imports
