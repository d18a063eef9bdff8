"""A vector sum and a tiled matrix product. The argument names a mistake to plant, if any."""

import sys

import numpy as np
import pycuda.autoinit  # noqa: F401
import pycuda.driver as cuda
from pycuda.compiler import SourceModule

mistake = sys.argv[1]
module = SourceModule("""
__global__ void add(const float* a, const float* b, float* sum, int n) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < n) sum[i] = a[i] + b[i];  // overrun
}

__global__ void multiply(const float* a, const float* b, float* product, int n, int waits) {
  __shared__ float left[16][16], right[16][16];
  int x = threadIdx.x, y = threadIdx.y;
  int row = blockIdx.y * 16 + y, column = blockIdx.x * 16 + x;
  float total = 0;
  for (int tile = 0; tile < n; tile += 16) {
    left[y][x] = a[row * n + tile + x];
    right[y][x] = b[(tile + y) * n + column];
    if (waits) __syncthreads();
    for (int k = 0; k < 16; k++) total += left[y][k] * right[k][x];  // barrier
    __syncthreads();
  }
  product[row * n + column] = total;
}
""")

a, b = np.random.default_rng(1).random((2, 1000), np.float32)
result = np.empty_like(a)
count = np.int32(1001 if mistake == "overrun" else 1000)
add = module.get_function("add")
add(cuda.In(a), cuda.In(b), cuda.Out(result), count, block=(256, 1, 1), grid=(4, 1))  # overrun
right = np.allclose(result, a + b)

a, b = np.random.default_rng(2).random((2, 32, 32), np.float32)
result = np.empty_like(a)
arguments = cuda.In(a), cuda.In(b), cuda.Out(result), np.int32(32), np.int32(mistake != "barrier")
module.get_function("multiply")(*arguments, block=(16, 16, 1), grid=(2, 2))  # barrier
print("results agree" if right and np.allclose(result, a @ b) else "results differ")
