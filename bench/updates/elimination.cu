// Gaussian elimination in place, with a launch for each pivot.
#include "harness.h"

__host__ __device__ inline void reduce(float* a, int n, int pivot, int row, int column) {
  a[row * n + column] -= a[row * n + pivot] / a[pivot * n + pivot] * a[pivot * n + column];
}

__global__ void eliminate(float* a, int n, int pivot) {
  const int column = pivot + 1 + blockIdx.x * blockDim.x + threadIdx.x;
  const int row = pivot + 1 + blockIdx.y * blockDim.y + threadIdx.y;
  if (row < n && column < n) reduce(a, n, pivot, row, column);
}

void benchmark() {
  const int n = pick(400, 2048);
  std::vector<float> values(n * n);
  for (int i = 0; i < n * n; i++) values[i] = random_unit() + (i / n == i % n ? n : 0);
  Array<float> a(values);
  measure(
      [&] {
        for (int pivot = 0; pivot < n - 1; pivot++) {
          const int blocks = blocks_for(n - pivot - 1, 16);
          eliminate<<<dim3(blocks, blocks), dim3(16, 16)>>>(a.device, n, pivot);
        }
      },
      [&] {
        for (int pivot = 0; pivot < n - 1; pivot++)
          for (int row = pivot + 1; row < n; row++)
            for (int column = pivot + 1; column < n; column++)
              reduce(a.host, n, pivot, row, column);
      });
  expect_close(a, 1e-3);
}
