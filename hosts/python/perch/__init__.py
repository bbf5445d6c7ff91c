"""Perch for Numba: write `@perch.jit` where you would write `@numba.njit`."""

from perch.arrays import DeviceArray, ResidentArray
from perch.decorator import jit, resident
from perch.errors import DataLostError, PerchWarning

__all__ = ["DataLostError", "DeviceArray", "PerchWarning", "ResidentArray", "jit", "resident"]
