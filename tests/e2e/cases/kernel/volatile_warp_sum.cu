// The last steps of a reduction count on a warp running in lockstep. The sum is still right.
// prints: ok
#include <cstdio>

__global__ void Sum(int* out) {
  __shared__ int partial[64];
  const int t = threadIdx.x;
  partial[t] = t;
  __syncthreads();
  if (t >= 32) return;
  volatile int* v = partial;
  for (int distance = 32; distance; distance /= 2) {
#ifdef FIXED
    const int other = v[t + distance];
    __syncwarp();
    v[t] += other;
    __syncwarp();
#else
    v[t] += v[t + distance];  // expect: data-race warning
#endif
  }
  if (t == 0) *out = v[0];
}

int main() {
  int *d_out, out = 0;
  cudaMalloc(&d_out, sizeof out);
  Sum<<<1, 64>>>(d_out);
  cudaMemcpy(&out, d_out, sizeof out, cudaMemcpyDeviceToHost);
  cudaFree(d_out);
  puts(out == 63 * 32 ? "ok" : "wrong");
}
