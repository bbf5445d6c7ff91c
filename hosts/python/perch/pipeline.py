"""Numba's compiler, with a lowering pass that starts Perch's job and puts a gate in front of Numba's code.

The gate is part of the function, so every caller passes it: Python, and njit code that has it inlined.
"""

import contextlib
import functools
import uuid
from typing import Any

from llvmlite import binding, ir
from numba.core import lowering
from numba.core.compiler_machinery import register_pass
from numba.core.typed_passes import NativeLowering, NativeParforLowering
from numba.parfors.parfor_lowering import ParforLower

from perch import capture, serial
from perch.job import Job, Source


class _Gated(lowering.Lower):
    serial_form: serial.SerialForm | None = None

    def lower_normal_function(self, fndesc: Any) -> None:
        super().lower_normal_function(fndesc)
        self.context.post_lowering(self.module, self.library)  # It adds the fast-math flags.
        capture.keep(self.library, self.module)
        form = self.serial_form or serial.SerialForm(self.library, frozenset())
        pieces = capture.pieces_behind(form.library)
        # A gate would keep a small helper from being vectorised in its caller's loop.
        gate = self._add_gate() if any(piece.has_loops for piece in pieces) else None
        source = Source(fndesc.qualname, fndesc.mangled_name, pieces, gate, form.parallel_lines)
        if self.metadata["perch_cached"]:
            with contextlib.suppress(Exception):  # The job meets the same fault, and reports it.
                _keep_callees(self.library, source)
        _start_with_optimiser(self.library, source)

    def _add_gate(self) -> str:
        """Makes the function start with `if (gate && *gate) return (*gate)(arguments)`.

        The variable is common, so that the copies in callers' libraries are one, and so that code from
        Numba's disk cache finds it null if nobody has set it. No other compile may have its name.
        """
        function, builder = self.function, self.builder
        gate = ir.GlobalVariable(self.module, function.type.as_pointer(), f"perch.gate.{uuid.uuid4().hex}")
        gate.linkage, gate.initializer = "common", gate.value_type(None)
        body = self.blkmap[self.firstblk]
        start, attached, replaced = (function.append_basic_block("perch") for _ in range(3))
        builder.block.terminator.replace_usage(body, start)  # The arguments have just been unpacked there.

        builder.position_at_end(start)
        slot = builder.load(gate)
        builder.cbranch(builder.icmp_unsigned("!=", slot, slot.type(None)), attached, body)
        builder.position_at_end(attached)
        faster = builder.load_atomic(slot, "acquire", 8)
        builder.cbranch(builder.icmp_unsigned("!=", faster, faster.type(None)), replaced, body)
        builder.position_at_end(replaced)
        builder.ret(builder.call(faster, function.args))
        return str(gate.name)


class _GatedParallel(_Gated, ParforLower):
    def lower(self) -> None:
        self.serial_form = serial.lower(self)
        super().lower()


def _start_with_optimiser(library: Any, source: Source) -> None:
    """LLVM's passes are the part of Numba's compile that leaves the GIL to the job's thread."""

    def optimise() -> None:
        del library._optimize_final_module
        library.perch_job = Job(source, library.codegen)
        library._optimize_final_module()

    library._optimize_final_module = optimise


def _keep_callees(library: Any, source: Source) -> None:
    """A process that loads the library from Numba's cache has no other copy of what Perch's code calls."""
    callees = [f'@"{symbol}"' for symbol in sorted(source.link().callees - {source.symbol})]
    if callees:
        table = ", ".join(f"ptr {callee}" for callee in callees)
        text = "".join(f"declare void {callee}()\n" for callee in callees)
        text += f'@"perch.callees.{uuid.uuid4().hex}" = weak constant [{len(callees)} x ptr] [{table}]'
        library._final_module.link_in(binding.parse_assembly(text))


@register_pass(mutates_CFG=True, analysis_only=False)
class _GatedLowering(NativeLowering):
    _name = "perch_native_lowering"
    lowering_class = _Gated


@register_pass(mutates_CFG=True, analysis_only=False)
class _GatedParallelLowering(NativeParforLowering):
    _name = "perch_native_parfor_lowering"
    lowering_class = _GatedParallel


_REPLACEMENTS = {NativeLowering: _GatedLowering, NativeParforLowering: _GatedParallelLowering}


@functools.cache
def with_gate(compiler: Any, cached: bool) -> Any:
    """A subclass of Numba's compiler, or of the user's `pipeline_class`."""

    class Compiler(compiler):
        def define_pipelines(self) -> list[Any]:
            self.state.metadata["perch_cached"] = cached
            pipelines = list(super().define_pipelines())
            for pipeline in pipelines:
                pipeline.passes[:] = [(_REPLACEMENTS.get(each, each), text) for each, text in pipeline.passes]
                pipeline.finalize()
            return pipelines

    return Compiler
