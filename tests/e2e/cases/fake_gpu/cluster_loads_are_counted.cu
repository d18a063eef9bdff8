// A load from a cluster's shared memory gets no check on a GPU, and the verdict says so.
// nvcc: -arch=sm_90
// devices: fake-gpu
// toolkit: 12
// says: out-of-bounds was off in tensor, matrix or cluster instructions
// prints: ok
#include <cstdio>

__global__ void Mirror(unsigned* out) {
  __shared__ unsigned tile[32];
  tile[threadIdx.x] = threadIdx.x;
  __syncwarp();
  const unsigned from = __cvta_generic_to_shared(&tile[31 - threadIdx.x]);
  asm volatile("ld.shared::cluster.u32 %0, [%1];" : "=r"(out[threadIdx.x]) : "r"(from) : "memory");
}

int main() {
  unsigned* out;
  cudaMallocManaged(&out, 32 * sizeof(unsigned));
  Mirror<<<1, 32>>>(out);
  cudaDeviceSynchronize();
  puts(out[1] == 30 ? "ok" : "wrong");
  cudaFree(out);
}
