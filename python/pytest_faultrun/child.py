"""The process of one test that has a `fault` marker. It is pytest again, and runs only that test.

Its arguments are the test's place, as JSON, and then those that pytest was given.
"""

from __future__ import annotations

import contextlib
import json
import os
import sys
from collections.abc import Generator
from pathlib import Path
from typing import Any, NoReturn

import pytest
from _pytest.runner import runtestprotocol

from pytest_faultrun.hooks import hook

NAME = "faultrun-child"
# The faults count from the first line on. The second comes before the reason for any status but
# PASSED.
READY = "-- the faults begin --"
REASON = "-- the test did not pass --"
# None is 0, so that a test that exits half way has not passed.
FAILED, PASSED, SKIPPED, XFAILED = 1, 80, 81, 82


def names_of(item: pytest.Item) -> list[str]:
    """Where a test is in its file. Its nodeid will not do, since xdist may add to that."""
    chain = item.listchain()
    last_file = max(index for index, it in enumerate(chain) if isinstance(it, pytest.File))
    return [it.name for it in chain[last_file + 1 :]]


class Child:
    def __init__(self, file: str, names: list[str], tmp_path: Path | None) -> None:
        self._file, self._names, self._tmp_path = file, names, tmp_path
        self._stdout, self._stderr = os.dup(1), os.dup(2)
        self._is_ready = False
        self._collection_errors = ""
        self.__name__ = NAME

    @hook(hookwrapper=True, tryfirst=True)
    def pytest_cmdline_main(self, config: pytest.Config) -> Generator[None, None, None]:
        config.args = [self._file]
        # The parent keeps its workers, its files, its debugger and its choice of tests.
        vars(config.option).update(
            numprocesses=0, dist="no", distload=False, tx=[], looponfail=False,
            xmlpath=None, basetemp=None, cacheclear=False, log_file=os.devnull,
            usepdb=False, trace=False, lf=False, stepwise=False, stepwise_skip=False,
            keyword="", markexpr="", pyargs=False, no_header=True,
        )  # fmt: skip
        yield

    @hook(tryfirst=True)
    def pytest_fixture_setup(self, fixturedef: Any, request: pytest.FixtureRequest) -> Path | None:
        is_pytests = fixturedef.func.__module__ == "_pytest.tmpdir"
        if fixturedef.argname != "tmp_path" or not is_pytests or self._tmp_path is None:
            return None
        fixturedef.cached_result = (self._tmp_path, fixturedef.cache_key(request), None)
        return self._tmp_path

    def pytest_collectreport(self, report: pytest.CollectReport) -> None:
        if report.failed:
            self._collection_errors += "\n" + report.longreprtext

    @hook(tryfirst=True)
    def pytest_runtestloop(self, session: pytest.Session) -> None:
        found = [item for item in session.items if names_of(item) == self._names]
        if not found:
            self._exit(FAILED, "a new process does not find this test" + self._collection_errors)
        session.config.hook.pytest_runtest_protocol(item=found[0], nextitem=None)

    @hook(tryfirst=True)
    def pytest_runtest_protocol(self, item: pytest.Item) -> None:
        reports = runtestprotocol(item, log=False, nextitem=None)
        if failures := [it.longreprtext for it in reports if it.failed]:
            self._exit(FAILED, "\n".join(failures))
        for report in reports:
            if report.skipped and hasattr(report, "wasxfail"):
                self._exit(XFAILED, report.wasxfail)
            if report.skipped and isinstance(report.longrepr, tuple):
                self._exit(SKIPPED, report.longrepr[2])
        self._exit(PASSED)

    @hook(hookwrapper=True, trylast=True)
    def pytest_runtest_call(self) -> Generator[None, None, None]:
        self._begin_faults()
        yield

    def _begin_faults(self) -> None:
        if not self._is_ready:
            self._is_ready = True
            sys.stdout.flush()
            os.write(self._stdout, f"\n{READY}\n".encode())

    def _exit(self, status: int, reason: str = "") -> NoReturn:
        """Ends at once, so that no fault can fire in what pytest would still do."""
        self._begin_faults()
        for stream in sys.stdout, sys.stderr:
            with contextlib.suppress(OSError, ValueError):
                stream.flush()
        # A fault may have broken one of the streams.
        for descriptor in (self._stdout, self._stderr) if status != PASSED else ():
            with contextlib.suppress(OSError):
                with open(descriptor, "wb", closefd=False) as output:
                    output.write(f"\n{REASON}\n{reason}".encode(errors="replace"))
                break
        os._exit(status)


def main() -> int:
    place, arguments = json.loads(sys.argv[1]), sys.argv[2:]
    tmp_path = Path.cwd() if place["has_tmp_path"] else None
    os.chdir(place["folder"])
    sys.path[:] = place["sys.path"]
    return pytest.main(arguments, plugins=[Child(place["file"], place["names"], tmp_path)])
