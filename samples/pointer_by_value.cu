// cudaMalloc fills in a copy of the pointer, so the caller's stays null.
// Build with -DFIXED for the corrected program.
// says: take the pointer by reference
#include <cstdio>

#ifdef FIXED
void allocate(float*& d_v, int n) { cudaMalloc(&d_v, n * sizeof(float)); }
#else
void allocate(float* d_v, int n) { cudaMalloc(&d_v, n * sizeof(float)); }  // also: leak
#endif

int main() {
  float v[4] = {1, 2, 3, 4}, back[4] = {}, *d_v = nullptr;
  allocate(d_v, 4);
  cudaMemcpy(d_v, v, sizeof v, cudaMemcpyHostToDevice);  // expect: invalid-pointer
  cudaMemcpy(back, d_v, sizeof v, cudaMemcpyDeviceToHost);
  cudaFree(d_v);
  puts(back[3] == 4 ? "ok" : "wrong");
}
