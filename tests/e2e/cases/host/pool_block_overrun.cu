// A kernel runs from one marked block of a pool into the next.
// says: 128-byte pool block
#include <cstdio>
#include <cudacheck/pool.h>
__global__ void fill(int *v) {
    v[threadIdx.x] = 1; // expect: out-of-bounds
}
int main() {
    int *pool;
    cudaMalloc(&pool, 4096);
    int *first = pool, *second = pool + 32;
    cudacheck_pool_alloc(first, 128);
    cudacheck_pool_alloc(second, 128);
    cudaMemset(pool, 0, 4096);
#ifdef FIXED
    fill<<<1, 32>>>(first);
#else
    fill<<<1, 33>>>(first);
#endif
    fill<<<1, 32>>>(second);
    cudaDeviceSynchronize();
    cudacheck_pool_free(first);
    cudaFree(pool);
    puts("ok");
}
