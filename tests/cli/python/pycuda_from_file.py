"""Runs PyCUDA's own kernels, and then one from a file, with too many threads."""

import pathlib

import pycuda.autoinit  # noqa: F401
from pycuda import gpuarray
from pycuda.compiler import SourceModule

values = gpuarray.zeros(100, "int32")
print("sum:", gpuarray.sum(values + 1).get())
source = (pathlib.Path(__file__).parent / "number.cu").read_text()
SourceModule(source).get_function("number")(values, block=(128, 1, 1))
