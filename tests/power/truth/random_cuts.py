"""Makes random calls on a real file system, cuts its power, and requires the model to have what is left.

usage: random_cuts.py [SEED [PROGRAMS]]; $FAULTRUN names the program. It needs root and a loop device.
"""

import json
import os
import random
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

import probe
import real

SKIPPED = 77
LOOK = "find disk -type d -print -o -exec cksum {} + | sort | xargs"
SIZES = 1, 700, 4096, 5000, 8192


def program(chance: random.Random) -> list[list[str]]:
    """Calls that all succeed, in the language of probe.py."""
    names = {"f"}
    steps = [["open", "f", chance.choice(["old", "append"])]]
    letters = iter("BCDEFGHIJK")
    while len(steps) < 7:
        old, new = chance.choice(sorted(names) or ["f"]), chance.choice("fgh")
        data = f"{next(letters, 'Z')}{chance.choice(SIZES)}"
        step = chance.choice([
            ["open", new, "new"], ["open", new, "new"], ["open", old, chance.choice(["append", "dsync"])],
            ["write", data], ["write", data], ["write", data], ["pwrite", data, str(chance.choice(SIZES))],
            ["truncate", str(chance.choice(SIZES))], ["fsync"], ["fdatasync"], ["fsync", "."],
            ["rename", old, new], ["link", old, new], ["unlink", old]])
        match step:
            case ["open", name, "new"]:
                names.add(name)
            case ["open" | "rename" | "link" | "unlink", name, *_] if name not in names:
                continue
            case ["rename" | "link", _, name] if name == old or (step[0] == "link" and name in names):
                continue
            case ["rename", _, name]:
                # A rename onto another name of the same file does nothing.
                if any(it[0] == "link" for it in steps):
                    continue
                names = names - {old} | {name}
            case ["link", _, name]:
                names.add(name)
            case ["unlink", name]:
                names.remove(name)
        steps.append(step)
    return steps if any(step[0] == "write" for step in steps) else program(chance)


def modelled(text: str, model: str) -> set[str]:
    command = f"{sys.executable} -SBE {probe.__file__}"
    with tempfile.TemporaryDirectory() as scratch:
        Path(scratch, "cases").write_text(f"it: {text}\n")
        Path(scratch, "s.yaml").write_text(json.dumps({
            "setup": f"{command} prepare", "run": f"{command} run {scratch}/cases it", "baseline": False,
            "faults": [{"inject": "power-loss", "path": "disk", "model": model, "after": "exit", "states": 20000}],
            "expect": {"invariant": f"{LOOK} >> {scratch}/states"}}))
        subprocess.run([os.environ["FAULTRUN"], "s.yaml"], cwd=scratch, check=True, stdout=subprocess.DEVNULL)
        return set(Path(scratch, "states").read_text().splitlines())


def left_by_cut(fs: str, blank: Path, steps: list[list[str]], nudge: str, at: int) -> str:
    with real.after_cut(blank, lambda: probe.run(steps, lambda n: real.nudge(fs, nudge if n == at else ""))):
        return subprocess.run(LOOK, shell=True, check=True, capture_output=True, text=True).stdout.strip()


def can_mount() -> bool:
    if not shutil.which("mkfs.ext4") or probe.LIBC.unshare(real.CLONE_NEWNS) != 0:
        return False
    try:
        real.sh("mount", "--make-rprivate", "/")
        with real.prepared("ext4", probe.prepare):
            return True
    except (subprocess.CalledProcessError, OSError):
        return False


def main(seed: str = "1", programs: str = "4") -> int:
    if not can_mount():
        print("skipped, since no loop device can be mounted here")
        return SKIPPED
    chance = random.Random(int(seed))
    known = Path("/proc/filesystems").read_text().split()
    cuts = missing = 0
    for fs in ("ext4", "xfs"):
        if fs not in known or not shutil.which(f"mkfs.{fs}"):
            continue
        with real.prepared(fs, probe.prepare) as blank:
            for _ in range(int(programs)):
                steps = program(chance)
                text = ", ".join(" ".join(step) for step in steps)
                states = modelled(text, "journal")
                for nudge in chance.sample(real.NUDGES, 3):
                    at = chance.randrange(2, len(steps))
                    state = left_by_cut(fs, blank, steps, nudge, at)
                    cuts += 1
                    if state not in states:
                        missing += 1
                        print(f"{fs}, {nudge} after call {at + 1} of: {text}\n  left {state}")
    print(f"the model has {cuts - missing} of {cuts} real states")
    return missing > 0


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
