"""Lowers a `parallel=True` function a second time, with plain loops.

Numba's own lowering hides each parallel loop in a call to its thread pool, where Perch cannot see it.
"""

from dataclasses import dataclass
from typing import Any

from numba.core import callconv, cgutils, ir, lowering, targetconfig, types
from numba.parfors.parfor import Parfor

from perch import capture


@dataclass(frozen=True)
class SerialForm:
    library: Any  # It holds the pieces, and is never compiled.
    parallel_lines: frozenset[int]


def lower(parallel: Any) -> SerialForm | None:
    """Call it before Numba's lowering, which changes the loops. None if there is no parallel loop."""
    statements = (statement for block in parallel.blocks.values() for statement in block.body)
    lines = frozenset(statement.loc.line for statement in statements if isinstance(statement, Parfor))
    if not lines or parallel.generator_info:
        return None
    library = parallel.library.codegen.create_library(parallel.library.name)
    serial = _Serial(parallel.context, library, parallel.fndesc, parallel.func_ir, metadata={})
    try:
        with serial.context.push_code_library(library):
            serial.emit_environment_object()
            serial.genlower = None
            serial.lower_normal_function(serial.fndesc)
    except Exception:  # Numba's lowering will tell the user if the function is at fault.
        return SerialForm(parallel.library, lines)
    serial.context.post_lowering(serial.module, library)
    capture.keep(library, serial.module)
    return SerialForm(library, lines)


class _Serial(lowering.Lower):
    context: Any
    blkmap: dict[int, Any]
    _disable_sroa_like_opt = True  # That analysis does not look inside parallel loops.

    def lower_inst(self, inst: Any) -> None:
        if not isinstance(inst, Parfor):
            super().lower_inst(inst)
            return
        for statement in inst.init_block.body:
            self.lower_inst(statement)
        # In a parallel loop, Numba divides by zero as NumPy does.
        outer, flags = self.context, self.flags.copy()
        flags.error_model = "numpy"
        self.context = outer.subtarget(error_model=callconv.create_error_model("numpy", outer))
        with targetconfig.ConfigStack().enter(flags):
            self._lower_loops(inst, inst.loop_nests)
        self.context = outer

    def _lower_loops(self, parfor: Any, loops: list[Any]) -> None:
        if not loops:
            self._lower_body(parfor.loop_body)
            return
        loop = loops[0]
        if loop.step != 1:
            raise NotImplementedError("a parallel loop with a step")
        start, stop = self._bound(loop.start), self._bound(loop.stop)
        capture.note_line(self, parfor.loc.line)
        with cgutils.for_range(self.builder, stop, start) as counter:
            name = loop.index_variable.name
            self.storevar(self.context.cast(self.builder, counter.index, types.intp, self.typeof(name)), name)
            self._lower_loops(parfor, loops[1:])
            capture.note_line(self, parfor.loc.line)

    def _bound(self, bound: Any) -> Any:
        if isinstance(bound, ir.Var):
            return self.context.cast(
                self.builder, self.loadvar(bound.name), self.typeof(bound.name), types.intp
            )
        return self.context.get_constant(types.intp, bound)

    def _lower_body(self, blocks: dict[int, Any]) -> None:
        """The first label is the entry, and the last block has no terminator."""
        outer = self.blkmap
        self.blkmap = {label: self.builder.append_basic_block(f"P{label}") for label in sorted(blocks)}
        self.builder.branch(self.blkmap[min(blocks)])
        for label in sorted(blocks):
            self.builder.position_at_end(self.blkmap[label])
            for statement in blocks[label].body:
                self.loc = statement.loc
                self.lower_inst(statement)
        self.blkmap = outer
