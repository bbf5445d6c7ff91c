"""Writes Python's lines into the IR, as debug information."""

import os
import re
from collections.abc import Callable

from perch.capture import Origin
from perch.syntax import Block


class LineTables:
    def __init__(self, node: Callable[[str], str]) -> None:
        """`node` gives the name of the metadata with a text."""
        self._node = node
        self._units: dict[str, None] = {}

    def annotate(self, blocks: list[Block], origin: Origin, quoted_name: str) -> str:
        """Gives each instruction its line, and returns the function's own node."""
        # The folder would make the key differ between checkouts, and between a notebook's sessions.
        file = self._node(f'!DIFile(filename: "{_escaped(os.path.basename(origin.file))}", directory: "")')
        unit = self._node(
            f"distinct !DICompileUnit(language: DW_LANG_Python, file: {file}, emissionKind: LineTablesOnly)"
        )
        self._units[unit] = None
        kind = self._node("!DISubroutineType(types: !{})")
        scope = self._node(
            f"distinct !DISubprogram(name: {quoted_name}, file: {file}, line: {origin.line}, type: {kind}, "
            f"spFlags: DISPFlagDefinition, unit: {unit})"
        )
        for b, block in enumerate(blocks):
            place = ""
            for i, instruction in enumerate(block.instructions):
                line = origin.lines.get((b, i))
                if line is not None or not place:
                    place = self._node(f"!DILocation(line: {line or origin.line}, scope: {scope})")
                if instruction:
                    block.instructions[i] = f"{instruction}, !dbg {place}"
        return scope

    def declarations(self) -> list[str]:
        version = self._node('!{i32 2, !"Debug Info Version", i32 3}')
        return [f"!llvm.dbg.cu = !{{{', '.join(self._units)}}}", f"!llvm.module.flags = !{{{version}}}"]


def _escaped(text: str) -> str:
    return re.sub(rb"[^\w.]", lambda byte: b"\\%02X" % byte[0][0], os.fsencode(text)).decode()
