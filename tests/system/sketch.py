"""The tools with which an idiom is written down: sizes, arrays and loops, each with some randomness."""

import math
import random
from collections.abc import Sequence
from dataclasses import dataclass, replace

from affine import Affine
from nest_parts import CALLS, LAYOUTS, REALS, Array, Nest, constant, counter_over, indented

# At and just past the edges of tiles, which are 32 to 128 wide.
EDGES = (32, 33, 33, 64, 65, 70, 70, 128, 130, 130)
# Arithmetic on these wraps, so it has no undefined behaviour.
NUMBERS = (*REALS, *REALS, "unsigned", "unsigned long")

ZERO = constant(0)


@dataclass(frozen=True)
class Loop:
    header: str
    counter: Affine
    follows_outer: bool = False  # Its bounds name another loop's counter.


class Sketch:
    def __init__(self, seed: int) -> None:
        self.random = random.Random(seed)
        self.nest = Nest(self.random.choice(("int", "int", "long")), [], [], None)
        self.layout = self.random.choice(LAYOUTS)

    def chance(self, probability: float) -> bool:
        return self.random.random() < probability

    def shuffled(self, items: Sequence[Affine]) -> list[Affine]:
        return self.random.sample(items, len(items))

    def parameter(self, name: str, values: Sequence[int]) -> Affine:
        """One in five is a constant instead."""
        if self.chance(0.2):
            return constant(values[0])
        self.nest.sizes.append(Affine.known(name, values))
        return self.nest.sizes[-1]

    def sizes(self, names: str, most_points: int) -> list[Affine]:
        """The second call has a size that is nearly or quite zero."""
        calls = [self.extents(len(names), most_points) for _ in range(CALLS)]
        calls[1][self.random.randrange(len(names))] = self.random.randint(0, 3)
        return [self.parameter(name, [call[d] for call in calls]) for d, name in enumerate(names)]

    def extents(self, count: int, most_points: int) -> list[int]:
        if count == 1:
            return [self.random.randint(most_points // 8, most_points)]
        extents = [self.random.choice(EDGES) for _ in range(count)]
        while math.prod(extents) > most_points:
            extents[self.random.randrange(count)] = self.random.randint(3, 20)
        return extents

    def array(self, name: str, element: str, rank: int, *, whole: bool = False) -> Array:
        layout = self.layout if self.chance(0.8) else self.random.choice(LAYOUTS)
        extents = [[1] * CALLS for _ in range(rank)]
        self.nest.arrays.append(Array(name, element, layout, True, extents, whole))
        return self.nest.arrays[-1]

    def loop(self, name: str, end: Affine, first: Affine = ZERO) -> Loop:
        steps = f"{name} = {first}; {name} < {end}; {name}++"
        if self.chance(0.06):
            steps = f"{name} = {end.plus(-1)}; {name} >= {first}; {name}--"
        return Loop(f"for ({self.nest.index_type} {steps})", counter_over(name, first, end))

    def inner_loop(self, name: str, end: Affine, outer: Loop) -> Loop:
        """Sometimes it makes a triangle with the outer one."""
        if self.chance(0.75):
            return self.loop(name, end)
        i = outer.counter
        first, end = (i, end) if self.chance(0.5) else (ZERO, i.plus(self.random.randint(0, 1)).at_most(end))
        return replace(self.loop(name, end, first), follows_outer=True)


def nested(loops: Sequence[Loop], body: list[str]) -> list[str]:
    for loop in reversed(loops):
        body = [loop.header + " {", *indented(body), "}"]
    return body


def counters(loops: Sequence[Loop]) -> list[Affine]:
    return [loop.counter for loop in loops]
