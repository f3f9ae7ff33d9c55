import os

import pytest


def pytest_addoption(parser):
    parser.addoption("--colour-of-day", default="none")


@pytest.fixture
def out(tmp_path):
    """A folder with a file in it. The log shows who set it up and tore it down."""
    (tmp_path / "out").mkdir()
    (tmp_path / "out/old").write_text("old")
    with open("fixtures.log", "a") as log:
        print("setup", os.getpid(), file=log)
    yield tmp_path / "out"
    with open("fixtures.log", "a") as log:
        print("teardown", os.getpid(), file=log)
