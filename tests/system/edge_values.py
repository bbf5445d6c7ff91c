"""A module that applies each of LLVM's operations to the values at the edges of its types.

Its loops pick the operation by data, so that hundreds fit in a few kernels. A record holds the operation's
number and three operands of 128 bits, and a result has 128 bits.
"""

import itertools
import math
import struct
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass

WIDTHS = (1, 7, 8, 16, 24, 32, 33, 64, 100, 128)
REALS = {"float": ("f", "I", 32), "double": ("d", "Q", 64)}
ULPS = 16  # The widest of OpenCL's bounds for these functions.


@dataclass(frozen=True)
class Operation:
    """`code` computes %r from %a, %b and %c. Other values of its own start with %t."""

    operand: str
    result: str
    code: str
    defined: Callable[..., bool] = lambda *_: True  # For numbers, of which integers are signed.
    ulps: int | None = None  # Unless it is exact. A zero may then have either sign.

    def arity(self) -> int:
        return sum(f"%{name}" in self.code for name in "abc")


def bits_of(kind: str) -> int:
    return REALS[kind][2] if kind in REALS else int(kind[1:])


def call(function: str, kind: str, arity: int, result: str = "", more: str = "") -> str:
    return f"%r = call {result or kind} @{function}({', '.join(f'{kind} %{n}' for n in 'abc'[:arity])}{more})"


def integer_operations(bits: int) -> Iterator[Operation]:
    t, least = f"i{bits}", -(1 << bits - 1)
    for name in ("add", "sub", "mul", "and", "or", "xor"):
        yield Operation(t, t, f"%r = {name} {t} %a, %b")
    for name in ("sdiv", "srem", "udiv", "urem"):
        yield Operation(t, t, f"%r = {name} {t} %a, %b", lambda a, b: b != 0 and (a, b) != (least, -1))
    for name in ("shl", "lshr", "ashr"):
        yield Operation(t, t, f"%r = {name} {t} %a, %b", lambda _, b: b in range(bits))
    for name in ("eq", "ne", "slt", "sle", "sgt", "sge", "ult", "ule", "ugt", "uge"):
        yield Operation(t, "i1", f"%r = icmp {name} {t} %a, %b")
    for name in ("smin", "smax", "umin", "umax", "sadd.sat", "ssub.sat", "uadd.sat", "usub.sat"):
        yield Operation(t, t, call(f"llvm.{name}", t, 2))
    for name in ("scmp", "ucmp"):
        yield Operation(t, "i8", call(f"llvm.{name}", t, 2, "i8"))
    for name in ("sadd", "ssub", "uadd", "usub", *(("smul", "umul") if bits <= 64 else ())):
        checked = call(f"llvm.{name}.with.overflow", t, 2, f"{{{t}, i1}}").replace("%r", "%t")
        yield Operation(t, "i1", f"{checked}; %r = extractvalue {{{t}, i1}} %t, 1")
    for name in ("ctpop", "bitreverse", *(("bswap",) if bits % 16 == 0 else ())):
        yield Operation(t, t, call(f"llvm.{name}", t, 1))
    for name in ("abs", "ctlz", "cttz"):
        yield Operation(t, t, call(f"llvm.{name}", t, 1, more=", i1 false"))
    for name in ("fshl", "fshr"):
        yield Operation(t, t, call(f"llvm.{name}", t, 3))
    for wider in {33, 128}.intersection(range(bits + 1, 129)):
        yield Operation(t, f"i{wider}", f"%r = sext {t} %a to i{wider}")
    for name, real in itertools.product(("sitofp", "uitofp"), REALS if bits <= 64 else ()):
        yield Operation(t, real, f"%r = {name} {t} %a to {real}")
    if bits > 2:
        # Constants take other paths through the printer. An overflow that is not chosen must do no harm.
        for name, constant in itertools.product(
            ("add", "mul", "sdiv", "urem", "and"), (-3, least, -least - 1)
        ):
            yield Operation(t, t, f"%r = {name} {t} %a, {constant}")
        yield Operation(t, "i1", f"%r = icmp ult {t} -3, %a")
        yield Operation(
            t,
            t,
            f"%t = add nsw {t} %a, 1; %t2 = icmp eq {t} %a, {-least - 1}; %r = select i1 %t2, {t} 0, {t} %t",
        )


def real_operations(t: str) -> Iterator[Operation]:
    other, suffix = ("double", "f") if t == "float" else ("float", "")
    for name in ("fadd", "fsub", "fmul", "fdiv", "frem"):
        yield Operation(t, t, f"%r = {name} {t} %a, %b")
    yield Operation(t, t, f"%t = fneg {t} %b; %r = fsub {t} %a, %t")
    yield Operation(t, t, f"%t = fmul {t} %a, %b; %r = fadd {t} %t, %c")
    for name in (
        "oeq",
        "ogt",
        "oge",
        "olt",
        "ole",
        "one",
        "ord",
        "ueq",
        "ugt",
        "uge",
        "ult",
        "ule",
        "une",
        "uno",
    ):
        yield Operation(t, "i1", f"%r = fcmp {name} {t} %a, %b")
    yield Operation(t, other, f"%r = {'fpext' if t == 'float' else 'fptrunc'} {t} %a to {other}")
    for bits in (1, 8, 24, 32, 33, 64):
        for name, start in (("fptosi", -(1 << bits - 1)), ("fptoui", 0)):
            yield Operation(
                t, f"i{bits}", f"%r = {name} {t} %a to i{bits}", within(start, start + (1 << bits))
            )
            yield Operation(t, f"i{bits}", call(f"llvm.{name}.sat", t, 1, f"i{bits}"))
    for name in ("ceil", "fabs", "floor", "nearbyint", "rint", "round", "roundeven", "sqrt", "trunc"):
        yield Operation(t, t, call(f"llvm.{name}", t, 1))
    for name in ("copysign", "minimum", "maximum"):
        yield Operation(t, t, call(f"llvm.{name}", t, 2))
    yield Operation(t, t, call("llvm.fma", t, 3))
    for classes in (*(1 << bit for bit in range(10)), 0x3, 0x204, 0x1F8):
        yield Operation(t, "i1", call("llvm.is.fpclass", t, 1, "i1", f", i32 {classes}"))
    for name in ("lrint", "lround"):
        yield Operation(t, "i64", call(name + suffix, t, 1, "i64"))
    for name, arity in (("fdim", 2), ("logb", 1), ("nextafter", 2), ("remainder", 2)):
        yield Operation(t, t, call(name + suffix, t, arity))
    for power in (-1074, -140, 3):
        yield Operation(t, t, call("llvm.ldexp", t, 1, more=f", i32 {power}"))
    for number in (0.1, -(2.0**-149), 3.0e38, 16777216.0, -0.0, 0.00390625, -math.inf, math.nan):
        nearest = number_of(t, pattern_of(t, number))
        yield Operation(t, t, f"%r = fmul {t} %a, 0x{pattern_of('double', nearest):016X}")


def math_functions(t: str) -> Iterator[Operation]:
    suffix = "f" if t == "float" else ""
    for name in ("minnum", "maxnum"):
        yield Operation(t, t, call(f"llvm.{name}", t, 2), ulps=0)
    yield Operation(t, t, call("llvm.powi", t, 1, more=", i32 3"), ulps=ULPS)
    for name in ("atan2", "hypot", "pow"):
        yield Operation(t, t, call(name + suffix, t, 2), ulps=ULPS)
    names = (
        "acos acosh asin asinh atan atanh cbrt cos cosh erf erfc exp exp10 exp2 expm1 log log10 log1p log2"
    )
    for name in (*names.split(), "sin", "sinh", "tan", "tanh", "tgamma"):
        yield Operation(t, t, call(name + suffix, t, 1), ulps=ULPS)


def compound_operations() -> Iterator[Operation]:
    def on_vectors(vector: str, code: str) -> Operation:
        before = f"%ta = bitcast i128 %a to {vector}; %tb = bitcast i128 %b to {vector}"
        return Operation(
            "i128", "i128", f"{before}; {code.replace('V', vector)}; %r = bitcast {vector} %t to i128"
        )

    yield on_vectors("<16 x i8>", "%t = mul V %ta, %tb")
    yield on_vectors("<32 x i4>", "%t = sub V %ta, %tb")
    yield on_vectors("<8 x i16>", "%t = call V @llvm.sadd.sat(V %ta, V %tb)")
    yield on_vectors("<4 x i32>", "%t = shufflevector V %ta, V %tb, V <i32 7, i32 0, i32 2, i32 5>")
    yield on_vectors(
        "<4 x i32>", "%t1 = icmp slt V %ta, %tb; %t = select <4 x i1> %t1, V %ta, V splat (i32 9)"
    )
    yield on_vectors("<2 x i64>", "%t1 = trunc i128 %b to i1; %t = insertelement V %ta, i64 -7, i1 %t1")
    pair = "{i64, i1}"
    yield Operation(
        "i64",
        "i64",
        f"%t1 = call {pair} @llvm.umul.with.overflow(i64 %a, i64 %b); %t2 = icmp slt i64 %a, 0; "
        f"%t3 = select i1 %t2, {pair} %t1, {pair} {{i64 5, i1 false}}; %r = extractvalue {pair} %t3, 0",
    )
    pointers = (
        "%t1 = inttoptr i64 %a to ptr; %t2 = getelementptr {i8, [3 x i32]}, ptr %t1, i64 %b, i32 1, i32 2"
    )
    yield Operation("i64", "i64", f"{pointers}; %r = ptrtoint ptr %t2 to i64")
    yield Operation("i64", "i1", f"{pointers}; %r = icmp ugt ptr %t2, inttoptr (i64 4096 to ptr)")


def within(start: int, end: int) -> Callable[[float], bool]:
    return lambda a: math.isfinite(a) and start <= math.trunc(a) < end


def pattern_of(kind: str, number: float) -> int:
    if kind not in REALS:
        return int(number) % (1 << bits_of(kind))
    return int(struct.unpack(REALS[kind][1], struct.pack(REALS[kind][0], number))[0])


def number_of(kind: str, pattern: int) -> float:
    if kind not in REALS:
        return pattern - (pattern >> bits_of(kind) - 1 << bits_of(kind))
    return float(struct.unpack(REALS[kind][0], struct.pack(REALS[kind][1], pattern))[0])


def edges(kind: str) -> list[int]:
    bits = bits_of(kind)
    half = 1 << bits - 1
    if kind not in REALS:
        numbers = (0, 1, 3, -1, -2, bits - 1, bits // 2, half, half - 1, half + 1, (1 << bits // 2) - 1)
        return sorted({pattern_of(kind, n) for n in (*numbers, 0x9E3779B97F4A7C15F39CC0605CEDC835)})
    reals = (0.0, 0.1, 0.5, 1.0, 2.5, 127.9, 2.0**31, 2.0**32, 2.0**63, 2.0**64, math.inf, math.nan)
    beside = [1, pattern_of(kind, math.inf) - 1, pattern_of(kind, 0.5) - 1, pattern_of(kind, 2.0**31) - 1]
    return [sign | p for p in (*(pattern_of(kind, n) for n in reals), *beside) for sign in (0, half)]


def records(operations: Sequence[Operation]) -> Iterator[tuple[int, tuple[int, ...]]]:
    for index, operation in enumerate(operations):
        values = edges(operation.operand)
        lists = [values, values, values[::3]][: operation.arity()]
        for operands in itertools.product(*lists):
            if operation.defined(*(number_of(operation.operand, p) for p in operands)):
                yield index, operands


def input_bytes(operations: Sequence[Operation]) -> bytes:
    return b"".join(
        word.to_bytes(16, "little") for index, own in records(operations) for word in (index, *own, 0, 0)[:4]
    )


def agree(operation: Operation, ours: int, theirs: int) -> bool:
    if operation.result not in REALS or ours == theirs:
        return ours == theirs
    a, b = number_of(operation.result, ours), number_of(operation.result, theirs)
    if math.isnan(a) or math.isnan(b):
        return math.isnan(a) and math.isnan(b)
    sign = 1 << bits_of(operation.result) - 1
    first, second = (sign - pattern if pattern & sign else pattern for pattern in (ours, theirs))
    return operation.ulps is not None and abs(first - second) <= operation.ulps


def differences(operations: Sequence[Operation], ours: bytes, theirs: bytes) -> list[str]:
    """The first for each operation."""
    found: dict[int, str] = {}
    for at, (index, operands) in enumerate(records(operations)):
        a, b = (int.from_bytes(output[16 * at : 16 * at + 16], "little") for output in (ours, theirs))
        if not agree(operations[index], a, b):
            found.setdefault(
                index, f"{operations[index].code} of {list(map(hex, operands))}: {a:#x}, not {b:#x}"
            )
    return list(found.values())


def case_text(index: int, operation: Operation) -> str:
    operand, result = (f"i{bits_of(kind)}" for kind in (operation.operand, operation.result))
    lines = []
    for name in "abc"[: operation.arity()]:
        lines.append(
            f"%t_{name} = {'bitcast' if operand == 'i128' else 'trunc'} i128 $in_{name} to {operand}"
        )
        lines.append(f"%{name} = bitcast {operand} %t_{name} to {operation.operand}")
    lines += operation.code.split("; ")
    lines.append(f"%t_r = bitcast {operation.result} %r to {result}")
    lines.append(f"%out = {'bitcast' if result == 'i128' else 'zext'} {result} %t_r to i128")
    text = "".join(f"  {line}\n" for line in lines).replace("%", f"%case{index}.").replace("$", "%")
    return f"case{index}:\n{text}  br label %done\n"


def module_text(operations: Sequence[Operation]) -> str:
    """Its `main` reads records from the file that it is given, and prints their results."""
    numbers = range(len(operations))
    library = {}
    for operation in operations:
        if "call" in operation.code and "@llvm." not in operation.code:
            name = operation.code.split("@")[1].split("(")[0]
            parameters = ", ".join([operation.operand] * operation.arity())
            library[name] = (
                f"declare {operation.result} @{name}({parameters}) nounwind willreturn memory(none)\n"
            )
    loads = "".join(
        f"  %at_{name} = getelementptr inbounds [4 x i128], ptr %in, i64 %i, i64 {1 + k}\n"
        f"  %in_{name} = load i128, ptr %at_{name}\n"
        for k, name in enumerate("abc")
    )
    return f"""target triple = "x86_64-pc-linux-gnu"
define void @kernel(i64 %n, ptr noalias %in, ptr noalias %out) noinline {{
entry:
  br label %loop
loop:
  %i = phi i64 [0, %entry], [%next, %done]
{loads}  %at = getelementptr inbounds [4 x i128], ptr %in, i64 %i, i64 0
  %whole = load i128, ptr %at
  %which = trunc i128 %whole to i32
  switch i32 %which, label %done [{" ".join(f"i32 {k}, label %case{k}" for k in numbers)}]
{"".join(itertools.starmap(case_text, enumerate(operations)))}done:
  %result = phi i128 [0, %loop], {", ".join(f"[%case{k}.out, %case{k}]" for k in numbers)}
  %to = getelementptr inbounds i128, ptr %out, i64 %i
  store i128 %result, ptr %to
  %next = add nsw i64 %i, 1
  %more = icmp slt i64 %next, %n
  br i1 %more, label %loop, label %exit
exit:
  ret void
}}
define i32 @main(i32 %count, ptr %words) {{
  %second = getelementptr ptr, ptr %words, i64 1
  %path = load ptr, ptr %second
  %file = call ptr @fopen(ptr %path, ptr @mode)
  %in = call ptr @malloc(i64 67108864)
  %n = call i64 @fread(ptr %in, i64 64, i64 1048576, ptr %file)
  %out = call ptr @calloc(i64 %n, i64 16)
  call void @kernel(i64 %n, ptr %in, ptr %out)
  %stream = load ptr, ptr @stdout
  call i64 @fwrite(ptr %out, i64 16, i64 %n, ptr %stream)
  ret i32 0
}}
@mode = constant [2 x i8] c"r\\00"
@stdout = external global ptr
declare ptr @fopen(ptr, ptr)
declare ptr @malloc(i64)
declare ptr @calloc(i64, i64)
declare i64 @fread(ptr, i64, i64, ptr)
declare i64 @fwrite(ptr, i64, i64, ptr)
{"".join(library.values())}"""


GROUPS = {
    "narrow": [operation for bits in WIDTHS[:5] for operation in integer_operations(bits)],
    "wide": [
        *(operation for bits in WIDTHS[5:] for operation in integer_operations(bits)),
        *compound_operations(),
    ],
    "reals": [operation for kind in REALS for operation in real_operations(kind)],
    "math": [operation for kind in REALS for operation in math_functions(kind)],
}
