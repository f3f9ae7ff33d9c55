"""Power loss: what it costs to record a run, and to try its states."""

import json
import os
import select
import subprocess
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

from scale import Load
from speed import LOAD, TWO_JOBS, Target, Work, remove
from tools import FAULTRUN, NATIVE, Bench

REAL_CUTS = "real cuts"
COMMITS = "create table t(n);" + "insert into t values (1);" * 2000
SAVES = "for n in $(seq 30); do seq $n 3000 > t; mv t f; echo $n; done"
STATES_OF_A_LARGE_RUN = 100

# It makes an image of its own, and each cut is a copy of that image while it is mounted.
CUT_LOOP = f"""
truncate -s 64M blank && mkfs.ext4 -qF blank && mkdir -p mount && date +%s.%N
for cut in $(seq 20); do
    cp blank live && mount -o loop live mount && (cd mount && {SAVES}) > /dev/null
    cp live cut && umount mount && mount -o loop cut mount && sh -c true && umount mount
done
date +%s.%N
"""


def scenario(bench: Bench, run: str | list[str], fault: dict[str, Any], **more: Any) -> list[str]:
    faults = [{"inject": "power-loss", **fault}]
    keys = {"run": run, "timeout": "1h", "baseline": False, "faults": faults, **more}
    (bench.folder / "bench.yaml").write_text(json.dumps(keys))
    return [str(bench.faultrun), "bench.yaml"]


def states_tried(bench: Bench) -> int:
    return int(bench.summary()["runs"][0]["states"]["tried"])


def recording(sql: str) -> Callable[[Bench, str], float]:
    def one_round(bench: Bench, tool: str) -> float:
        remove(bench, "load.db")
        command = ["sqlite3", "load.db", sql]
        if tool == FAULTRUN:
            command = scenario(bench, command, {"after": "exit", "states": 1})
        return bench.seconds(command)

    return one_round


def seconds_per_state(bench: Bench, tool: str) -> float:
    if tool == REAL_CUTS:
        loop = ["unshare", "--mount", "sh", "-ec", CUT_LOOP]
        start, end = map(float, subprocess.check_output(loop, cwd=bench.folder).split())
        return (end - start) / 20
    command = scenario(bench, SAVES, {}, expect={"invariant": "true"})
    seconds = bench.seconds([*command, "--jobs", "2" if tool == TWO_JOBS else "1"])
    return seconds / states_tried(bench)


def untouched(count: int) -> str:
    return f"mkdir still && cd still && seq {count} | split -l 1 -a 5"


def seconds_per_state_beside(bench: Bench, files: str) -> float:
    """The time between the first state's check and the last one's."""
    times = bench.folder / "times"
    times.write_text("")
    expect = {"invariant": f"date +%s.%N >> {times}"}
    setup = untouched(int(files.split()[0]))
    bench.seconds(scenario(bench, SAVES, {}, setup=setup, expect=expect))
    checked = [float(line) for line in times.read_text().split()]
    return (checked[-1] - checked[0]) / (len(checked) - 1)


def anonymous_kib(pid: int, program: Path) -> int:
    """What `pid` and its descendants hold now, as far as they run `program`."""
    process = Path(f"/proc/{pid}")
    try:
        if not (process / "exe").samefile(program):
            return 0
        own = int((process / "smaps_rollup").read_text().split("Pss_Anon:")[1].split()[0])
        children = (process / f"task/{pid}/children").read_text().split()
    except (OSError, IndexError):  # It has just ended.
        return 0
    return own + sum(anonymous_kib(int(child), program) for child in children)


def measure(bench: Bench, load: Load, size: int) -> tuple[float, float]:
    """Returns seconds, and the most anonymous memory in MiB that faultrun held at one time."""
    run, setup = {
        "bytes": (f"dd if=/dev/urandom of=f bs=64K iflag=count_bytes count={size}", "true"),
        "calls": (f"{bench.workload} writes {size} f", "true"),
        "files": (SAVES, untouched(size)),
    }[load.workload]
    fault = {"states": STATES_OF_A_LARGE_RUN}
    start = time.perf_counter()
    process = bench.start(scenario(bench, run, fault, setup=setup, expect={"invariant": "true"}))
    ended = os.pidfd_open(process.pid)
    peak = 0
    while not select.select([ended], [], [], 0.02)[0]:
        peak = max(peak, anonymous_kib(process.pid, bench.faultrun))
    seconds = time.perf_counter() - start
    os.close(ended)
    bench.finish(process)
    assert states_tried(bench) == STATES_OF_A_LARGE_RUN
    return seconds, peak / 1024


TWICE_NATIVE = (Target(NATIVE, 2),)
JOBS = (FAULTRUN, TWO_JOBS)
TWO_JOBS_FASTER = Target(FAULTRUN, 1 / 1.6, TWO_JOBS)

WORKS = {
    "power-sqlite": Work(recording(LOAD), TWICE_NATIVE, (NATIVE, FAULTRUN)),
    "power-commits": Work(recording(COMMITS), TWICE_NATIVE, (NATIVE, FAULTRUN)),
    # Only root can mount an image.
    "power-states": (
        Work(seconds_per_state, (Target(REAL_CUTS, 1 / 20), TWO_JOBS_FASTER), (REAL_CUTS, *JOBS))
        if os.geteuid() == 0
        else Work(seconds_per_state, (TWO_JOBS_FASTER,), JOBS)
    ),
    "power-beside": Work(
        seconds_per_state_beside,
        (Target("1 file", 1.5, "10000 files"),),
        ("1 file", "10000 files"),
    ),
}

LOADS = {
    "power-bytes": Load("bytes", 1 << 30, 0),
    "power-calls": Load("calls", 100_000, 1),
    "power-files": Load("files", 10_000, 0),
}
