"""Joins a function and its callees into the one module that Perch is given.

The module's bytes are its key, so they must not depend on the process. Numba's names hold counters and
addresses, so all are renamed in the order in which a walk from the entry meets them. What belongs to the
process (a large array's address, a pickled exception) becomes an import.
"""

import re
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field

from perch import hints
from perch.capture import Piece
from perch.lines import LineTables
from perch.syntax import TOKEN, parts_of, plain, split_function, string_bytes

_LOCAL = re.compile(r"(?:define|@\S+ =) (?:internal|private) ")
_CONSTANT = re.compile(r"[^=]*= (?:[a-z_]+ )*?constant ")
_CALL = re.compile(r'\bcall [^@\n]*?([@%](?:"[^"]*"|[-\w$.]+))\(')
_ATTRIBUTES = re.compile(r"\)(?: [^%]*)?$")


@dataclass
class Linked:
    text: str = ""
    entry: str = ""
    symbols: dict[str, str] = field(default_factory=dict)  # Numba's name for each of the module's.
    needed: set[str] = field(default_factory=set)  # Those of Numba's that stay imports after inlining.
    callees: set[str] = field(default_factory=set)  # Those of them that are Numba's functions.
    addresses: dict[str, int] = field(default_factory=dict)  # Variables that hold an address.
    exceptions: dict[str, tuple[bytes, bytes]] = field(default_factory=dict)  # The pickle and its digest.
    hidden_state: bool = False  # It has a variable whose address only Numba's own code knows.
    self_contained: bool = True  # Unless it raises, it calls out only to allocate and for math.


def link(pieces: Sequence[Piece], entry: str) -> Linked:
    """The first piece defines `entry`."""
    return _Linker(pieces).run(entry)


@dataclass(eq=False)
class _Part:
    piece: int
    name: str
    text: str
    new_name: str = ""
    called: bool = False  # By code that need not raise.
    calls: list["_Part"] = field(default_factory=list)

    @property
    def symbol(self) -> str:
        return plain(self.new_name)[1:]

    @property
    def is_local(self) -> bool:
        return self.name[0] != "@" or bool(_LOCAL.match(self.text))

    @property
    def is_definition(self) -> bool:
        """Numba's runtime counts as declared, also where a finished library has a copy of it."""
        if self.text.startswith("define "):
            return not self.name.startswith(("@NRT_", "@nrt_"))
        return self.text.startswith("@") and not re.match(r"[^=]*= extern", self.text)

    @property
    def has_body(self) -> bool:
        return self.text.startswith("define ") and self.is_definition


class _Names(dict[str, str]):
    """Works out each token's replacement once."""

    def __init__(self, rename: Callable[[str], str]) -> None:
        self._rename = rename

    def __missing__(self, token: str) -> str:
        return self.setdefault(token, self._rename(token))

    def apply(self, text: str) -> str:
        split = TOKEN.split(text)
        split[1::2] = map(self.__getitem__, split[1::2])
        return "".join(split)


class _Linker:
    def __init__(self, pieces: Sequence[Piece]) -> None:
        self._pieces = pieces
        self._parts = [
            {name: _Part(i, name, text) for name, text in parts_of(piece.text).items()}
            for i, piece in enumerate(pieces)
        ]
        self._shared: dict[tuple[str | None, str], _Part] = {}  # By scope, or None for any, and name.
        for piece, parts in zip(pieces, self._parts, strict=True):
            for part in parts.values():
                if not part.is_local and part.is_definition:
                    self._shared.setdefault((piece.scope, part.name), part)
                    self._shared.setdefault((None, part.name), part)
        self._queue: deque[_Part] = deque()
        self._nodes: dict[str, str] = {}
        self._tables = LineTables(self._node)
        self._count = 0
        self._result = Linked()

    def run(self, entry: str) -> Linked:
        first = self._refer(0, "@" + entry)
        first.called = True
        self._result.entry = first.symbol
        lines = [self._parts[0]["target triple"].text, self._parts[0]["target datalayout"].text]
        # Wording an error can take more code than all the rest, so only what is called gets a body.
        uncalled: list[_Part] = []
        while self._queue:
            part = self._queue.popleft()
            if part.has_body and not part.called and not part.is_local and "linkonce" not in part.text[:20]:
                uncalled.append(part)
            else:
                lines.append(self._rewrite(part))
            if not self._queue:
                self._queue.extend(each for each in uncalled if each.called)
                uncalled = [each for each in uncalled if not each.called]
        lines += [self._declaration(part) for part in uncalled]
        lines += [self._rewrite(part) for part in _drain(self._queue)]
        for part in _recursive(first):
            self._import(part)

        lines += self._tables.declarations()
        lines += [f"{name} = {text}" for text, name in self._nodes.items()]
        self._result.text = "\n".join(lines) + "\n"
        return self._result

    def _refer(self, piece: int, name: str) -> _Part:
        """What a name means in a piece. It joins the queue if it is new."""
        part = self._parts[piece][name]
        if not part.is_local:
            part = self._shared.get((self._pieces[piece].scope, name)) or self._shared.setdefault(
                (None, name), part
            )
        elif name[0] == "%":
            part = self._shared.setdefault((None, part.text), part)
        if not part.new_name:
            part.new_name = self._new_name(part)
            self._queue.append(part)
        return part

    def _new_name(self, part: _Part) -> str:
        if part.name[0] != "@":
            return f"{'%type.' if part.name[0] == '%' else part.name[0]}{self._number()}"
        if not part.is_definition and not part.name.startswith(("@_ZN", "@.numba.")):
            return f'@"{part.name[1:]}"'  # The C library's, or Numba's runtime's.
        origin = self._pieces[part.piece].origins.get(part.name[1:])
        stem = re.sub(r"\W", "_", origin.name.rpartition(".")[2]) if origin else "global"
        # The number also keeps a Python function called `exp` from being taken for the C library's.
        return f'@"{stem}.{self._number()}"'

    def _number(self) -> int:
        self._count += 1
        return self._count - 1

    def _node(self, text: str) -> str:
        if text not in self._nodes:
            self._nodes[text] = f"!{self._number()}"
        return self._nodes[text]

    def _names_in(self, part: _Part) -> _Names:
        local_names: dict[str, str] = {}

        def rename(token: str) -> str:
            name = plain(token)
            if token[0] != '"' and name in self._parts[part.piece]:
                return self._refer(part.piece, name).new_name
            if token[0] != "%" or name[1:].isdigit() or name.startswith("%arg."):
                return token
            return local_names.setdefault(name, f"%v{len(local_names)}")

        return _Names(rename)

    def _import(self, part: _Part) -> None:
        if not part.is_local and not part.name.startswith("@llvm."):
            self._result.symbols[part.symbol] = part.name[1:]
            self._result.needed.add(part.name[1:])
            if part.has_body:
                self._result.callees.add(part.name[1:])

    def _rewrite(self, part: _Part) -> str:
        if part.name[0] != "@":
            return self._names_in(part).apply(part.text)
        if part.text.startswith("@"):
            return self._variable(part)
        return self._function(part) if part.has_body else self._declaration(part)

    def _declaration(self, part: _Part) -> str:
        self._import(part)
        text = "declare " + split_function(part.text)[0] if part.text.startswith("define ") else part.text
        if attributes := hints.attributes_of_external(part.name[1:]):
            text = _ATTRIBUTES.sub(f") {attributes}", text)
        return self._names_in(part).apply(text)

    def _variable(self, part: _Part) -> str:
        if part.name.startswith("@numba.dynamic.globals."):
            self._result.addresses[part.symbol] = int(part.name.split(".")[3], 16)
            return f"{part.new_name} = external constant ptr"
        if part.name.startswith("@.const.picklebuf."):
            fields = [plain(token) for token in TOKEN.findall(part.text)[1:] if token[0] == "@"]
            pickle, digest = (string_bytes(self._parts[part.piece][name].text) for name in fields)
            self._result.exceptions[part.symbol] = (pickle, digest)
            return f"{part.new_name} = external constant {{ ptr, i32, ptr, ptr, i32 }}"
        if (constant := _CONSTANT.match(part.text)) and part.is_definition:
            value = self._names_in(part).apply(part.text[constant.end() :])
            return f"{part.new_name} = private unnamed_addr constant {value}"
        self._import(part)
        self._result.hidden_state |= part.is_local
        return f"{part.new_name} = external global [0 x i8]"

    def _function(self, part: _Part) -> str:
        if not part.is_local:
            self._result.symbols[part.symbol] = part.name[1:]  # The compiler may find it too large to inline.
        header, blocks = split_function(part.text)
        raising = hints.find_raising(header, blocks)
        names = self._names_in(part)
        header = names.apply(header)
        for i, block in enumerate(blocks):
            text = "\n".join("" if _is_remark(each) else each for each in block.instructions)
            block.label = names.apply(block.label)
            block.instructions = names.apply(text).split("\n")
            if i in raising.branches:
                node = self._node(hints.weights(raising.branches[i]))
                block.instructions[-1] = hints.with_weights(block.instructions[-1], node)
            if i not in raising.blocks and "call " in text:
                for callee in _CALL.findall(text):
                    self._note_call(part, plain(callee))

        if part.symbol != self._result.entry:
            header += ' "perch-inline"'
        origin = self._pieces[part.piece].origins.get(part.name[1:])
        if origin and origin.file:
            header += f" !dbg {self._tables.annotate(blocks, origin, part.new_name[1:])}"
        lines = [f"define {header} {{"]
        for block in blocks:
            if block.label:
                lines.append(f"{block.label[1:]}:")
            lines += [f"  {instruction}" for instruction in block.instructions if instruction]
        return "\n".join([*lines, "}"])

    def _note_call(self, caller: _Part, name: str) -> None:
        if name[0] == "%":
            self._result.self_contained = False
            return
        callee = self._refer(caller.piece, name)
        callee.called = True
        caller.calls.append(callee)
        if not (callee.has_body or name.startswith("@llvm.") or hints.attributes_of_external(name[1:])):
            self._result.self_contained = False


def _drain(queue: deque[_Part]) -> Iterator[_Part]:
    while queue:
        yield queue.popleft()


def _recursive(entry: _Part) -> set[_Part]:
    """The functions that a walk of the calls comes back to."""
    found: set[_Part] = set()
    open_calls: dict[_Part, bool] = {}

    def walk(part: _Part) -> None:
        if open_calls.get(part):
            found.add(part)
        elif part not in open_calls:
            open_calls[part] = True
            for callee in part.calls:
                walk(callee)
            open_calls[part] = False

    walk(entry)
    return found


def _is_remark(instruction: str) -> bool:
    return instruction.startswith((";", 'call void @"llvm.dbg.'))
