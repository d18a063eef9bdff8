// After 599 unrolled stores, every thread of a kernel adds to one global counter without an atomic.
#include <cstdio>
const int rows = 599, threads = 64;
__global__ void fill_table(int *table, int *finished) {
#pragma unroll
    for (int row = 0; row < rows; row++) table[row * threads + threadIdx.x] = row;
#ifdef FIXED
    atomicAdd(finished, 1);
#else
    *finished += 1; // expect: data-race
#endif
}
int main() {
    static int table[rows * threads];
    int *d_table, *d_finished, finished = 0;
    cudaMalloc(&d_table, sizeof table);
    cudaMalloc(&d_finished, sizeof finished);
    cudaMemset(d_finished, 0, sizeof finished);
    fill_table<<<1, threads>>>(d_table, d_finished);
    cudaMemcpy(table, d_table, sizeof table, cudaMemcpyDeviceToHost);
    cudaMemcpy(&finished, d_finished, sizeof finished, cudaMemcpyDeviceToHost);
    cudaFree(d_table);
    cudaFree(d_finished);
    bool good = finished == threads;
    for (int i = 0; i < rows * threads; i++) good &= table[i] == i / threads;
    puts(good ? "ok" : "wrong");
    return !good;
}
