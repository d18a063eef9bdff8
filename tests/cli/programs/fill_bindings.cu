// Makes a Python module of fill_library.cu.
#include <pybind11/pybind11.h>

extern "C" int fill(int count, int threads);

PYBIND11_MODULE(filling, module) { module.def("fill", fill); }
