"""Wraps random nests in a C program that calls each one and writes all of its memory to stdout."""

import math
import random
from dataclasses import dataclass
from string import Template

from idioms import FIRST_IDIOM, random_idiom
from nest_parts import CALLS, REALS, Array, Nest, indented
from random_nest import random_nest

BYTES = {"double": 8, "float": 4, "unsigned": 4, "int": 4, "unsigned long": 8, "short": 2, "unsigned char": 1}
MARGIN = 8  # Elements on both sides of an array, where a stray write shows.

PRELUDE = """\
#include <stdio.h>
#include <stdlib.h>
#define MIN(x, y) ((x) < (y) ? (x) : (y))
#define MAX(x, y) ((x) > (y) ? (x) : (y))

static volatile unsigned state;

__attribute__((noinline)) static void* filled(long count, int size, int real, int whole) {
  void* data = malloc(count * size);
  for (long i = 0; i < (real ? count : count * size); i++) {
    unsigned bits = (state = state * 747796405u + 2891336453u) >> 20;
    double value = whole ? (int)(bits % 15) - 7 : (bits - 2047.5) / 2049;
    if (!real) ((char*)data)[i] = bits;
    else if (size == 4) ((float*)data)[i] = value;
    else ((double*)data)[i] = value;
  }
  return data;
}
"""


@dataclass(frozen=True)
class Dump:
    """A stretch of the program's output."""

    seed: int
    what: str
    size: int


@dataclass(frozen=True)
class Program:
    source: str
    dumps: list[Dump]


def nest_of(seed: int) -> Nest:
    return random_idiom(seed) if seed >= FIRST_IDIOM else random_nest(seed)


def function_name(seed: int) -> str:
    return f"nest_{seed}"


def has_run_time_extents(array: Array) -> bool:
    return array.layout in ("variable", "pitched")


def extents_in_call(array: Array, call: int) -> list[int]:
    return [by_call[call] if has_run_time_extents(array) else max(by_call) for by_call in array.extents]


def define_function(seed: int, nest: Nest) -> list[str]:
    parameters = [f"{nest.index_type} {size}" for size in nest.sizes]
    extents: dict[str, str] = {}
    for array in nest.arrays:
        inner = [f"{array.name}{dimension}" for dimension in range(1, len(array.extents))]
        if has_run_time_extents(array):
            parameters += [f"{nest.index_type} {name}" for name in inner]
            extents |= {name: name for name in inner}
        else:
            extents |= dict(zip(inner, map(str, extents_in_call(array, 0)[1:]), strict=True))
        shape = "".join(f"[${name}]" for name in inner) if array.layout in ("fixed", "variable") else ""
        qualifier = "restrict" if nest.aliased is None and seed % 5 == 0 else ""
        parameters.append(f"{array.element} {array.name}[{qualifier}]{shape}")
    header = f"__attribute__((noinline)) double {function_name(seed)}({', '.join(parameters)}) {{"
    return [Template(line).substitute(extents) for line in (header, *indented(nest.body), "}")]


def call_function(seed: int, nest: Nest, call: int, dumps: list[Dump]) -> list[str]:
    counts = {array.name: math.prod(extents_in_call(array, call)) + 2 * MARGIN for array in nest.arrays}
    places = {array.name: f"{array.name} + {MARGIN}" for array in nest.arrays}
    if nest.aliased and call == CALLS - 1:
        owner, guest = (array.name for array in nest.aliased)
        shift = random.Random(seed).choice((0, 1, -1, 5, counts[owner] // 2))
        places[guest] = f"{owner} + {MARGIN + shift}"
        counts[owner] += counts[guest]

    before, after = [], []
    arguments = [str(size.low[call]) for size in nest.sizes]
    for array in nest.arrays:
        name, count, size = array.name, counts[array.name], BYTES[array.element]
        kind = f"{int(array.element in REALS)}, {int(array.whole)}"
        before.append(f"{array.element}* {name} = filled({count}, {size}, {kind});")
        if has_run_time_extents(array):
            arguments += map(str, extents_in_call(array, call)[1:])
        arguments.append(f"(void*)({places[name]})")
        after.append(f"fwrite({name}, {size}, {count}, stdout);")
        dumps.append(Dump(seed, f"call {call + 1}, {name} (it starts at byte {MARGIN * size})", count * size))
    dumps.append(Dump(seed, f"call {call + 1}, the result", 8))
    run = f"double result = {function_name(seed)}({', '.join(arguments)});"
    return ["{", *indented([*before, run, *after, "fwrite(&result, 8, 1, stdout);"]), "}"]


def make_program(seeds: list[int]) -> Program:
    """A nest gets the same data whichever others share its program."""
    functions: list[str] = []
    main: list[str] = []
    dumps: list[Dump] = []
    for seed in seeds:
        nest = nest_of(seed)
        functions += [*define_function(seed, nest), ""]
        main.append(f"state = {seed};")
        for call in range(CALLS):
            main += call_function(seed, nest, call, dumps)
    return Program("\n".join([PRELUDE, *functions, "int main(void) {", *indented(main), "}", ""]), dumps)
