// The first thread of the grid sets a global factor, and a __syncthreads is taken for a barrier across all blocks.
// devices: cpu
#include <cstdio>
__global__ void set_factor(float *factor) { *factor = 2; }
__global__ void scale(float *factor, float *out) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
#ifndef FIXED
    if (i == 0) *factor = 2;
    __syncthreads();
#endif
    out[i] = *factor * i; // expect: data-race warning
}
int main() {
    const int n = 4096;
    static float out[n];
    float *d_factor, *d_out;
    cudaMalloc(&d_factor, sizeof(float));
    cudaMalloc(&d_out, sizeof out);
    cudaMemset(d_factor, 0, sizeof(float));
#ifdef FIXED
    set_factor<<<1, 1>>>(d_factor);
#endif
    scale<<<n / 64, 64>>>(d_factor, d_out);
    cudaMemcpy(out, d_out, sizeof out, cudaMemcpyDeviceToHost);
    cudaFree(d_factor);
    cudaFree(d_out);
    bool good = true;
    for (int i = 0; i < n; i++) good &= out[i] == 2 * i;
    puts(good ? "ok" : "wrong");
    return !good;
}
