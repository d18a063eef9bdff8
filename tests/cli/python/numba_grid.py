"""Blocks that read each other's results. The argument names a mistake to plant, if any."""

import sys

import numpy as np
from numba import cuda


def make_kernel():
    @cuda.jit
    def mirror_rows(rows, waits):
        grid = cuda.cg.this_grid()
        i = cuda.grid(1)
        for row in range(1, rows.shape[0]):
            rows[row, i] = rows[row - 1, rows.shape[1] - 1 - i] + 1  # barrier
            if waits:
                grid.sync()

    return mirror_rows


rows = cuda.to_device(np.tile(np.arange(384), (6, 1)))
make_kernel()[6, 64](rows, sys.argv[1] != "barrier")  # barrier
right = (rows.copy_to_host()[-1] == np.arange(384)[::-1] + 5).all()
print("results agree" if right else "results differ")
