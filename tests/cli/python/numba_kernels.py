"""A vector sum and a tiled matrix product. The argument names a mistake to plant, if any."""

import sys

import numpy as np
from numba import cuda, float32


@cuda.jit
def add(a, b, total, n):
    i = cuda.grid(1)
    if i < n:
        total[i] = a[i] + b[i]  # overrun


@cuda.jit
def multiply(a, b, product, waits):
    left = cuda.shared.array((16, 16), float32)
    right = cuda.shared.array((16, 16), float32)
    column, row = cuda.grid(2)
    x, y = cuda.threadIdx.x, cuda.threadIdx.y
    total = float32(0)
    for tile in range(0, a.shape[0], 16):
        left[y, x] = a[row, tile + x]
        right[y, x] = b[tile + y, column]
        if waits:
            cuda.syncthreads()
        for k in range(16):
            total += left[y, k] * right[k, x]  # barrier
        cuda.syncthreads()
    product[row, column] = total


mistake = sys.argv[1]
a, b = np.random.default_rng(1).random((2, 1000), np.float32)
result = cuda.device_array_like(a)
count = 1001 if mistake == "overrun" else 1000
add[4, 256](cuda.to_device(a), cuda.to_device(b), result, count)  # overrun
right = np.allclose(result.copy_to_host(), a + b)

a, b = np.random.default_rng(2).random((2, 32, 32), np.float32)
result = cuda.device_array_like(a)
arguments = cuda.to_device(a), cuda.to_device(b), result, mistake != "barrier"
multiply[(2, 2), (16, 16)](*arguments)  # barrier
print("results agree" if right and np.allclose(result.copy_to_host(), a @ b) else "results differ")
