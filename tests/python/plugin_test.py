"""Installs the plugin as a user does, and runs pytest with it on the tests in project/."""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path
from xml.etree import ElementTree

import pytest

HERE = Path(__file__).parent
IGNORED = shutil.ignore_patterns("build", "*.egg-info")


def run(*command, cwd, **variables):
    environment = {**os.environ, **variables}
    environment.pop("GITHUB_ACTIONS", None)
    return subprocess.run(
        command, cwd=cwd, env=environment, text=True, check=False,
        stdout=subprocess.PIPE, stderr=subprocess.STDOUT,
    )  # fmt: skip


@pytest.fixture(scope="session")
def python(tmp_path_factory):
    """That of a virtualenv, into which pip has put the plugin from a git URL."""
    top = tmp_path_factory.mktemp("installed")
    shutil.copytree(HERE.parent.parent / "python", top / "clone/python", ignore=IGNORED)
    script = f"""
        git init -q clone; git -C clone add python
        git -C clone -c user.name=a -c user.email=a@a.invalid commit -qm a
        '{sys.executable}' -m venv --system-site-packages --without-pip venv
        venv/bin/python -m pip install -q --no-index --no-build-isolation --ignore-installed \\
            --no-deps "git+file://$PWD/clone#subdirectory=python"
    """
    installed = run("sh", "-ec", script, cwd=top)
    assert installed.returncode == 0, installed.stdout
    assert list(top.glob("venv/lib/*/site-packages/pytest_faultrun/py.typed"))
    return top / "venv/bin/python"


@pytest.fixture
def project(tmp_path):
    return shutil.copytree(HERE / "project", tmp_path / "project")


@pytest.fixture(scope="session")
def whole(python, tmp_path_factory):
    """The folder in which all of the project's tests have run, under xdist."""
    folder = shutil.copytree(HERE / "project", tmp_path_factory.mktemp("whole") / "project")
    options = ["-n2", "--junitxml=junit.xml", "--colour-of-day=red", "-o", "faultrun_out=kept"]
    options += ["-W", "error::pytest.PytestAssertRewriteWarning"]
    ran = run(python, "-m", "pytest", *options, cwd=folder)
    assert ran.returncode == 1, ran.stdout
    return folder


@pytest.fixture(scope="session")
def cases(whole):
    """For each test, how it ended and what was said of it."""
    found = {}
    for case in ElementTree.parse(whole / "junit.xml").iter("testcase"):
        ending = next(iter(case), None)
        found[case.get("name")] = (
            ("passed", "") if ending is None else (ending.tag, f"{ending.attrib}{ending.text}")
        )
    return found


@pytest.mark.parametrize(
    ("name", "ending", "texts"),
    [
        ("test_with_fixtures", "passed", []),
        ("test_markers_add_up", "passed", []),
        ("test_plain", "passed", []),
        (
            "test_fails[a ${B} [c]]",
            "failure",
            ["No space left on device", "fault    ENOSPC at write 1 of here.txt"],
        ),
        ("test_never_fires", "failure", ["INCONCLUSIVE", "unfired"]),
        ("test_hangs", "failure", ["hang", "threads"]),
        ("test_exits_half_way", "failure", ["exit 0"]),
        ("test_known_bug", "skipped", ["pytest.xfail", "a known bug"]),
        ("test_skips_itself", "skipped", ["not today"]),
        ("test_misspelt", "failure", ["did you mean 'disk-full'?"]),
        ("test_command", "passed", []),
        ("test_loses_data", "failure", ["silent-loss", "harm     the check fails"]),
        ("test_scenario", "passed", []),
        ("test_mistake", "passed", []),
        ("copy [FAULT=EACCES path=in]", "passed", []),
        ("copy [FAULT=EIO call=open path=in]", "passed", []),
        ("copy [FAULT=EIO path=elsewhere]", "failure", ["INCONCLUSIVE"]),
        ("plain", "passed", []),
    ],
)
def test_ending(cases, name, ending, texts):
    assert cases[name][0] == ending, cases[name][1]
    for text in texts:
        assert text in cases[name][1]


def test_fixtures_are_set_up_and_torn_down_once_in_one_process(whole):
    setup, teardown = (line.split() for line in (whole / "fixtures.log").read_text().splitlines())
    assert (setup[0], teardown[0], setup[1]) == ("setup", "teardown", teardown[1])


def test_a_marked_test_replays(whole):
    (report,) = whole.glob("kept/test_hangs*/test_hangs")
    ran = run("faultrun", "replay", report, "--out", "kept/again", cwd=whole)
    assert ran.returncode == 0, ran.stdout


def test_k_chooses_and_x_stops(python, project):
    ran = run(python, "-m", "pytest", "-x", "-k", "test_fails or copy", cwd=project)
    assert "1 failed, 14 deselected" in ran.stdout
    assert "Captured stdout call" in ran.stdout
    assert "\nabout to write\n" in ran.stdout


def test_a_mistake_in_a_scenario_is_a_collection_error(python, project):
    (project / "faults/bad.yaml").write_text("run: a\ntimeuot: 1s\n")
    ran = run(python, "-m", "pytest", "faults", cwd=project)
    assert ran.returncode == pytest.ExitCode.INTERRUPTED
    assert "bad.yaml:2:1: unknown key 'timeuot'" in ran.stdout


def test_a_missing_program_is_named(python, project):
    ran = run(
        python, "-m", "pytest", "-o", "faultrun_program=./gone", "-k", "never", "tests", cwd=project
    )
    assert f"cannot find the program '{project}/gone'" in ran.stdout
    assert "1 failed" in ran.stdout


def test_under_faultrun_only_the_plain_tests_run(python, project):
    (project / "s.json").write_text(
        json.dumps({"run": [str(python), "-m", "pytest"], "files": [".", "!s.json"]})
    )
    ran = run("faultrun", "s.json", cwd=project)
    assert ran.returncode == 0, ran.stdout
    assert "1 passed, 15 skipped" in (project / "reports/s/stdout.txt").read_text()
    # The report carries copies of the tests, which are none of the project's.
    ran = run(python, "-m", "pytest", ".", "--collect-only", cwd=project)
    assert "18 tests collected" in ran.stdout
    assert ran.returncode == 0
