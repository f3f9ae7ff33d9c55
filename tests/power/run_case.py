"""Runs a scenario, which must pass. If it pins a bug, its report must then replay.

usage: run_case.py SCENARIO [REPLAYS]; $FAULTRUN names the program.
"""

import json
import os
import re
import subprocess
import sys
import tempfile
from pathlib import Path

SKIPPED = 77


def faultrun(*words: str) -> dict:
    done = subprocess.run(
        [os.environ["FAULTRUN"], *words, "--json"], stdout=subprocess.PIPE, check=True
    )
    return json.loads(done.stdout)


def main(scenario: str, replays: str = "1") -> int:
    needs = re.search(r"^# needs: (.+)$", Path(scenario).read_text(), re.MULTILINE)
    if needs and subprocess.run(needs[1], shell=True, check=False).returncode != 0:
        print("skipped, since this fails:", needs[1])
        return SKIPPED
    with tempfile.TemporaryDirectory() as out:
        run = faultrun(scenario, "--out", out)["runs"][0]
        assert not run["notes"], run["notes"]
        assert (run["baseline"] or {"outcome": "survived"})["outcome"] == "survived"
        if Path(scenario).parent.name.startswith("ok-"):
            assert run["states"]["failed"] == run["states"]["untested"] == 0, run["states"]
            return 0
        again = faultrun("replay", run["report"], "--out", out, "--repeat", replays)
        for replayed in again["runs"]:
            assert "states" not in run or replayed["states"]["tried"] == 1, replayed["states"]
    return 0


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
