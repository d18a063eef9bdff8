"""A vector sum and a tiled matrix product. The argument names a mistake to plant, if any."""

import sys

import cupy as cp
import numpy as np

mistake = sys.argv[1]
SOURCE = r"""
extern "C" __global__ void add(const float* a, const float* b, float* sum, int n) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < n) sum[i] = a[i] + b[i];  // overrun
}

extern "C" __global__
void multiply(const float* a, const float* b, float* product, int n, int waits) {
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
"""

a, b = map(cp.asarray, np.random.default_rng(1).random((2, 1000), np.float32))
result = cp.empty_like(a)
count = np.int32(1001 if mistake == "overrun" else 1000)
cp.RawKernel(SOURCE, "add")((4,), (256,), (a, b, result, count))  # overrun
right = bool(cp.allclose(result, a + b))

a, b = np.random.default_rng(2).random((2, 32, 32), np.float32)
result = cp.empty((32, 32), np.float32)
arguments = cp.asarray(a), cp.asarray(b), result, np.int32(32), np.int32(mistake != "barrier")
cp.RawKernel(SOURCE, "multiply")((2, 2), (16, 16), arguments)  # barrier
print("results agree" if right and np.allclose(result.get(), a @ b) else "results differ")
