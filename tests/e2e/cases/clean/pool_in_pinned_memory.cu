// Correct: blocks of a pinned pool are host memory.
#include <cudacheck/pool.h>
#include <cstdio>
int main() {
    char *pool, *device;
    cudaMallocHost(&pool, 1024);
    cudaMalloc(&device, 64);
    char *in = pool + 64, *out = pool + 256;
    cudacheck_pool_alloc(in, 64);
    cudacheck_pool_alloc(out, 64);
    for (int i = 0; i < 64; i++) in[i] = i;
    cudaMemcpy(device, in, 64, cudaMemcpyHostToDevice);
    cudaMemcpy(out, device, 64, cudaMemcpyDeviceToHost);
    puts(out[63] == 63 ? "ok" : "wrong");
    cudaFree(device);
    cudaFreeHost(pool);
}
