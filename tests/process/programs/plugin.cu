// A library whose constructor leaks, and whose function runs a kernel.
struct Early {
  Early() { cudaMalloc(&leaked, 24); }
  void* leaked;
} early;

__global__ void answer(int* result) { *result = 42; }

extern "C" int Compute() {
  int result = 0, *d_result;
  cudaMalloc(&d_result, sizeof result);
  answer<<<1, 1>>>(d_result);
  cudaMemcpy(&result, d_result, sizeof result, cudaMemcpyDeviceToHost);
  cudaFree(d_result);
  return result;
}
