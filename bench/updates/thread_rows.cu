// Each thread squares a row of its own, and then scales it.
#include "harness.h"

__host__ __device__ inline void normalise(const float* in, float* out, int length) {
  float sum = 0;
  for (int i = 0; i < length; i++) sum += out[i] = in[i] * in[i];
  const float scale = 1 / sum;
  for (int i = 0; i < length; i++) out[i] *= scale;
}

__global__ void normalise_rows(const float* in, float* out, int length) {
  const int start = (blockIdx.x * blockDim.x + threadIdx.x) * length;
  normalise(in + start, out + start, length);
}

void benchmark() {
  const int rows = pick(1 << 13, 1 << 16), length = opaque(1000);
  Array<float> in(rows * length, random_unit), out(rows * length);
  measure([&] { normalise_rows<<<rows / 256, 256>>>(in.device, out.device, length); },
          [&] {
            for (int i = 0; i < rows * length; i += length)
              normalise(in.host + i, out.host + i, length);
          });
  expect_close(out);
}
