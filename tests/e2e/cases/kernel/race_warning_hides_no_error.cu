// A stencil works in place, which is only a warning, and also uses weights that nobody uploaded.
// devices: cpu
// nvcc: -arch=sm_75
#include "../gpu/parts/must.h"

__global__ void smooth(const float* in, float* out, const float* weights) {
  const int i = threadIdx.x + 1;
  const float sum = in[i - 1] + in[i + 1];
  __nanosleep(1);
  out[i] = sum;                    // expect: data-race warning
  if (weights[i] > 0) out[i] = 0;  // also: uninitialized-read
}

int main() {
  float *d_values, *d_next, *d_weights;
  const size_t size = 66 * sizeof(float);
  for (float** each : {&d_values, &d_next, &d_weights}) CUDA(cudaMalloc(each, size));
  CUDA(cudaMemset(d_values, 1, size));
#ifdef FIXED
  CUDA(cudaMemset(d_weights, 0, size));
  smooth<<<1, 64>>>(d_values, d_next, d_weights);
#else
  smooth<<<1, 64>>>(d_values, d_values, d_weights);
#endif
  for (float* each : {d_values, d_next, d_weights}) CUDA(cudaFree(each));
  puts("ok");
}
