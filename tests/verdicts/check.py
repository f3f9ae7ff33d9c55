"""Runs one scenario, and fails unless each run has the right verdict.

usage: check.py FAULTRUN SCENARIO

Comment lines in the scenario say what is right and what it needs:
    # verdict: pass|inconclusive    the verdicts that are right; `pass` by default
    # repeat: 10                    for a race, how many runs must all be right
    # needs: command -v go          the test is skipped unless this shell command succeeds
"""

import json
import re
import subprocess
import sys
import tempfile
from pathlib import Path

SKIPPED = 77


def main(faultrun: str, scenario: str) -> int:
    marks = dict(re.findall(r"^# (\w+): (.+)$", Path(scenario).read_text("utf-8"), re.MULTILINE))
    if subprocess.run(marks.get("needs", "true"), shell=True, check=False).returncode != 0:
        print("skipped, since this fails:", marks["needs"])
        return SKIPPED
    with tempfile.TemporaryDirectory() as out:
        command = [faultrun, scenario, "--json", "--out", out, "--repeat", marks.get("repeat", "1")]
        printed = subprocess.run(command, stdout=subprocess.PIPE, check=False).stdout
    runs = json.loads(printed)["runs"]
    assert runs
    for run in runs:
        # A program that is broken without faults shows nothing, whatever the verdict.
        assert (run.get("baseline") or {}).get("outcome", "survived") == "survived", run
        assert run["verdict"] in marks.get("verdict", "pass").split("|"), run
    return 0


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
