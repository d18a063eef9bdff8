// A __syncthreads sits inside a branch that only the lower half of the block enters.
// devices: cpu
#include <cstdio>
#include <vector>

constexpr int THREADS = 256;

// Folds the block's values twice, then lets one thread add up the remaining quarter.
__global__ void totalWeight(const int *weights, int *perBlock) {
    __shared__ int partial[THREADS];
    int t = threadIdx.x;
    partial[t] = weights[blockIdx.x * THREADS + t];
    __syncthreads();
#ifdef FIXED
    if (t < 128) partial[t] += partial[t + 128];
    __syncthreads();
    if (t < 64) partial[t] += partial[t + 64];
#else
    if (t < 128) {
        partial[t] += partial[t + 128];
        __syncthreads();  // expect: barrier-divergence
        if (t < 64) partial[t] += partial[t + 64];
    }
#endif
    __syncthreads();
    if (t == 0) {
        int sum = 0;
        for (int k = 0; k < 64; k++) sum += partial[k];
        perBlock[blockIdx.x] = sum;
    }
}

int main() {
    const int blocks = 2, n = blocks * THREADS;
    std::vector<int> weights(n), perBlock(blocks), expected(blocks);
    for (int i = 0; i < n; i++) expected[i / THREADS] += weights[i] = 1 + i % 23;
    int *d_weights, *d_perBlock;
    cudaMalloc(&d_weights, n * sizeof(int));
    cudaMalloc(&d_perBlock, blocks * sizeof(int));
    cudaMemcpy(d_weights, weights.data(), n * sizeof(int), cudaMemcpyHostToDevice);

    totalWeight<<<blocks, THREADS>>>(d_weights, d_perBlock);

    cudaMemcpy(perBlock.data(), d_perBlock, blocks * sizeof(int), cudaMemcpyDeviceToHost);
    bool good = perBlock == expected;
    cudaFree(d_weights);
    cudaFree(d_perBlock);
    puts(good ? "ok" : "wrong result");
    return good ? 0 : 1;
}
