// Each thread crosses out the multiples of one number, so many store the same value in one byte.
#include "harness.h"

__host__ __device__ inline void cross_out(char* is_composite, int n, int factor) {
  for (int multiple = factor * factor; multiple < n; multiple += factor) is_composite[multiple] = 1;
}

__global__ void sieve(char* is_composite, int n) {
  cross_out(is_composite, n, 2 + blockIdx.x * blockDim.x + threadIdx.x);
}

void benchmark() {
  const int n = pick(1 << 21, 1 << 22), factors = std::sqrt(n);
  Array<char> is_composite(n);
  measure([&] { sieve<<<blocks_for(factors, 128), 128>>>(is_composite.device, n); },
          [&] {
            for (int factor = 2; factor <= factors; factor++)
              cross_out(is_composite.host, n, factor);
          });
  expect_equal(is_composite);
}
