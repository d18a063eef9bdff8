// The upload names its source first, but cudaMemcpy takes the destination first.
// Build with -DFIXED for the corrected program.
// says: exchange the two pointers
#include <cstdio>

__global__ void twice(int* v) { v[threadIdx.x] *= 2; }

int main() {
  int v[4] = {1, 2, 3, 4}, *d_v;
  cudaMalloc(&d_v, sizeof v);
#ifdef FIXED
  cudaMemcpy(d_v, v, sizeof v, cudaMemcpyHostToDevice);
#else
  cudaMemcpy(v, d_v, sizeof v, cudaMemcpyHostToDevice);  // expect: swapped-memcpy-args
#endif
  twice<<<1, 4>>>(d_v);
  cudaMemcpy(v, d_v, sizeof v, cudaMemcpyDeviceToHost);
  cudaFree(d_v);
  puts(v[3] == 8 ? "ok" : "wrong");
}
