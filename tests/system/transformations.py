"""Tells from a nest's plan and report which transformations were in the code that ran."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

# Each table gives a pattern for a part of the text of `perch compile --emit plan`.
IN_ANALYSIS = {
    "integer reduction": r"reduces into A\d+ by [^f]",
    "real reduction": r"reduces into A\d+ by f",
    "private array": r"private A\d+ stands in",
}
IN_KERNEL = {
    "gpu: reduction": r"reduces A\d+ by",
    "gpu: shuffles": r"with shuffles|through local memory",
    "gpu: host loop": r"host loops [1-9]",
    "gpu: several statements in a kernel": r"launch and thread .*\n *launch and thread",
}
IN_VARIANT = {
    "gpu: shared memory": r"shared A\d+:",
    "gpu: shared memory in chunks": r"shared A\d+:.*depth",
    "gpu: vector loads": r"loaded [2-9] at a time",
    "gpu: register tile": r"each thread (?!1x1x1)",
    "gpu: unrolling": r"unroll (?!1\b)",
    "gpu: 32-bit indices": r"32-bit indices",
    "gpu: 64-bit indices": r"64-bit indices",
    "gpu: partial results": r"combines partial results",
    "gpu: limited grid": r"grid at most",
}
IN_CPU_CODE = {
    "cpu: tiles": r"tiles of \d+ along",
    "cpu: vectors": r"vectors along",
    "cpu: register tile": r"rows of .* jammed",
    "cpu: packed product": r"product S\d+",
    "cpu: wavefronts": r"wavefronts of \d+x\d+ tiles",
    "cpu: partial results": r"with partial results",
    "cpu: scratch for each thread": r"keep A\d+ .* elements",
    "cpu: several statements in a loop": r"(run|:) S\d+ S\d+",
}
PIVOT = "split at a pivot"
THREADS = "cpu: threads"
EVERY_TRANSFORMATION = {*IN_ANALYSIS, *IN_KERNEL, *IN_VARIANT, *IN_CPU_CODE, PIVOT, THREADS}


def sections(text: str, opening: str) -> list[str]:
    """Each runs from a line that starts with the pattern, through the lines that are indented further."""
    return [found[0] for found in re.finditer(rf"^( *){opening}.*\n(?:\1 .*\n)*", text, re.MULTILINE)]


def plans_by_function(plan: str) -> Mapping[str, list[str]]:
    """The text of each region."""
    plans = defaultdict(list)
    for region in re.split(r"^region \d+ in ", plan, flags=re.MULTILINE)[1:]:
        plans[region.split()[0]].append(region)
    return plans


def matching(table: Mapping[str, str], text: str) -> set[str]:
    return {name for name, pattern in table.items() if re.search(pattern, text)}


def kernels_of(plan: str) -> Iterator[tuple[str, str, str]]:
    """The name of each kernel, with the text on all of its variants and on itself."""
    for number, text in enumerate(sections(plan, r"kernel k\d+:")):
        names = re.findall(rf"^  kernel (perch_r\d+_k{number}(?:_\d+)?):", plan, re.MULTILINE)
        variants = sections(text, "variant")
        yield from ((name, text, variant) for name, variant in zip(names, variants, strict=True))


def was_split(plan: str) -> bool:
    """The parts on both sides of a pivot have different domains, and the same accesses."""
    statements = {re.sub(r"S\d+", "", text) for text in sections(plan, "statement")}
    accesses = (text.partition("\n")[2] for text in statements)
    return any(count > 1 and text.count("reads") > 1 for text, count in Counter(accesses).items())


def transformations(plans: Sequence[str], regions: Sequence[Mapping[str, Any]]) -> set[str]:
    """`plans` and the report's `regions` are those of one function."""
    launched = {kernel["name"] for region in regions for kernel in region["kernels"] if kernel["launches"]}
    on_cpu = [region["cpu"] for region in regions if region["runs"]["cpu"]]
    found = {THREADS} if any(cpu["threaded"] for cpu in on_cpu) else set()
    for plan in plans if launched or on_cpu else ():
        found |= matching(IN_ANALYSIS, plan) | ({PIVOT} if was_split(plan) else set())
        found |= matching(IN_CPU_CODE, plan) if on_cpu else set()
        for name, kernel, variant in kernels_of(plan):
            if name in launched:
                found |= matching(IN_KERNEL, kernel) | matching(IN_VARIANT, variant)
    return found
