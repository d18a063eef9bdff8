// Changes the three bytes of each pixel in place.
#include "harness.h"

__host__ __device__ inline void tint(uint8_t* pixel) {
  const uint8_t grey = 0.25f * pixel[0] + 0.5f * pixel[1] + 0.25f * pixel[2];
  pixel[0] = grey;
  pixel[1] = 255 - grey;
  pixel[2] = grey / 2;
}

__global__ void tint_image(uint8_t* image) {
  tint(image + 3 * (blockIdx.x * blockDim.x + threadIdx.x));
}

void benchmark() {
  const int pixels = pick(1 << 23, 1 << 27);
  Array<uint8_t> image(3 * pixels, [] { return random_below(256); });
  measure([&] { tint_image<<<pixels / 256, 256>>>(image.device); },
          [&] {
            for (int i = 0; i < pixels; i++) tint(image.host + 3 * i);
          });
  expect_equal(image);
}
