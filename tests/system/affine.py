"""Integer expressions in C that know their range, so that generated subscripts stay inside their arrays."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass


@dataclass(frozen=True)
class Affine:
    """`low` and `high` bound the value, and have one entry for each call of the generated function."""

    text: str
    low: tuple[int, ...]
    high: tuple[int, ...]

    @staticmethod
    def known(text: str, values: Sequence[int]) -> Affine:
        return Affine(text, tuple(values), tuple(values))

    def __str__(self) -> str:
        return self.text

    def __add__(self, other: Affine) -> Affine:
        return self._combine(f"{self} + {other}", other, lambda x, y: x + y)

    def __sub__(self, other: Affine) -> Affine:
        return self._combine(f"{self} - {other._operand()}", other, lambda x, y: x - y)

    def plus(self, constant: int) -> Affine:
        if constant == 0:
            return self
        if self.text.isdigit():
            return self._map(str(int(self.text) + constant), lambda x: x + constant)
        return self._map(f"{self} {'+' if constant > 0 else '-'} {abs(constant)}", lambda x: x + constant)

    def times(self, factor: int) -> Affine:
        return self._map(f"{factor} * {self._operand()}", lambda x: x * factor)

    def over(self, divisor: int) -> Affine:
        return self._map(f"{self._operand()} / {divisor}", lambda x: int(x / divisor))

    def at_least(self, other: Affine) -> Affine:
        return self._combine(f"MAX({self}, {other})", other, max)

    def at_most(self, other: Affine) -> Affine:
        return self._combine(f"MIN({self}, {other})", other, min)

    def made_non_negative(self) -> Affine:
        return self.plus(max(0, -min(self.low)))

    def _operand(self) -> str:
        return f"({self})" if " " in self.text else self.text

    def _map(self, text: str, function: Callable[[int], int]) -> Affine:
        return self._combine(text, self, lambda x, _: function(x))

    def _combine(self, text: str, other: Affine, function: Callable[[int, int], int]) -> Affine:
        """The function is monotonic in each argument, so its extremes are at the corners."""
        calls = zip(self.low, self.high, other.low, other.high, strict=True)
        corners = [[function(x, y) for x in (a, b) for y in (c, d)] for a, b, c, d in calls]
        return Affine(text, tuple(map(min, corners)), tuple(map(max, corners)))
