// Threads beyond the input leave their shared slots unwritten, and the reduction adds those slots anyway.
// devices: cpu
#include <cstdio>
#include <vector>

constexpr int THREADS = 128;

__global__ void totalRainfall(const int *rain, int n, int *total) {
    __shared__ int partial[THREADS];
    int t = threadIdx.x, i = blockIdx.x * THREADS + t;
#ifdef FIXED
    partial[t] = i < n ? rain[i] : 0;
#else
    if (i < n) partial[t] = rain[i];
#endif
    __syncthreads();
    for (int stride = THREADS / 2; stride > 0; stride /= 2) {
        if (t < stride) partial[t] += partial[t + stride];  // expect: uninitialized-read
        __syncthreads();
    }
    if (t == 0) atomicAdd(total, partial[0]);
}

int main() {
    const int n = 365;
    std::vector<int> rain(n);
    int expected = 0, total = 0, *d_rain, *d_total;
    for (int i = 0; i < n; i++) expected += rain[i] = i % 12;
    cudaMalloc(&d_rain, n * sizeof(int));
    cudaMalloc(&d_total, sizeof(int));
    cudaMemcpy(d_rain, rain.data(), n * sizeof(int), cudaMemcpyHostToDevice);
    cudaMemset(d_total, 0, sizeof(int));

    totalRainfall<<<(n + THREADS - 1) / THREADS, THREADS>>>(d_rain, n, d_total);

    cudaMemcpy(&total, d_total, sizeof(int), cudaMemcpyDeviceToHost);
    bool good = total == expected;
    cudaFree(d_rain);
    cudaFree(d_total);
    puts(good ? "ok" : "wrong result");
    return good ? 0 : 1;
}
