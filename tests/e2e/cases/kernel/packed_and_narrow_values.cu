// Correct: the instructions for 8-bit floats and packed integers agree with CUDA's own host code.
// nvcc: -arch=sm_90
// toolkit: 12
#include <cuda_fp8.h>

#include <cstdio>

constexpr unsigned kHalves = 1 << 16;

// A checksum of all that is computed from one 16-bit pattern.
__host__ __device__ unsigned Digest(unsigned bits) {
  const unsigned a = bits * 0x9E3779B1u, b = a * 0x85EBCA6Bu + bits, c = a ^ b >> 7;
  unsigned sum = 0;
  const auto add = [&](unsigned value) { sum = sum * 31 + value; };
  __half_raw half;
  half.x = bits;
  const bool is_nan = (bits & 0x7FFF) > 0x7C00;
  for (const auto format : {__NV_E4M3, __NV_E5M2}) {
    if (is_nan) break;
    const unsigned char byte = __nv_cvt_halfraw_to_fp8(half, __NV_SATFINITE, format);
    add(byte);
    add(__nv_cvt_fp8_to_halfraw(byte, format).x);
    const float single = __half2float(half);
    add(__nv_cvt_float2_to_fp8x2(make_float2(single * 3, single / 64), __NV_SATFINITE, format));
  }
  add(__vimax3_s16x2(a, b, c));
  add(__vimin3_u16x2(a, b, c));
  add(__viaddmin_s16x2_relu(a, b, c));
  add(__viaddmax_u16x2(a, b, c));
  return sum;
}

__global__ void DigestAll(unsigned* digests) {
  const unsigned bits = blockIdx.x * blockDim.x + threadIdx.x;
  digests[bits] = Digest(bits);
}

int main() {
  unsigned* digests;
  cudaMallocManaged(&digests, kHalves * sizeof(unsigned));
  DigestAll<<<kHalves / 256, 256>>>(digests);
  cudaDeviceSynchronize();
  unsigned mistakes = 0;
  for (unsigned bits = 0; bits < kHalves; bits++) mistakes += digests[bits] != Digest(bits);
  cudaFree(digests);
  puts(mistakes == 0 ? "ok" : "wrong");
}
