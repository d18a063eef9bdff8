// A block syncs after cooperative_groups::memcpy_async, which does not wait for the copy.
// nvcc: -arch=sm_80
// says: before an asynchronous copy into it has finished
#include <cooperative_groups.h>
#include <cooperative_groups/memcpy_async.h>

#include <cstdio>

namespace cg = cooperative_groups;
constexpr int kThreads = 64;

__global__ void Mirror(const int* in, int* out) {
  __shared__ int tile[kThreads];
  const cg::thread_block block = cg::this_thread_block();
  cg::memcpy_async(block, tile, in, sizeof tile);
#ifdef FIXED
  cg::wait(block);
#else
  block.sync();
#endif
  out[threadIdx.x] = tile[kThreads - 1 - threadIdx.x];  // expect: data-race
}

int main() {
  int *in, *out;
  cudaMallocManaged(&in, kThreads * sizeof(int));
  cudaMallocManaged(&out, kThreads * sizeof(int));
  for (int i = 0; i < kThreads; i++) in[i] = i;
  Mirror<<<1, kThreads>>>(in, out);
  bool good = cudaDeviceSynchronize() == cudaSuccess;
  for (int t = 0; t < kThreads; t++) good &= out[t] == kThreads - 1 - t;
  cudaFree(in);
  cudaFree(out);
  puts(good ? "ok" : "wrong");
}
