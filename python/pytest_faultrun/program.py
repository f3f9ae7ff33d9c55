"""Starts the faultrun program, and reads what it prints."""

from __future__ import annotations

import json
import os
import re
import shutil
import subprocess
import tempfile
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import pytest

from pytest_faultrun.result import Result, Run


class Error(Exception):
    """faultrun is missing, or refused a fault or a scenario. The text is its own."""


def is_under_faultrun() -> bool:
    """Whether faultrun traces this process. A process can have only one tracer."""
    try:
        status = Path("/proc/self/status").read_bytes()
        tracer = re.search(rb"^TracerPid:\s*([1-9]\d*)", status, re.MULTILINE)
        return tracer is not None and (
            Path(f"/proc/{int(tracer[1])}/comm").read_bytes().startswith(b"faultrun")
        )
    except OSError:
        return False


def literal(text: str, variables: Sequence[str] = ()) -> str:
    """What a scenario must say to mean `text`, in which only `variables` are filled in."""
    return re.sub(
        r"\$\{(\w+\})?", lambda it: it[0] if it[0][2:-1] in variables else "$" + it[0], text
    )


def fault_entry(words: str, variables: Sequence[str] = ()) -> str:
    """The entry of `faults` for what `--inject` takes."""
    return literal(words if "=" in words else f"inject={words.strip()}", variables)


class Program:
    """The faultrun that one pytest session is set to use."""

    def __init__(self, config: pytest.Config) -> None:
        self._config = config
        name = config.getini("faultrun_program")
        # Tests may change the PATH and the current folder.
        self._name = str(config.rootpath / name) if "/" in name else name
        self._path = shutil.which(self._name)

    def names_of_runs(self, scenario: Path) -> list[str]:
        return [run["name"] for run in self._call(["validate", str(scenario)])["runs"]]

    def run(
        self,
        test: str,
        scenario: Path | Mapping[str, Any],
        options: Sequence[str] = (),
        env: Mapping[str, str] | None = None,
    ) -> Result:
        """Runs a file, or the keys of one that is taken to be in the current folder."""
        is_file = isinstance(scenario, Path)
        summary = self._call(
            [str(scenario) if is_file else "-", "--out", self._new_folder(test), *options],
            ""
            if is_file
            else json.dumps(scenario, indent=1, default=os.fspath, ensure_ascii=False),
            env,
        )
        return Result(tuple(Run(run) for run in summary["runs"]))

    def _new_folder(self, test: str) -> str:
        if chosen := self._config.getini("faultrun_out"):
            parent = self._config.rootpath / chosen
            parent.mkdir(parents=True, exist_ok=True)
        else:
            # Only a fixture can ask for the factory, and a scenario's test has none.
            parent = self._config._tmp_path_factory.getbasetemp()  # type: ignore[attr-defined]
        return tempfile.mkdtemp(
            prefix=re.sub(r"\W+", "-", test, flags=re.ASCII)[:40] + "-", dir=parent
        )

    def _call(
        self, arguments: Sequence[str], text: str = "", env: Mapping[str, str] | None = None
    ) -> Any:
        if self._path is None:
            raise Error(
                f"cannot find the program '{self._name}': "
                "put it on the PATH, or set faultrun_program in pytest's settings"
            )
        environment = {**os.environ, **(env or {})}
        # It is for pytest to say which failures count.
        environment.pop("GITHUB_STEP_SUMMARY", None)
        pipe = subprocess.PIPE
        with subprocess.Popen(
            [os.path.abspath(self._path), "--json", *arguments],
            stdin=pipe,
            stdout=pipe,
            stderr=pipe,
            env=environment,
        ) as process:
            try:
                output, errors = process.communicate(os.fsencode(text))
            except BaseException:
                # faultrun then ends the program, and removes its folders.
                process.terminate()
                process.communicate()
                raise
        summary = json.loads(output) if output.endswith(b"}\n") else {}
        if not summary.get("runs") or summary.get("unfinished") or summary.get("missing"):
            said = errors.decode(errors="replace").strip()
            raise Error(said or f"faultrun ended with status {process.returncode}")
        return summary


PROGRAM = pytest.StashKey[Program]()
