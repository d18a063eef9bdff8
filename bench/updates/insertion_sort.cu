// Each thread sorts a short row of its own in global memory.
#include "harness.h"

__host__ __device__ inline void sort_row(const int* in, int* out, int length) {
  for (int i = 0; i < length; i++) {
    const int value = in[i];
    int place = i;
    for (; place > 0 && out[place - 1] > value; place--) out[place] = out[place - 1];
    out[place] = value;
  }
}

__global__ void sort_rows(const int* in, int* out, int length) {
  const int start = (blockIdx.x * blockDim.x + threadIdx.x) * length;
  sort_row(in + start, out + start, length);
}

void benchmark() {
  const int rows = pick(1 << 15, 1 << 19), length = opaque(48);
  Array<int> in(rows * length, [] { return random_below(1000); }), out(rows * length);
  measure([&] { sort_rows<<<rows / 128, 128>>>(in.device, out.device, length); },
          [&] {
            for (int i = 0; i < rows * length; i += length)
              sort_row(in.host + i, out.host + i, length);
          });
  expect_equal(out);
}
