"""Makes a random affine nest, as the body of a C function, from a seed.

No nest has undefined behaviour. Arrays are sized afterwards from the ranges of their subscripts, and
integer arithmetic is unsigned. No real becomes infinite or a NaN either, which would hide a wrong value:
each real expression is no larger than 1 or than its largest operand, and a running sum only adds terms of
at most 1.
"""

import random
from dataclasses import dataclass, field, replace

from affine import Affine
from nest_parts import CALLS, INTEGERS, LAYOUTS, REALS, Array, Nest, constant, counter_over, indented

SIZES_BY_DEPTH = {1: (40, 300), 2: (9, 40), 3: (6, 14), 4: (4, 8)}
MOST_STATEMENTS = 4


@dataclass(frozen=True)
class Scalar:
    name: str
    element: str
    writable: bool = True


@dataclass(frozen=True)
class Scope:
    counters: tuple[Affine, ...] = ()
    scalars: tuple[Scalar, ...] = ()
    # For each output, a dimension and the one subscript that it may have. It keeps one loop parallel.
    owned: dict[str, tuple[int, Affine]] = field(default_factory=dict)


class Generator:
    def __init__(self, seed: int) -> None:
        self.seed = seed
        self.random = random.Random(seed)
        self.depth = self.random.choice((1, 2, 2, 2, 3, 3, 4))
        # Left to chance, most nests would have dependences along every loop.
        self.parallel_level = self.random.choice((0, *range(self.depth))) if self.chance(0.8) else None
        self.statements = 0
        self.scalars = 0

        arrays = [self.array(name, is_output=True) for name in "ab"[: self.random.randint(1, 2)]]
        arrays += [self.array(name, is_output=False) for name in "xy"[: self.random.randint(1, 2)]]
        aliased = None
        if self.chance(0.2):
            aliased = (arrays[0], self.random.choice(arrays[1:]))
            aliased[1].element = aliased[0].element
        sizes = [self.size(name) for name in "nm"]
        self.nest = Nest(self.random.choice(("int", "int", "long")), sizes, arrays, aliased)

    def generate(self) -> Nest:
        carries_scalar = self.chance(0.08)
        scope = Scope(scalars=(Scalar("result", "double"),) if carries_scalar else ())
        loops = self.loop(scope, self.depth)
        if self.statements < MOST_STATEMENTS and self.chance(0.3):
            loops += self.loop(scope, self.random.randint(1, self.depth))
        self.nest.body = ["double result = 0.5;", *loops, "return result;"]
        return self.nest

    def chance(self, probability: float) -> bool:
        return self.random.random() < probability

    def size(self, name: str) -> Affine:
        least, most = SIZES_BY_DEPTH[self.depth]
        small = self.random.randint(0, 3) if self.chance(0.4) else self.random.randint(1, most)
        return Affine.known(name, [self.random.randint(least, most), small, self.random.randint(least, most)])

    def array(self, name: str, *, is_output: bool) -> Array:
        rank = min(self.depth, 3) if self.chance(0.6) else self.random.randint(1, min(self.depth, 3))
        element = self.random.choice(REALS if self.chance(0.5) else INTEGERS)
        layout = self.random.choice(LAYOUTS)
        extents = [[1] * CALLS for _ in range(rank)]
        return Array(name, element, layout, is_output, extents, unsigned=self.seed % 4 == 3)

    def bounds(self, scope: Scope) -> tuple[Affine, Affine]:
        """The first value and the one past the last."""
        size = self.random.choice(self.nest.sizes)
        first = constant(self.random.choice((0, 0, 0, 1, 2, -2)))
        fixed = constant(self.random.randint(*SIZES_BY_DEPTH[self.depth]))
        ends = (size, size, size, size.plus(-1), fixed, size.over(2).plus(2), size.at_most(fixed))
        end = self.random.choice(ends)
        if not scope.counters or self.chance(0.65):
            return first, end
        outer = self.random.choice(scope.counters)
        band = outer.plus(-2).at_least(first), outer.plus(4).at_most(end)
        triangles = (
            (first, outer),
            (first, outer.plus(1)),
            (outer, end),
            (outer.plus(1), end),
            (first, end - outer),
        )
        return self.random.choice((band, (outer, outer.plus(3)), *triangles))

    def loop(self, scope: Scope, depth: int) -> list[str]:
        name = "ijkl"[len(scope.counters)]
        first, end = self.bounds(scope)
        step = self.random.choice((2, 3)) if self.chance(0.15) else 1
        if self.chance(0.2):
            header = f"{name} = {end.plus(-1)}; {name} >= {first}; {name} -= {step}"
        else:
            header = f"{name} = {first}; {name} < {end}; {name} += {step}"

        inner = replace(scope, counters=(*scope.counters, counter_over(name, first, end)))
        if len(scope.counters) == self.parallel_level:
            inner = self.kept_parallel(inner)
        return [f"for ({self.nest.index_type} {header}) {{", *indented(self.block(inner, depth - 1)), "}"]

    def kept_parallel(self, scope: Scope) -> Scope:
        """Gives each iteration of the innermost loop its own slice of every output."""
        level, counter = len(scope.counters) - 1, scope.counters[-1]
        mirrored = self.nest.sizes[0].plus(-1) - counter
        owned = {}
        for array in self.outputs():
            rank = len(array.extents)
            dimension = min(level, rank - 1) if self.chance(0.7) else self.random.randrange(rank)
            subscript = self.random.choice((*[counter] * 5, counter.plus(1), counter.times(2), mirrored))
            owned[array.name] = (dimension, subscript)
        return Scope(scope.counters, tuple(replace(s, writable=False) for s in scope.scalars), owned)

    def block(self, scope: Scope, depth: int) -> list[str]:
        lines = []
        scalar = None
        if self.chance(0.2):
            scalar = Scalar(f"t{self.scalars}", self.random.choice((*REALS, "unsigned")))
            self.scalars += 1
            lines.append(f"{scalar.element} {scalar.name} = {self.value(scope, scalar.element)};")
            scope = replace(scope, scalars=(*scope.scalars, scalar))
        if self.has_room(0.25):
            lines += self.statement(scope)
        if depth > 0:
            loop = self.loop(scope, depth)
            # One seed in six puts its inner loops under conditions on data.
            if self.seed % 6 == 4 and self.chance(0.7):
                loop = [f"if ({self.data_condition(scope)})", *indented(loop)]
            lines += loop
            if self.has_room(0.15):
                lines += self.loop(scope, self.random.randint(1, depth))
        if scalar:
            lines.append(self.store(scope, scalar))
        elif depth == 0 or self.has_room(0.2):
            lines += self.statement(scope)
        return lines

    def has_room(self, probability: float) -> bool:
        return self.statements < MOST_STATEMENTS - 1 and self.chance(probability)

    def statement(self, scope: Scope) -> list[str]:
        self.statements += 1
        if self.chance(0.7):
            return [self.assignment(scope)]
        condition = self.affine_condition(scope) if self.chance(0.5) else self.data_condition(scope)
        lines = [f"if ({condition})", *indented([self.assignment(scope)])]
        return [*lines, "else", *indented([self.assignment(scope)])] if self.chance(0.3) else lines

    def affine_condition(self, scope: Scope) -> str:
        left, right = self.random.choice(scope.counters), self.random.choice(scope.counters)
        size = self.random.choice(self.nest.sizes)
        tests = [f"{left} > 1", f"{left} != 3", f"{left + right} < {size}", f"{left} % 2 == 0"]
        if left != right:
            tests += [f"{left} <= {right}", f"{left} != {right}", f"({left + right}) % 3 != 1"]
        if self.chance(0.25):
            return self.random.choice((" && ", " || ")).join(self.random.sample(tests, 2))
        return self.random.choice(tests)

    def data_condition(self, scope: Scope) -> str:
        array = self.random.choice(self.nest.arrays)
        return f"{self.access(scope, array)} {'> -0.2' if array.element in REALS else '& 5'}"

    def assignment(self, scope: Scope) -> str:
        writable = [scalar for scalar in scope.scalars if scalar.writable]
        if writable and self.chance(0.3):
            scalar = self.random.choice(writable)
            target, element = scalar.name, scalar.element
        else:
            array = self.random.choice(self.outputs())
            target, element = self.access(scope, array), array.element

        if self.chance(0.5):
            return f"{target} = {self.value(scope, element)};"
        if element not in REALS:
            operator = self.random.choice(("+=", "+=", "^=", "= 3UL * " + target + " +"))
            return f"{target} {operator} {self.integer(scope, 1)};"
        if self.nest.aliased is None and self.chance(0.5):
            return f"{target} += {self.small_real(scope, element)} * {self.small_real(scope, element)};"
        return f"{target} = {target} * 0.75f + {self.real(scope, element, 1)} * 0.25f;"

    def store(self, scope: Scope, scalar: Scalar) -> str:
        """Puts a scalar where the caller sees it, so that the code that computes it is not dead."""
        self.statements += 1
        array = self.random.choice(self.outputs())
        if array.element in REALS:
            return f"{self.access(scope, array)} = {as_real(scalar.name, scalar.element, array.element)};"
        return f"{self.access(scope, array)} += {as_integer(scalar.name, scalar.element)};"

    def outputs(self) -> list[Array]:
        return [array for array in self.nest.arrays if array.is_output]

    def access(self, scope: Scope, array: Array) -> str:
        return array.at(self.subscripts(scope, array))

    def subscripts(self, scope: Scope, array: Array) -> list[Affine]:
        """Mostly the counters in order, give or take a little, as in real programs."""
        rank = len(array.extents)
        counters = list(scope.counters)
        while len(counters) > rank:
            counters.pop(self.random.randrange(len(counters)))
        while len(counters) < rank:
            counters.append(constant(self.random.randint(0, 2)))
        if self.chance(0.2):
            self.random.shuffle(counters)
        subscripts = [self.disturbed(scope, counter) for counter in counters]
        if array.name in scope.owned:
            dimension, subscript = scope.owned[array.name]
            subscripts[dimension] = subscript
        return [subscript.made_non_negative() for subscript in subscripts]

    def disturbed(self, scope: Scope, counter: Affine) -> Affine:
        if self.chance(0.88):
            return counter.plus(self.random.choice((0, 0, 0, 0, 1, 1, 2)))
        other = self.random.choice(scope.counters)
        mirrored = self.random.choice(self.nest.sizes).plus(-1) - counter
        return self.random.choice((counter + other, counter.times(2), mirrored, constant(1)))

    def operand(self, scope: Scope) -> tuple[str, str]:
        """A value, and its type."""
        if scope.scalars and self.chance(0.4):
            scalar = self.random.choice(scope.scalars)
            return scalar.name, scalar.element
        if self.chance(0.15):
            return self.random.choice((*scope.counters, *self.nest.sizes)).text, "int"
        array = self.random.choice(self.nest.arrays)
        return self.access(scope, array), array.element

    def value(self, scope: Scope, element: str) -> str:
        depth = self.random.randint(1, 2)
        return self.real(scope, element, depth) if element in REALS else self.integer(scope, depth)

    def integer(self, scope: Scope, depth: int) -> str:
        if depth == 0 or self.chance(0.2):
            return as_integer(*self.operand(scope))
        x, y = self.integer(scope, depth - 1), self.integer(scope, depth - 1)
        forms = (f"{x} + {y}", f"{x} - 3 * {y}", f"{x} * ({y} | 1)", f"{x} ^ {y} >> 3", f"{x} / 7 + {y}")
        return f"({self.random.choice(forms)})"

    def real(self, scope: Scope, element: str, depth: int) -> str:
        if depth == 0 or self.chance(0.2):
            return as_real(*self.operand(scope), element)
        x = self.real(scope, element, depth - 1)
        if self.chance(0.25):
            return f"({x} * {self.small_real(scope, element)})"
        y = self.real(scope, element, depth - 1)
        forms = (f"({x} + {y}) * 0.5f", f"{x} * 0.3f - {y} * 0.6f", f"({x} - {y}) / 3", f"MAX({x}, {y})")
        return f"({self.random.choice(forms)})"

    def small_real(self, scope: Scope, element: str) -> str:
        """At most 1: an input holds nothing larger, and nests with aliases have no running sums."""
        array = self.random.choice([array for array in self.nest.arrays if not array.is_output])
        return as_real(self.access(scope, array), array.element, element)


def as_integer(text: str, element: str) -> str:
    return f"(unsigned long)(long)({text} * 4096)" if element in REALS else f"(unsigned long){text}"


def as_real(text: str, element: str, real: str) -> str:
    return f"({real}){text}" if element in REALS else f"(({real})(signed char){text} / 129)"


def random_nest(seed: int) -> Nest:
    return Generator(seed).generate()
