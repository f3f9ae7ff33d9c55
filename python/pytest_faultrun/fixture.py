"""What the `faultrun` fixture gives."""

from __future__ import annotations

import os
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import pytest

from pytest_faultrun.program import PROGRAM, fault_entry, literal
from pytest_faultrun.result import Result

RESULTS = pytest.StashKey[list[Result]]()


class Faultrun:
    """Runs commands and scenarios. Every verdict is returned, and only a mistake raises Error."""

    def __init__(self, test: pytest.Item) -> None:
        self._test = test
        self._program = test.config.stash[PROGRAM]
        self._results: list[Result] = []
        test.stash[RESULTS] = self._results

    def run(
        self,
        command: str | Sequence[str | os.PathLike[str]],
        *faults: str | Mapping[str, Any],
        **keys: Any,
    ) -> Result:
        """Runs a list of arguments, or a shell command, under faults as `--inject` takes them.

        `keys` are those of a scenario in the current folder, such as `timeout`, `workdir` and
        `expect`. The command runs once, in the current folder, unless `files` or `links` give it a
        new one.
        """
        __tracebackhide__ = True
        ports = keys.get("ports", ())
        scenario: dict[str, Any] = {"name": literal(self._test.name)}
        if "files" not in keys and "links" not in keys:
            # A baseline would write over what the test is about to look at.
            scenario.update(workdir=".", baseline=False)
        scenario["run"] = (
            command if isinstance(command, str) else [literal(str(it), ports) for it in command]
        )
        scenario["faults"] = [
            fault_entry(it, ports) if isinstance(it, str) else it for it in faults
        ]
        return self._keep(self._program.run(self._test.name, {**scenario, **keys}))

    def scenario(
        self, path: str | os.PathLike[str], *options: str, env: Mapping[str, str] | None = None
    ) -> Result:
        """Runs a scenario file, or a folder of them, with options such as "--repeat=3".

        A relative path is looked for in the current folder, and then in pytest's rootdir. `env` is
        added to the environment, for `${NAME}`.
        """
        __tracebackhide__ = True
        file = Path(path).absolute() if os.path.exists(path) else self._test.config.rootpath / path
        return self._keep(self._program.run(self._test.name, file, options, env))

    def _keep(self, result: Result) -> Result:
        self._results.append(result)
        return result
