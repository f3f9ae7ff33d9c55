import errno
import os
import threading
import unittest
import warnings
from pathlib import Path

import pytest


@pytest.mark.fault("disk-full path=out")
@pytest.mark.filterwarnings("error")
def test_with_fixtures(out, request):
    pytest.raises(UserWarning, warnings.warn, "an error here")
    assert request.config.getoption("--colour-of-day") == "red"
    with pytest.raises(OSError) as raised:
        (out / "new").write_text("new")
    assert raised.value.errno == errno.ENOSPC


@pytest.mark.fault("ENOSPC path=here.txt")
@pytest.mark.parametrize("text", ["a ${B} [c]"])
def test_fails(tmp_path, text):
    print("about to write")
    Path("here.txt").write_text(text)


@pytest.mark.fault("EIO")
def test_never_fires():
    pass


@pytest.mark.fault("EIO path=pytest.ini", timeout="20s")
def test_hangs():
    with pytest.raises(OSError):
        Path("pytest.ini").read_text()
    threading.Event().wait()


@pytest.mark.fault("EIO path=pytest.ini")
def test_exits_half_way():
    with pytest.raises(OSError):
        Path("pytest.ini").read_text()
    os._exit(0)


@pytest.mark.fault("EIO path=pytest.ini")
@pytest.mark.xfail(raises=OSError, reason="a known bug")
def test_known_bug():
    Path("pytest.ini").read_text()


@pytest.mark.fault("EIO")
def test_skips_itself():
    pytest.skip("not today")


@pytest.mark.fault("disk-ful path=out")
def test_misspelt():
    pass


@pytest.mark.fault("EACCES path=pytest.ini")
class TestBoth(unittest.TestCase):
    @pytest.mark.fault("EIO path=pytest.ini")
    def test_markers_add_up(self):
        self.assertRaises(PermissionError, Path("pytest.ini").read_text)
        self.assertRaisesRegex(OSError, "Input/output", Path("pytest.ini").read_text)


def test_plain():
    assert Path("pytest.ini").read_text()
