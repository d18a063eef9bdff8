"""A vector sum in an extension. The argument names a mistake to plant, if any."""

import sys

import torch
from torch.utils.cpp_extension import load_inline

KERNELS = """
#include <cstdint>

__global__ void add(const float* a, const float* b, float* sum, int n) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < n) sum[i] = a[i] + b[i];  // overrun
}

void launch(int64_t a, int64_t b, int64_t sum, int n) {
  add<<<4, 256>>>((const float*)a, (const float*)b, (float*)sum, n);
}
"""
BINDINGS = """
#include <pybind11/pybind11.h>
void launch(int64_t a, int64_t b, int64_t sum, int n);
PYBIND11_MODULE(TORCH_EXTENSION_NAME, module) { module.def("launch", launch); }
"""
extension = load_inline("vector_sum", BINDINGS, KERNELS, no_implicit_headers=True)

a, b = torch.rand(1000, device="cuda"), torch.rand(1000, device="cuda")
result = torch.empty_like(a)
count = 1001 if sys.argv[1] == "overrun" else 1000
extension.launch(a.data_ptr(), b.data_ptr(), result.data_ptr(), count)  # overrun
print("results agree" if torch.allclose(result, a + b) else "results differ")
