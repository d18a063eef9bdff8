// One host thread launches the kernel that builds a table, and another the kernel that reads it.
// Each thread has a default stream of its own, so nothing orders the two kernels.
// nvcc: --default-stream per-thread
#include <cstdio>
#include <thread>
__global__ void build(int *table) { table[threadIdx.x] = 10 * threadIdx.x; }
__global__ void look_up(const int *table, int *out) { out[threadIdx.x] = table[threadIdx.x / 2]; }
int main() {
    const int n = 64;
    int *d_table, *d_out, out[n];
    cudaMalloc(&d_table, sizeof out);
    cudaMalloc(&d_out, sizeof out);
    build<<<1, n>>>(d_table);
#ifdef FIXED
    cudaStreamSynchronize(cudaStreamPerThread);
#endif
    std::thread worker([&] {
        look_up<<<1, n>>>(d_table, d_out); // expect: stream-race
        cudaMemcpy(out, d_out, sizeof out, cudaMemcpyDeviceToHost);
    });
    worker.join();
    cudaDeviceSynchronize();
    cudaFree(d_table);
    cudaFree(d_out);
    bool good = true;
    for (int i = 0; i < n; i++) good &= out[i] == 10 * (i / 2);
    puts(good ? "ok" : "wrong");
    return !good;
}
