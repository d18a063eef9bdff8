// A sum of matrices in which threadIdx.x picks the row, so that a warp's lanes lie rows apart.
#include "harness.h"

__global__ void add(const float* a, const float* b, float* sum, int n) {
  const int row = blockIdx.x * blockDim.x + threadIdx.x,
            column = blockIdx.y * blockDim.y + threadIdx.y;
  if (row < n && column < n) sum[row * n + column] = a[row * n + column] + b[row * n + column];
}

void benchmark() {
  const int n = pick(3000, 8000), blocks = blocks_for(n, 16);
  Array<float> a(n * n, random_unit), b(n * n, random_unit), sum(n * n);
  measure([&] { add<<<dim3(blocks, blocks), dim3(16, 16)>>>(a.device, b.device, sum.device, n); },
          [&] {
            for (int i = 0; i < n * n; i++) sum.host[i] = a.host[i] + b.host[i];
          });
  expect_equal(sum);
}
