"""A vector sum and a matrix product. The argument names a mistake to plant, if any."""

import sys

import torch
import triton
import triton.language as tl


@triton.jit
def add(a, b, total, n, BLOCK: tl.constexpr):
    i = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    values = tl.load(a + i, mask=i < 1000) + tl.load(b + i, mask=i < 1000)
    tl.store(total + i, values, mask=i < n)  # overrun


@triton.jit
def multiply(a, b, product, n, TILE: tl.constexpr):
    rows = tl.program_id(0) * TILE + tl.arange(0, TILE)[:, None]
    columns = tl.program_id(1) * TILE + tl.arange(0, TILE)[None, :]
    steps = tl.arange(0, TILE)
    total = tl.zeros((TILE, TILE), tl.float32)
    for tile in range(0, n, TILE):
        left = tl.load(a + rows * n + tile + steps[None, :])
        right = tl.load(b + (tile + steps[:, None]) * n + columns)
        total += tl.dot(left, right)
    tl.store(product + rows * n + columns, total)


a, b = torch.rand(1000, device="cuda"), torch.rand(1000, device="cuda")
result = torch.empty_like(a)
add[(4,)](a, b, result, 1001 if sys.argv[1] == "overrun" else 1000, BLOCK=256)  # overrun
right = torch.allclose(result, a + b)

a, b = torch.rand(128, 128, device="cuda"), torch.rand(128, 128, device="cuda")
result = torch.empty_like(a)
multiply[(4, 4)](a, b, result, 128, TILE=32)
print("results agree" if right and torch.allclose(result, a @ b, rtol=0.01) else "results differ")
