"""Calls a library's kernel through ctypes, which gives up the interpreter's lock meanwhile."""

import ctypes
import sys
import threading

library = ctypes.CDLL(sys.argv[1])


def größe():
    yield library.fill(100, 128)  # inner


def work():
    return sum(größe())  # outer


if sys.argv[2] == "thread":
    threading.Thread(target=work).start()
else:
    work()
