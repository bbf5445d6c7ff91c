"""Runs a benchmark program and reads its result. The GPU kit carries this file, so it keeps to Python 3.8."""

from __future__ import annotations

import json
import subprocess
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path


class BenchError(Exception):
    pass


@dataclass(frozen=True)
class Measurement:
    """What kernels/harness.h prints."""

    sizes: list[int]
    seconds: list[float]  # Of each call.
    device_seconds: list[float]  # Of each call of a rival on the GPU, without its transfers.
    least_bytes: int
    is_memory_bound: bool
    hash: str  # Of all results. Zeroes if correct builds may differ.


def call(
    *words: str | Path, environment: Mapping[str, str] | None = None, timeout: float | None = None
) -> str:
    name = Path(words[0]).name
    try:
        done = subprocess.run(
            words,
            env=environment,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
            errors="replace",
            timeout=timeout,
            check=False,
        )
    except subprocess.TimeoutExpired:
        raise BenchError(f"{name} gave no answer in {timeout:.0f} s") from None
    except OSError as error:
        raise BenchError(f"cannot start {name}: {error.strerror}") from None
    if done.returncode != 0:
        message = " ".join(done.stderr.split())[-400:]
        raise BenchError(f"{name} failed with status {done.returncode}: {message}")
    return done.stdout


def measure(command: Sequence[str | Path], environment: Mapping[str, str], timeout: float) -> Measurement:
    """The program checks its own answer, and fails if that is wrong."""
    output = call(*command, environment=environment, timeout=timeout)
    try:
        return Measurement(**json.loads(output.splitlines()[-1]))
    except (IndexError, TypeError, ValueError):
        raise BenchError(f"{Path(command[0]).name} printed no result: {output[-200:]!r}") from None


def print_table(rows: Sequence[Sequence[str]]) -> None:
    """In Markdown, with the first row as the heading and the columns lined up."""
    widths = [max(len(row[column]) for row in rows) for column in range(len(rows[0]))]
    for row in [rows[0], ["-" * width for width in widths], *rows[1:]]:
        cells = [cell.rjust(widths[i]) if i else cell.ljust(widths[0]) for i, cell in enumerate(row)]
        print("|", " | ".join(cells), "|", flush=True)
