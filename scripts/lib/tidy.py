"""Runs clang-tidy on the files whose last clean result no longer holds.

A clean result is kept under a hash of the tool, its settings, the compile command and the file, and lists
the hash of every header that was read. Paths are relative to the checkout, so other clones share it.
"""

import argparse
import functools
import hashlib
import json
import os
import re
import shlex
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

TIDY = "clang-tidy-22"
ROOT = Path(__file__).resolve().parents[2]


@dataclass(frozen=True)
class Unit:
    source: Path
    directory: Path
    flags: list[str]


def portable(text: str) -> str:
    return text.replace(str(ROOT), "$ROOT")


@functools.cache
def digest(portable_path: str) -> str:
    path = Path(portable_path.replace("$ROOT", str(ROOT)))
    if not path.is_file():
        return "missing"
    return hashlib.sha256(path.read_bytes().replace(bytes(ROOT), b"$ROOT")).hexdigest()


def flags_of(command: str, source: str) -> list[str]:
    """What affects parsing. That includes the build's precompiled header, which halves the time."""
    words = shlex.split(command)[1:]
    output = words.index("-o")
    return [word for word in words[:output] + words[output + 2 :] if word not in ("-c", source)]


def find_units(build: Path, sources: list[Path]) -> list[Unit]:
    """A file that the build does not compile is a program that tests or examples turn into IR."""
    built = {
        Path(entry["file"]): (Path(entry["directory"]), flags_of(entry["command"], entry["file"]))
        for entry in json.loads((build / "compile_commands.json").read_text())
    }
    units = []
    for source in sources:
        standard = "-std=gnu17" if source.suffix == ".c" else "-std=c++20"
        loose = (ROOT, [standard, f"-I{ROOT}", f"-I{ROOT}/client/include"])
        units.append(Unit(source, *built.get(source, loose)))
    return units


def key_of(unit: Unit, version: str) -> str:
    settings = [folder / ".clang-tidy" for folder in unit.source.parents if folder.is_relative_to(ROOT)]
    files = [portable(str(path)) for path in (unit.source, Path(__file__).resolve(), *settings)]
    fields = [version, *map(portable, unit.flags), *files, *map(digest, files)]
    return hashlib.sha256(json.dumps(fields).encode()).hexdigest()


def still_holds(result: Path) -> bool:
    try:
        return all(digest(path) == known for path, known in json.loads(result.read_text()).items())
    except (OSError, ValueError):
        return False


def read_dependencies(rule: str, directory: Path) -> list[str]:
    names = re.findall(r"(?:\\ |[^\s\\])+", rule.partition(": ")[2])
    return [portable(str((directory / name.replace("\\ ", " ")).resolve())) for name in names]


def check(unit: Unit, result: Path) -> bool:
    with tempfile.TemporaryDirectory(dir=result.parent) as scratch:
        rule, draft = Path(scratch, "rule"), Path(scratch, "result")
        # clang-tidy drops a plain -MD, but not one that is addressed to the preprocessor.
        command = [TIDY, "--quiet", str(unit.source), "--", *unit.flags, f"-Wp,-MD,{rule}"]
        done = subprocess.run(command, cwd=unit.directory, capture_output=True, text=True, check=False)
        if done.returncode != 0:
            print(done.stdout + done.stderr, end="", flush=True)
            return False
        headers = read_dependencies(rule.read_text(), unit.directory)
        draft.write_text(json.dumps({path: digest(path) for path in headers}))
        draft.replace(result)
        return True


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--build", type=Path, required=True, help="holds compile_commands.json")
    parser.add_argument("--cache", type=Path, required=True, help="a folder for clean results")
    parser.add_argument("--jobs", type=int, default=len(os.sched_getaffinity(0)))
    parser.add_argument("sources", type=Path, nargs="+")
    options = parser.parse_args()

    cache = options.cache.resolve()
    cache.mkdir(parents=True, exist_ok=True)
    version = subprocess.run([TIDY, "--version"], capture_output=True, text=True, check=True).stdout
    units = find_units(options.build, [source.resolve() for source in options.sources])
    results = [(unit, cache / key_of(unit, version)) for unit in units]
    stale = [(unit, result) for unit, result in results if not still_holds(result)]
    with ThreadPoolExecutor(options.jobs) as pool:
        faulty = list(pool.map(lambda work: check(*work), stale)).count(False)
    print(f"clang-tidy: {len(units)} files, {len(units) - len(stale)} unchanged, {faulty} with faults")
    return 1 if faulty else 0


if __name__ == "__main__":
    sys.exit(main())
