"""Runs a test that has a `fault` marker in a process of its own, and reports what it did there."""

from __future__ import annotations

import json
import os
import sys
from pathlib import Path
from typing import Any

import pytest

from pytest_faultrun import child
from pytest_faultrun.program import PROGRAM, Error, fault_entry, literal
from pytest_faultrun.result import Result, Run

_RESULT: pytest.StashKey[Result | Error] = pytest.StashKey()
# The package may be on a path that only pytest's settings have added.
_START = (
    "import sys; sys.path.append(sys.argv.pop(1)); "
    "from pytest_faultrun.child import main; sys.exit(main())"
)


def move_to_child(item: pytest.Item) -> None:
    """The test's fixtures are then set up only in its own process."""
    vars(item).update(setup=lambda: None, teardown=lambda: None, runtest=lambda: _run(item))


def _arguments_of(config: pytest.Config) -> list[str]:
    given = [str(it) for it in config.invocation_params.args]
    end = given.index("--") if "--" in given else len(given)
    # Faults could hit the files that capture output, and pytest-cov would erase its data.
    added = ["-s", "--no-cov"] if config.pluginmanager.has_plugin("pytest_cov") else ["-s"]
    return given[:end] + added + given[end:]


def _scenario_of(item: pytest.Item, has_tmp_path: bool) -> dict[str, Any]:
    markers = list(item.iter_markers("fault"))[::-1]
    faults = [words for marker in markers for words in marker.args]
    if not faults or not all(isinstance(words, str) for words in faults):
        raise Error('a fault marker takes faults, as in @pytest.mark.fault("disk-full path=out")')
    if "faultrun" in getattr(item, "fixturenames", ()):
        raise Error("a test with a fault marker runs under faultrun, so it cannot start another")
    folder = str(item.config.invocation_params.dir)
    place = {
        "folder": folder,
        "file": str(item.path),
        "names": child.names_of(item),
        "has_tmp_path": has_tmp_path,
        "sys.path": [os.path.join(folder, it) for it in sys.path],
    }
    command = [sys.executable, "-c", _START, str(Path(__file__).parent.parent), json.dumps(place)]
    command += _arguments_of(item.config)
    return {
        "name": literal(item.name),
        "run": [literal(it) for it in command],
        "workdir": None if has_tmp_path else literal(folder),
        "ready": {"output": f"^{child.READY}$"},
        "faults": [fault_entry(words) for words in faults],
        "success": [child.PASSED, child.SKIPPED, child.XFAILED],
        "baseline": False,
        # The process ends with the test, and leaves what exit handlers would have stopped.
        "expect": {"outcome": ["survived", "orphans"]},
        **{key: value for marker in markers for key, value in marker.kwargs.items()},
    }


def _run(item: pytest.Item) -> None:
    program = item.config.stash[PROGRAM]
    has_tmp_path = "tmp_path" in getattr(item, "fixturenames", ())
    try:
        result = program.run(item.name, _scenario_of(item, has_tmp_path))
        if has_tmp_path and not _has_fired(result.runs[0]):
            elsewhere = program.run(item.name, _scenario_of(item, has_tmp_path=False))
            result = elsewhere if _has_fired(elsewhere.runs[0]) else result
        item.stash[_RESULT] = result
    except Error as error:
        item.stash[_RESULT] = error


def _has_fired(run: Run) -> bool:
    return any(fault["fired"] and not fault["untouched"] for fault in run.json["faults"])


def amend(report: pytest.TestReport, item: pytest.Item) -> None:
    """Makes the report of the test's call say what happened in its process."""
    result = item.stash.get(_RESULT, None)
    if result is None:
        return
    del item.stash[_RESULT]
    # An `xfail` marker has had its say in that process.
    vars(report).pop("wasxfail", None)
    if isinstance(result, Error):
        report.outcome, report.longrepr = "failed", str(result)
        return
    run = min(result.runs, key=lambda it: (it.verdict == "pass", it.exit_code == child.PASSED))
    before, is_ready, after = run.stdout.partition(f"\n{child.READY}\n")
    stdout, _, reason = (after if is_ready else before).partition(f"\n{child.REASON}\n")
    stderr, _, reason_on_stderr = run.stderr.partition(f"\n{child.REASON}\n")
    reason = reason or reason_on_stderr
    for stream, text in ("stdout", stdout), ("stderr", stderr):
        if text:
            report.sections.append((f"Captured {stream} call", text))

    if run.exit_code == child.SKIPPED:
        report.outcome = "skipped"
        report.longrepr = (str(item.path), (item.location[1] or 0) + 1, reason)
    elif run.verdict != "pass":
        failure = reason if run.exit_code == child.FAILED else ""
        report.outcome, report.longrepr = "failed", f"{failure}\n\n{run.story}".strip("\n")
    elif run.exit_code == child.XFAILED:
        vars(report).update(outcome="skipped", longrepr=run.story, wasxfail=reason)
    else:
        report.outcome, report.longrepr = "passed", None
