// Gauss-Seidel sweeps in place, over the cells of one colour at a time.
#include "harness.h"

__host__ __device__ inline void relax(float* u, int n, int x, int y, int colour) {
  if (x == 0 || y == 0 || x == n - 1 || y == n - 1 || (x + y) % 2 != colour) return;
  const int i = y * n + x;
  u[i] = 0.25f * (u[i - 1] + u[i + 1] + u[i - n] + u[i + n]);
}

__global__ void sweep(float* u, int n, int colour) {
  relax(u, n, blockIdx.x * blockDim.x + threadIdx.x, blockIdx.y * blockDim.y + threadIdx.y, colour);
}

void benchmark() {
  const int n = pick(2048, 8192), sweeps = 4;
  Array<float> u(n * n, random_unit);
  measure(
      [&] {
        for (int s = 0; s < sweeps; s++)
          sweep<<<dim3(n / 16, n / 16), dim3(16, 16)>>>(u.device, n, s % 2);
      },
      [&] {
        for (int s = 0; s < sweeps; s++)
          for (int y = 0; y < n; y++)
            for (int x = 0; x < n; x++) relax(u.host, n, x, y, s % 2);
      });
  expect_close(u);
}
