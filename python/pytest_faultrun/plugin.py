"""The hooks by which pytest knows the fixture, the marker and the scenario files."""

from __future__ import annotations

from collections.abc import Generator
from pathlib import Path
from typing import Any

import pytest

from pytest_faultrun import child, marker
from pytest_faultrun.fixture import RESULTS, Faultrun
from pytest_faultrun.hooks import hook
from pytest_faultrun.program import PROGRAM, Program, is_under_faultrun
from pytest_faultrun.scenarios import ScenarioFile, ScenarioRun

_SKIPPED = "it uses faultrun, and this pytest already runs under faultrun"


def pytest_addoption(parser: pytest.Parser) -> None:
    parser.addini("faultrun_scenarios", "Folders and files of scenarios to collect", type="args")
    parser.addini("faultrun_program", "The faultrun program", default="faultrun")
    parser.addini("faultrun_out", "The folder for reports (default: pytest's temporary one)")


def _scenario_paths(config: pytest.Config) -> list[Path]:
    return [(config.rootpath / it).resolve() for it in config.getini("faultrun_scenarios")]


def pytest_configure(config: pytest.Config) -> None:
    config.addinivalue_line(
        "markers",
        "fault(*faults, **keys): run the test in a process of its own, under these faults",
    )
    config.stash[PROGRAM] = Program(config)
    for path in _scenario_paths(config):
        if not path.exists() and not is_under_faultrun():
            raise pytest.UsageError(f"faultrun_scenarios: there is no {path}")
        is_collected = any(path.is_relative_to(Path(it).resolve()) for it in config.args)
        is_default = config.args_source == pytest.Config.ArgsSource.TESTPATHS
        if is_default and path.exists() and not is_collected and not _is_child(config):
            config.args.append(str(path))


def _is_child(config: pytest.Config) -> bool:
    return bool(config.pluginmanager.has_plugin(child.NAME))


def pytest_ignore_collect(collection_path: Path) -> bool | None:
    """Reports carry copies of tests and scenarios."""
    try:
        with open(collection_path / "summary.json", "rb") as summary:
            return b'"written_by": "faultrun"' in summary.read(512) or None
    except OSError:
        return None


def pytest_collect_file(file_path: Path, parent: pytest.Collector) -> pytest.Collector | None:
    if file_path.suffix.lower() not in (".yaml", ".yml") or file_path.name.startswith("."):
        return None
    if not any(file_path.resolve().is_relative_to(it) for it in _scenario_paths(parent.config)):
        return None
    collector: pytest.Collector = ScenarioFile.from_parent(parent, path=file_path)
    return collector


@hook(trylast=True)
def pytest_collection_modifyitems(config: pytest.Config, items: list[pytest.Item]) -> None:
    if _is_child(config):
        return
    is_traced = is_under_faultrun()
    for item in items:
        has_marker = item.get_closest_marker("fault") is not None
        has_fixture = "faultrun" in getattr(item, "fixturenames", ())
        if is_traced and (has_marker or has_fixture or isinstance(item, ScenarioRun)):
            item.add_marker(pytest.mark.skip(reason=_SKIPPED))
        elif has_marker:
            marker.move_to_child(item)


@hook(hookwrapper=True, tryfirst=True)
def pytest_runtest_makereport(item: pytest.Item) -> Generator[None, Any, None]:
    report = (yield).get_result()
    marker.amend(report, item)
    if report.failed and item.stash.get(RESULTS, None):
        stories = "\n\n".join(result.story for result in item.stash[RESULTS])
        if hasattr(report.longrepr, "addsection"):
            report.longrepr.addsection("faultrun", stories)
        else:
            report.sections.append(("faultrun", stories))


@pytest.fixture
def faultrun(request: pytest.FixtureRequest) -> Faultrun:
    """Runs a command or a scenario under faults. If the test fails, the stories are printed."""
    if is_under_faultrun():
        pytest.skip(_SKIPPED)
    return Faultrun(request.node)
