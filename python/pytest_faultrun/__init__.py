"""Runs tests, commands and scenarios under faultrun's faults, from pytest.

PYTEST_DONT_REWRITE: a marked test's process imports this before pytest starts, which would warn.
"""

from pytest_faultrun.fixture import Faultrun
from pytest_faultrun.program import Error
from pytest_faultrun.result import Result, Run

__all__ = ["Error", "Faultrun", "Result", "Run"]
