// Worker threads fill halves of a buffer and wait for their own streams. After joining them, main uses all of it.
// nvcc: --default-stream per-thread
#include <cstdio>
#include <thread>
const int half = 64, n = 2 * half;
__global__ void fill(int *v, int value) { v[threadIdx.x] = value; }
__global__ void add_index(int *v) { v[threadIdx.x] += threadIdx.x; }
static void load(int *part, int value) {
    fill<<<1, half>>>(part, value);
    cudaStreamSynchronize(cudaStreamPerThread);
}
int main() {
    int *d_v, v[n];
    cudaMalloc(&d_v, sizeof v);
    std::thread low(load, d_v, 1000), high(load, d_v + half, 2000);
    low.join();
    high.join();
    add_index<<<1, n>>>(d_v);
    cudaMemcpy(v, d_v, sizeof v, cudaMemcpyDeviceToHost);
    cudaFree(d_v);
    bool good = true;
    for (int i = 0; i < n; i++) good &= v[i] == (i < half ? 1000 : 2000) + i;
    puts(good ? "ok" : "wrong");
    return !good;
}
