"""Runs one of the kit's programs on both routes, and judges the answer and the route."""

from __future__ import annotations

import json
import re
import subprocess
import tempfile
import time
from collections import Counter
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

WARP = 32

# Other fallbacks follow from a call's arguments. These mean that the driver refused something of Perch's.
DEVICE_FAULTS = {
    "no driver",
    "no device",
    "kernel build failed",
    "kernel load failed",
    "transfer failed",
    "launch failed",
    "driver error",
    "device lost",
}


@dataclass
class Setting:
    kit: Path
    environment: dict[str, str]
    api: str  # "cuda" or "opencl".
    simulated: bool  # The device is the simulator, or a CPU.
    timeout: float
    deadline: float  # For the whole kit, on time.monotonic's clock.

    def is_out_of_time(self) -> bool:
        return time.monotonic() >= self.deadline

    def patience(self) -> float:
        return max(0, min(self.timeout, self.deadline - time.monotonic()))

    def offloading(self, name: str, folder: Path) -> dict[str, str]:
        """The variables that put a program on the GPU, and leave FOLDER/report.json."""
        return {
            "PERCH_KIT_ARTIFACT": f"{self.kit / name}.artifact",
            "PERCH_REPORT": str(folder / "report.json"),
            "PERCH_CACHE_DIR": str(folder / "cache"),
            "PERCH_FORCE": "1",
            "PERCH_DEVICE": self.api,
        }


@dataclass
class Result:
    name: str
    verdict: str = "ok"  # Or "WRONG" for a wrong answer, "missed" for the wrong route, or "skipped".
    detail: str = ""
    functions: int = 0
    functions_in_parallel: int = 0
    gpu_runs: int = 0
    launches: int = 0
    fallbacks: dict[str, int] = field(default_factory=dict)


@dataclass
class Execution:
    stdout: bytes = b""
    fault: str = ""


def execute(name: str, setting: Setting, variables: dict[str, str], *arguments: str) -> Execution:
    patience = setting.patience()
    try:
        done = subprocess.run(
            [str(setting.kit / name), *arguments],
            env={**setting.environment, **variables},
            stdin=subprocess.DEVNULL,
            capture_output=True,
            timeout=patience,
            check=False,
        )
    except subprocess.TimeoutExpired:
        return Execution(fault=f"no answer in {patience:.0f} s")
    except OSError as error:
        return Execution(fault=f"cannot start: {error.strerror}")
    errors = done.stderr.decode(errors="replace")
    if done.returncode != 0:
        return Execution(fault=f"exit status {done.returncode}: {' '.join(errors.split())[-200:]}")
    return Execution(done.stdout)


def wrong_answer(original: Execution, offloaded: Execution) -> str:
    if original.fault or not original.stdout:
        return f"the original failed: {original.fault or 'no output'}"
    if offloaded.fault or offloaded.stdout == original.stdout:
        return offloaded.fault
    ours, theirs = offloaded.stdout, original.stdout
    byte = next(k for k in range(len(theirs) + 1) if ours[k : k + 1] != theirs[k : k + 1])
    return f"the output differs at byte {byte}"


def missed_route(expect: str, regions: list[dict[str, Any]], result: Result) -> str:
    """`expect` reads like: offload, max launches 2, fallback "arrays overlap"."""
    for reason in result.fallbacks:
        if reason in DEVICE_FAULTS:
            return f"fell back: {reason}"
    if not expect.startswith("offload"):
        return ""
    if not result.functions_in_parallel:
        return "; ".join(["no parallel launch", *result.fallbacks])
    for counter, most in re.findall(r"max ([a-z ]+) (\d+)", expect):
        if counter == "fallbacks":
            total = sum(sum(region["runs"].values()) for region in regions) - result.gpu_runs
        else:
            total = sum(region[counter.replace(" ", "_")] for region in regions)
        if total > int(most):
            return f"{total} {counter}, over {most}"
    for reason in re.findall(r'fallback "(.*?)"', expect):
        if reason not in result.fallbacks:
            return f'no fallback for "{reason}"'
    return ""


def judge_launches(kernels: list[dict[str, Any]], result: Result) -> Result:
    result.gpu_runs = result.launches = sum(kernel["runs"]["cuda"] for kernel in kernels)
    result.fallbacks = dict(sum((Counter(kernel["fallbacks"]) for kernel in kernels), Counter()))
    if result.fallbacks or not result.launches:
        result.verdict = "missed"
    return result


def check_program(program: dict[str, Any], setting: Setting) -> Result:
    name, functions = program["name"], program["functions"]
    result = Result(name, functions=len(functions))
    if setting.is_out_of_time():
        return Result(name, "skipped", "out of time")
    hand_written = program["expect"] == "launches"
    arguments = [f"{setting.kit / name}.artifact"] if hand_written else []
    original = execute(name, setting, {"PERCH_DEVICE": "cpu"} if hand_written else {}, *arguments)
    with tempfile.TemporaryDirectory() as folder:
        offloaded = execute(name, setting, setting.offloading(name, Path(folder)), *arguments)
        path = Path(folder, "report.json")
        report = json.loads(path.read_text()) if path.exists() else {"regions": []}
    result.detail = wrong_answer(original, offloaded)
    if result.detail and setting.is_out_of_time():
        return Result(name, "skipped", "out of time")
    if result.detail:
        result.verdict = "WRONG"
        return result

    if hand_written:
        return judge_launches(report.get("kernels", []), result)
    regions = [region for region in report["regions"] if region["function"] in functions]
    least = 2 if name.startswith("random/") else WARP  # Random nests are tiny.
    parallel = [
        region for region in regions if region["runs"][setting.api] and region["max_threads"] >= least
    ]
    result.functions_in_parallel = len({region["function"] for region in parallel})
    result.gpu_runs = sum(region["runs"][setting.api] for region in regions)
    result.launches = sum(region["launches"] for region in regions)
    result.fallbacks = dict(sum((Counter(region["fallbacks"]) for region in regions), Counter()))
    result.detail = missed_route(program["expect"], regions, result)
    if result.detail:
        result.verdict = "missed"
    return result
