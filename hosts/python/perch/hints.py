"""Says in the IR what Numba knows and does not write down. Nothing here changes what the code does."""

import re
from dataclasses import dataclass

from perch.syntax import Block, plain

_TARGET = re.compile(r'label (%(?:"[^"]*"|[-\w$.]+))')
# Numba's functions return 0, or -2 for None, unless they raise. A status in a register is a callee's error.
_SUCCESS = re.compile(r"ret i32 (?:0|-2)\b")
_WEIGHTS = re.compile(r", !prof !\d+")

# fmt: off
_C_MATH = {
    "acos", "acosh", "asin", "asinh", "atan", "atan2", "atanh", "cbrt", "ceil", "copysign", "cos", "cosh",
    "erf", "erfc", "exp", "exp2", "expm1", "fabs", "floor", "fmax", "fmin", "fmod", "hypot", "ldexp", "log",
    "log10", "log1p", "log2", "nextafter", "pow", "rint", "round", "sin", "sinh", "sqrt", "tan", "tanh",
    "tgamma", "trunc",
}
# fmt: on
_ALLOCATION = ("NRT_incref", "NRT_decref", "NRT_MemInfo_alloc", "NRT_MemInfo_data_fast")


def attributes_of_external(symbol: str) -> str | None:
    """What to put in place of the attributes of a function that is only declared."""
    if symbol in _C_MATH or symbol.removesuffix("f") in _C_MATH:
        return "nounwind willreturn memory(none)"  # Numba never reads errno.
    if symbol.startswith(_ALLOCATION):
        return 'nounwind "perch-ignores-kept"'
    return None


@dataclass
class Raising:
    blocks: set[int]  # Those from which the function can only raise.
    branches: dict[int, int]  # For each block whose branch has one such side, which it is.


def find_raising(header: str, blocks: list[Block]) -> Raising:
    if '%"excinfo"' not in header:  # It has another calling convention, or has been optimised.
        return Raising(set(), {})
    index = {plain(block.label): i for i, block in enumerate(blocks)}
    targets = [[index[plain(label)] for label in _TARGET.findall(b.instructions[-1])] for b in blocks]
    sources: list[list[int]] = [[] for _ in blocks]
    for i, sides in enumerate(targets):
        for target in sides:
            sources[target].append(i)
    doomed = set(range(len(blocks)))
    hopeful = [i for i, block in enumerate(blocks) if _SUCCESS.match(block.instructions[-1])]
    while hopeful:
        if (i := hopeful.pop()) in doomed:
            doomed.remove(i)
            hopeful += sources[i]
    branches = {
        i: int(sides[1] in doomed)
        for i, sides in enumerate(targets)
        if blocks[i].instructions[-1].startswith("br i1") and (sides[0] in doomed) != (sides[1] in doomed)
    }
    return Raising(doomed, branches)


def weights(unlikely_side: int) -> str:
    """The weights that clang gives __builtin_expect."""
    return '!{!"branch_weights", ' + ("i32 2000, i32 1}" if unlikely_side else "i32 1, i32 2000}")


def with_weights(branch: str, node: str) -> str:
    return f"{_WEIGHTS.sub('', branch)}, !prof {node}"
