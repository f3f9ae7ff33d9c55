import pytest
from pytest_faultrun import Error


def test_command(faultrun, tmp_path):
    script = 'echo "${0}"; echo data >out.txt'
    result = faultrun.run(["sh", "-c", script, "${X}"], "ENOSPC path=out.txt", workdir=tmp_path)
    assert result.passed
    assert (result.outcome, result.exit_code, result.stdout) == ("clean-failure", 1, "${X}\n")
    assert (tmp_path / "out.txt").read_text() == ""


def test_loses_data(faultrun):
    assert faultrun.run(
        "cat faults/plain.yml >copy; true",
        {"inject": "EIO", "path": "faults/plain.yml"},
        files=["faults/plain.yml"],
        expect={"check": "test -s copy"},
    ).passed


def test_scenario(faultrun):
    result = faultrun.scenario("faults/copy.yaml")
    assert not result
    assert [run.verdict for run in result.runs] == ["pass", "pass", "inconclusive"]


def test_mistake(faultrun):
    with pytest.raises(Error, match="did you mean 'ENOSPC'"):
        faultrun.run(["true"], "ENOSPCE")
