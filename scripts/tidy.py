#!/usr/bin/env python3
"""Runs clang-tidy on the code that has changed since the commit in .ci/tidy-passed.

A translation unit is checked if it, or any file that it includes, differs from that commit. The
units and their includes come from the build folder, so build first.
"""

import argparse
import json
import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
RECORD = ROOT / ".ci/tidy-passed"


def output_of(*command: str | Path) -> str:
    return subprocess.run(command, cwd=ROOT, check=True, stdout=subprocess.PIPE, text=True).stdout


def git_files(command: str, *arguments: str) -> set[Path]:
    names = output_of("git", command, "-z", *arguments).split("\0")
    return {ROOT / name for name in names if name}


def changed_files() -> set[Path] | None:
    """Returns None if everything must be checked."""
    commit = RECORD.read_text().strip()
    if subprocess.run(["git", "cat-file", "-e", commit], cwd=ROOT, check=False).returncode != 0:
        print(f"{RECORD.name} names a commit that this clone lacks, so everything is checked")
        return None
    changed = git_files("diff", "--name-only", commit)
    changed |= git_files("ls-files", "--others", "--exclude-standard")
    return None if any(file.name == ".clang-tidy" for file in changed) else changed


def included_files(build: Path) -> dict[Path, set[Path]]:
    """Returns the files that went into each unit that was built, by the unit's source file."""
    units = {}
    for entry in output_of("ninja", "-C", build, "-t", "deps").split("\n\n"):
        names = [line.strip() for line in entry.splitlines()[1:]]
        files = [Path(os.path.normpath(build / name)) for name in names]
        if files:
            units[files[0]] = set(files)
    return units


def units_to_check(build: Path, changed: set[Path] | None) -> list[Path]:
    # The samples of released reports hold users' programs, which never change.
    sources = git_files("ls-files", "*.c", "*.cpp", ":!tests/released/format-*")
    units = {unit: files for unit, files in included_files(build).items() if files & sources}
    # What is not built may include any header.
    headers = git_files("ls-files", "*.h", "*.hpp")
    for source in sources.difference(*units.values()):
        units[source] = {source} | {h for h in headers if h.suffix[2:] == source.suffix[2:]}
    chosen = [unit for unit, files in units.items() if changed is None or files & changed]
    return sorted(chosen, key=lambda unit: (unit.suffix == ".c", -len(units[unit] & sources), unit))


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--build", type=Path, default=ROOT / "build", help="the build folder")
    mode = parser.add_mutually_exclusive_group()
    mode.add_argument("--analyze", action="store_true", help="run only the analyzer, on all")
    mode.add_argument("--record", action="store_true", help="if all passes, record HEAD")
    options = parser.parse_args()
    if options.record and output_of("git", "status", "--porcelain"):
        parser.error("--record needs every change to be committed")

    build = options.build.resolve()
    command = ["clang-tidy", "-p", str(build), "--quiet", "--extra-arg=-fno-caret-diagnostics"]
    # The other checks cost twice as much as the analyzer when each file is a unit.
    others = "-bugprone-*,-misc-*,-modernize-*,-performance-*,-readability-*"
    command.append(f"--checks={others if options.analyze else '-clang-analyzer-*'}")
    units = units_to_check(build, None if options.analyze else changed_files())
    print(f"checking {len(units)} translation units", flush=True)
    built = {entry["file"] for entry in json.loads((build / "compile_commands.json").read_text())}

    def check(unit: Path) -> int:
        # A C program that a test compiles takes no flags. clang-tidy would borrow a neighbour's.
        stands_alone = unit.suffix == ".c" and str(unit) not in built
        return subprocess.call([*command, str(unit), *(["--"] if stands_alone else [])])

    with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        if any([*pool.map(check, units)]):
            return 1
    if options.record:
        RECORD.write_text(output_of("git", "rev-parse", "HEAD"))
    return 0


if __name__ == "__main__":
    sys.exit(main())
