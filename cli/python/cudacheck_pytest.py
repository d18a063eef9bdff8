"""A plug-in of pytest that skips the tests which an earlier try found to need a GPU.

pytest's own --deselect would also drop each test whose name merely starts alike, and say nothing.
sitecustomize.py imports this before pytest starts, hence: PYTEST_DONT_REWRITE
"""

import os
from typing import Any

SKIPPED_TESTS = os.environ["CUDACHECK_PYTHON_SKIPPED_TESTS"].splitlines()


def pytest_itemcollected(item: Any) -> None:
    import pytest

    if item.nodeid in SKIPPED_TESTS:
        item.add_marker(pytest.mark.skip(reason="by cudacheck: it needs a GPU"))
