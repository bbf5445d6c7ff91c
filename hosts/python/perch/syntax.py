"""Splits textual IR into its top-level parts.

llvmlite's bindings could parse it, but each of their calls takes the lock that Numba's compile is holding,
and gives up the GIL, which a running kernel may then keep for seconds.
"""

import re
from dataclasses import dataclass

_NAME = r'(?:"[^"\n]*"|[-\w$.]+)'

# Strings are matched so that nothing inside them is.
TOKEN = re.compile(rf'([@%]{_NAME}|[!#]\d+|"[^"\n]*")')

_START = re.compile(
    rf"(?:define|declare) [^@]*(@{_NAME})|([@%]{_NAME}|!\d+) = |attributes (#\d+) = |(target \w+) = "
)
# Numba names a string after its text, line breaks and all.
_STRING_NAME = re.compile(r'@"\.const\.([\w.]*+[^"]+)"')
_DEBUG_LOCATION = re.compile(r",? !dbg !\d+")
_LINKAGE = re.compile(r"^define (?:(?:internal|private|external|linkonce_odr|linkonce|weak_odr|weak) )?")


@dataclass
class Block:
    label: str  # As an operand. Empty for an entry block that has none.
    instructions: list[str]


def plain(token: str) -> str:
    """`@"a"` and `@a` are the same name."""
    return token.replace('"', "")


def parts_of(text: str) -> dict[str, str]:
    """Each function, variable, type, metadata node and attribute group, by its plain name."""
    text = _STRING_NAME.sub(lambda name: f"@.const.{name[1].encode().hex()}", text)
    parts = {}
    start = 0
    while start < len(text):
        end = text.find("\n}" if text.startswith("define ", start) else "\n", start)
        end = len(text) if end < 0 else end
        if match := _START.match(text, start, end):
            parts[plain(match[match.lastindex or 0])] = text[start:end]
        start = end + 1
    return parts


def split_function(text: str) -> tuple[str, list[Block]]:
    """Its result, name and parameters, and its blocks, without attributes or debug information."""
    header, _, body = _DEBUG_LOCATION.sub("", text).partition("\n")
    blocks: list[Block] = []
    for line in body.split("\n"):
        if line.startswith(("    ", "  ]")):  # A switch's cases, or a debug record.
            if not line.startswith("    #dbg_"):
                blocks[-1].instructions[-1] += " " + line.strip()
        elif line.startswith("  "):
            if not blocks:
                blocks.append(Block("", []))
            blocks[-1].instructions.append(line[2:].rstrip())
        elif label := re.match(rf"({_NAME}):", line):
            blocks.append(Block("%" + label[1], []))
    return _LINKAGE.sub("", header[: header.rindex(")") + 1]), blocks


def string_bytes(text: str) -> bytes:
    """The value of a variable that is an array of bytes."""
    if literal := re.search(r' c"([^"]*)"', text):
        return re.sub(
            rb"\\(\\|..)",
            lambda escape: b"\\" if escape[1] == b"\\" else bytes.fromhex(escape[1].decode()),
            literal[1].encode(),
        )
    raise ValueError(f"not a string: {text[:80]}")
