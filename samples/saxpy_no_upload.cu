// y is uploaded, but x is only allocated.
// Build with -DFIXED for the corrected program.
// devices: cpu
// says: cudaMalloc does not clear memory
#include <cstdio>
#include <vector>

__global__ void saxpy(int n, float a, const float* x, float* y) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < n) y[i] += a * x[i];  // expect: uninitialized-read
}

int main() {
  const int n = 1000, bytes = n * sizeof(float);
  std::vector<float> x(n, 1), y(n, 2);
  float *d_x, *d_y;
  cudaMalloc(&d_x, bytes);
  cudaMalloc(&d_y, bytes);
#ifdef FIXED
  cudaMemcpy(d_x, x.data(), bytes, cudaMemcpyHostToDevice);
#endif
  cudaMemcpy(d_y, y.data(), bytes, cudaMemcpyHostToDevice);
  saxpy<<<(n + 255) / 256, 256>>>(n, 3, d_x, d_y);
  cudaMemcpy(y.data(), d_y, bytes, cudaMemcpyDeviceToHost);
  cudaFree(d_x);
  cudaFree(d_y);
  puts(y[n - 1] == 5 ? "ok" : "wrong");
}
