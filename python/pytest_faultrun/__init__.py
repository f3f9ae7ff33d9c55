"""Runs tests, commands and scenarios under faultrun's faults, from pytest."""

from pytest_faultrun.fixture import Faultrun
from pytest_faultrun.program import Error
from pytest_faultrun.result import Result, Run

__all__ = ["Error", "Faultrun", "Result", "Run"]
