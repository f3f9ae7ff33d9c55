"""faultrun's summary.json as objects."""

from __future__ import annotations

from dataclasses import dataclass
from pathlib import Path
from typing import Any


@dataclass(frozen=True, repr=False)
class Run:
    """One run of a program. `json` is all of its report.json."""

    json: dict[str, Any]

    @property
    def name(self) -> str:
        return str(self.json["name"])

    @property
    def verdict(self) -> str:
        """One of "pass", "fail", "inconclusive" and "error"."""
        return str(self.json["verdict"])

    @property
    def outcome(self) -> str | None:
        """Such as "survived" or "hang". None if the run could not be made."""
        outcome: str | None = self.json["outcome"]
        return outcome

    @property
    def exit_code(self) -> int | None:
        """None if the program did not exit by itself."""
        code: int | None = (self.json["exit"] or {}).get("code")
        return code

    @property
    def report(self) -> Path:
        """The folder for `faultrun replay`."""
        return Path(self.json["report"])

    @property
    def stdout(self) -> str:
        return self._output("stdout.txt")

    @property
    def stderr(self) -> str:
        return self._output("stderr.txt")

    @property
    def story(self) -> str:
        """The verdict, and faultrun's account of the run."""
        lines = [f"{self.verdict.upper()}  {self.name}: {self.json['headline']}"]
        for section in self.json["story"]:
            for index, line in enumerate(section["lines"]):
                lines.append(f"  {'' if index else section['label']:<8} {line}")
        return "\n".join(_printable(line) for line in lines)

    def _output(self, name: str) -> str:
        file = self.report / name
        return file.read_bytes().decode(errors="replace") if file.exists() else ""

    def __repr__(self) -> str:
        return f"<Run {self.name!r}: {self.verdict}, {self.outcome}>"


@dataclass(frozen=True, repr=False)
class Result:
    """The runs of one call. A `matrix` or `nth: each` makes several. It is true if all passed."""

    runs: tuple[Run, ...]

    @property
    def passed(self) -> bool:
        """Whether every fault fired, and every run went as its scenario expects."""
        return all(run.verdict == "pass" for run in self.runs)

    @property
    def story(self) -> str:
        """That of each run that did not pass, or of all if there is none."""
        told = [run for run in self.runs if run.verdict != "pass"] or self.runs
        return "\n\n".join(run.story for run in told)

    @property
    def run(self) -> Run:
        """The only run."""
        if len(self.runs) != 1:
            raise ValueError(f"there are {len(self.runs)} runs: look at each of `runs`")
        return self.runs[0]

    @property
    def verdict(self) -> str:
        return self.run.verdict

    @property
    def outcome(self) -> str | None:
        return self.run.outcome

    @property
    def exit_code(self) -> int | None:
        return self.run.exit_code

    @property
    def stdout(self) -> str:
        return self.run.stdout

    @property
    def stderr(self) -> str:
        return self.run.stderr

    def __bool__(self) -> bool:
        return self.passed

    def __repr__(self) -> str:
        return f"<Result of {', '.join(map(repr, self.runs))}>"


def _printable(line: str) -> str:
    return "".join(c if c.isprintable() else c.encode("unicode_escape").decode() for c in line)
