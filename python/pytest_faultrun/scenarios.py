"""Scenario files as tests."""

from __future__ import annotations

import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import pytest

from pytest_faultrun.program import PROGRAM, Error, is_under_faultrun


class ScenarioFile(pytest.File):
    def collect(self) -> Iterator[pytest.Item]:
        try:
            # Under faultrun they are skipped, and asking would give it a process to inject into.
            names = (
                [self.path.stem]
                if is_under_faultrun()
                else self.config.stash[PROGRAM].names_of_runs(self.path)
            )
        except Error as error:
            raise self.CollectError(str(error)) from None
        for name in dict.fromkeys(names):
            yield ScenarioRun.from_parent(self, name=name, is_whole_file=len(names) == 1)


class ScenarioRun(pytest.Item):
    """One combination of a scenario's matrix."""

    def __init__(self, *, is_whole_file: bool, **keywords: Any) -> None:
        super().__init__(**keywords)
        glob = re.sub(r"[*?[\\]", r"\\\g<0>", self.name)
        self._options = [] if is_whole_file else [f"--filter={glob}"]

    def runtest(self) -> None:
        try:
            result = self.config.stash[PROGRAM].run(self.name, self.path, self._options)
        except Error as error:
            raise pytest.fail.Exception(str(error), pytrace=False) from None
        if not result.passed:
            pytest.fail(result.story, pytrace=False)

    def reportinfo(self) -> tuple[Path, int, str]:
        return self.path, 0, self.name
