// Four kernels over 10 GB: one element for each thread, a grid-stride loop, a gather from all over
// the buffer, and a reduction through shared memory.
#include <cstdio>

__global__ void number(unsigned* v) {
  const size_t i = size_t{blockIdx.x} * blockDim.x + threadIdx.x;
  v[i] = i * 2654435761u;
}

__global__ void halve(const unsigned* in, unsigned* out, size_t n) {
  const size_t step = size_t{gridDim.x} * blockDim.x;
  for (size_t i = size_t{blockIdx.x} * blockDim.x + threadIdx.x; i < n; i += step)
    out[i] = in[i] / 2;
}

__global__ void gather(const unsigned* in, unsigned* out, size_t n) {
  const size_t i = size_t{blockIdx.x} * blockDim.x + threadIdx.x;
  out[i] = in[out[i] % n] & 1;
}

__global__ void sum(const unsigned* v, size_t n, unsigned long long* total) {
  __shared__ unsigned partial[256];
  const size_t step = size_t{gridDim.x} * blockDim.x;
  unsigned own = 0;
  for (size_t i = size_t{blockIdx.x} * blockDim.x + threadIdx.x; i < n; i += step) own += v[i];
  partial[threadIdx.x] = own;
  for (unsigned half = blockDim.x / 2; half > 0; half /= 2) {
    __syncthreads();
    if (threadIdx.x < half) partial[threadIdx.x] += partial[threadIdx.x + half];
  }
  if (threadIdx.x == 0) atomicAdd(total, partial[0]);
}

int main() {
  const size_t n = size_t{5} << 28;
  unsigned *a, *b;
  unsigned long long *d_total, total = 0;
  if (cudaMalloc(&a, n * sizeof *a) || cudaMalloc(&b, n * sizeof *b)) return 1;
  cudaMalloc(&d_total, sizeof total);
  cudaMemset(d_total, 0, sizeof total);
  for (int round = 0; round < 4; ++round) {
    number<<<n / 256, 256>>>(a);
    halve<<<4096, 256>>>(a, b, n);
    gather<<<n / 256, 256>>>(a, b, n);
    sum<<<16384, 256>>>(b, n, d_total);
  }
  cudaMemcpy(&total, d_total, sizeof total, cudaMemcpyDeviceToHost);
  cudaFree(a);
  cudaFree(b);
  cudaFree(d_total);
  std::puts(total != 0 && total <= 4 * n ? "ok" : "wrong");
}
