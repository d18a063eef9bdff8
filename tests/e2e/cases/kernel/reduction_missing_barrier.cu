// The steps of a shared-memory tree reduction are not separated by __syncthreads.
// devices: cpu
#include <cstdio>
#include <vector>

constexpr int THREADS = 256;

__global__ void dotProduct(const int *a, const int *b, int *perBlock) {
    __shared__ int partial[THREADS];
    int t = threadIdx.x, i = blockIdx.x * THREADS + t;
    partial[t] = a[i] * b[i];
    __syncthreads();
    for (int stride = blockDim.x / 2; stride > 0; stride /= 2) {
        if (t < stride) partial[t] += partial[t + stride];  // expect: data-race
#ifdef FIXED
        __syncthreads();
#endif
    }
    if (t == 0) perBlock[blockIdx.x] = partial[0];
}

int main() {
    const int blocks = 4, n = blocks * THREADS;
    std::vector<int> a(n), b(n), perBlock(blocks), expected(blocks);
    for (int i = 0; i < n; i++) {
        a[i] = 1 + i % 7;
        b[i] = 1 + i % 5;
        expected[i / THREADS] += a[i] * b[i];
    }
    int *d_a, *d_b, *d_perBlock;
    cudaMalloc(&d_a, n * sizeof(int));
    cudaMalloc(&d_b, n * sizeof(int));
    cudaMalloc(&d_perBlock, blocks * sizeof(int));
    cudaMemcpy(d_a, a.data(), n * sizeof(int), cudaMemcpyHostToDevice);
    cudaMemcpy(d_b, b.data(), n * sizeof(int), cudaMemcpyHostToDevice);

    dotProduct<<<blocks, THREADS>>>(d_a, d_b, d_perBlock);

    cudaMemcpy(perBlock.data(), d_perBlock, blocks * sizeof(int), cudaMemcpyDeviceToHost);
    bool good = perBlock == expected;
    cudaFree(d_a);
    cudaFree(d_b);
    cudaFree(d_perBlock);
    puts(good ? "ok" : "wrong result");
    return good ? 0 : 1;
}
