"""Reductions: in all, by row and by column, into scalars and into memory."""

from affine import Affine
from nest_parts import INTEGERS, REALS, constant
from sketch import Loop, Sketch, counters, nested

EXTREMES = ("@ = MIN(@, #);", "@ = MAX(#, @);", "if (# > @) @ = #;", "@ = # < @ ? # : @;")


def integer_update(sketch: Sketch, element: str, x: str, y: str, i: Affine) -> str:
    """@ stands for the accumulator. Few terms of `and` and `or` count, or a lost one would not show."""
    term = f"(signed char){x}" if element == "int" else f"({element}){x}"
    rare_bit = f"(({x} & 127) == 5 ? 1U << ({i} & 7) : 0)"
    forms = [f"@ += {term};", f"@ += {term};", f"@ -= {term};", f"@ = @ + {term} - (signed char){y};", "@++;"]
    forms += [f"@ ^= {term};", f"@ |= {rare_bit};", f"@ &= ~{rare_bit};"]
    forms += [extreme.replace("#", f"({element}){x}") for extreme in EXTREMES]
    if element != "int":
        forms.append(f"@ *= {term} | 1;")
    return sketch.random.choice(forms)


def real_update(sketch: Sketch, x: str, y: str) -> str:
    """Each is exact in any order."""
    forms = [f"@ += {x};", f"@ += {x} * {y};", f"@ -= {x} * {y};", f"@ = {x} + @ + {y};"]
    forms.append(f"@ *= {x} > 6 ? 2 : {x} < -6 ? 0.5f : -1;")
    if sketch.nest.reassociate:
        forms += [extreme.replace("#", x) for extreme in EXTREMES[1:]]
    return sketch.random.choice(forms)


def reduction(sketch: Sketch, *, real: bool) -> list[str]:
    depth = sketch.random.choice((1, 2, 2, 2, 3))
    sizes = sketch.sizes("nmp"[:depth], 5000 if depth == 1 else 10000)
    loops = [sketch.loop("i", sizes[0])]
    for name, size in zip("jk", sizes[1:], strict=False):
        loops.append(sketch.inner_loop(name, size, loops[0]))
    kept = sketch.random.choice((loops[:0], loops[:0], loops[:1], loops[-1:])) if depth > 1 else []
    private: list[Loop] = kept if kept == loops[:1] else []

    elements = REALS if real else INTEGERS
    x = sketch.array("x", sketch.random.choice(elements), depth, whole=True).at(counters(loops))
    y = sketch.array("y", sketch.random.choice(elements), 1, whole=True).at([loops[-1].counter])
    before, updates, after = [], [], []
    for name in "ab"[: sketch.random.choice((1, 1, 2))]:
        element = sketch.random.choice(elements)
        out = sketch.array(name, element, 1, whole=True)
        target = out.at(counters(kept) or [constant(0)])
        start = sketch.random.choice(("0", "3", target))
        if kept == private and sketch.chance(0.7):
            before.append(f"{element} {name}_so_far = {start};")
            after.append(f"{target} = {name}_so_far{sketch.random.choice(('', '', ' / 2'))};")
            target = f"{name}_so_far"
        elif kept == private and start != target:
            before.append(f"{target} = {start};")
        update = (
            real_update(sketch, x, y) if real else integer_update(sketch, element, x, y, loops[-1].counter)
        )
        conditions = ("", "", "", f"if ({x} > 1) ", f"if ({loops[-1].counter} % 3 != 1) ")
        updates.append(sketch.random.choice(conditions) + update.replace("@", target))
    return nested(private, [*before, *nested(loops[len(private) :], updates), *after])


def integer_reduction(sketch: Sketch) -> list[str]:
    return reduction(sketch, real=False)


def real_reduction(sketch: Sketch) -> list[str]:
    """Either the option or the IR's own flags allow it."""
    sketch.nest.reassociate = sketch.chance(0.6)
    lines = reduction(sketch, real=True)
    return lines if sketch.nest.reassociate else ["#pragma clang fp reassociate(on)", *lines]


def carried_scalars(sketch: Sketch) -> list[str]:
    """Variables that are updated, copied, reset and read anywhere in the loops. Only some are reductions."""
    n, m, p = sketch.sizes("nmp", 6000)
    i = sketch.loop("i", n)
    j = sketch.inner_loop("j", m, i)
    loops = [i, j, sketch.inner_loop("k", p, j)][: sketch.random.randint(2, 3)]
    x, y, out = (sketch.array(name, "unsigned", rank) for name, rank in (("x", 2), ("y", 2), ("a", 2)))

    def statement(around: list[Loop]) -> str:
        point = counters([around[0], around[-1]])
        own, other = sketch.random.sample("rst", 2)
        term = x.at(point)
        forms = [f"{own} += {term};"] * 4 + [f"{own} ^= {term};", f"{own} = MAX({own}, {term});"]
        forms += [
            f"{own} = {other};",
            f"{own} = {other} + {term};",
            f"{own} = 7;",
            f"{y.at(point)} += {own};",
        ]
        conditions = ("", "", "", f"if ({term} & 1) ", f"if ({point[1]} > 2) ", f"if ({point[1]} % 2) ")
        return sketch.random.choice(conditions) + sketch.random.choice(forms)

    def block(depth: int) -> list[str]:
        count = sketch.random.randint(1, 3) if depth == len(loops) else sketch.random.randint(0, 2)
        parts = [[statement(loops[:depth])] for _ in range(count)]
        for _ in range(sketch.random.choice((1, 1, 1, 2)) if depth < len(loops) else 0):
            parts.append(nested([loops[depth]], block(depth + 1)))
        return [line for part in sketch.random.sample(parts, len(parts)) for line in part]

    private = sketch.chance(0.7)
    row = i.counter if private else constant(0)
    start = [f"unsigned r = 7, s = 0, t = {out.at([row, constant(0)])};"]
    finish = [f"{out.at([row, constant(k)])} = {name};" for k, name in enumerate("rst")]
    return nested([i], [*start, *block(1), *finish]) if private else [*start, *nested([i], block(1)), *finish]
