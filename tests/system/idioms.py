"""Makes a nest in one of the shapes that the optimisations look for, with random details.

A nest that is random throughout seldom has such a shape, and is too small to fill a tile.
"""

from collections.abc import Callable

from affine import Affine
from idiom_reductions import carried_scalars, integer_reduction, real_reduction
from nest_parts import INTEGERS, REALS, Nest, constant
from sketch import NUMBERS, Sketch, counters, nested

FIRST_IDIOM = 100_000  # Seeds from here on give idioms.


def mean(element: str, terms: list[str]) -> str:
    """Reals stay within [-1, 1], and no two terms weigh the same."""
    weighted = " + ".join(f"{term} * {2 * k + 3}" for k, term in enumerate(terms))
    return f"({weighted}) / {len(terms) * (len(terms) + 2)}" if element in REALS else weighted


def scratch(sketch: Sketch) -> list[str]:
    """Each row fills a temporary array and reads it back. One in six leaves something of the row before."""
    element = sketch.random.choice(NUMBERS)
    *outer_sizes, m = sketch.sizes(sketch.random.choice(("nm", "nm", "npm")), 6000)
    outer = [sketch.loop(name, size) for name, size in zip("ik", outer_sizes, strict=False)]
    i = outer[0].counter
    width = sketch.random.choice((m, m, m, i.plus(1).at_most(m), m - i))
    j = sketch.loop("j", width)
    a = sketch.array("a", element, len(outer) + 1).at(counters([*outer, j]))
    row = sketch.array("t", element, 1)
    own, mirrored = row.at([j.counter]), row.at([width.plus(-1) - j.counter])

    fill = [f"{own} = {mean(element, [a, a + ' * ' + a])};"]
    if sketch.chance(0.17):
        fill = [sketch.random.choice((f"if ({a} > 0.25f) ", "if (j != 2) ")) + fill[0]]
    lines = nested([j], fill)
    if sketch.chance(0.3):
        lines += nested([j], [f"if ({a} > 0.5f) {own} = {a};"])
    if sketch.chance(0.3):
        total = sketch.array("s", element, 1).at([constant(0)])
        lines += [f"{total} = 0;", *nested([j], [f"{total} += {mirrored};"])]
        mirrored = f"({mirrored} + {total} / 256) / 2"
    lines = nested(outer, lines + nested([j], [f"{a} = {mean(element, [mirrored, own])};"]))
    return nested([sketch.loop("step", constant(2))], lines) if sketch.chance(0.2) else lines


def contraction(sketch: Sketch) -> list[str]:
    """A product of matrices, a matrix and a vector, or a batch. Loops and subscripts come in any order."""
    element = sketch.random.choice(NUMBERS)
    names = sketch.random.choice(("ij", "ij", "ij", "ij", "i", "hij"))
    *sizes, depth = sketch.sizes("nmpq"[: len(names) + 1], 170_000)
    free = [sketch.loop(names[0], sizes[0])]
    free += [sketch.inner_loop(name, size, free[0]) for name, size in zip(names[1:], sizes[1:], strict=True)]
    k = sketch.inner_loop("k", depth, free[0])

    def operand(name: str, subscripts: list[Affine]) -> str:
        return sketch.array(name, element, len(subscripts)).at(sketch.shuffled(subscripts))

    points = counters(free)
    left, right = (points, []) if len(free) == 1 else (points[:-1], [*points[:-2], points[-1]])
    factors = [operand("x", [*left, k.counter]), operand("y", [*right, k.counter])]
    sketch.random.shuffle(factors)
    term = sketch.random.choice(("{} * {}", "{} * {}", "3 * {} * {}", "({} - {}) / 3")).format(*factors)
    c = operand("c", points) if sketch.chance(0.2) else sketch.array("c", element, len(free)).at(points)
    starts: list[list[str]] = [[], [f"{c} = 0;"], [f"{c} *= 3;"]]
    start = sketch.random.choice(starts)

    form = sketch.random.randrange(4)
    if form == 0:
        finish = sketch.random.choice(("sum", f"5 * sum + {c}"))
        return nested(free, [f"{element} sum = 0;", *nested([k], [f"sum += {term};"]), f"{c} = {finish};"])
    if form == 1:
        return nested(free, [*start, *nested([k], [f"{c} += {term};"])])
    order = sketch.random.sample([*free, k], len(free) + 1)
    if any(loop.follows_outer for loop in order):
        order.sort(key=lambda loop: loop != free[0])
    return (nested(free, start) if start else []) + nested(order, [f"{c} += {term};"])


def transposition(sketch: Sketch) -> list[str]:
    element = sketch.random.choice((*REALS, *INTEGERS))
    sizes = sketch.sizes(sketch.random.choice(("nm", "nm", "nmp")), 17000)
    loops = [sketch.loop(name, size) for name, size in zip("ijk", sizes, strict=False)]
    points = counters(loops)
    turned = [points[-1], *sketch.shuffled(points[:-1])]
    if len(loops) == 2 and sketch.chance(0.2):
        loops[1] = sketch.loop("j", points[0])
        a = sketch.array("a", element, 2)
        below, above = a.at(counters(loops)), a.at(counters(loops[::-1]))
        return nested(loops, [f"{element} held = {below};", f"{below} = {above};", f"{above} = held;"])
    written, read = (points, turned) if sketch.chance(0.5) else (turned, points)
    value = sketch.array("x", element, len(loops)).at(read)
    if sketch.chance(0.3):
        value += " / 2 + " + sketch.array("y", element, len(loops)).at(written) + " / 4"
    condition = f"if ({value} > 0) " if sketch.chance(0.15) else ""
    return nested(loops, [f"{condition}{sketch.array('a', element, len(loops)).at(written)} = {value};"])


def stencil(sketch: Sketch) -> list[str]:
    """Steps in time, back and forth between two arrays, or in place."""
    element = sketch.random.choice(NUMBERS)
    rank = sketch.random.choice((1, 2, 2, 2, 3))
    in_place = sketch.chance(0.2)
    sizes = sketch.sizes("nmp"[:rank], 300 if rank == 1 else 1200 if in_place else 5000)
    reach = sketch.random.choice((1, 1, 2)) if rank < 3 else 1
    loops = [
        sketch.loop(name, size.plus(-reach), constant(reach))
        for name, size in zip("ijk", sizes, strict=False)
    ]
    points = counters(loops)
    a = sketch.array("a", element, rank)
    b = a if in_place else sketch.array("b", element, rank)
    shifts = [
        [sketch.random.randint(-reach, reach) for _ in points] for _ in range(sketch.random.randint(2, 5))
    ]
    around = [[point.plus(by) for point, by in zip(points, shift, strict=True)] for shift in shifts]

    sweeps = nested(loops, [f"{b.at(points)} = {mean(element, [a.at(near) for near in around])};"])
    if not in_place:
        back = b.at(points) if sketch.chance(0.3) else mean(element, [b.at(near) for near in around])
        sweeps += nested(loops, [f"{a.at(points)} = {back};"])
    steps = sketch.parameter("steps", [sketch.random.randint(2, 9), sketch.random.randint(0, 2), 3])
    return nested([sketch.loop("t", steps)], sweeps)


def convolution(sketch: Sketch) -> list[str]:
    element = sketch.random.choice(NUMBERS)
    rank = sketch.random.choice((1, 2, 2))
    sizes = sketch.sizes("nm"[:rank], 700 if rank == 1 else 5000)
    widest = 40 if rank == 1 else 5
    width = sketch.parameter("width", [sketch.random.randint(2, widest) for _ in sizes[0].low])
    loops = [sketch.loop(name, size) for name, size in zip("ij", sizes, strict=False)]
    window = [sketch.loop(name, width) for name in "uv"[:rank]]
    stride = sketch.random.choice((1, 1, 1, 2))
    corner = [point if stride == 1 else point.times(stride) for point in counters(loops)]
    x = sketch.array("x", element, rank).at([p + w for p, w in zip(corner, counters(window), strict=True)])
    term = f"{x} * {sketch.array('w', element, rank).at(counters(window))}"
    a = sketch.array("a", element, rank).at(counters(loops))
    if sketch.chance(0.4):
        return nested(loops, [f"{a} = 0;", *nested(window, [f"{a} += {term};"])])
    return nested(loops, [f"{element} sum = 0;", *nested(window, [f"sum += {term};"]), f"{a} = sum;"])


def chain(sketch: Sketch) -> list[str]:
    """Each nest reads what earlier ones wrote: at the same point, which may be fused, or at another."""
    element = sketch.random.choice(NUMBERS)
    rank = sketch.random.choice((1, 2, 2))
    sizes = sketch.sizes("nm"[:rank], 1000 if rank == 1 else 5000)
    arrays = [sketch.array("x", element, rank)]
    lines: list[str] = []
    for name in "abcd"[: sketch.random.randint(2, 4)]:
        loops = [
            sketch.loop(c, size.plus(-sketch.chance(0.15))) for c, size in zip("ij", sizes, strict=False)
        ]
        points = counters(loops)
        others = (
            [*points[:-1], points[-1].plus(1)],
            points[::-1],
            [sizes[0].plus(-1) - points[0], *points[1:]],
        )
        terms = [arrays[-1].at(points)]
        terms.append(
            sketch.random.choice(arrays).at(points if sketch.chance(0.65) else sketch.random.choice(others))
        )
        arrays.append(sketch.array(name, element, rank) if sketch.chance(0.8) else arrays[0])
        lines += nested(loops, [f"{arrays[-1].at(points)} = {mean(element, terms)};"])
    if rank == 2 and sketch.chance(0.3):
        sums = sketch.array("sums", element, 1).at([sketch.random.choice(points)])
        lines += nested(loops, [f"{sums} += {arrays[-1].at(points)};"])
    return lines


def pivoting(sketch: Sketch) -> list[str]:
    """Each step works in place on all points, from a row and a column that are among them."""
    element = sketch.random.choice(NUMBERS)
    n, m, steps = sketch.sizes("nmp", 20_000)
    k, i, j = sketch.loop("k", steps.at_most(constant(12))), sketch.loop("i", n), sketch.loop("j", m)
    a = sketch.array("a", element, 2)
    pivot = k.counter.plus(sketch.random.choice((0, 0, 1)))
    crossing = [a.at([i.counter, pivot]), a.at([pivot, j.counter])]
    own, terms = a.at(counters([i, j])), sketch.random.sample(crossing, sketch.random.randint(1, 2))
    value = mean(element, terms)
    forms = (f"{own} = {mean(element, [own, *terms])};", f"if ({value} < {own}) {own} = {value};")
    return nested([k, i, j], [sketch.random.choice(forms)])


IDIOMS: tuple[Callable[[Sketch], list[str]], ...] = (
    integer_reduction,
    real_reduction,
    scratch,
    contraction,
    transposition,
    stencil,
    convolution,
    chain,
    carried_scalars,
    contraction,
    pivoting,
)


def random_idiom(seed: int) -> Nest:
    """Successive seeds take the idioms in turn."""
    sketch = Sketch(seed)
    sketch.nest.body = [*IDIOMS[seed % len(IDIOMS)](sketch), "return 0;"]
    return sketch.nest
