"""`explore` on large programs: whether a minute is spent where their files are written."""

import subprocess
import time
from dataclasses import dataclass
from pathlib import Path

from tools import Bench

SEARCHES = {f"explore-{name}": f"{name}.yaml" for name in ("torch", "go", "javac", "git")}
FINDING_LIMIT_SECONDS = 20


@dataclass(frozen=True)
class Search:
    places: int  # Where the program writes a file in its run directory.
    untried: int  # How many of those got no trial.
    seconds_to_finding: float | None  # From the end of the baseline runs to `unrecoverable`.


def is_own_write(place: str) -> bool:
    call, _, target = place.partition(",")[0].partition(" ")
    is_elsewhere = target.startswith("/") or target in ("stdout", "stderr", "pipe", "socket")
    return call == "write" and not is_elsewhere


def measure(bench: Bench, scenario: str) -> Search:
    path = Path(__file__).resolve().parent / "searches" / scenario
    command = [str(bench.faultrun), "explore", str(path), "--jobs", "2", "--budget"]
    start = time.perf_counter()
    subprocess.run([*command, "1ms"], cwd=bench.folder, stdout=subprocess.DEVNULL, check=False)
    baseline = time.perf_counter() - start

    found = None
    start = time.perf_counter()
    with subprocess.Popen([*command, "60s"], cwd=bench.folder, stdout=subprocess.PIPE) as process:
        for line in process.stdout or ():
            if found is None and line.startswith(b"found unrecoverable"):
                found = time.perf_counter() - start - baseline
    cells = [it for it in bench.summary()["explore"]["grid"] if is_own_write(it["place"])]
    if not cells:
        raise SystemExit(f"explore found no write in {path}: its status was {process.returncode}")
    places = {it["place"] for it in cells}
    tried = {it["place"] for it in cells if it["outcome"] != "untested"}
    return Search(len(places), len(places - tried), found)
