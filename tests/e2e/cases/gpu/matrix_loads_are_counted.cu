// ldmatrix gets no check on a GPU, and the verdict says so.
// nvcc: -arch=sm_80
// devices: gpu
// says: out-of-bounds was off in tensor, matrix or cluster instructions
// prints: ok
#include <cstdio>

__global__ void Load(unsigned* out) {
  __shared__ alignas(16) unsigned tile[32];
  tile[threadIdx.x] = threadIdx.x;
  __syncwarp();
  const unsigned row = __cvta_generic_to_shared(&tile[threadIdx.x % 8 * 4]);
  asm volatile("ldmatrix.sync.aligned.m8n8.x1.shared.b16 {%0}, [%1];"
               : "=r"(out[threadIdx.x])
               : "r"(row)
               : "memory");
}

int main() {
  unsigned* out;
  cudaMallocManaged(&out, 32 * sizeof(unsigned));
  Load<<<1, 32>>>(out);
  cudaDeviceSynchronize();
  puts(out[13] == 13 ? "ok" : "wrong");
  cudaFree(out);
}
