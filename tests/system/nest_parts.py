"""What a generated nest consists of."""

from collections.abc import Sequence
from dataclasses import dataclass, field

from affine import Affine

CALLS = 3
REALS = ("double", "float")
INTEGERS = ("unsigned", "int", "unsigned long", "short", "unsigned char")
LAYOUTS = ("fixed", "fixed", "variable", "variable", "flat", "pitched")


@dataclass
class Array:
    name: str
    element: str
    layout: str  # "fixed" and "variable" are C arrays; "flat" and "pitched" multiply subscripts out.
    is_output: bool
    extents: list[list[int]]  # By dimension, then by call. They grow as subscripts are made.
    whole: bool = False  # Its reals are small whole numbers, whose sums are exact in any order.
    unsigned: bool = False  # A subscript that is multiplied out is computed in unsigned int.

    def at(self, subscripts: Sequence[Affine]) -> str:
        """The element, as C. The array grows to hold it."""
        for extents, subscript in zip(self.extents, subscripts, strict=True):
            extents[:] = [max(pair) for pair in zip(extents, subscript.plus(1).high, strict=True)]
        if self.layout in ("fixed", "variable"):
            return self.name + "".join(f"[{subscript}]" for subscript in subscripts)
        text = f"(unsigned)({subscripts[0].text})" if self.unsigned else subscripts[0].text
        for dimension, subscript in enumerate(subscripts[1:], 1):
            text = f"({text}) * ${self.name}{dimension} + {subscript}"
        return f"{self.name}[(unsigned)({text})]" if self.unsigned else f"{self.name}[{text}]"


@dataclass
class Nest:
    index_type: str
    sizes: list[Affine]  # The function's integer parameters.
    arrays: list[Array]
    aliased: tuple[Array, Array] | None  # These overlap in the last call.
    body: list[str] = field(default_factory=list)  # "$a1" stands for the extent of a's dimension 1.
    reassociate: bool = False  # It is to be run with that option.


def constant(value: int) -> Affine:
    return Affine.known(str(value), [value] * CALLS)


def counter_over(name: str, first: Affine, end: Affine) -> Affine:
    return Affine(name, first.low, tuple(map(max, first.low, end.plus(-1).high)))


def indented(lines: list[str]) -> list[str]:
    return ["  " + line for line in lines]
