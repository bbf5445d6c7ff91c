"""Keeps the IR that Numba is about to optimise, and the Python line behind each instruction.

Numba's finished code is unrolled and vectorised, which leaves no nests to find. A callee may be any njit
function, compiled at any time, so the two hooks see every compile. They only read.

All of this runs under Numba's compiler lock, on the caller's path, and so does as little as it can.
"""

import functools
import graphlib
import uuid
from dataclasses import dataclass
from typing import Any

from numba.core.codegen import JITCodeLibrary
from numba.core.lowering import Lower
from numba.core.runtime import rtsys

_WRAPPERS = ("wrapper", "cfunc_wrapper")


@dataclass(frozen=True)
class Origin:
    """Where a function of the IR came from."""

    name: str
    file: str  # Empty for Numba's own functions, whose loops then count as their caller's.
    line: int
    lines: dict[tuple[int, int], int]  # The line that starts at each (block, instruction).


@dataclass(frozen=True)
class Piece:
    """One module of one of Numba's libraries."""

    text: str
    origins: dict[str, Origin]  # By symbol.
    symbols: tuple[str, ...]  # Those that may have an address in the process.
    has_loops: bool
    scope: str = ""  # A name means first what a piece of the same scope defines.


@dataclass
class _Trail:
    """What is noted while a function is lowered."""

    lowering: tuple[str, str, str, int]  # Its module, name, file and line.
    steps: list[tuple[Any, int, int, int]]  # The block, its length, the count of blocks, and the line.


def install() -> None:
    lower_inst = Lower.lower_inst
    add_ir_module = JITCodeLibrary.add_ir_module

    @functools.wraps(lower_inst)
    def lower_and_note(self: Any, inst: Any) -> Any:
        note_line(self, inst.loc.line)
        return lower_inst(self, inst)

    @functools.wraps(add_ir_module)
    def keep_and_add(self: Any, module: Any) -> Any:
        if module.name not in _WRAPPERS:
            keep(self, module)
        return add_ir_module(self, module)

    Lower.lower_inst = lower_and_note
    JITCodeLibrary.add_ir_module = keep_and_add


def keep(library: Any, module: Any) -> None:
    """Records the module as it stands. What is added to it later is for Numba alone."""
    if not vars(module).get("perch_kept"):
        module.perch_kept = True
        vars(library).setdefault("perch_pieces", []).append(piece_of(module))


def piece_of(module: Any) -> Piece:
    functions = [function for function in module.functions if function.blocks]
    return Piece(
        text=str(module),
        origins={f.name: _origin(f) for f in functions if hasattr(f, "perch_trail")},
        symbols=tuple(name for name, value in module.globals.items() if _is_visible(name, value.linkage)),
        has_loops=any(map(_has_loop, functions)),
    )


def pieces_behind(library: Any) -> list[Piece]:
    """The library's own, and those of all that it links but Numba's runtime."""
    pieces: list[Piece] = []
    libraries, seen = [library], {library, rtsys.library}
    for each in libraries:
        if not hasattr(each, "perch_pieces"):
            each.perch_pieces = [_finished_piece(each)]
        pieces += each.perch_pieces
        for linked in each._linking_libraries:
            if linked not in seen:
                seen.add(linked)
                libraries.append(linked)
    return pieces


def _finished_piece(library: Any) -> Piece:
    """The next best thing for code from Numba's disk cache, or from before the hooks were installed."""
    module = library._get_module_for_linking()
    values = [*module.functions, *module.global_variables]
    text = str(module)
    symbols = tuple(value.name for value in values if _is_visible(value.name, value.linkage.name))
    return Piece(text, {}, symbols, has_loops=True, scope=uuid.uuid4().hex)


def _is_visible(name: str, linkage: str) -> bool:
    return linkage not in ("internal", "private") and not name.startswith("llvm.")


def note_line(lower: Any, line: int | None) -> None:
    block = lower.builder.block
    function = block.parent
    if not hasattr(function, "perch_trail"):
        start = lower.func_ir.loc
        function.perch_trail = _Trail(
            (lower.fndesc.modname, lower.fndesc.qualname, start.filename, start.line), []
        )
    function.perch_trail.steps.append((block, len(block.instructions), len(function.blocks), line or 0))


def _origin(function: Any) -> Origin:
    trail: _Trail = function.perch_trail
    module, name, file, first_line = trail.lowering
    if module.partition(".")[0] == "numba" or name.startswith("__numba"):
        return Origin(name.partition("_0x")[0], "", 0, {})

    index = {id(block): i for i, block in enumerate(function.blocks)}
    lines = {}
    ends = [count for _, _, count, _ in trail.steps[1:]] + [len(index)]
    for (block, length, count, line), end in zip(trail.steps, ends, strict=True):
        lines[index[id(block)], length] = line
        lines.update({(added, 0): line for added in range(count, end)})
    return Origin(name, file, first_line, lines)


def _has_loop(function: Any) -> bool:
    def targets(branch: Any) -> list[int]:
        cases = [block for _, block in getattr(branch, "cases", ())]
        return [id(value) for value in (*branch.operands, getattr(branch, "default", None), *cases)]

    graph = {id(block): targets(block.terminator) for block in function.blocks if block.terminator}
    try:
        graphlib.TopologicalSorter(graph).prepare()
    except graphlib.CycleError:
        return True
    return False
