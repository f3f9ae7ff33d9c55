"""Runs faultrun, strace and libfiu side by side, and prints medians, spread and targets."""

import argparse
import os
import platform
import statistics
import tempfile
from pathlib import Path

import exploring
import latency
import scale
import skipping
import speed
from tools import NATIVE, STRACE, Bench

import power


def duration(seconds: float) -> str:
    return f"{seconds:.2f} s" if seconds >= 1 else f"{seconds * 1000:.3g} ms"


def described(times: list[float]) -> str:
    spread = f"{duration(min(times))} to {duration(max(times))}"
    return f"{duration(statistics.median(times)):>9}  ({spread})"


def verdict(what: str, value: float, limit: float) -> bool:
    print(f"  {'met' if value <= limit else 'MISSED':<7}{what} {value:.2f}, at most {limit:.2f}")
    return value <= limit


def compare(bench: Bench, work: speed.Work, rounds: int) -> bool:
    times: dict[str, list[float]] = {tool: [] for tool in work.tools}
    work.round(bench, work.tools[0])  # Fills the caches.
    for turn in range(rounds * work.weight):
        # The tools take turns, so that a slow spell of the machine falls on all of them.
        first = turn % len(work.tools)
        for tool in work.tools[first:] + work.tools[:first]:
            times[tool].append(work.round(bench, tool))

    def ratio(tool: str, peer: str) -> float:
        return statistics.median(a / b for a, b in zip(times[tool], times[peer], strict=True))

    base = next((tool for tool in (NATIVE, STRACE) if tool in times), work.tools[0])
    for tool, seconds in times.items():
        print(f"  {tool:<18}{ratio(tool, base):>6.2f}x{described(seconds)}")
    met = [
        verdict(f"{it.tool} / {it.peer}", ratio(it.tool, it.peer), it.limit) for it in work.targets
    ]
    return all(met)


def grow(bench: Bench, load: scale.Load, rounds: int) -> bool:
    times: dict[int, list[float]] = {load.size // 10: [], load.size: []}
    memory = 0.0
    measure = power.measure if load in power.LOADS.values() else scale.measure
    for _ in range(rounds):
        for size, seconds in times.items():
            elapsed, mebibytes = measure(bench, load, size)
            seconds.append(elapsed)
            memory = max(memory, mebibytes)
    for size, seconds in times.items():
        print(f"  {size:<25,}{described(seconds)}")
    tenth, whole = (statistics.median(seconds) for seconds in times.values())
    linear = verdict("time / that of a tenth", whole / tenth, scale.GROWTH_LIMIT)
    return verdict("MiB", memory, scale.MEMORY_LIMIT_MIB) and linear


def keep_time(bench: Bench) -> bool:
    met = []
    for asked in latency.LATENCIES:
        for what, seconds in latency.measure(bench, asked).items():
            print(f"  {what + ' at ' + duration(asked):<25}{described(seconds)}")
            error = abs(statistics.median(seconds) - asked)
            met.append(verdict("ms off", error * 1000, latency.allowed_error(asked) * 1000))
    return all(met)


def skip(bench: Bench, name: str, rounds: int) -> bool:
    times, limits = zip(*(skipping.wait(bench, name) for _ in range(rounds)), strict=True)
    print(f"  {'real time':<25}{described(list(times))}")
    return verdict("seconds", statistics.median(times), min(limits))


def read_clock(bench: Bench, rounds: int) -> bool:
    times, stops = zip(*(skipping.read_clock(bench) for _ in range(rounds)), strict=True)
    is_fast = verdict("microseconds a read", statistics.median(times), skipping.READ_LIMIT_US)
    return verdict("stops", max(stops), 0) and is_fast


def search(bench: Bench, name: str) -> bool:
    result = exploring.measure(bench, exploring.SEARCHES[name])
    met = verdict(f"of {result.places} places that write, untried", result.untried, 0)
    if name != "explore-torch":
        return met
    seconds = float("inf") if result.seconds_to_finding is None else result.seconds_to_finding
    limit = exploring.FINDING_LIMIT_SECONDS
    return verdict("seconds from the baseline runs to the finding", seconds, limit) and met


def machine() -> str:
    lines = Path("/proc/cpuinfo").read_text().splitlines()
    names = [line.split(":")[1].strip() for line in lines if line.startswith("model name")]
    processor = names[0] if names else platform.machine()
    cores = len(os.sched_getaffinity(0))
    return f"{cores} x {processor}, Linux {platform.release()}, load {os.getloadavg()[0]:.1f}"


def main() -> int:
    works, loads = speed.WORKS | power.WORKS, scale.LOADS | power.LOADS
    names = [*works, "latency", *loads, *skipping.WAITS, "clock-reads"]
    names += exploring.SEARCHES
    parser = argparse.ArgumentParser(prog="scripts/bench", description=__doc__)
    parser.add_argument("works", nargs="*", metavar="WORK", help="of: " + ", ".join(names))
    parser.add_argument("--rounds", type=int, default=5, help="default 5; large runs get half")
    parser.add_argument("--build", type=Path, default=Path("build"), help="the build folder")
    arguments = parser.parse_args()
    if unknown := [name for name in arguments.works if name not in names]:
        parser.error(f"unknown work {unknown[0]!r}: choose from {', '.join(names)}")
    if arguments.rounds < 1:
        parser.error("--rounds must be at least 1")

    print(machine())
    build = arguments.build.resolve()
    all_met = True
    for name in arguments.works or names:
        print(name, flush=True)
        with tempfile.TemporaryDirectory(prefix="faultrun-bench-") as folder:
            bench = Bench(build / "faultrun", build / "bench/workload", Path(folder).resolve())
            if name in works:
                all_met &= compare(bench, works[name], arguments.rounds)
            elif name == "latency":
                all_met &= keep_time(bench)
            elif name in skipping.WAITS:
                all_met &= skip(bench, name, arguments.rounds)
            elif name == "clock-reads":
                all_met &= read_clock(bench, arguments.rounds)
            elif name in exploring.SEARCHES:
                all_met &= search(bench, name)
            else:
                all_met &= grow(bench, loads[name], max(arguments.rounds // 2, 1))
    return 0 if all_met else 1


if __name__ == "__main__":
    raise SystemExit(main())
