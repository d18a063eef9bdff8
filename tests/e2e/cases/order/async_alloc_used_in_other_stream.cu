// Memory is allocated in the order of one stream, and used in another that does not wait for the allocation.
#include <cstdio>
__global__ void odd_numbers(int *v) { v[threadIdx.x] = 2 * threadIdx.x + 1; }
int main() {
    const int n = 128;
    int *d_v, v[n];
    cudaStream_t setup, worker;
    cudaEvent_t allocated;
    cudaStreamCreate(&setup);
    cudaStreamCreate(&worker);
    cudaEventCreate(&allocated);
    cudaMallocAsync(&d_v, sizeof v, setup);
    cudaEventRecord(allocated, setup);
#ifdef FIXED
    cudaStreamWaitEvent(worker, allocated);
#endif
    odd_numbers<<<1, n, 0, worker>>>(d_v); // expect: stream-race
    cudaMemcpy(v, d_v, sizeof v, cudaMemcpyDeviceToHost);
    cudaFreeAsync(d_v, worker);
    cudaDeviceSynchronize();
    cudaEventDestroy(allocated);
    cudaStreamDestroy(setup);
    cudaStreamDestroy(worker);
    bool good = true;
    for (int i = 0; i < n; i++) good &= v[i] == 2 * i + 1;
    puts(good ? "ok" : "wrong");
    return !good;
}
