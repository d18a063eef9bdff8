"""Prepares the CUDA frameworks of a Python that runs under the cudacheck command.

Python runs this file at its start. options/python_settings.h names the command's settings.
"""

from __future__ import annotations

import os
import sys

TYPE_CHECKING = False  # importing typing would slow every Python's start
if TYPE_CHECKING:
    from collections.abc import Callable, Sequence
    from importlib.machinery import ModuleSpec
    from types import ModuleType
    from typing import Any

FOLDER = os.path.dirname(__file__)

# Where each framework keeps compiled kernels. It would not notice the added flags.
CACHES = {
    "CUPY_CACHE_DIR": "cupy",
    "NUMBA_CACHE_DIR": "numba",
    "PYCUDA_CACHE_DIR": "pycuda",
    "TORCH_EXTENSIONS_DIR": "torch_extensions",
}


def use_own_caches() -> None:
    """Keeps kernels with line information apart from those of unchecked runs."""
    root = os.environ.get("XDG_CACHE_HOME") or os.path.expanduser("~/.cache")
    for variable, name in CACHES.items():
        ending = os.path.join("cudacheck", name)
        chosen = os.environ.get(variable) or root
        if not chosen.endswith(ending):  # a parent process may have done it
            os.environ[variable] = os.path.join(chosen, ending)


def wrap_compilers(command: str) -> None:
    """Gives the compilers that this process starts the flags of `cudacheck build`."""
    hook = os.path.join(os.path.dirname(FOLDER), "build_hook.so")
    preloads = os.environ.get("LD_PRELOAD", "")
    if hook not in preloads:
        os.environ["LD_PRELOAD"] = preloads + ":" + hook
    os.environ["CUDACHECK_COMPILER_WRAPPER"] = command


def prepare_pycuda(_compiler: Any) -> None:
    # PyCUDA makes only its default folder.
    try:
        os.makedirs(os.environ["PYCUDA_CACHE_DIR"], exist_ok=True)
    except OSError:
        os.environ["PYCUDA_DISABLE_CACHE"] = "1"


def add_lines_to_numba(dispatcher: Any) -> None:
    """Numba makes line information itself, and only for kernels that ask for it."""
    original = dispatcher.CUDADispatcher.__init__

    def with_lines(self: Any, *arguments: Any, **keywords: Any) -> None:
        original(self, *arguments, **keywords)
        if not self.targetoptions.get("debug"):
            self.targetoptions["lineinfo"] = True

    dispatcher.CUDADispatcher.__init__ = with_lines


def turn_off_cupys_pool(cupy: Any) -> None:
    cupy.cuda.set_allocator(None)


def load_pytest_plugin() -> None:
    """Imports it now, since this folder is about to leave the path."""
    name = "cudacheck_pytest"
    __import__(name)
    others = os.environ.get("PYTEST_PLUGINS", "").split(",")
    os.environ["PYTEST_PLUGINS"] = ",".join(dict.fromkeys(filter(None, [*others, name])))


class AfterImport:
    """A finder that finds nothing itself, but has an action follow the import of a module."""

    def __init__(self, actions: dict[str, Callable[[Any], None]]) -> None:
        self.actions = actions

    def find_spec(
        self, name: str, path: Sequence[str] | None, target: ModuleType | None = None
    ) -> ModuleSpec | None:
        if name not in self.actions:
            return None
        others = (finder for finder in sys.meta_path if not isinstance(finder, AfterImport))
        specs = (finder.find_spec(name, path, target) for finder in others)
        spec = next((spec for spec in specs if spec is not None), None)
        if spec is None or spec.loader is None:
            return spec
        loader: Any = spec.loader
        execute = loader.exec_module

        def execute_and_act(module: ModuleType) -> None:
            execute(module)
            if module.__name__ == name:
                self.actions[name](module)

        loader.exec_module = execute_and_act
        return spec


def run_hidden_sitecustomize() -> None:
    """Python would have run another file of this name, if the machine has one."""
    sys.path[:] = [folder for folder in sys.path if folder != FOLDER]
    this = sys.modules.pop(__name__)
    try:
        __import__(__name__)
    except ImportError as error:
        if error.name != __name__:
            raise
    finally:
        sys.modules.setdefault(__name__, this)


def main() -> None:
    actions: dict[str, Callable[[Any], None]] = {}
    command = os.environ.get("CUDACHECK_PYTHON_LINE_INFO")
    if command:
        use_own_caches()
        wrap_compilers(command)
        os.environ.pop("TRITON_DISABLE_LINE_INFO", None)
        actions["pycuda.compiler"] = prepare_pycuda
        actions["numba.cuda.dispatcher"] = add_lines_to_numba
    if os.environ.get("CUDACHECK_PYTHON_NO_POOLS"):
        actions["cupy"] = turn_off_cupys_pool
    if os.environ.get("CUDACHECK_PYTHON_SKIPPED_TESTS"):
        load_pytest_plugin()
    sys.meta_path.insert(0, AfterImport(actions))
    run_hidden_sitecustomize()


main()
