"""Turns the benchmarks' times into ratios, and holds them against Perch's targets."""

from __future__ import annotations

from dataclasses import dataclass
from pathlib import Path
from statistics import geometric_mean

from benchmarks import Times, Timing
from measure import print_table

FLOAT_PRODUCT = "bench/matmul_float"


@dataclass
class Target:
    name: str
    least: float
    ratio: float | None  # None if it could not be measured.
    detail: str
    met: bool | None  # None also on the simulator.


def speed_up(timing: Timing, rival: Times | None) -> float | None:
    return rival.kernel_seconds / timing.perch.kernel_seconds if timing.perch and rival else None


def share_of_bandwidth(timing: Timing, bandwidth: float | None) -> float | None:
    if not (timing.perch and timing.is_memory_bound and bandwidth):
        return None
    return timing.least_bytes / timing.perch.kernel_seconds / bandwidth


def find_targets(timings: list[Timing], bandwidth: float | None, simulated: bool) -> list[Target]:
    def target(name: str, least: float, ratio: float | None, detail: str) -> Target:
        return Target(name, least, ratio, detail, None if simulated or ratio is None else ratio >= least)

    gains = [ratio for each in timings if (ratio := speed_up(each, each.by_hand))]
    shares = {
        Path(each.name).name: share for each in timings if (share := share_of_bandwidth(each, bandwidth))
    }
    slow = [name for name, share in shares.items() if share < 0.85]
    product = next((each for each in timings if each.name == FLOAT_PRODUCT), Timing(FLOAT_PRODUCT))
    return [
        target(
            "Speed over the hand-written kernels, geometric mean",
            1.5,
            geometric_mean(gains) if gains else None,
            f"{len(gains)} of {len(timings)} kernels",
        ),
        target(
            "Share of the copy bandwidth, slowest memory-bound kernel",
            0.85,
            min(shares.values(), default=None),
            f"{len(slow)} of {len(shares)} below" + (f": {', '.join(slow)}" if slow else ""),
        ),
        target(
            "Speed of the float product over cuBLAS's",
            0.7,
            speed_up(product, product.cublas),
            f"side {product.sizes[0]}" if product.cublas else "needs cuBLAS and matmul_float",
        ),
    ]


def figure(ratio: float | None) -> str:
    return "-" if ratio is None else f"{ratio:.2f}"


def milliseconds(times: Times | None) -> str:
    return f"{times.kernel_seconds * 1000:.3f} ({times.call_seconds * 1000:.1f})" if times else "-"


def print_times(timings: list[Timing], bandwidth: float | None) -> None:
    heading = "Kernel|Verdict|Sizes|Perch|By hand|cuBLAS|Over by hand|With transfers|Over cuBLAS|Of bandwidth"
    rows = [heading.split("|")]
    for each in timings:
        whole = each.by_hand.call_seconds / each.perch.call_seconds if each.by_hand and each.perch else None
        ratios = [
            speed_up(each, each.by_hand),
            whole,
            speed_up(each, each.cublas),
            share_of_bandwidth(each, bandwidth),
        ]
        times = map(milliseconds, [each.perch, each.by_hand, each.cublas])
        rows.append(
            [
                Path(each.name).name,
                each.verdict,
                " by ".join(map(str, each.sizes)),
                *times,
                *map(figure, ratios),
            ]
        )
    print_table(rows)


def print_targets(targets: list[Target]) -> None:
    outcomes = {True: "met", False: "MISSED", None: "not measured"}
    rows = [[t.name, figure(t.ratio), figure(t.least), outcomes[t.met], t.detail] for t in targets]
    print_table([["Target, kernels alone", "Ratio", "At least", "On a GPU", "Detail"], *rows])
