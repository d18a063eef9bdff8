// A block sum lacks the barrier between filling its tile and the first step. With this short row the racing stores
// put 0 over 0; any row longer than half a block can give a wrong sum.
#include <cstdio>
#include <vector>
constexpr int threads = 256;
__global__ void sum_row(const int *row, int n, int *total) {
    __shared__ int tile[threads];
    int t = threadIdx.x;
    tile[t] = 0;
    __syncthreads();
    int mine = 0;
    for (int i = t; i < n; i += threads) mine += row[i];
    tile[t] = mine;  // expect: data-race
#ifdef FIXED
    __syncthreads();
#endif
    for (int half = threads / 2; half > 0; half /= 2) {
        if (t < half) tile[t] += tile[t + half];
        __syncthreads();
    }
    if (t == 0) *total = tile[0];
}
int main() {
    const int n = 100;
    std::vector<int> row(n, 3);
    int *d_row, *d_total, total = 0;
    cudaMalloc(&d_row, n * sizeof(int));
    cudaMalloc(&d_total, sizeof(int));
    cudaMemcpy(d_row, row.data(), n * sizeof(int), cudaMemcpyHostToDevice);
    sum_row<<<1, threads>>>(d_row, n, d_total);
    cudaMemcpy(&total, d_total, sizeof(int), cudaMemcpyDeviceToHost);
    cudaFree(d_row);
    cudaFree(d_total);
    puts(total == 3 * n ? "ok" : "wrong");
    return total != 3 * n;
}
