"""Puts libperch's reports and remarks in Python's terms."""

import linecache
import os
import re
from collections.abc import Iterator, Mapping
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from perch.job import Job

Loop = dict[str, Any]

_GENERATOR = "it is a generator"
_NOT_CALLED = "it has not been called yet"
_WORST_FIRST = ("unavailable", "pending", "compiled", "cached")
_THREADED = re.compile("threads|wavefronts|packed product")

# The compiler speaks of the IR, and its hints are for C.
_WORDING = (
    (re.compile(r"calls NRT_MemInfo_\w+"), "makes an array"),
    (re.compile(r"calls NRT_(?:in|de)cref"), "holds a reference to an array or a container"),
    (re.compile(r"calls numba_(?:list|dict|set)_\w+"), "uses a container"),
    (re.compile(r"calls (?:numba_gil_\w+|_?Py\w+)"), "calls the interpreter"),
    (re.compile(r"calls global\.\d+"), "calls a function that cannot be inlined"),
    (re.compile(r"\barg\.(\w+)[.\d]*"), r"\1"),
    (re.compile(r"(calls \w+)\.\d+"), r"\1"),
)


class Text(str):
    """Shows as itself at a prompt and in a notebook."""

    def __repr__(self) -> str:
        return str(self)


def unavailable(cause: str) -> dict[str, Any]:
    return {"artifact": "unavailable", "reason": "failed", "error": cause, "replaced": False, "regions": []}


def report(jobs: Mapping[str, "Job | None"]) -> dict[str, Any]:
    """Several signatures are merged as libperch merges a client's modules."""
    reports = [_report_on(job) | {"signature": signature} for signature, job in jobs.items()]
    if len(reports) <= 1:
        return reports[0] if reports else unavailable(_NOT_CALLED)
    worst = min(reports, key=lambda each: _WORST_FIRST.index(each["artifact"]))
    return worst | {"modules": reports, "regions": [region for each in reports for region in each["regions"]]}


def _report_on(job: "Job | None") -> dict[str, Any]:
    if not job or job.obstacle:
        return unavailable(job.obstacle if job else _GENERATOR)
    if not job.module:
        return {"artifact": "pending", "replaced": False, "regions": []}
    found = job.module.report()
    for region in found["regions"]:
        region["function"] = job.source.name.rpartition(".")[2]
    return found | {"replaced": job.replaced}


def all_on_threads(loops: list[Loop], lines: frozenset[int]) -> bool:
    """Whether Perch has threads for the nest of each loop that starts on one of the lines."""
    waiting = set(lines)
    for i, loop in enumerate(loops):
        if loop["line"] in lines and loop["reason"] != "simplified away":
            nest = [*_around(loops, i), loop, *_inside(loops, i)]
            if not loop["cpu"]["taken"] or not any(_THREADED.search(each["cpu"]["message"]) for each in nest):
                return False
            waiting.discard(loop["line"])
    return not waiting


def _around(loops: list[Loop], index: int) -> Iterator[Loop]:
    depth = loops[index]["depth"]
    for loop in reversed(loops[:index]):
        if loop["depth"] < depth:
            depth = loop["depth"]
            yield loop


def _inside(loops: list[Loop], index: int) -> Iterator[Loop]:
    for loop in loops[index + 1 :]:
        if loop["depth"] <= loops[index]["depth"]:
            return
        yield loop


def explain(name: str, jobs: Mapping[str, "Job | None"]) -> Text:
    if not jobs:
        return Text(f"{name}: {_NOT_CALLED}")
    return Text(
        "\n".join(line for signature, job in jobs.items() for line in _explain(name + signature, job))
    )


def _explain(title: str, job: "Job | None") -> Iterator[str]:
    found = _report_on(job)
    if not job or not job.module or found["artifact"] == "unavailable":
        yield f"{title}: runs Numba's code: {found.get('error')}"
        return
    loops = [loop for loop in job.module.loops() if loop["reason"] != "simplified away"]
    if job.replaced:
        yield f"{title}: runs Perch's code"
    elif not loops:
        yield f"{title}: runs Numba's code: it has no loops"
    elif job.overruled:
        yield f"{title}: runs Numba's code: Perch would not have threads for each parallel loop"
    else:
        yield f"{title}: runs Numba's code: Perch takes none of its loops"

    paths = {
        os.path.basename(origin.file): origin.file
        for piece in reversed(job.source.pieces)
        for origin in piece.origins.values()
    }
    # One line can hold several loops that fare alike, such as those of an array expression.
    entries = dict.fromkeys(_entry(loop, paths) for loop in sorted(loops, key=_place))
    yield from entries


def _place(loop: Loop) -> tuple[str, int]:
    return loop["file"] or "", loop["line"] or 0


def _entry(loop: Loop, paths: Mapping[str, str]) -> str:
    file, line = _place(loop)
    source = linecache.getline(paths.get(file, ""), line).strip()
    heading = f"  {file}:{line}: {source}".rstrip(": " if not source else "") if line else "  a callee's loop"
    gpu = _reword(loop["message"]) if loop["offloaded"] else f"no GPU: {_reword(loop['message'])}"
    cpu = _reword(loop["cpu"]["message"])
    if not loop["offloaded"] and not loop["cpu"]["taken"] and loop["message"] == loop["cpu"]["message"]:
        lines = [f"left as it is: {cpu}"]
    else:
        lines = [gpu, cpu if loop["cpu"]["taken"] else f"left as it is on the CPU: {cpu}"]
    if not loop["offloaded"] and "the rounding depends" in loop["message"]:
        lines.append("fastmath=True lets a floating-point sum run in any order")
    return "\n      ".join([heading, *lines])


def _reword(message: str) -> str:
    for pattern, replacement in _WORDING:
        message = pattern.sub(replacement, message)
    return message
