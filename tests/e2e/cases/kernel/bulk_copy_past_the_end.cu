// A block fetches its tile with one bulk copy, and the last tile is taken to be a full one.
// nvcc: -arch=sm_90
// toolkit: 12
#include <cstdio>
#include <cuda/barrier>

constexpr int kTile = 128, kCount = 3 * kTile + 40;

__global__ void Mirror(const int* in, int* out) {
  __shared__ alignas(16) int tile[kTile];
#pragma nv_diag_suppress static_var_with_dynamic_init
  __shared__ cuda::barrier<cuda::thread_scope_block> barrier;
  const int t = threadIdx.x, start = blockIdx.x * kTile, length = min(kTile, kCount - start);
  if (t == 0) init(&barrier, kTile);
  __syncthreads();
#ifdef FIXED
  const cuda::aligned_size_t<16> bytes(length * sizeof(int));
#else
  const cuda::aligned_size_t<16> bytes(sizeof tile);
#endif
  if (t == 0) cuda::memcpy_async(tile, in + start, bytes, barrier);  // expect: out-of-bounds
  barrier.arrive_and_wait();
  if (t < length) out[start + t] = tile[length - 1 - t];
}

int main() {
  int values[kCount], *in, *out;
  for (int i = 0; i < kCount; i++) values[i] = i;
  cudaMalloc(&in, sizeof values);
  cudaMalloc(&out, sizeof values);
  cudaMemcpy(in, values, sizeof values, cudaMemcpyHostToDevice);
  Mirror<<<4, kTile>>>(in, out);
  cudaMemcpy(values, out, sizeof values, cudaMemcpyDeviceToHost);
  cudaFree(in);
  cudaFree(out);
  const bool good = values[0] == kTile - 1 && values[kCount - 1] == 3 * kTile;
  puts(good ? "ok" : "wrong");
}
