"""How fast `clock: skip` gets through a wait, and what it adds to reading the clock."""

from pathlib import Path
from typing import Any

from tools import Bench

SOURCE = Path(__file__).resolve().parent
LEAST_SPEED = 100
READ_LIMIT_US = 2
OUTAGE_LIMIT_SECONDS = 10

LANGUAGES = ("c", "python", "go", "node", "java")
WAITS = {f"wait-{name}": SOURCE / f"clock/{name}.yaml" for name in LANGUAGES}
WAITS["wait-logger"] = SOURCE.parent / "scenarios/logger-long-outage-resilient.yaml"


def run(bench: Bench, scenario: Path) -> Any:
    bench.seconds([str(bench.faultrun), str(scenario)])
    return bench.summary()["runs"][0]


def wait(bench: Bench, name: str) -> tuple[float, float]:
    """Returns the real seconds that the program took, and the most that it may take."""
    result = run(bench, WAITS[name])
    on_its_clock = result["seconds"] + result["skipped"]
    limit = OUTAGE_LIMIT_SECONDS if name == "wait-logger" else on_its_clock / LEAST_SPEED
    return result["seconds"], limit


def read_clock(bench: Bench) -> tuple[float, int]:
    """Returns the microseconds for one read, and the number of stops in a million."""
    report = run(bench, SOURCE / "clock/reads.yaml")["report"]
    microseconds, _, stops, _ = (bench.folder / report / "stdout.txt").read_text().split()
    return float(microseconds), int(stops)
