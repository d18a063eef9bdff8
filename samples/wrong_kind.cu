// The download was pasted from the upload, and still says cudaMemcpyHostToDevice.
// Build with -DFIXED for the corrected program.
// says: use cudaMemcpyDeviceToHost
#include <cstdio>

__global__ void square(int* v) { v[threadIdx.x] *= v[threadIdx.x]; }

int main() {
  int v[4] = {1, 2, 3, 4}, *d_v;
  cudaMalloc(&d_v, sizeof v);
  cudaMemcpy(d_v, v, sizeof v, cudaMemcpyHostToDevice);
  square<<<1, 4>>>(d_v);
#ifdef FIXED
  cudaMemcpy(v, d_v, sizeof v, cudaMemcpyDeviceToHost);
#else
  cudaMemcpy(v, d_v, sizeof v, cudaMemcpyHostToDevice);  // expect: wrong-memcpy-kind
#endif
  cudaFree(d_v);
  puts(v[3] == 16 ? "ok" : "wrong");
}
