"""A pytest suite in which some tests share memory between processes, which needs a GPU."""

import ctypes
import subprocess
import sys

import pytest

library = ctypes.CDLL("./libfill.so")


@pytest.mark.parametrize("reader", ["first", "O'Neill, a b"])
def test_share(reader):
    library.share()


def test_child():
    script = "import ctypes; ctypes.CDLL('./libfill.so').share()"
    subprocess.run([sys.executable, "-c", script], check=True)


def test_child_is_not_needed():
    assert library.fill(4, 4) == 0


def test_fill():
    assert library.fill(8, 8) == 0


def test_overrun_and_share():
    library.fill(8, 9)
    library.share()
